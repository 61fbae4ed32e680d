//! One of the servers in `tools/servers`, with a folder of its own.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

pub const LOGIN: &str = r#"{"username": "buyer", "password": "hunter2 &/pass"}"#;
pub const WRONG_LOGIN: &str = r#"{"username": "buyer", "password": "guess"}"#;

pub struct Server {
    /// `host` and `port`, as settings.
    pub address: String,
    folder: TempDir,
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Server {
    pub fn start(protocol: &str, options: &[&str]) -> Self {
        let python = std::env::var_os("OFFERLINE_SERVERS_PYTHON")
            .expect("OFFERLINE_SERVERS_PYTHON must name a Python that has tools/requirements/servers.txt");
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("files")).unwrap();
        let mut command = Command::new(python);
        command.arg("-B").arg(format!("{}/../tools/servers/serve_{protocol}.py", env!("CARGO_MANIFEST_DIR")));
        command.arg(folder.path()).args(options).env("PYTHONUTF8", "1");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut server = Self { address: String::new(), folder, process, answers };
        server.address = format!("host = '127.0.0.1'\nport = {}\n", server.answer());
        server
    }

    pub fn tell(&mut self, line: &str) -> u32 {
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
        self.answer()
    }

    fn answer(&mut self) -> u32 {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        line.trim().parse().expect("the server has ended")
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap().trim().into()
    }

    /// Makes a file that was last changed so many hours ago.
    pub fn put(&self, name: impl AsRef<OsStr>, content: impl AsRef<[u8]>, hours: i64) {
        let path = self.path("files").join(name.as_ref());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = File::create(path).unwrap();
        file.write_all(content.as_ref()).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(hours.unsigned_abs())).unwrap();
    }

    /// The events that start with `kind`, since this was last called.
    pub fn events(&self, kind: &str) -> Vec<String> {
        let events = fs::read_to_string(self.path("events")).unwrap_or_default();
        fs::write(self.path("events"), "").unwrap();
        events.lines().filter_map(|event| event.strip_prefix(kind)).map(|rest| rest.trim().into()).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
