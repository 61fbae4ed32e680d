//! Finds offers by their keys, or by words.

use std::cmp::Reverse;

use offerline_domain::{Gtin, ProductId};

use super::Draft;
use crate::index::in_order;
use crate::keys::{Part, part_number};
use crate::scoring::{Profile, measure_conflicts};
use crate::text::{Kind, Token, Wording, squash};
use crate::{Index, Listing, Member, Serial, Term};

/// How many of the offers that have all the words are read and ranked.
const MAX_RANKED: usize = 5_000;

impl<I: Index> Draft<'_, I> {
    /// For each text, the products that have it as their GTIN or, with a brand, as their part number.
    pub fn find_by_keys(&mut self, wanted: &[(&str, Option<&str>)]) -> Result<Vec<Vec<ProductId>>, I::Error> {
        let brands = self.brands;
        let keys: Vec<_> =
            wanted.iter().map(|(text, brand)| (Gtin::parse(text), brand.and_then(|it| Part::new(it, text)))).collect();
        let terms = |(gtin, part): &(Option<Gtin>, Option<Part>)| -> Vec<Term> {
            part.iter().flat_map(|part| part.terms_to_look_up(brands)).chain(gtin.map(Term::gtin)).collect()
        };
        self.load_holders(keys.iter().flat_map(terms))?;
        let products = |key @ (gtin, part): &(Option<Gtin>, Option<Part>)| {
            let has_key = |it: &Member| {
                gtin.is_some_and(Gtin::is_global) && it.listing.gtin == *gtin
                    || part.as_ref().is_some_and(|part| part.is_stated_by(&it.listing, brands))
            };
            let holders = terms(key).into_iter().flat_map(|term| self.holders(term, has_key));
            in_order(holders.map(|serial| self.member(serial).link.product))
        };
        Ok(keys.iter().map(products).collect())
    }

    /// The products of offers that have this GTIN, this part number or all of these words, the best first.
    pub fn search(&mut self, text: &str) -> Result<Vec<ProductId>, I::Error> {
        let text = &Listing::clip(text.trim(), Listing::MAX_NAME_BYTES);
        let (gtin, mpn) = (Gtin::parse(text), part_number("", text));
        let asked = Profile::new(&Listing { name: text.clone(), ..Listing::default() }, self.brands);
        let mut readings = readings(&asked.wording).to_vec();
        readings.extend(mpn.iter().map(|mpn| vec![Term::word(mpn)]));
        let mut hits = Vec::new();
        for terms in readings.iter().chain(&gtin.map(|gtin| vec![Term::gtin(gtin)])) {
            hits.extend(self.listed_under_all(terms)?.into_iter().take(MAX_RANKED));
        }
        self.load(hits.iter().copied())?;

        let words: Vec<_> = text.split_whitespace().map(squash).collect();
        let rank = |serial| {
            let Member { listing, link, .. } = self.member(serial);
            let found = Profile::new(listing, self.brands);
            let terms = in_order(found.wording.terms());
            let has_all =
                |wanted: &Vec<Term>| !wanted.is_empty() && wanted.iter().all(|it| terms.binary_search(it).is_ok());
            let has_key = gtin.is_some() && listing.gtin == gtin || mpn.is_some() && found.mpn == mpn;
            let as_written = words.iter().filter(|word| found.wording.squashed.contains(word.as_str())).count();
            let fits = has_key || readings.iter().any(has_all) && measure_conflicts(&asked, &found).is_empty();
            fits.then_some((!has_key, Reverse(as_written), found.name_tokens, serial, link.product))
        };
        let ranked = in_order(in_order(hits).into_iter().filter_map(rank));
        let mut seen = foldhash::HashSet::default();
        Ok(ranked.into_iter().map(|(.., product)| product).filter(|product| seen.insert(*product)).collect())
    }

    fn listed_under_all(&mut self, terms: &[Term]) -> Result<Vec<Serial>, I::Error> {
        let mut lists = vec![Vec::new(); terms.len()];
        self.index.postings(terms, &mut |postings| lists[postings.position].extend(postings.serials))?;
        let common = lists.into_iter().map(in_order).reduce(|mut common, list| {
            common.retain(|serial| list.binary_search(serial).is_ok());
            common
        });
        Ok(common.unwrap_or_default())
    }
}

/// Model numbers taken apart, and whole. A lone letter may have been read as a unit or a curve, so it is not required.
fn readings(wording: &Wording) -> [Vec<Term>; 2] {
    let tokens = || wording.tokens.iter().filter(|it| it.kind != Kind::Word || it.text.chars().count() > 1);
    let whole = tokens().filter(|it| it.kind != Kind::Fragment).chain(&wording.codes);
    let term = |token: &Token| token.term;
    [in_order(tokens().map(term)), in_order(whole.map(term))]
}
