//! Deploys the real template with the real functions.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::{env, fs};

use offerline_ports::{Backend, Queue};
use serde_json::Value;

use crate::emulator::{aws, list, run, text};

pub const FUNCTIONS: [&str; 8] = ["scheduler", "intake", "fetch", "inbox", "parse", "observe", "match", "dead-letter"];

/// For the tests that can keep to a tenant of their own.
pub static SHARED: LazyLock<Stack> = LazyLock::new(|| Stack::deploy("shared"));

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Holds `<function>/bootstrap.zip`.
pub fn built_functions() -> PathBuf {
    env::var_os("OFFERLINE_FUNCTIONS").expect("`make test` builds the functions").into()
}

pub struct Stack {
    pub name: &'static str,
    /// Has the rights of the account's root.
    pub backend: Backend,
    outputs: Value,
    operator_key: OnceLock<Value>,
}

impl Stack {
    pub fn deploy(name: &'static str) -> Self {
        sam_deploy(name);
        let outputs = aws("cloudformation describe-stacks --query Stacks[0].Outputs --stack-name", &[name]);
        Self { name, backend: offerline_aws::connect(name).unwrap(), outputs, operator_key: OnceLock::new() }
    }

    pub fn output(&self, key: &str) -> &str {
        text(&list(&self.outputs).iter().find(|output| output["OutputKey"] == key).unwrap()["OutputValue"])
    }

    /// The environment of a user who has the stack's operator policy and nothing else.
    pub fn operator(&self) -> [(&str, &str); 2] {
        let key = self.operator_key.get_or_init(|| {
            aws("iam create-user --user-name", &[self.name]);
            aws("iam attach-user-policy --user-name", &[self.name, "--policy-arn", self.output("OperatorPolicy")]);
            aws("iam create-access-key --query AccessKey --user-name", &[self.name])
        });
        [("AWS_ACCESS_KEY_ID", text(&key["AccessKeyId"])), ("AWS_SECRET_ACCESS_KEY", text(&key["SecretAccessKey"]))]
    }

    pub fn function(&self, step: &str) -> String {
        format!("{}-{step}", self.name)
    }

    /// Runs a function to its end, which must be a success, and returns its answer.
    pub fn invoke(&self, step: &str, event: &Value) -> Value {
        let answer = tempfile::NamedTempFile::new().unwrap();
        let arguments = [&self.function(step), "--payload", &event.to_string(), answer.path().to_str().unwrap()];
        let outcome = aws("lambda invoke --function-name", &arguments);
        let answer = fs::read_to_string(answer).unwrap();
        assert!(outcome["FunctionError"].is_null(), "{step}: {answer}");
        serde_json::from_str(&answer).unwrap()
    }

    /// What S3 sends when that object is created.
    pub fn upload_event(&self, encoded_key: &str) -> Value {
        let mut event = sample_event("s3-upload");
        event["Records"][0]["s3"]["bucket"]["name"] = self.output("DropBucket").into();
        event["Records"][0]["s3"]["object"]["key"] = encoded_key.into();
        event
    }

    /// Leaves the queue's messages in it, and returns what starts its function again.
    pub fn pause(&self, queue: Queue) -> impl FnOnce() + use<> {
        let found = aws("lambda list-event-source-mappings --function-name", &[&self.function(queue.name())]);
        let id = text(&found["EventSourceMappings"][0]["UUID"]).to_owned();
        aws("lambda update-event-source-mapping --no-enabled --uuid", &[&id]);
        move || drop(aws("lambda update-event-source-mapping --enabled --uuid", &[&id]))
    }

    /// The function's own log lines, without Lambda's.
    pub fn logs(&self, step: &str) -> Vec<Value> {
        let group = format!("/aws/lambda/{}", self.function(step));
        let lines = aws("logs filter-log-events --query events[].message --log-group-name", &[&group]);
        let lines = list(&lines).iter().filter_map(|line| serde_json::from_str::<Value>(text(line)).ok());
        lines.filter(|line| line["level"].is_string()).collect()
    }
}

pub fn sample_event(name: &str) -> Value {
    serde_json::from_slice(&fs::read(repository().join(format!("events/{name}.json"))).unwrap()).unwrap()
}

/// Works on a copy of `infra/`, so that these unoptimised functions never lie where `make deploy` looks.
fn sam_deploy(name: &str) {
    // The first deployment creates SAM's own bucket, and two at once would both try.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);

    let copy = tempfile::tempdir().unwrap();
    for folder in ["infra", "target"] {
        fs::create_dir(copy.path().join(folder)).unwrap();
    }
    for file in ["infra/template.yaml", "infra/samconfig.toml"] {
        fs::copy(repository().join(file), copy.path().join(file)).unwrap();
    }
    std::os::unix::fs::symlink(built_functions(), copy.path().join("target/lambda")).unwrap();
    run(Command::new("sam")
        .current_dir(copy.path())
        .env("SAM_CLI_POLL_DELAY", "0.5")
        .args(["deploy", "--template-file", "infra/template.yaml", "--stack-name", name])
        .args(["--parameter-overrides", r#"InboxSweepCron="* * * * ? *" InboxSweepTimeZone=Europe/Berlin AllowedHosts=127.0.0.1 IntakeTenant=pulled"#]));
}
