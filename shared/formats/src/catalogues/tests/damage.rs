//! What holds for every format when its files are cut or garbled.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Formats that mark their own end.
const ENCLOSED: [&str; 11] = [
    yml::SHOP,
    google::RSS,
    google::ATOM,
    bmecat::CATALOGUE,
    bmecat::UPDATE,
    commerceml::IMPORT,
    commerceml::OFFERS,
    commerceml::PRICES,
    edi::PRICAT,
    edi::CATALOG,
    edi::INVENTORY,
];
const BY_LINE: [&str; 3] = [datanorm::FOUR, datanorm::DATPREIS, datanorm::FIVE];

fn prefixes(text: &str, end: usize) -> impl Iterator<Item = (usize, Collected)> {
    (0..end).filter_map(|length| Some((length, Collected::from_files(&[("feed", &text.as_bytes()[..length])]).ok()?)))
}

#[test]
fn any_prefix_is_refused_or_reported_as_truncated() {
    for text in ENCLOSED {
        // An interchange is whole once the tag of its last trailer has come.
        let end = text.rfind("UNZ").or(text.rfind("IEA")).map_or(text.trim_end().len(), |trailer| trailer + 3);
        for (length, cut) in prefixes(text, end) {
            assert!(cut.reading.truncated.is_some(), "{}", String::from_utf8_lossy(&text.as_bytes()[..length]));
        }
    }
}

#[test]
fn no_prefix_of_a_file_without_a_trailer_passes_with_a_cut_price() {
    for text in BY_LINE {
        let whole = read(text);
        for (length, cut) in prefixes(text, text.len()).filter(|(_, cut)| cut.reading.truncated.is_none()) {
            for (sku, offer) in values(&cut) {
                assert_eq!(prices(offer).first(), prices(whole.get(sku).unwrap()).first(), "{sku}, {length} bytes");
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn garbled_files_read_the_same_with_and_without_the_shortcut(
        text in prop::sample::select([&ENCLOSED[..], &BY_LINE[..]].concat()),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4_usize, prop::sample::select(b"<>&;:+*'?~\"/#-.,09\n\0\xD0\xFF".to_vec())), 1..6),
    ) {
        let mut bytes = text.as_bytes().to_vec();
        for (position, length, byte) in edits {
            let start = position.index(bytes.len());
            bytes.splice(start..(start + length).min(bytes.len()), [byte]);
        }
        if let Ok(first) = Collected::from_files(&[("feed", &bytes)]) {
            let again = first.next_day(&[("feed", &bytes)]).unwrap();
            prop_assert_eq!(again.offers.len() + again.recognised.len(), first.offers.len());
            prop_assert_eq!((again.rejected, again.deleted), (first.rejected, first.deleted));
            prop_assert_eq!(again.reading.truncated, first.reading.truncated);
        }
    }
}
