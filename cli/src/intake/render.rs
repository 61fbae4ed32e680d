use offerline_operations::intake::{Acknowledgement, CommandDetails, CommandPage, CommandView};
use offerline_records::intake::CommandResult;

use crate::render::{or_blank, printable, table, time};

pub fn acknowledgement(taken: &Acknowledgement) -> String {
    let how = if taken.duplicate { "had come before" } else { "is kept" };
    format!("The command {} {how}, and is {}.", taken.event_id, taken.status)
}

pub fn page(page: &CommandPage) -> String {
    let row = |it: &CommandView| {
        [
            it.header.event_id.clone(),
            or_blank(it.header.kind.as_ref()),
            it.status.to_string(),
            or_blank(it.header.customer_id.as_ref()),
            or_blank(it.header.reference.as_ref()),
            time(it.updated_at),
            or_blank(it.next_attempt_at.map(time)),
            or_blank(it.result.as_ref().map(result).or_else(|| it.last_failure.clone())),
        ]
    };
    let headings = ["event", "type", "status", "customer", "reference", "changed", "next attempt", "result or failure"];
    let text = table(headings, page.items.iter().map(row), "No commands.\n");
    if page.total <= page.items.len() {
        return text;
    }
    format!(
        "{text}Page {}. There are {}{} commands.",
        page.page,
        if page.total_is_capped { "over " } else { "" },
        page.total
    )
}

pub fn command(it: &CommandView) -> String {
    let actions: Vec<String> = it.actions.iter().map(|action| format!("{action:?}").to_lowercase()).collect();
    let facts = [
        ("Command", it.header.event_id.clone()),
        ("Type", or_blank(it.header.kind.as_ref())),
        ("Status", it.status.to_string()),
        ("Customer", or_blank(it.header.customer_id.as_ref())),
        ("Reference", or_blank(it.header.reference.as_ref())),
        ("Occurred", or_blank(it.header.occurred_at.map(time))),
        ("Received", format!("{} by {}", time(it.header.received_at), it.header.source)),
        ("Attempts", it.attempts.to_string()),
        ("Next attempt", or_blank(it.next_attempt_at.map(time))),
        ("Last failure", or_blank(it.last_failure.as_ref())),
        ("Result", or_blank(it.result.as_ref().map(result))),
        ("Actions", actions.join(", ")),
    ];
    let stated = facts.iter().filter(|(_, value)| !value.is_empty());
    stated.map(|(name, value)| format!("{name:<14}{}\n", printable(value))).collect()
}

pub fn details(it: &CommandDetails) -> String {
    let cut = if it.body_is_cut { "\n(Only the start of the body is kept.)" } else { "" };
    format!("{}\n{}{cut}", command(&it.command), printable(&it.body))
}

fn result(result: &CommandResult) -> String {
    match result {
        CommandResult::Posted(receipt) => {
            let entries = receipt.entries.iter();
            let entries =
                entries.map(|it| format!("{} {}, leaving {} available", it.kind, it.amount, it.after.available));
            format!("{}{}", if receipt.repeated { "posted before: " } else { "" }, entries.collect::<String>())
        }
        CommandResult::Asked { fetches } => format!("fetches started or joined: {}", fetches.len()),
        CommandResult::Discarded { reason } => format!("discarded: {reason}"),
        CommandResult::Cancelled { reason } => format!("cancelled: {reason}"),
    }
}
