//! KEAZ publishes its prices and its stock as two files, and each needs a source.

use offerline_formats::{Field, Mapping, Selection, Selector};
use serde::Deserialize;

use super::web::{Address, Web};
use super::{HOURLY, settings, spec};
use crate::{Built, Settings, Spec};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    file: File,
    base_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum File {
    Prices,
    Stock,
}

pub fn build(settings: &Settings) -> Built {
    let Options { file, base_url } = settings::parse(settings)?;
    let (path, spec) = match file {
        File::Prices => {
            ("ftp/keaz.xls?{{ now | unix }}", Spec { currency: Some("RUB".parse()?), ..spec(false, HOURLY * 6) })
        }
        File::Stock => ("uploads/products-electro-msk.yml", Spec { mapping: Some(stock()), ..spec(false, HOURLY) }),
    };
    let base = base_url.as_deref().unwrap_or("https://files.keaz.ru").trim_end_matches('/');
    Ok(Box::new(Web::public(spec, Address::try_from(format!("{base}/{path}"))?)))
}

/// The price list has articles and not the offers' ids. It is also the only authority on prices.
fn stock() -> Mapping {
    let named = |name: &str| Selection::One(Selector::Name(name.into()));
    let columns = [(Field::Sku, named("vendorCode")), (Field::Stock, named("quantity"))].into();
    Mapping { columns, ignore: named("price"), ..Mapping::default() }
}
