use offerline_operations::loyalty::{Balance, Created, MemberView};
use offerline_records::loyalty::{Entry, Funds, Hold, Member, Receipt};

use crate::render::{or_blank, table, time};

pub fn members(members: &[Member]) -> String {
    let row = |it: &Member| [it.customer_id.to_string(), or_blank(it.name.as_ref()), time(it.created_at)];
    table(["customer", "name", "created"], members.iter().map(row), "No members.")
}

pub fn created(created: &Created) -> String {
    format!("{}\n{}", if created.repeated { "It was there already." } else { "Created." }, balances(&created.member))
}

pub fn balances(member: &MemberView) -> String {
    let row = |Balance { sub_account, funds: Funds { balance, held, available } }: &Balance| {
        [sub_account.to_string(), balance.to_string(), held.to_string(), available.to_string()]
    };
    table(["sub-account", ">balance", ">held", ">available"], member.sub_accounts.iter().map(row), "")
}

pub fn entries(entries: &[Entry]) -> String {
    let row = |it: &Entry| {
        [
            it.number.to_string(),
            time(it.occurred_at),
            it.kind.to_string(),
            it.amount.to_string(),
            it.reference.to_string(),
            it.after.balance.to_string(),
            it.after.available.to_string(),
            or_blank(it.event_id.as_ref()),
        ]
    };
    let headings = [">entry", "occurred", "type", ">amount", "reference", ">balance", ">available", "event"];
    table(headings, entries.iter().map(row), "No entries.")
}

pub fn holds(holds: &[Hold]) -> String {
    let row = |it: &Hold| [it.reference.to_string(), it.amount.to_string(), it.status.to_string(), time(it.expires_at)];
    table(["hold", ">amount", "status", "expires"], holds.iter().map(row), "No hold is open.")
}

pub fn receipt(receipt: &Receipt) -> String {
    let repeated = if receipt.repeated { "This was posted before, and nothing has changed.\n" } else { "" };
    let hold = receipt.hold.as_ref().map(|hold| holds(std::slice::from_ref(hold)));
    format!("{repeated}{}\n{}", entries(&receipt.entries), or_blank(hold))
}
