use offerline_domain::buying::{Cost, Discount, Rate};
use offerline_domain::{Number, total_stock};
use offerline_operations::OfferView;
use offerline_operations::buying::{Comparison, Imported, Line, Priced, PricedList, Ranking, Summary};

use crate::render::{or_blank, price, printable, table};

fn age(seconds: i64) -> String {
    match seconds / 3600 {
        0 => format!("{} min", seconds / 60),
        hours @ 1..48 => format!("{hours} h"),
        hours => format!("{} days", hours / 24),
    }
}

fn with_unit(amount: Number, unit: Option<&str>) -> String {
    format!("{amount} {}", unit.unwrap_or_default()).trim_end().into()
}

fn money(amount: Number, cost: &Cost) -> String {
    with_unit(amount, cost.currency.as_ref().map(|currency| currency.as_str()))
}

fn unit_cost(cost: &Cost) -> String {
    money(cost.unit_cost, cost) + &or_blank(cost.unit.as_ref().map(|unit| format!("/{unit}")))
}

fn order(cost: &Cost) -> String {
    with_unit(cost.order_quantity, cost.order_unit.as_deref())
}

fn remarks(cost: &Cost) -> impl Iterator<Item = String> {
    let discount = cost.discount_percent.map(|percent| format!("{percent}% off"));
    let rate = cost.rate.as_ref().map(|it| format!("{} at {} of {}", it.from, it.rate, it.date));
    let flags = cost.flags.iter().map(|flag| flag.to_string().replace('_', " ").replace("vat", "VAT"));
    discount.into_iter().chain(rate).chain(flags)
}

pub fn comparisons(comparisons: &[Comparison]) -> String {
    if comparisons.is_empty() {
        return "No product has offers from several suppliers.".into();
    }
    comparisons.iter().map(comparison).collect::<Vec<_>>().join("\n")
}

fn comparison(Comparison { product, quantity, ranking }: &Comparison) -> String {
    let Ranking { offers, left_out, not_comparable } = ranking;
    let row = |it: &Priced<OfferView>| {
        let (offer, cost) = (&it.offer, it.cost.as_ref());
        let ordered = cost.filter(|cost| quantity.is_some() || cost.order_quantity != Number::ONE);
        let mark = if it.cheapest { Some("cheapest") } else { it.best.then_some("best in stock") };
        let remarks: Vec<String> =
            mark.map(String::from).into_iter().chain(cost.into_iter().flat_map(remarks)).collect();
        [
            offer.supplier.to_string(),
            offer.key.sku.to_string(),
            or_blank(offer.key.seller.as_ref()),
            price(&offer.figures),
            or_blank(cost.map(unit_cost)),
            or_blank(ordered.map(order)),
            or_blank(ordered.map(|cost| money(cost.total, cost))),
            or_blank(total_stock(&offer.terms.stock)),
            or_blank(it.price_age_seconds.map(age)),
            remarks.join(", "),
        ]
    };
    let name = offers.iter().chain(left_out).find_map(|it| it.offer.description.name.as_ref());
    let mut text = format!("{} ({product})\n", printable(&or_blank(name)));
    let headings = ["supplier", "sku", "seller", ">price", ">net cost", ">order", ">total", ">stock", ">age", ""];
    text += &table(headings, offers.iter().map(row), "No offer has a current price.\n");
    text += &or_blank(not_comparable.map(|why| format!("Not ranked: {why}.\n")));
    for Priced { offer, why, .. } in left_out {
        let seller = or_blank(offer.key.seller.as_ref().map(|seller| format!(" ({seller})")));
        text += &printable(&format!("Left out: {} {}{seller} is {}.\n", offer.supplier, offer.key.sku, or_blank(*why)));
    }
    text
}

pub fn quote(list: &PricedList) -> String {
    let row = |line: &Line| {
        let (offer, cost) = line.best.as_ref().map(|best| (&best.offer, &best.cost)).unzip();
        let status = cost.is_none().then(|| line.status.to_string().replace('_', " "));
        let found_by = line.found_by.iter().filter(|how| how.starts_with("SKU")).map(|how| format!("as {how}"));
        let remarks = status.into_iter().chain(found_by).chain(cost.into_iter().flat_map(remarks));
        [
            or_blank(line.row),
            line.article.to_string(),
            or_blank(line.name.as_ref().or(offer.and_then(|offer| offer.name.as_ref()))),
            or_blank(line.quantity.map(|quantity| with_unit(quantity, line.unit.as_deref()))),
            or_blank(offer.map(|offer| &offer.supplier)),
            or_blank(offer.map(|offer| &offer.sku)),
            or_blank(offer.and_then(|offer| offer.seller.as_ref())),
            or_blank(cost.map(unit_cost)),
            or_blank(cost.map(order)),
            or_blank(cost.map(|cost| money(cost.total, cost))),
            remarks.chain(line.note.clone()).collect::<Vec<_>>().join(", "),
        ]
    };
    let headings =
        [">row", "article", "name", ">wanted", "supplier", "sku", "seller", ">net cost", ">order", ">total", ""];
    table(headings, list.lines.iter().map(row), "") + "\n" + &summary(&list.summary)
}

pub fn summary(Summary { counts, totals, notes }: &Summary) -> String {
    let counts: Vec<String> =
        counts.iter().map(|(status, count)| format!("{count} {status}").replace('_', " ")).collect();
    let totals: Vec<String> = totals.iter().map(|(currency, total)| with_unit(*total, Some(currency))).collect();
    let mut text = format!("Lines: {}.\n", if counts.is_empty() { "none".into() } else { counts.join(", ") });
    if !totals.is_empty() {
        text += &format!("Net total of the priced lines: {}.\n", totals.join(" + "));
    }
    text + &with_notes(notes)
}

fn with_notes(notes: &[String]) -> String {
    notes.iter().map(|note| printable(&format!("Note: {note}.\n"))).collect()
}

pub fn imported(Imported { added, changed, unchanged, removed, notes }: &Imported) -> String {
    format!("{added} added, {changed} changed, {unchanged} unchanged, {removed} removed.\n{}", with_notes(notes))
}

pub fn discounts(all: &[Discount]) -> String {
    let row = |it: &Discount| {
        let (supplier, percent) = (it.supplier.as_deref().unwrap_or("*").into(), format!("{}%", it.percent));
        let (brand, group) = (or_blank(it.brand.as_ref()), or_blank(it.group.as_ref()));
        [supplier, brand, group, percent, or_blank(it.valid_from), or_blank(it.valid_to)]
    };
    table(["supplier", "brand", "group", ">discount", "from", "to"], all.iter().map(row), "There are no discounts.")
}

pub fn rates(all: &[Rate]) -> String {
    let row = |it: &Rate| [it.date.to_string(), it.from.to_string(), it.to.to_string(), it.rate.to_string()];
    table(["date", "from", "to", ">rate"], all.iter().map(row), "There are no rates.")
}
