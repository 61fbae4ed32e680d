//! The manifest engine, and the bundled connectors against mocks built from the suppliers' published contracts.

mod auth;
mod checks;
mod desk;
mod digikey;
mod dkc;
mod errors;
mod etm;
mod mapping;
mod nexar;
mod paging;
mod reports;
mod requests;
mod scraping;
mod shop;
mod systeme;

use serde_json::{Value, json};

use crate::support::supplier::Answer;

const FULL: &str = "fetch.full = [{ calls = ['products'] }]\n";
const PLAIN_MAP: &str = "maps.products = { sku = '$.sku', prices = [{ amount = '$.price' }] }\n";

fn records(skus: impl IntoIterator<Item = impl ToString>) -> Value {
    skus.into_iter().map(|sku| json!({"sku": sku.to_string(), "price": 1.5})).collect()
}

fn products<'a>(skus: impl IntoIterator<Item = &'a str>) -> Answer {
    Answer::json(200, json!({"products": records(skus)}))
}
