mod archives;
mod columns;
mod days;
mod mapping;
mod rows;
mod sheets;
mod shops;
mod text_files;
mod trees;

use offerline_domain::{Offer, Price, total_stock};

use crate::collect::Collected;
use crate::{Mapping, ReadError};

fn try_read(file: impl AsRef<[u8]>, mapping: &str) -> Result<Collected, ReadError> {
    Collected::default().read(&[("list", file.as_ref())], &toml::from_str::<Mapping>(mapping).unwrap())
}

#[track_caller]
fn read(file: impl AsRef<[u8]>) -> Collected {
    try_read(file, "").unwrap()
}

#[track_caller]
fn refusal(file: impl AsRef<[u8]>) -> String {
    match try_read(file, "") {
        Err(ReadError::Refused(cause)) => cause,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

/// Reads a file with the mapping that its refusal offers.
fn read_as_advised(file: &str) -> Collected {
    let source: std::collections::HashMap<String, Mapping> =
        toml::from_str(refusal(file).split_once("\n\n").unwrap().1).unwrap();
    Collected::default().read(&[("list", file.as_bytes())], &source["mapping"]).unwrap()
}

/// Rows `F0` and so on under `sku,name,price,stock`, to put a quirk past the rows that a table is recognised by.
fn filler(rows: usize, price: &str) -> String {
    (0..rows)
        .map(|n| format!("F{n},Cable tie for the row numbered {n} in a long and plain price list,{price},{n}\n"))
        .collect()
}

/// `12.50 EUR`, `on request`, or `Sale 9 from 10 per 100 m`.
fn price_text(price: &Price) -> String {
    let parts = [
        Some(format!("{:?}", price.kind)).filter(|kind| kind != "Purchase"),
        Some(price.amount.map_or("on request".to_owned(), |amount| amount.to_string())),
        price.currency.as_ref().map(ToString::to_string),
        price.min_quantity.map(|from| format!("from {from}")),
        price
            .per
            .as_ref()
            .map(|per| format!("per {} {}", per.quantity, per.unit.as_deref().unwrap_or_default()).trim().to_owned()),
        price.vat.included.map(|included| if included { "with VAT" } else { "ex VAT" }.to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn prices(offer: &Offer) -> String {
    offer.terms.prices.iter().map(price_text).collect::<Vec<_>>().join("; ")
}

fn warehouses(offer: &Offer) -> Vec<String> {
    offer
        .terms
        .stock
        .iter()
        .map(|level| format!("{}: {}", level.warehouse.as_deref().unwrap_or("-"), level.quantity))
        .collect()
}

fn characteristics(offer: &Offer) -> Vec<String> {
    let all = offer.description.characteristics.iter();
    all.map(|one| format!("{}: {} {}", one.name, one.value, one.unit.as_deref().unwrap_or_default()).trim().to_owned())
        .collect()
}

impl Collected {
    /// `SKU|name|prices|stock` for each offer.
    fn lines(&self) -> Vec<String> {
        let line = |key: &str, offer: &Offer| {
            let stock = total_stock(&offer.terms.stock).map(|stock| stock.to_string()).unwrap_or_default();
            format!("{key}|{}|{}|{stock}", offer.description.name.as_deref().unwrap_or_default(), prices(offer))
        };
        self.offers.iter().map(|record| line(&record.key.sku, &record.offer)).collect()
    }

    fn first(&self) -> &Offer {
        &self.offers[0].offer
    }

    fn values(&self) -> Vec<&Offer> {
        self.offers.iter().map(|record| &record.offer).collect()
    }

    /// `row SKU: reason` for each rejected row.
    fn reasons(&self) -> Vec<String> {
        let all = self.rejected.iter();
        all.map(|row| format!("{} {}: {}", row.place.row, row.key.as_ref().map_or("-", |key| &key.sku), row.reason))
            .collect()
    }
}
