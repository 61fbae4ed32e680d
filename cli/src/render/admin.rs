use offerline_operations::{Applied, SourceView};
use offerline_pipeline::SweepReport;
use offerline_records::{AuditEntry, Job};

use super::{or_blank, table, time};

pub fn sources(sources: &[SourceView]) -> String {
    let row = |it: &SourceView| {
        let (runs, prices) = (it.held_runs.len(), it.held_prices.values().sum::<u64>());
        let problems = [
            (it.confirmed_at.is_none(), "waiting".into()),
            (it.stale, "stale".into()),
            (it.paused, "paused".into()),
            (runs > 0, format!("held runs: {runs}")),
            (prices > 0, format!("held prices: {prices}")),
        ];
        let problems: Vec<String> = problems.into_iter().filter_map(|(is_so, text)| is_so.then_some(text)).collect();
        let state = if problems.is_empty() { "ok".into() } else { problems.join(", ") };
        let confirmed = it.confirmed_at.map_or("never".into(), time);
        [
            it.source.to_string(),
            it.supplier.to_string(),
            or_blank(it.connector.as_ref()),
            or_blank(it.customer.as_ref()),
            it.active_offers.to_string(),
            confirmed,
            state,
        ]
    };
    table(
        ["source", "supplier", "connector", "customer", ">offers", "last delivery", "state"],
        sources.iter().map(row),
        "No sources.",
    )
}

pub fn jobs(jobs: &[Job]) -> String {
    let row = |job: &Job| {
        let step = or_blank(serde_json::json!(job.task)["step"].as_str());
        [
            job.id.clone(),
            step,
            job.status.to_string(),
            job.attempts.to_string(),
            time(job.due_at),
            or_blank(job.failure.as_ref()),
        ]
    };
    table(
        ["job", "step", "status", ">attempts", "due", "failure"],
        jobs.iter().map(row),
        "No job is parked or unfinished.",
    )
}

pub fn audit(entries: &[AuditEntry]) -> String {
    let row = |it: &AuditEntry| {
        let about = ["file_name", "reason"].iter().find_map(|detail| it.details[detail].as_str());
        [
            time(it.at),
            it.action.clone(),
            format!("{:?}", it.actor).to_lowercase(),
            it.subject_id.clone(),
            or_blank(about),
        ]
    };
    table(["time", "action", "actor", "subject", "about"], entries.iter().map(row), "The audit log is empty.")
}

pub fn applied(changes: &[Applied]) -> String {
    let row = |it: &Applied| {
        [it.tenant.to_string(), or_blank(it.source.as_ref()), or_blank(it.credential.as_ref()), it.change.into()]
    };
    table(["tenant", "source", "credential", "change"], changes.iter().map(row), "The file names no tenant.")
}

pub fn sweeps(reports: &[SweepReport]) -> String {
    let row =
        |it: &SweepReport| [it.tenant.to_string(), it.found.to_string(), it.opened.to_string(), it.failed.to_string()];
    table(["tenant", ">files", ">new runs", ">failed"], reports.iter().map(row), "No tenant is active.")
}
