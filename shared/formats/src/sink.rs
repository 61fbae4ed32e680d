use std::io;

use offerline_domain::{Offer, OfferKey};
use serde::{Deserialize, Serialize};

/// Where a record is. Places sort in the order of reading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// Index among the delivery's inputs.
    pub file: u16,
    /// The sheet or archive member, counted from 0 within the file.
    pub section: u16,
    /// From 1, as a person would find it: a sheet's row, a text file's line, or else the record's number.
    pub row: u32,
}

/// A record that could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub place: Place,
    /// The offer that it is about, if that much is readable. That offer keeps its values and is not missing.
    pub key: Option<OfferKey>,
    /// Locates the problem within the record: ``column `price`: expected a number, found "n/a"``.
    pub reason: String,
    /// The record as text, cut to a few hundred characters.
    pub excerpt: String,
}

/// Takes a delivery's records. Every record read goes to exactly one of `recognise` (where the answer is yes),
/// `offer`, `delete`, `reject` and `skip`, so that the rows add up. Headers are not records.
///
/// A **fingerprint** is a 64-bit hash of a record's raw bytes and of all else that decides what they mean: the header,
/// the mapping, the number format, an inherited category, the reader's version. Equal fingerprints must mean equal keys
/// and equal offers, and an unchanged record should keep its fingerprint wherever it moves in the file.
pub trait Sink {
    /// The shortcut: sets `known[i]` if `records[i]` is what a stored offer was read from, and counts it as read. The
    /// reader then need not parse it. Batches of a few dozen let the look-ups overlap in memory.
    fn recognise(&mut self, records: &[(u64, Place)], known: &mut [bool]);

    /// Records with one key are combined by the sink, which also deals with repeats and conflicts. With no fingerprint
    /// the record is parsed every time.
    fn offer(&mut self, place: Place, fingerprint: Option<u64>, key: &OfferKey, offer: &Offer) -> io::Result<()>;

    /// The supplier explicitly withdraws the offer.
    fn delete(&mut self, place: Place, key: &OfferKey) -> io::Result<()>;

    fn reject(&mut self, rejection: Rejection) -> io::Result<()>;

    /// A record that is not an offer: a category, a total, a footnote.
    fn skip(&mut self, place: Place);

    /// Forgets everything so far, because the reader learnt something late and starts again.
    fn restart(&mut self) -> io::Result<()>;

    /// [`Sink::recognise`] for one record.
    fn recognises(&mut self, fingerprint: u64, place: Place) -> bool {
        let mut known = [false];
        self.recognise(&[(fingerprint, place)], &mut known);
        known[0]
    }
}
