//! A listing, prepared once for many comparisons.

use offerline_domain::buying::{Canonical, Value};
use offerline_domain::{Gtin, Text};

use crate::brands::stored_brand;
use crate::keys::{global_gtin, part_number};
use crate::text::{Dimension, Kind, Measure, Wording, squash};
use crate::{Brands, Listing, Term};

const YEARS: std::ops::Range<u64> = 1_900..2_100;

/// A set of hashes, in which a few false members do no harm.
#[derive(Clone, Default)]
pub struct Sketch([u64; 16]);

impl Sketch {
    fn insert(&mut self, value: u32) {
        let bit = value.wrapping_mul(0x9E37_79B1) >> 22;
        self.0[bit as usize / 64] |= 1 << (bit % 64);
    }

    fn of_trigrams(bytes: impl Iterator<Item = u8>) -> Self {
        let (mut sketch, mut window) = (Self::default(), 0_u32);
        for byte in bytes {
            window = (window << 8 | u32::from(byte)) & 0xFF_FFFF;
            sketch.insert(window);
        }
        sketch
    }

    fn of_terms(terms: impl Iterator<Item = u32>) -> Self {
        let mut sketch = Self::default();
        terms.for_each(|term| sketch.insert(term));
        sketch
    }

    /// The share of the smaller set and of the larger one that both hold.
    pub fn overlap(&self, other: &Self) -> (f32, f32) {
        let (mut both, mut mine, mut theirs) = (0, 0, 0);
        for (a, b) in self.0.iter().zip(&other.0) {
            (both, mine, theirs) = (both + (a & b).count_ones(), mine + a.count_ones(), theirs + b.count_ones());
        }
        (both as f32 / mine.min(theirs).max(1) as f32, both as f32 / mine.max(theirs).max(1) as f32)
    }
}

#[derive(Clone)]
pub struct Profile {
    pub name: Text,
    /// Of the name, with the brand's words, the part number and the characteristics' measures.
    pub wording: Wording,
    /// How many of the tokens are the name's.
    pub name_tokens: usize,
    pub brand: Option<Text>,
    /// As written, and without a legal form.
    pub brand_words: Vec<Term>,
    pub mpn: Option<Text>,
    pub closing_part_number: Option<Text>,
    pub gtin: Option<Gtin>,
    pub pack_size: Option<f32>,
    pub traits: Vec<Canonical>,
    pub price: Option<(f32, [u8; 3])>,
    pub text: Text,
    pub trigrams: Sketch,
    pub word_pairs: Sketch,
}

/// The name, the brand and the part number: what an offer is found by.
pub fn indexed_wording(listing: &Listing) -> Wording {
    with_keys(Wording::of(&listing.name), listing)
}

fn with_keys(mut wording: Wording, listing: &Listing) -> Wording {
    if let Some(brand) = stored_brand(&listing.brand).filter(|brand| wording.tokens.iter().all(|it| it.text != *brand))
    {
        Wording::of(&listing.brand).tokens.iter().for_each(|word| wording.add(&word.text, Kind::Word));
        if !wording.squashed.contains(brand.as_str()) {
            wording.add(&brand, Kind::Word);
        }
    }
    if let Some(mpn) =
        part_number(&listing.brand, &listing.mpn).filter(|mpn| wording.codes.iter().all(|code| code.text != *mpn))
    {
        wording.code_starts.extend(Wording::of(&listing.mpn).code_starts);
        wording.add_whole_code(&mpn);
    }
    wording
}

impl Profile {
    pub fn new(listing: &Listing, brands: &Brands) -> Self {
        let name = Wording::of(&listing.name);
        let place = |term: Term| term.bucket_and_place().1;
        let pairs = name.tokens.windows(2).map(|pair| place(pair[0].term).rotate_left(7) ^ place(pair[1].term));
        let (word_pairs, name_tokens) = (Sketch::of_terms(pairs), name.tokens.len());
        let trigrams = Sketch::of_trigrams(name.tokens.iter().flat_map(|token| token.text.bytes()));
        let brand = brands.key(&listing.brand).or_else(|| name.brand.as_deref().and_then(|named| brands.key(named)));
        let mut wording = with_keys(name, listing);
        let brand_words = match brand {
            Some(_) => Wording::of(&listing.brand).tokens.iter().map(|token| token.term).collect(),
            None => Vec::new(),
        };
        add_traits(&mut wording.measures, &listing.traits);
        Self {
            name: listing.name.clone(),
            wording,
            name_tokens,
            closing_part_number: closing_part_number(&listing.name, brand.as_ref()),
            brand,
            brand_words,
            mpn: part_number(&listing.brand, &listing.mpn),
            gtin: global_gtin(listing),
            pack_size: listing.pack_size,
            traits: listing.traits.clone(),
            price: listing.price.filter(|(amount, _)| *amount > 0.0),
            text: squash(&listing.text),
            trigrams,
            word_pairs,
        }
    }

    /// Whether the part number that it gives as its own is in the other listing.
    pub fn claims_to_be(&self, other: &Self) -> bool {
        let is_theirs =
            |number: &Text| other.mpn.as_ref() == Some(number) || other.wording.squashed.contains(number.as_str());
        self.mpn.iter().chain(&self.closing_part_number).any(is_theirs)
    }

    /// The logarithm of the higher price over the lower, if they are in one currency.
    pub fn price_gap(&self, other: &Self) -> Option<f32> {
        let (mine, theirs) = self.price.zip(other.price).filter(|(mine, theirs)| mine.1 == theirs.1)?;
        Some((mine.0 / theirs.0).ln().abs())
    }

    /// Suppliers of one article seldom ask double each other's price.
    pub fn is_priced_apart(&self, other: &Self) -> bool {
        self.price_gap(other).is_some_and(|gap| gap > std::f32::consts::LN_2)
    }

    pub fn states(&self, dimension: Dimension) -> bool {
        self.wording.measures.iter().any(|it| it.dimension == dimension)
    }
}

/// Shops with no column for it end the name with it: `Camera Case - LCS-CSJ`.
fn closing_part_number(name: &str, brand: Option<&Text>) -> Option<Text> {
    let (start, last) = name.rsplit_once(' ')?;
    if !start.ends_with(" -") || !last.bytes().all(|it| it.is_ascii_graphic() && !it.is_ascii_lowercase()) {
        return None;
    }
    let (number, wording) = (squash(last), Wording::of(last));
    let is_telling = match number.parse::<u64>() {
        Ok(value) => value >= 1_000 && !YEARS.contains(&value),
        Err(_) => number.len() >= if number.contains(|c: char| c.is_ascii_digit()) { 3 } else { 5 },
    };
    (is_telling && brand != Some(&number) && wording.measures.is_empty()).then_some(number)
}

/// A characteristic as a name would state it.
fn as_in_a_name(Canonical { name, value, unit }: &Canonical) -> Option<String> {
    let value = match value {
        Value::Number(number) => number.to_string(),
        Value::Text(text) => Listing::clip(text, Listing::MAX_NAME_BYTES).into(),
        Value::Code(_) => return None,
    };
    match name.as_str() {
        "poles" if value.len() == 1 => Some(format!("{value}P")),
        "trip_curve" => Some(format!("MCB curve {value}")),
        "poles" | "colour" | "ip_rating" => Some(value),
        // A name gives the size of the thing, and a characteristic may give that of its box.
        "length" | "width" | "height" | "depth" | "weight" => None,
        _ => unit.as_ref().map(|unit| format!("{value} {unit}")),
    }
}

/// Characteristics stand in for what the name leaves out.
fn add_traits(measures: &mut Vec<Measure>, traits: &[Canonical]) {
    let named: Vec<Dimension> = measures.iter().map(|it| it.dimension).collect();
    let stated = traits.iter().filter_map(as_in_a_name).flat_map(|text| Wording::of(&text).measures);
    measures.extend(stated.filter(|it| !named.contains(&it.dimension)));
    measures.sort_unstable();
    measures.dedup();
}
