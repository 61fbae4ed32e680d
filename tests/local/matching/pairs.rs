//! Names that are nearly alike, from many trades. The pairs are model-written and model-labelled.

use super::*;

/// Matches each line's second name against all of the first ones, and the other way round, at one price.
/// `is_wrong` is given whether a line's names share a product, and the later one's link.
fn faults(pairs: &str, is_wrong: fn(bool, &Value) -> bool) -> Vec<String> {
    let (first, second): (Vec<_>, Vec<_>) = pairs.lines().map(|pair| pair.split_once(" | ").unwrap()).unzip();
    let mut faults = Vec::new();
    for (acme, bolt) in [(&first, &second), (&second, &first)] {
        let offerline = Offerline::local();
        offerline.ingest("acme", named(acme));
        offerline.ingest("bolt", named(bolt));
        let [acme, bolt] = ["acme", "bolt"].map(|source| offerline.export(&["offers", "--source", source]));
        assert_eq!([acme.len(), bolt.len()], [first.len(); 2]);
        let wrong = acme.iter().zip(&bolt).filter(|(a, b)| is_wrong(a["product"] == b["product"], &b["match"]));
        faults.extend(wrong.map(|(_, offer)| line(offer, &["name", "match/score", "match/reasons"])));
    }
    faults
}

#[test]
fn an_accessory_a_kit_a_pack_or_a_variant_is_never_linked_automatically() {
    assert_eq!(faults(include_str!("near_misses.txt"), |_, link| link["status"] == "auto"), [""; 0]);
}

#[test]
fn the_same_goods_in_another_spelling_or_order_are_linked_automatically() {
    assert_eq!(faults(include_str!("respellings.txt"), |is_linked, _| !is_linked), [""; 0]);
}
