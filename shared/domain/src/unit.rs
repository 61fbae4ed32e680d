use std::collections::HashMap;
use std::sync::LazyLock;

use rust_decimal::Decimal;

use crate::Text;

/// Each line is one unit, as suppliers spell it in words and in UN/ECE codes. The first spelling stands for the rest.
const SPELLINGS: [&str; 29] = [
    "piece pieces pc pcs ea each unit units pce c62 h87 st stk stck stück pièce u шт штука штук штуки",
    "m metre metres meter meters mètre mtr lfm м метр метра метров пог.м п.м",
    "km kmt км",
    "kg kgm кг",
    "l litre litres liter liters ltr л",
    "pack packs pk pkg pa pck packung paquet уп упак упаковка",
    "set sets satz kit lot компл комплект к-т",
    "pair pairs pr paar paire пар пара",
    "box boxes bx carton ct karton кор коробка",
    "roll rolls ro rol rolle ring coil бухта рул рулон",
    "cm cmt см",
    "mm mmt мм eu570448",
    "ft foot feet fot",
    "g grm г гр",
    "t tne т",
    "lb lbs lbr",
    "ml mlt мл",
    "m2 m² mtk qm м2 м² кв.м",
    "mm2 mm² qmm мм2 мм² кв.мм",
    "a amp а",
    "ma ма",
    "ka ка",
    "v vlt в",
    "kv kvt кв",
    "w wtt вт",
    "kw kwt квт",
    "hz htz гц",
    "lm lum лм",
    "k kel к",
];

/// A unit, its base unit, and how many of that it holds, as digits and decimal places.
const MULTIPLES: [(&str, &str, i64, u32); 12] = [
    ("km", "m", 1000, 0),
    ("cm", "m", 1, 2),
    ("mm", "m", 1, 3),
    ("ft", "m", 3048, 4),
    ("g", "kg", 1, 3),
    ("t", "kg", 1000, 0),
    ("lb", "kg", 45_359_237, 8),
    ("ml", "l", 1, 3),
    ("ma", "a", 1, 3),
    ("ka", "a", 1000, 0),
    ("kv", "v", 1000, 0),
    ("kw", "w", 1000, 0),
];

/// One spelling for each unit, so that `шт.` and `pcs` compare equal. An unknown unit is only lowered.
pub fn canonical_unit(unit: &str) -> String {
    let unit = unit.trim().trim_end_matches('.').to_lowercase();
    known_spelling(&unit).map_or(unit, Into::into)
}

fn known_spelling(lowered: &str) -> Option<&'static str> {
    static FIRST: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let spellings = |line: &'static str| line.split(' ').zip(line.split(' ').take(1).cycle());
        SPELLINGS.into_iter().flat_map(spellings).collect()
    });
    FIRST.get(lowered).copied()
}

/// A unit as a multiple of its base unit: `km` is 1000 `m`. One that converts to nothing is its own base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Measure {
    pub base: Text,
    pub factor: Decimal,
}

impl Measure {
    pub fn of(unit: &str) -> Self {
        let unit = canonical_unit(unit);
        match MULTIPLES.iter().find(|(multiple, ..)| *multiple == unit) {
            Some(&(_, base, digits, places)) => Self { base: base.into(), factor: Decimal::new(digits, places) },
            None => Self { base: unit.into(), factor: Decimal::ONE },
        }
    }

    pub fn is_known(&self) -> bool {
        known_spelling(&self.base).is_some()
    }

    /// `amount` of this unit in the other one, if both measure the same thing.
    pub fn convert(&self, amount: Decimal, to: &Self) -> Option<Decimal> {
        (self.base == to.base).then(|| amount.checked_mul(self.factor)?.checked_div(to.factor))?
    }
}
