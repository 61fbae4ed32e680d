//! What must hold for any bytes that are read as a delivery.

use std::collections::HashMap;

use libfuzzer_sys::Corpus;
use offerline_domain::{Number, OfferKey, Price};
use offerline_formats::ReadError;
use offerline_formats::collect::{Collected, Record};

/// Splits an input at form feeds, for formats whose files are joined.
pub fn files(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.splitn(4, |&byte| byte == 0x0C).collect()
}

/// Reads the files twice, as on two days. Input that is read as none of `formats` is left out of the corpus.
pub fn check(formats: &[&str], files: &[&[u8]]) -> Corpus {
    let files: Vec<_> = files.iter().map(|&bytes| ("feed", bytes)).collect();
    let first = match Collected::from_files(&files) {
        Ok(first) => first,
        Err(ReadError::Refused(_)) => return Corpus::Reject,
        Err(ReadError::Io(error)) => panic!("bad content passed for a failure of storage: {error}"),
    };
    let mut by_fingerprint = HashMap::new();
    for Record { fingerprint, key, offer, .. } in &first.offers {
        assert!(!key.sku.is_empty() && key.sku.len() <= OfferKey::MAX_BYTES && !key.sku.contains('\0'), "{key:?}");
        assert!(offer.stated.contains(offer.filled()), "{offer:?}");
        offer.terms.prices.iter().for_each(check_price);
        if let Some(fingerprint) = fingerprint {
            assert_eq!(*by_fingerprint.entry(fingerprint).or_insert((key, offer)), (key, offer));
        }
    }
    let again = first.next_day(&files).expect("the same files are refused the next day");
    assert_eq!(again.offers.len() + again.recognised.len(), first.offers.len());
    assert_eq!(again.reading.truncated, first.reading.truncated);
    if formats.contains(&first.reading.format.as_str()) { Corpus::Keep } else { Corpus::Reject }
}

pub fn check_price(price: &Price) {
    assert!(price.amount.is_none_or(|amount| Number::ZERO < amount && amount < Number::LIMIT), "{price:?}");
    assert!(price.per.as_ref().is_none_or(|per| per.quantity > Number::ZERO), "{price:?}");
}
