//! The exact keys: a GTIN, and a brand with a part number.

use offerline_domain::{Gtin, Text};

use crate::brands::stored_brand;
use crate::text::{is_placeholder, squash};
use crate::{Brands, Listing, Term};

const MIN_PART_NUMBER_CHARS: usize = 3;

/// In-store numbers mean something else at each company.
pub(crate) fn global_gtin(listing: &Listing) -> Option<Gtin> {
    listing.gtin.filter(|gtin| gtin.is_global())
}

/// Without case, punctuation, the difference between Cyrillic and Latin letters that look alike, and the brand where a
/// supplier puts that in front.
pub fn part_number(brand: &str, mpn: &str) -> Option<Text> {
    let after_brand = mpn.split_once(' ').filter(|(first, _)| !brand.is_empty() && squash(first) == squash(brand));
    let is_one = |mpn: &Text| mpn.chars().count() >= MIN_PART_NUMBER_CHARS && mpn.contains(|c| c != '0');
    let plain = |mpn| Some(squash(mpn)).filter(|mpn| is_one(mpn) && !is_placeholder(mpn));
    after_brand.and_then(|(_, rest)| plain(rest)).or_else(|| plain(mpn))
}

/// A part number under its brand's stored key.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Part {
    brand: Text,
    mpn: Text,
}

impl Part {
    pub fn new(brand: &str, mpn: &str) -> Option<Self> {
        Some(Self { mpn: part_number(brand, mpn)?, brand: stored_brand(brand)? })
    }

    pub fn of(listing: &Listing) -> Option<Self> {
        Self::new(&listing.brand, &listing.mpn)
    }

    pub fn term(&self) -> Term {
        Term::part(&self.brand, &self.mpn)
    }

    /// One for each spelling of the brand.
    pub fn terms_to_look_up<'a>(&'a self, brands: &'a Brands) -> impl Iterator<Item = Term> {
        brands.spellings_of(&self.brand).iter().map(|brand| Term::part(brand, &self.mpn))
    }

    pub fn is_stated_by(&self, listing: &Listing, brands: &Brands) -> bool {
        Self::of(listing).is_some_and(|it| it.mpn == self.mpn && brands.spellings_of(&self.brand).contains(&it.brand))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_does_not_matter_but_decimals_and_placeholders_do() {
        assert_eq!(part_number("HP", "HP BK357AA"), part_number("HP", "BK357AA"));
        let part_number = |mpn| part_number("", mpn);
        for (a, b) in [("A9F-74 116", "a9f74116"), ("H07V-1,5", "H07V 1.5"), ("МVА20-1-016-С", "mva20 1 016 c")] {
            assert_eq!(part_number(a).unwrap(), part_number(b).unwrap());
        }
        assert_ne!(part_number("H07V 1.5"), part_number("H07V 15"));
        assert_ne!(part_number("TS100+"), part_number("TS100"));
        for mpn in ["n/a", "0000", "1", "нет", "Does not apply"] {
            assert_eq!(part_number(mpn), None, "{mpn}");
        }
    }
}
