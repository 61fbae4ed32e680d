use offerline_domain::{Fields, OfferStatus};
use offerline_records::observation::{Figures, Observation};

use super::{or_blank, price, stock, table, time};

/// What happened, in a few words.
pub fn change(observation: &Observation) -> String {
    let mut words = (observation.changes - Fields::STATUS).names();
    match (&observation.before, observation.status) {
        (None, _) => return "new".into(),
        _ if !observation.changes.contains(Fields::STATUS) => {}
        (_, OfferStatus::Active) => words.insert(0, "back".into()),
        (_, gone) => words.insert(0, gone.as_str().into()),
    }
    words.join(", ")
}

/// A figure, after the one that it replaced if that was another.
pub fn moved(observation: &Observation, figure: fn(&Figures) -> String) -> String {
    let now = figure(&observation.figures);
    match observation.before.as_ref().map(|before| figure(&before.figures)) {
        Some(before) if before != now && !before.is_empty() => format!("{before} → {now}"),
        _ => now,
    }
}

pub fn history(observations: &[Observation]) -> String {
    let row = |it: &Observation| {
        let (source, seller) = (it.source.to_string(), or_blank(it.key.seller.as_ref()));
        let (figures, run) = (&it.figures, it.run.to_string());
        [time(it.observed_at), source, seller, change(it), price(figures), stock(figures), run, or_blank(it.row)]
    };
    table(
        ["observed", "source", "seller", "change", ">price", ">stock", "run", ">row"],
        observations.iter().map(row),
        "",
    )
}
