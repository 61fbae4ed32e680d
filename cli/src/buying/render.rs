use offerline_domain::total_stock;
use offerline_operations::buying::{Comparison, Quote};

use crate::render::{or_blank, price, printable, table};

fn age(seconds: i64) -> String {
    match seconds / 3600 {
        0 => format!("{} min", seconds / 60),
        hours @ 1..48 => format!("{hours} h"),
        hours => format!("{} days", hours / 24),
    }
}

pub fn comparisons(comparisons: &[Comparison]) -> String {
    if comparisons.is_empty() {
        return "No product has offers from several suppliers.".into();
    }
    comparisons.iter().map(comparison).collect::<Vec<_>>().join("\n")
}

fn comparison(comparison: &Comparison) -> String {
    let row = |quote: &Quote| {
        let offer = &quote.offer;
        [
            offer.supplier.to_string(),
            offer.key.sku.to_string(),
            or_blank(offer.key.seller.as_ref()),
            price(&offer.figures),
            or_blank(
                quote.unit_price.filter(|_| comparison.offers.iter().any(|it| it.unit_price != it.offer.figures.price)),
            ),
            or_blank(offer.terms.unit.as_ref()),
            or_blank(total_stock(&offer.terms.stock)),
            or_blank(quote.price_age_seconds.map(age)),
            or_blank(quote.cheapest.then_some("cheapest")),
        ]
    };
    let name = comparison.offers.iter().chain(&comparison.left_out).find_map(|it| it.offer.description.name.as_ref());
    let mut text = format!("{} ({})\n", printable(&or_blank(name)), comparison.product);
    let headings = ["supplier", "sku", "seller", ">price", ">net for one", "unit", ">stock", ">age", ""];
    text += &table(headings, comparison.offers.iter().map(row), "No offer has a current price.\n");
    text += &or_blank(comparison.not_comparable.map(|why| format!("Not ranked: {why}.\n")));
    for Quote { offer, why, .. } in &comparison.left_out {
        text += &printable(&format!("Left out: {} {} is {}.\n", offer.supplier, offer.key.sku, or_blank(*why)));
    }
    text
}
