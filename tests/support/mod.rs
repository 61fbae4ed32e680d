//! Runs the real `offerline` binary.

pub mod acme;
pub mod supplier;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A scratch folder, with a data folder in it.
pub struct Offerline {
    pub folder: TempDir,
    /// Go before every command's own arguments.
    pub options: Vec<OsString>,
}

impl Offerline {
    pub fn local() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { options: vec!["--data".into(), folder.path().join("data").into()], folder }
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_offerline"));
        command.env("OFFERLINE_ALLOWED_HOSTS", "127.0.0.1");
        command.current_dir(self.folder.path()).env_remove("OFFERLINE_TENANT").args(&self.options).args(arguments);
        command
    }

    pub fn output(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The standard output of a command that must succeed.
    pub fn text(&self, arguments: &[&str]) -> String {
        let output = self.output(arguments);
        assert!(output.status.success(), "{arguments:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// The answer of a command with `--json`. If it is a run, the exit code must fit its status and its rows add up.
    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.command(arguments).arg("--json").output().unwrap();
        let answer: Value =
            serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{arguments:?}: {output:?}"));
        let is_a_verdict = !arguments.contains(&"show") && !arguments.contains(&"reject");
        let expected = match answer["status"].as_str() {
            _ if answer["code"].is_string() => 2,
            Some("rejected") if is_a_verdict => 1,
            Some("held") if is_a_verdict => 3,
            _ => 0,
        };
        assert_eq!(output.status.code(), Some(expected), "{arguments:?}: {output:?}");
        let rows = ["read", "accepted", "rejected", "skipped"].map(|name| answer["rows"][name].as_u64().unwrap_or(0));
        assert_eq!(rows[0], rows[1] + rows[2] + rows[3], "{answer}");
        answer
    }

    pub fn list(&self, arguments: &[&str]) -> Vec<Value> {
        match self.json(arguments) {
            Value::Array(items) => items,
            other => panic!("{arguments:?}: {other}"),
        }
    }

    pub fn apply(&self, configuration: &str) -> Value {
        self.write("offerline.toml", configuration);
        self.json(&["apply"])
    }

    pub fn ingest(&self, source: &str, content: impl AsRef<[u8]>) -> Value {
        self.write("prices.csv", content);
        self.json(&["ingest", "prices.csv", "--source", source])
    }

    pub fn export(&self, arguments: &[&str]) -> Vec<Value> {
        let lines = self.text(&[&["export"], arguments].concat());
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Each object's values at those paths as one line, such as `A1 1.10 - active`.
pub fn lines(objects: &[Value], paths: &[&str]) -> Vec<String> {
    objects.iter().map(|object| line(object, paths)).collect()
}

pub fn line(object: &Value, paths: &[&str]) -> String {
    let value = |path: &&str| match object.pointer(&format!("/{path}")) {
        None | Some(Value::Null) => "-".into(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    };
    paths.iter().map(value).collect::<Vec<_>>().join(" ")
}
