//! Folds a delivery's records for one key into what it says of that offer.

use offerline_domain::Fields;
use offerline_formats::Place;
use offerline_ports::Result;
use offerline_records::slot::Fingerprint;
use offerline_records::stored_offer::{decode_offer, encode_offer};

use super::changes::Standing;
use super::collector::Statement;

/// Far above any real offer's tiers, warehouses and pictures together.
const MAX_LINES: usize = 2_000;

/// What became of one accepted record.
pub enum Folded {
    Taken,
    Repeat,
    Conflict(String),
}

/// Reused from key to key.
#[derive(Default)]
pub struct Statements {
    /// The first record that was accepted, with what later ones added.
    pub first: Option<(Place, Statement)>,
    /// Its values, encoded.
    pub offer: Vec<u8>,
    pub has_rejected_row: bool,
    /// The page that speaks for the key's SKU, if one does.
    covered_by: Option<Place>,
    is_at_the_limit: bool,
}

impl Statements {
    pub fn clear(&mut self) {
        (self.first, self.has_rejected_row, self.is_at_the_limit) = (None, false, false);
        self.covered_by = None;
    }

    pub fn not_found_by(&self) -> Option<Place> {
        self.covered_by.filter(|_| self.first.is_none() && !self.has_rejected_row)
    }

    /// Records come in the order of reading.
    pub fn fold(&mut self, place: Place, statement: Statement, offer: &[u8]) -> Result<Folded> {
        match (self.first, statement) {
            (_, Statement::Rejected) => self.has_rejected_row = true,
            (_, Statement::Covered) => self.covered_by = Some(place),
            // Some formats replace an article by deleting it and then listing it.
            (None, _) | (Some((_, Statement::Delete)), Statement::Offer { .. }) => {
                self.first = Some((place, statement));
                offer.clone_into(&mut self.offer);
            }
            (Some((_, Statement::Delete)), _) => return Ok(Folded::Repeat),
            (Some((first, _)), Statement::Delete) => {
                return Ok(Folded::Conflict(format!("deletes the offer that row {} lists", first.row)));
            }
            (Some((first, _)), Statement::Offer { .. }) => return self.combine(first, offer),
        }
        Ok(Folded::Taken)
    }

    fn combine(&mut self, first: Place, more: &[u8]) -> Result<Folded> {
        if self.offer == more {
            return Ok(Folded::Repeat);
        }
        if self.is_at_the_limit {
            return Ok(Folded::Conflict(format!("the offer has {MAX_LINES} prices, warehouses and pictures already")));
        }
        let mut offer = decode_offer(&self.offer)?;
        match offer.combine(decode_offer(more)?) {
            Err(fields) => Ok(Folded::Conflict(conflict(first, fields))),
            Ok(false) => Ok(Folded::Repeat),
            Ok(true) => {
                // No single record says all of this now.
                let (filled, standing) = (offer.filled(), Standing::of(&offer));
                self.first = Some((first, Statement::Offer { fingerprint: Fingerprint::CLEARED, filled, standing }));
                self.is_at_the_limit = offer.lines() >= MAX_LINES;
                self.offer.clear();
                encode_offer(&offer, &mut self.offer);
                Ok(Folded::Taken)
            }
        }
    }
}

fn conflict(first: Place, fields: Fields) -> String {
    format!("row {} has the same SKU and differs in {}; that row stands", first.row, fields.names().join(", "))
}
