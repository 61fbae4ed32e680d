use offerline_connectors::Bundled;
use offerline_operations::{CredentialView, FetchReport, TrialRows};
use offerline_records::ArchivedPage;
use serde::Serialize;

use crate::render::{or_blank, printable, run_in_short, samples, table, time};
use crate::runs::Sample;

/// An enum's name as JSON has it.
fn word(value: impl Serialize) -> String {
    or_blank(serde_json::json!(value).as_str())
}

fn kind(report: &FetchReport) -> String {
    let count = or_blank((report.ids > 0).then(|| format!(" ({})", report.ids)));
    format!("{}{count}{}", report.kind, if report.trigger.is_trial() { ", as a test" } else { "" })
}

pub fn connectors(connectors: &[Bundled]) -> String {
    let row = |it: &Bundled| [it.name.into(), it.about.into(), it.secret.join(", ")];
    table(["name", "fetches", "secret"], connectors.iter().map(row), "")
}

pub fn credentials(credentials: &[CredentialView]) -> String {
    let row = |it: &CredentialView| {
        let usage = it.customer.as_ref().map_or(word(it.r#use), |customer| format!("customer {customer}"));
        let sources: Vec<&str> = it.sources.iter().map(|source| source.as_str()).collect();
        let state = it.failing_since.map_or("ok".into(), |since| format!("failing since {}", time(since)));
        [
            it.credential.to_string(),
            usage,
            it.secret.clone(),
            sources.join(", "),
            state,
            or_blank(it.last_rejection.as_ref()),
        ]
    };
    let headings = ["credential", "use", "secret", "sources", "state", "last rejection"];
    table(headings, credentials.iter().map(row), "No credentials.")
}

pub fn fetches(reports: &[FetchReport]) -> String {
    let row = |it: &FetchReport| {
        let mut runs: Vec<String> = it.runs.iter().map(|run| run.status.to_string()).collect();
        runs.dedup();
        let (fetch, source, pages) = (it.fetch.to_string(), it.source.to_string(), it.pages.to_string());
        [
            fetch,
            time(it.requested_at),
            source,
            kind(it),
            word(it.status),
            pages,
            runs.join(", "),
            or_blank(it.reason.as_ref()),
        ]
    };
    let headings = ["fetch", "asked", "source", "kind", "status", ">pages", "runs", "reason"];
    table(headings, reports.iter().map(row), "No fetches.")
}

pub fn fetch(report: &FetchReport) -> String {
    let FetchReport { fetch, source, pages, .. } = report;
    let mut text = format!("{}: fetch of {source}, {} (fetch {fetch})\n", word(report.status), kind(report));
    text += &or_blank(report.reason.as_ref().map(|reason| format!("  reason  {reason}\n")));
    text += &or_blank((*pages > 0).then(|| format!("  pages   {pages}\n")));
    text += &or_blank(report.resumes_at.map(|at| {
        format!("  It goes on at {}. Locally that takes `offerline serve` or another `refresh`.\n", time(at))
    }));
    printable(&text) + &report.runs.iter().map(run_in_short).collect::<String>()
}

pub fn pages(pages: &[ArchivedPage]) -> String {
    let row = |ArchivedPage { payload, note }: &ArchivedPage| {
        let asked = match &note.asked[..] {
            [first, _, _, ..] => format!("{first} and {} more", note.asked.len() - 1),
            few => few.join(", "),
        };
        [payload.name.clone(), or_blank(note.status), payload.size.to_string(), asked, note.url.clone()]
    };
    table(["page", ">status", ">bytes", "asked for", "url"], pages.iter().map(row), "")
}

pub fn trial(rows: &TrialRows) -> String {
    let offers: Vec<Sample> = rows.offers.iter().cloned().map(|(key, offer)| Sample { key, offer }).collect();
    let mut text = pages(&rows.pages) + &samples(&offers, rows.read);
    let mut lines: Vec<String> = rows.sales.iter().map(ToString::to_string).collect();
    lines.extend(rows.deleted.iter().map(|key| format!("Deleted: {}", key.sku)));
    lines.extend(rows.not_found.iter().map(|sku| format!("Not found: {sku}")));
    lines.extend(rows.rejected.iter().map(|(row, why)| format!("Row {row} is rejected: {why}")));
    lines.push("Nothing was applied.".into());
    text += &printable(&format!("\n{}", lines.join("\n")));
    text
}
