use offerline_domain::{Price, total_stock};
use offerline_operations::{LocatedRow, RunReport};
use offerline_records::lines::HeldPrice;
use offerline_records::observation::{Figures, Observation};
use offerline_records::slot::utc_day;
use offerline_records::{Counts, Rows, RunKind, RunStatus};

use super::offers::{change, moved};
use super::{or_blank, price, printable, stock, table, time};
use crate::runs::{RunDetails, Sample};

fn subject(report: &RunReport) -> String {
    let names = report.files.iter().map(|file| file.name.as_str()).collect::<Vec<_>>().join(", ");
    let names = report.fetch.filter(|_| names.is_empty()).map_or(names, |_| "fetched pages".into());
    match report.kind {
        RunKind::Delivery => names,
        RunKind::Replay { .. } => format!("replay of {names}"),
        RunKind::Release { of, .. } => format!("held prices of {of}"),
        RunKind::Undo { of } => format!("undo of {of}"),
    }
}

pub fn runs(reports: &[RunReport]) -> String {
    let row = |report: &RunReport| {
        let Counts { offers, new, price_changed, stock_changed, missing, .. } = report.counts;
        let [offers, new, prices, stock, missing] =
            [offers, new, price_changed, stock_changed, missing].map(|n| n.to_string());
        let status = if report.undone_by.is_some() { "undone".into() } else { report.status.to_string() };
        let held = or_blank(Some(report.counts.held_prices).filter(|&count| count > 0));
        let (run, source) = (report.run.to_string(), report.source.to_string());
        [run, time(report.received_at), source, status, offers, new, prices, stock, missing, held, subject(report)]
    };
    let headings =
        ["run", "received", "source", "status", ">offers", ">new", ">prices", ">stock", ">missing", ">held", "files"];
    table(headings, reports.iter().map(row), "No runs.")
}

/// The verdict and the arithmetic.
fn outcome(report: &RunReport) -> String {
    let mut text = String::new();
    for reason in &report.reasons {
        text += &format!("  {reason}\n");
    }
    let Rows { read, accepted, rejected, skipped } = report.rows;
    if read > 0 {
        let format = or_blank(report.format.as_ref().map(|format| format!(" as {format}")));
        text +=
            &format!("  rows    {read} read{format}: {accepted} accepted, {rejected} rejected, {skipped} skipped\n");
    }
    let counts = report.counts;
    if report.is_of_sales {
        text += &format!("  stored  {} new, {} corrected\n", counts.new, counts.observations - counts.new);
    } else if counts.offers + counts.observations > 0 {
        let changes = [
            (counts.new, "new"),
            (counts.price_changed, "repriced"),
            (counts.stock_changed, "with other stock"),
            (counts.missing, "missing"),
            (counts.returned, "back"),
            (counts.discontinued, "discontinued"),
            (counts.held_prices, "with a held price"),
        ];
        let changes: Vec<String> =
            changes.iter().filter(|(n, _)| *n > 0).map(|(n, what)| format!("{n} {what}")).collect();
        let changes = if changes.is_empty() { "no price or stock changed".into() } else { changes.join(", ") };
        let unapplied =
            if matches!(report.status, RunStatus::Committed | RunStatus::Duplicate) { "" } else { " (not applied)" };
        text += &format!("  offers  {} listed: {changes}{unapplied}\n", counts.offers);
    }
    for note in &report.notes {
        text += &format!("  note    {note}\n");
    }
    printable(&text)
}

pub fn run_in_short(report: &RunReport) -> String {
    headline(report) + &outcome(report)
}

fn headline(report: &RunReport) -> String {
    printable(&format!("{}: {} of {} (run {})\n", report.status, subject(report), report.source, report.run))
}

/// A list's first lines under a title that says how many there are in all.
fn section(title: &str, shown: usize, total: u64, table: String) -> String {
    match shown as u64 {
        0 => String::new(),
        shown if shown < total => format!("\n{title} (the first {shown} of {total})\n{table}"),
        _ => format!("\n{title}\n{table}"),
    }
}

fn problems(RunDetails { report, held, rejected, .. }: &RunDetails) -> String {
    let amount = |prices: &[Price]| price(&Figures::new(prices, &[], utc_day(report.received_at)));
    let held_row = |it: &HeldPrice| {
        [it.key.sku.to_string(), amount(&it.old), amount(&it.new.terms.prices), it.place.row.to_string()]
    };
    let rejected_row = |it: &LocatedRow| {
        let file = if report.files.len() != 1 { it.file.clone() } else { String::new() };
        [file, or_blank(it.section.as_ref()), it.row.to_string(), or_blank(it.sku.as_ref()), it.reason.clone()]
    };
    let held_table = table(["sku", ">kept", ">held", ">row"], held.iter().map(held_row), "");
    let rejected_table = table(["file", "part", ">row", "sku", "reason"], rejected.iter().map(rejected_row), "");
    section("Held prices", held.len(), report.counts.held_prices, held_table)
        + &section("Rejected rows", rejected.len(), report.rows.rejected, rejected_table)
}

fn next_step(RunDetails { report, awaits_decision, .. }: &RunDetails) -> String {
    let run = report.run;
    let prices_too = if report.counts.held_prices > 0 && report.reasons.iter().any(|it| it.contains(" prices ")) {
        "Approving it also applies the held prices above.\n"
    } else {
        ""
    };
    match report.status {
        _ if !awaits_decision => String::new(),
        RunStatus::Held => {
            format!("\nNothing changed. Decide with `offerline runs approve|reject {run} --reason TEXT`.\n{prices_too}")
        }
        _ => format!("\nApply held prices with `offerline runs approve {run} [--sku SKU] --reason TEXT`.\n"),
    }
}

fn columns(report: &RunReport) -> String {
    let rows = report.columns.iter().map(|(column, field)| [column.clone(), field.clone()]);
    section("Columns", report.columns.len(), 0, table(["in the file", "read as"], rows, ""))
}

fn changes(RunDetails { report, changes, .. }: &RunDetails) -> String {
    let row = |it: &Observation| {
        let (sku, name) = (it.key.sku.to_string(), or_blank(it.description.name.as_ref()));
        [sku, name, change(it), moved(it, price), moved(it, stock)]
    };
    let table = table(["sku", "name", "change", ">price", ">stock"], changes.iter().map(row), "");
    section("Changes", changes.len(), report.counts.observations, table)
}

pub fn run_summary(details: &RunDetails) -> String {
    let report = &details.report;
    [headline(report), outcome(report), problems(details), next_step(details)].concat()
}

pub fn run_in_full(details: &RunDetails) -> String {
    let report = &details.report;
    let undone = or_blank(report.undone_by.map(|undo| format!("  undone by run {undo}\n")));
    [
        headline(report),
        undone,
        outcome(report),
        columns(report),
        changes(details),
        problems(details),
        next_step(details),
    ]
    .concat()
}

/// `total` is 0 if it is not known.
pub fn samples(samples: &[Sample], total: u64) -> String {
    let row = |Sample { key, offer }: &Sample| {
        let (terms, description) = (&offer.terms, &offer.description);
        let [seller, name, brand, mpn, gtin] =
            [&key.seller, &description.name, &description.brand, &description.mpn, &description.gtin]
                .map(|it| or_blank(it.as_ref()));
        let amount = price(&Figures::new(&terms.prices, &[], utc_day(jiff::Timestamp::now())));
        [key.sku.to_string(), seller, name, brand, mpn, gtin, amount, or_blank(total_stock(&terms.stock))]
    };
    let headings = ["sku", "seller", "name", "brand", "mpn", "gtin", ">price", ">stock"];
    section("First rows", samples.len(), total, table(headings, samples.iter().map(row), ""))
}

pub fn preview(details: &RunDetails) -> String {
    let report = &details.report;
    let status = if report.status == RunStatus::Duplicate { "a duplicate".into() } else { report.status.to_string() };
    let verdict =
        printable(&format!("{} would be {status} for {}. Nothing was stored.\n", subject(report), report.source));
    let samples = samples(&details.samples, 0);
    [verdict, outcome(report), columns(report), samples, changes(details), problems(details)].concat()
}
