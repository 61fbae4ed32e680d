//! Random days of one supplier, and what they must leave stored, worked out with no shortcut and no layers.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

const SKUS: u32 = 12;
const DISCONTINUE_AFTER: u32 = 3;

#[derive(Default)]
pub struct Supplier {
    /// By SKU: price, stock, and how many feeds in a row have left it out.
    offers: BTreeMap<u32, (u32, u32, u32)>,
    /// By SKU, each as `price stock status`.
    pub history: BTreeMap<String, Vec<String>>,
    last_file: String,
}

impl Supplier {
    /// Values come from small sets, so that rows often return to bytes that they have had before.
    pub fn next_file(&mut self, rng: &mut Rng) -> String {
        if !self.last_file.is_empty() && rng.u8(..6) == 0 {
            return self.last_file.clone();
        }
        let (mut rows, mut listed) = (vec!["sku,brand,mpn,price,stock".to_owned()], BTreeSet::new());
        for sku in 0..SKUS {
            let old = self.offers.get(&sku).copied();
            if sku > 0 && rng.u8(..10) < if old.is_some_and(|(_, _, misses)| misses > 0) { 7 } else { 2 } {
                continue;
            }
            listed.insert(sku);
            let (price, stock) = match old {
                Some((price, stock, _)) if rng.bool() => (price, stock),
                _ => (rng.u32(10..12), rng.u32(0..2)),
            };
            let row = |price: &str| format!("S{sku:02},Wago,P-{sku:03},{price},{stock}");
            if sku > 0 && rng.u8(..12) == 0 {
                rows.push(row("#REF!"));
                continue;
            }
            rows.extend(vec![row(&price.to_string()); if rng.u8(..8) == 0 { 2 } else { 1 }]);
            self.set(sku, (price, stock, 0));
        }
        for (sku, (price, stock, misses)) in self.offers.clone().into_iter().filter(|(sku, _)| !listed.contains(sku)) {
            self.set(sku, (price, stock, misses + 1));
        }
        rng.shuffle(&mut rows[1..]);
        self.last_file = rows.join("\n") + "\n";
        self.last_file.clone()
    }

    fn set(&mut self, sku: u32, (price, stock, misses): (u32, u32, u32)) {
        self.offers.insert(sku, (price, stock, misses));
        let state = match misses {
            0 => format!("{price} {stock} active"),
            DISCONTINUE_AFTER.. => format!("{price} 0 discontinued"),
            _ => format!("{price} 0 missing"),
        };
        let history = self.history.entry(format!("S{sku:02}")).or_default();
        if history.last() != Some(&state) {
            history.push(state);
        }
    }
}
