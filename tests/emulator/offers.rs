use std::fs;

use offerline_pipeline::Pipeline;
use serde_json::Value;

use crate::emulator::{aws, list, text, wait_for};
use crate::stack::{FUNCTIONS, SHARED, repository};
use crate::support::Offerline;
use crate::tenant::{Tenant, price_list};

/// Without what depends on when and as which run it was stored.
fn timeless(mut rows: Vec<Value>) -> Vec<Value> {
    for row in &mut rows {
        let is_incidental = |name: &str| name.ends_with("_at") || ["run", "payload"].contains(&name);
        row.as_object_mut().unwrap().retain(|name, _| !is_incidental(name));
    }
    rows
}

#[test]
fn the_same_files_give_the_same_offers_and_history_as_locally() {
    let (tenant, local) = (Tenant::new(&SHARED, "same", ""), Offerline::local());
    for day in ["2026-03-02", "2026-03-03"] {
        for (source, extension) in [("nordlicht", "csv"), ("brightwire", "xml")] {
            let name = format!("{source}_{day}.{extension}");
            let content = fs::read(repository().join("examples").join(&name)).unwrap();
            assert_eq!(local.ingest(source, &content)["status"], "committed");
            tenant.drop_file(&name, &content);
            tenant.settle();
        }
    }

    for what in ["offers", "observations"] {
        assert_eq!(timeless(tenant.export(what)), timeless(local.export(&[what])));
    }
    assert!(tenant.offers().iter().any(|offer| offer["match"]["status"] == "auto"));
}

/// Every write to the table's items of that tenant, from the table's stream. Each write has a new version, so each shows.
fn table_writes(stream: &str, tenant: &str) -> usize {
    let mut writes = 0;
    for shard in list(&aws("dynamodbstreams describe-stream --query StreamDescription.Shards --stream-arn", &[stream]))
    {
        let start = "dynamodbstreams get-shard-iterator --shard-iterator-type TRIM_HORIZON --query ShardIterator";
        let mut iterator = aws(start, &["--stream-arn", stream, "--shard-id", text(&shard["ShardId"])]);
        loop {
            let page = aws("dynamodbstreams get-records --shard-iterator", &[text(&iterator)]);
            let partitions = list(&page["Records"]).iter().map(|record| text(&record["dynamodb"]["Keys"]["pk"]["S"]));
            writes += partitions.filter(|partition| partition.starts_with(&format!("{tenant}#"))).count();
            iterator = page["NextShardIterator"].clone();
            if list(&page["Records"]).is_empty() || iterator.is_null() {
                break;
            }
        }
    }
    writes
}

#[test]
fn a_second_day_costs_table_writes_by_what_changed() {
    let (rows, changed) = (5_000, 250);
    let tenant = Tenant::new(&SHARED, "counted", "");
    tenant.drop_file("acme.csv", price_list(rows, 0));
    tenant.settle();

    let start_stream = "dynamodb update-table --stream-specification StreamEnabled=true,StreamViewType=KEYS_ONLY";
    let table = aws(start_stream, &["--table-name", SHARED.output("Table")]);
    tenant.drop_file("acme.csv", price_list(rows, changed));
    tenant.settle();

    assert_eq!(tenant.runs()[0]["price_changed"], changed);
    let writes = table_writes(text(&table["TableDescription"]["LatestStreamArn"]), tenant.name);
    println!("{writes} table writes, matching included, for {changed} changed rows of {rows}");
    assert!((1..=changed * 11 / 10 + 100).contains(&writes), "{writes} writes");
}

/// Goes down each path on which a step or an operator touches another prefix or queue.
#[test]
fn every_step_and_command_works_within_its_role() {
    let tenant = Tenant::new(&SHARED, "roles", "");
    for day in 1..=14 {
        let report = tenant.ingest("acme", &price_list(20 + day, 3 * (day % 2)));
        assert_eq!((text(&report["status"]), &report["offers"]), ("committed", &(20 + day).into()));
    }
    for (rows, status) in [(34, "duplicate"), (2, "held")] {
        tenant.drop_file("acme.csv", price_list(rows, 0));
        tenant.settle();
        assert_eq!(tenant.runs()[0]["status"], status);
    }
    for decision in ["approve", "undo"] {
        assert_eq!(tenant.json(&format!("runs {decision} last --reason test"))["status"], "committed");
    }
    assert_eq!(list(&tenant.json("history 000033")).len(), 3);
    for command in ["preview delivery --source acme", "runs show last", "compare 000001", "sources"] {
        tenant.json(command);
    }

    tenant.cli.write("ours.csv", "SKU,Name,Brand,MPN\nOUR-1,Gland,Norda,CG-00001\n");
    tenant.cli.write("discounts.csv", "supplier,discount\nacme,10%\n");
    tenant.cli.write("order.csv", "article,quantity\nOUR-1,2\n");
    for command in [
        "catalogue import ours.csv",
        "discounts import discounts.csv",
        "review split catalogue/OUR-1",
        "review merge acme/000001 catalogue/OUR-1",
        "review rematch",
        "review",
        "network --rebuild",
        "trace 000001",
    ] {
        tenant.json(command);
    }
    assert_eq!(tenant.json("quote order.csv")["lines"][0]["status"], "priced");
    assert_eq!(list(&tenant.json("products search CG-00001")).len(), 1);

    let discards = tenant.settle();
    let unused: Vec<&str> = discards.iter().flat_map(|job| list(&job["task"]["blobs"])).map(text).collect();
    assert!(unused.iter().any(|blob| blob.starts_with("roles/offers/")), "{unused:?}");
    assert!(unused.iter().any(|blob| blob.starts_with("roles/products/")), "{unused:?}");
    let pipeline = Pipeline::new(SHARED.backend.clone());
    for job in &discards {
        pipeline.jobs().wake(&tenant.name.parse().unwrap(), text(&job["id"])).unwrap();
    }
    wait_for("merged segments to be deleted", || tenant.settle().is_empty().then_some(()));
    assert!(!tenant.stored("").iter().any(|blob| unused.contains(&blob.as_str())));
    assert_eq!(tenant.offers().len(), 34 + 1);

    // A message that may not be sent fails no job, since the sweep makes up for it. Only the log shows it.
    let lines = FUNCTIONS.into_iter().flat_map(|function| SHARED.logs(function));
    assert_eq!(lines.filter(|line| line["message"] == "message not sent").collect::<Vec<_>>(), Vec::<Value>::new());
}
