use std::fs;
use std::process::Command;

use offerline_ports::Queue;
use serde_json::{Value, json};

use crate::emulator::{aws, endpoint, list, run, wait_for};
use crate::stack::{SHARED, Stack, built_functions, repository, sample_event};
use crate::tenant::{Tenant, price_list};

#[test]
fn cargo_lambda_updates_one_function_and_keeps_its_role_and_settings() {
    let stack = Stack::deploy("updated");
    let function = stack.function("parse");
    let configuration = || aws("lambda get-function-configuration --function-name", &[&function]);
    let deploy = |binary: &str| {
        run(Command::new("cargo-lambda")
            .current_dir(repository())
            .args(["lambda", "deploy", &function, "--binary-name", binary, "--endpoint-url", &endpoint()])
            .arg("--lambda-dir")
            .arg(built_functions()));
        wait_for("the update", || Some(configuration()).filter(|it| it["LastUpdateStatus"] == "Successful"))
    };
    let before = configuration();

    // Other code goes in first, so that the run below depends on the update.
    assert_ne!(deploy("scheduler")["CodeSha256"], before["CodeSha256"]);
    let after = deploy("parse");

    for setting in ["Role", "Environment", "MemorySize", "Timeout", "EphemeralStorage", "LoggingConfig", "Runtime"] {
        assert!(!after[setting].is_null() && after[setting] == before[setting], "{setting}: {after:#}");
    }
    assert_eq!(Tenant::new(&stack, "default", "").ingest("acme", &price_list(10, 0))["new"], 10);
}

#[test]
fn every_sample_event_is_taken_by_its_function() {
    let no_failures = json!({"batchItemFailures": []});
    let mut samples = vec![
        ("s3-test", "inbox", &Value::Null),
        ("s3-upload", "inbox", &Value::Null),
        ("schedule-inboxes", "inbox", &Value::Null),
        ("schedule-jobs", "scheduler", &Value::Null),
        ("sqs-command", "intake", &no_failures),
        ("sqs-dead-letter", "dead-letter", &no_failures),
    ];
    samples.extend(["fetch", "inbox", "parse", "observe", "match"].map(|function| ("sqs-job", function, &no_failures)));
    for (sample, function, answer) in &samples {
        assert_eq!(&SHARED.invoke(function, &sample_event(sample)), *answer, "{sample} on {function}");
    }
    for file in fs::read_dir(repository().join("events")).unwrap() {
        let path = file.unwrap().path();
        assert!(samples.iter().any(|(sample, ..)| path.ends_with(format!("{sample}.json"))), "{path:?} is not tested");
    }
}

/// Also shows that the emulator enforces policies, without which the other tests would say nothing about them.
#[test]
fn an_operator_can_neither_delete_payloads_nor_write_offers() {
    let payload = "kept/raw/payload";
    SHARED.backend.data.put(payload, b"as received").unwrap();
    for (action, key) in [("delete-object", payload), ("put-object", "kept/offers/acme/other.seg")] {
        let arguments = ["s3api", action, "--bucket", SHARED.output("DataBucket"), "--key", key];
        let refused = Command::new("aws").args(arguments).envs(SHARED.operator()).output().unwrap();
        assert!(String::from_utf8_lossy(&refused.stderr).contains("AccessDenied"), "{refused:?}");
    }
    assert_eq!(SHARED.backend.data.list("kept/").unwrap().len(), 1);
}

#[test]
fn every_queue_reports_failures_message_by_message() {
    for queue in Queue::ALL {
        let found = aws("lambda list-event-source-mappings --function-name", &[&SHARED.function(queue.name())]);
        assert_eq!(list(&found["EventSourceMappings"])[0]["FunctionResponseTypes"], json!(["ReportBatchItemFailures"]));
    }
}

#[test]
fn data_outlives_its_stack() {
    let stack = Stack::deploy("deleted");
    let tenant = Tenant::new(&stack, "default", "");
    tenant.drop_file("acme.csv", price_list(10, 0));
    tenant.settle();
    let before = (tenant.stored(""), tenant.dropped());

    aws("cloudformation delete-stack --stack-name", &[stack.name]);
    wait_for("the stack to go", || offerline_aws::connect(stack.name).err());
    wait_for("the deletion to end", || {
        let deleted = aws("cloudformation list-stacks --stack-status-filter DELETE_COMPLETE", &[]);
        list(&deleted["StackSummaries"]).iter().any(|summary| summary["StackName"] == stack.name).then_some(())
    });

    assert_eq!((tenant.stored(""), tenant.dropped()), before);
    let runs = offerline_records::Run::newest_first(&Default::default(), None, 10);
    assert_eq!(stack.backend.table.query(&runs).unwrap().len(), 1);
}
