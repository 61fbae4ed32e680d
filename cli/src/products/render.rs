use std::fmt::Display;

use offerline_operations::products::{Decided, MemberView, ProductView, Retrained, ReviewItem, ReviewQueue};
use offerline_records::products::LinkStatus;

use crate::render::{or_blank, price, printable, stock, table};

fn listed(items: impl IntoIterator<Item = impl Display>, between: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(between)
}

fn part_numbers(product: &ProductView) -> String {
    let parts = product.identities.mpns.iter().map(|part| listed(part.brand.iter().chain([&part.mpn]), " "));
    listed(parts, ", ")
}

fn reasons(offer: &MemberView) -> String {
    listed(&offer.link.reasons, ", ").replace('_', " ")
}

pub fn found(products: &[ProductView]) -> String {
    let row = |product: &ProductView| {
        [
            listed(product.offers.iter().map(|it| &it.offer), "\n"),
            or_blank(product.name.as_ref()),
            part_numbers(product),
            listed(&product.identities.gtins, "\n"),
        ]
    };
    table(["sku", "name", "part number", "gtin"], products.iter().map(row), "No product has all of that.")
}

pub fn product(product: &ProductView) -> String {
    let identities = [
        ("GTIN", listed(&product.identities.gtins, ", ")),
        ("Part number", part_numbers(product)),
        ("ETIM class", listed(&product.identities.etim_classes, ", ")),
    ];
    let identities = identities.iter().filter(|(_, values)| !values.is_empty());
    let identities = listed(identities.map(|(kind, values)| format!("{kind}: {values}\n")), "");
    let row = |offer: &MemberView| {
        let link = match offer.link.status {
            LinkStatus::New => "first".into(),
            LinkStatus::Auto => format!("automatic, {:.2}", offer.link.score),
            LinkStatus::Review => format!("in review, {:.2}", offer.link.score),
            LinkStatus::Confirmed => "decided".into(),
        };
        let (name, figures) = (or_blank(offer.name.as_ref()), &offer.figures);
        [offer.offer.to_string(), name, price(figures), stock(figures), link, reasons(offer)]
    };
    let heading = printable(&format!("{} ({})\n{identities}\n", or_blank(product.name.as_ref()), product.product));
    heading + &table(["sku", "name", ">price", ">stock", "link", "why"], product.offers.iter().map(row), "")
}

pub fn queue(queue: &ReviewQueue) -> String {
    let rows = |item: &ReviewItem| {
        let at_stake = listed(
            item.at_stake.iter().map(ToString::to_string).chain(item.currency.iter().map(ToString::to_string)),
            " ",
        );
        let verdict = [format!("{:.2}", item.offer.link.score), at_stake, reasons(&item.offer)];
        let row = |mark: &str, offer: &MemberView, [score, at_stake, why]: [String; 3]| {
            [
                format!("{mark}{}", offer.offer),
                or_blank(offer.name.as_ref()),
                price(&offer.figures),
                score,
                at_stake,
                why,
            ]
        };
        let others = item.candidate.offers.iter().take(3).map(|other| row("  = ", other, Default::default()));
        [row("", &item.offer, verdict)].into_iter().chain(others).collect::<Vec<_>>()
    };
    let headings = ["sku", "name", ">price", ">score", ">at stake", "why"];
    let mut text = table(headings, queue.links.iter().flat_map(rows), "No link waits for review.\n");
    if queue.waiting > queue.links.len() {
        text += &format!("{} more links wait.\n", queue.waiting - queue.links.len());
    }
    if !queue.proposals.codes.is_empty() || !queue.proposals.sellers.is_empty() {
        text += &format!("\n{}", crate::buying::proposals(&queue.proposals));
    }
    text
}

pub fn decided(verb: &str, decided: &[Decided]) -> String {
    let line = |it: &Decided| {
        let subject = it.offer.as_ref().map_or(it.from.to_string(), ToString::to_string);
        printable(&format!("{verb} {subject}: it is in product {}.", it.product))
    };
    if decided.is_empty() { "Nothing was decided.".into() } else { listed(decided.iter().map(line), "\n") }
}

pub fn retrained(Retrained { same, different }: &Retrained) -> String {
    format!(
        "Fitted the scorer to {same} confirmed and {different} rejected links. `review rematch` applies it to what waits."
    )
}
