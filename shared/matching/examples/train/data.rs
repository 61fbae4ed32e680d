//! Reads folders of `left.csv`, `right.csv` and `gold.csv`.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use offerline_domain::Gtin;
use offerline_matching::Listing;
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Row {
    pub sku: String,
    name: String,
    brand: String,
    mpn: String,
    gtin: String,
    description: String,
    price: Option<f32>,
}

impl Row {
    pub fn listing(&self) -> Listing {
        Listing {
            gtin: Gtin::parse(&self.gtin),
            price: self.price.map(|price| (price, [0; 3])),
            ..Listing::new(&self.name, &self.brand, &self.mpn, &self.description)
        }
    }
}

pub struct Set {
    pub name: String,
    /// Each in the order of its SKUs, as the pipeline takes them.
    pub left: Vec<Row>,
    pub right: Vec<Row>,
    /// Positions in those.
    pub gold: HashSet<(usize, usize)>,
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let rows = csv::Reader::from_path(path).and_then(|reader| reader.into_deserialize().collect());
    rows.with_context(|| format!("cannot read {}", path.display()))
}

impl Set {
    pub fn read_all(folder: &Path) -> Result<Vec<Self>> {
        let entries = folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))?;
        let mut folders = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        folders.retain(|folder| folder.join("gold.csv").exists());
        folders.sort();
        ensure!(!folders.is_empty(), "no folder in {} has a gold.csv", folder.display());
        folders.iter().map(|folder| Self::read(folder)).collect()
    }

    fn read(folder: &Path) -> Result<Self> {
        let [left, right] = ["left.csv", "right.csv"].map(|name| read::<Row>(&folder.join(name)));
        let (mut left, mut right) = (left?, right?);
        let [in_left, in_right] = [&mut left, &mut right].map(|rows| {
            rows.sort_by(|a, b| a.sku.cmp(&b.sku));
            rows.iter().enumerate().map(|(at, row)| (row.sku.clone(), at)).collect::<HashMap<_, _>>()
        });
        let positions = |(a, b): &(String, String)| {
            let found = in_left.get(a).copied().zip(in_right.get(b).copied());
            found.with_context(|| format!("{}: the pair {a}, {b} names an unknown SKU", folder.display()))
        };
        let gold = read(&folder.join("gold.csv"))?.iter().map(positions).collect::<Result<_>>()?;
        Ok(Self { name: folder.file_name().unwrap_or_default().to_string_lossy().into(), left, right, gold })
    }
}
