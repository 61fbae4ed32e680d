//! A tenant of a deployed stack, as its operator and its suppliers see it.

use std::fmt::Write as _;

use offerline_ports::Created;
use serde_json::Value;

use crate::emulator::{list, run, wait_for};
use crate::stack::Stack;
use crate::support::Offerline;

pub struct Tenant<'a> {
    pub stack: &'a Stack,
    pub name: &'a str,
    pub cli: Offerline,
}

impl<'a> Tenant<'a> {
    /// `settings` are the lines of its table in `offerline.toml`.
    pub fn new(stack: &'a Stack, name: &'a str, settings: &str) -> Self {
        let options = ["--stack", stack.name, "--tenant", name, "--json"].map(Into::into).into();
        let tenant = Self { stack, name, cli: Offerline { options, ..Offerline::local() } };
        tenant.configure(settings);
        tenant
    }

    pub fn configure(&self, settings: &str) {
        self.cli.write("offerline.toml", format!("[tenants.{}]\n{settings}", self.name));
        self.json("apply");
    }

    /// Runs `offerline` with no more than an operator's rights. `arguments` are split at spaces.
    fn offerline(&self, arguments: &str) -> String {
        run(self.cli.command(&[]).args(arguments.split(' ')).envs(self.stack.operator()))
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.offerline(arguments)).unwrap()
    }

    pub fn ingest(&self, source: &str, content: &str) -> Value {
        self.cli.write("delivery", content);
        self.json(&format!("ingest delivery --source {source}"))
    }

    /// The newest first.
    pub fn runs(&self) -> Vec<Value> {
        list(&self.json("runs")).to_vec()
    }

    pub fn export(&self, what: &str) -> Vec<Value> {
        self.offerline(&format!("export {what}")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn offers(&self) -> Vec<Value> {
        self.export("offers")
    }

    pub fn upload_audit(&self) -> Vec<Value> {
        list(&self.json("audit")).iter().filter(|entry| entry["action"] == "ING_UPLOAD_RECEIVED").cloned().collect()
    }

    pub fn drop_file(&self, path: &str, content: impl AsRef<[u8]>) {
        let key = format!("{}/inbox/{path}", self.name);
        assert_eq!(self.stack.backend.drop.put(&key, content.as_ref()).unwrap(), Created::New);
    }

    /// Its keys in the drop bucket, without the tenant's name.
    pub fn dropped(&self) -> Vec<String> {
        let prefix = format!("{}/", self.name);
        self.stack.backend.drop.list(&prefix).unwrap().iter().map(|blob| blob.key[prefix.len()..].to_owned()).collect()
    }

    /// Its keys in that folder of the data bucket, or in all of them.
    pub fn stored(&self, folder: &str) -> Vec<String> {
        let blobs = self.stack.backend.data.list(&format!("{}/{folder}", self.name)).unwrap();
        blobs.into_iter().map(|blob| blob.key).collect()
    }

    /// Waits until the inbox is empty and no job is left but the deletions that are hours away, and returns those.
    /// Fails at once if a job has failed, as it does when a role lacks a permission.
    #[track_caller]
    pub fn settle(&self) -> Vec<Value> {
        // `jobs` reads the index shard by shard, so one look can miss a job that another has just started.
        let mut quiet_looks = 0;
        wait_for("the functions to finish", || {
            let is_inbox_empty = !self.dropped().iter().any(|key| key.starts_with("inbox/"));
            let jobs = list(&self.json("jobs")).to_vec();
            assert!(jobs.iter().all(|job| job["failure"].is_null()), "{jobs:#?}");
            let is_quiet = is_inbox_empty && jobs.iter().all(|job| job["task"]["step"] == "discard");
            quiet_looks = if is_quiet { quiet_looks + 1 } else { 0 };
            (quiet_looks == 2).then_some(jobs)
        })
    }
}

/// A price list of `rows` offers, of which the first `raised` cost one more.
pub fn price_list(rows: usize, raised: usize) -> String {
    let mut csv = String::from("SKU,Name,Brand,MPN,Price,Currency,Stock\n");
    for row in 0..rows {
        let price = 20 + row % 80 + usize::from(row < raised);
        writeln!(csv, "{row:06},Cable gland {row},Norda,CG-{row:05},{price}.50,EUR,{}", 1 + row % 9).unwrap();
    }
    csv
}
