//! The emulator that `tools/emulator.py` started, and the tools that talk to it.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::Value;

/// Only bounds a test that is failing. It leaves room for a schedule of one minute on a busy machine.
const PATIENCE: Duration = Duration::from_secs(240);

/// Fails rather than let a test reach a real account.
pub fn endpoint() -> String {
    let endpoint = env::var("AWS_ENDPOINT_URL").unwrap_or_default();
    assert!(endpoint.starts_with("https://127.0.0.1:"), "these tests need the emulator: run `make test`");
    endpoint
}

/// Runs a tool that must succeed, and returns what it printed.
pub fn run(command: &mut Command) -> String {
    endpoint();
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{command:?}\n{stdout}\n{}", String::from_utf8_lossy(&output.stderr));
    stdout
}

/// Calls the AWS CLI as the account's root. `command` is split at spaces, and `values` follow it as they are.
pub fn aws(command: &str, values: &[&str]) -> Value {
    let printed = run(Command::new("aws").args(["--output", "json"]).args(command.split(' ')).args(values));
    if printed.trim().is_empty() { Value::Null } else { serde_json::from_str(&printed).unwrap() }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not a list"))
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(500));
    }
}
