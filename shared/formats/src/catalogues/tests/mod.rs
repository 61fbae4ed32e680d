mod bmecat;
mod commerceml;
mod damage;
mod datanorm;
mod edi;
mod google;
mod xml;
mod yml;

use offerline_domain::{Offer, PriceKind, headline};

use crate::collect::Collected;

fn read(text: &str) -> Collected {
    read_bytes(text.as_bytes())
}

fn read_bytes(bytes: &[u8]) -> Collected {
    Collected::from_files(&[("feed", bytes)]).unwrap()
}

fn read_mapped(texts: &[&str], mapping: &str) -> Collected {
    let files: Vec<_> = texts.iter().map(|text| ("feed", text.as_bytes())).collect();
    Collected::default().read(&files, &toml::from_str(mapping).unwrap()).unwrap()
}

fn refusal(text: &str) -> String {
    Collected::from_files(&[("feed", text.as_bytes())]).unwrap_err().to_string()
}

/// Each price in short, such as `list 80.00 EUR per 100 from 10`.
fn prices(offer: &Offer) -> Vec<String> {
    let describe = |price: &offerline_domain::Price| {
        let words = [
            (price.kind != PriceKind::Purchase).then(|| format!("{:?}", price.kind).to_lowercase()),
            Some(price.amount.map_or("on request".into(), |amount| amount.to_string())),
            price.currency.as_ref().map(ToString::to_string),
            price.per.as_ref().map(|per| format!("per {}", per.quantity)),
            price.per.as_ref().and_then(|per| per.unit.as_ref()).map(ToString::to_string),
            price.min_quantity.map(|quantity| format!("from {quantity}")),
            price.valid_from.map(|day| format!("since {day}")),
            price.valid_to.map(|day| format!("until {day}")),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    offer.terms.prices.iter().map(describe).collect()
}

fn headline_amount(offer: &Offer) -> String {
    headline(&offer.terms.prices, jiff::civil::date(2026, 3, 2)).unwrap().amount.unwrap().to_string()
}

/// Each level in short, such as `north: 7`.
fn stock(offer: &Offer) -> Vec<String> {
    let describe = |level: &offerline_domain::StockLevel| match &level.warehouse {
        Some(warehouse) => format!("{warehouse}: {}", level.quantity),
        None => level.quantity.to_string(),
    };
    offer.terms.stock.iter().map(describe).collect()
}

fn characteristics(offer: &Offer) -> Vec<String> {
    let describe = |it: &offerline_domain::Characteristic| {
        format!("{}={}{}", it.name, it.value, it.unit.as_deref().unwrap_or_default())
    };
    offer.description.characteristics.iter().map(describe).collect()
}

/// Name, brand, MPN, GTIN and category, with an empty string for none.
fn identity(offer: &Offer) -> [&str; 5] {
    let it = &offer.description;
    [&it.name, &it.brand, &it.mpn, &it.gtin, &it.category].map(|text| text.as_deref().unwrap_or_default())
}

fn deleted(collected: &Collected) -> Vec<&str> {
    collected.deleted.iter().map(|key| key.sku.as_str()).collect()
}

/// Each rejection's row, SKU and reason.
fn rejected(collected: &Collected) -> Vec<(u32, &str, &str)> {
    let rejections = collected.rejected.iter();
    rejections.map(|it| (it.place.row, it.key.as_ref().map_or("", |key| &key.sku), it.reason.as_str())).collect()
}

fn values(collected: &Collected) -> Vec<(&str, &Offer)> {
    collected.offers.iter().map(|record| (record.key.sku.as_str(), &record.offer)).collect()
}
