//! Decides which product an offer is for, by exact keys: the GTIN, and then the brand with the part number.
//! No storage and no network.

use offerline_domain::{Gtin, ProductId};

/// What suppliers write in a brand or part number column when there is none.
const PLACEHOLDERS: [&str; 14] = [
    "NA",
    "NONE",
    "NULL",
    "UNKNOWN",
    "NONAME",
    "NOBRAND",
    "GENERIC",
    "UNBRANDED",
    "DOESNOTAPPLY",
    "НЕТ",
    "НД",
    "БЕЗБРЕНДА",
    "НЕМАЄ",
    "KEINE",
];
const MIN_PART_NUMBER_CHARS: usize = 3;

/// An offer's exact keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub gtin: Option<Gtin>,
    /// The brand and the part number, without case or punctuation.
    pub part: Option<String>,
}

impl Identity {
    pub fn new(gtin: Option<&str>, brand: Option<&str>, mpn: Option<&str>) -> Self {
        let is_part_number = |mpn: &String| mpn.chars().count() >= MIN_PART_NUMBER_CHARS && mpn.contains(|c| c != '0');
        let part = Option::zip(brand.and_then(normalise), mpn.and_then(normalise).filter(is_part_number));
        Self {
            gtin: gtin.and_then(Gtin::parse).filter(|gtin| gtin.is_global()),
            part: part.map(|(brand, mpn)| format!("{brand} {mpn}")),
        }
    }
}

/// Keeps what tells parts apart: letters, digits, a plus, and a decimal mark (`1.5` is not `15`).
fn normalise(text: &str) -> Option<String> {
    let mut plain = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        if c.is_alphanumeric() || c == '+' {
            plain.extend(c.to_uppercase());
        } else if matches!(c, '.' | ',')
            && text[..at].ends_with(|c: char| c.is_ascii_digit())
            && text[at + 1..].starts_with(|c: char| c.is_ascii_digit())
        {
            plain.push('.');
        }
    }
    (!plain.is_empty() && !PLACEHOLDERS.contains(&plain.as_str())).then_some(plain)
}

/// Another offer that states one of the same keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peer {
    pub product: ProductId,
    pub gtin: Option<Gtin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    SameGtin(ProductId),
    SamePart(ProductId),
    /// The part number fits several products, such as a piece and a pack with different GTINs.
    OneOf {
        first: ProductId,
        products: usize,
    },
    NoMatch,
}

pub fn decide(identity: &Identity, same_gtin: &[Peer], same_part: &[Peer]) -> Decision {
    if let Some(peer) = same_gtin.first() {
        return Decision::SameGtin(peer.product);
    }
    // No peer has this GTIN, so a product with any GTIN is another trade item.
    let has_another_gtin = |product| {
        identity.gtin.is_some() && same_part.iter().any(|peer| peer.product == product && peer.gtin.is_some())
    };
    let mut products: Vec<ProductId> = same_part.iter().map(|peer| peer.product).collect();
    products.retain(|&product| !has_another_gtin(product));
    products.sort_unstable();
    products.dedup();
    match products[..] {
        [] => Decision::NoMatch,
        [product] => Decision::SamePart(product),
        [first, ..] => Decision::OneOf { first, products: products.len() },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(brand: &str, mpn: &str) -> Option<String> {
        Identity::new(None, Some(brand), Some(mpn)).part
    }

    #[test]
    fn spelling_does_not_matter_but_decimals_and_placeholders_do() {
        assert_eq!(part("Schneider Electric", "A9F-74 116"), part("schneider-electric", "a9f74116"));
        assert_eq!(part("Lapp", "H07V-1,5"), part("Lapp", "H07V 1.5"));
        assert_ne!(part("Lapp", "H07V 1.5"), part("Lapp", "H07V 15"));
        for (brand, mpn) in [("No name", "A100"), ("ABB", "n/a"), ("ABB", "0000"), ("ABB", "1"), ("-", "A100")] {
            assert_eq!(part(brand, mpn), None, "{brand} {mpn}");
        }
    }

    #[test]
    fn a_part_number_never_joins_two_gtins() {
        let product = |n: u8| format!("{n:032}").parse::<ProductId>().unwrap();
        let (piece, pack) = (Gtin::parse("4006381333931"), Gtin::parse("96385074"));
        let peers = [Peer { product: product(1), gtin: None }, Peer { product: product(1), gtin: piece }];
        let with_gtin = |gtin| Identity { gtin, part: part("ABB", "S201") };
        assert_eq!(decide(&with_gtin(None), &[], &peers), Decision::SamePart(product(1)));
        assert_eq!(decide(&with_gtin(pack), &[], &peers), Decision::NoMatch);
        let both = [peers[1], Peer { product: product(2), gtin: pack }];
        assert_eq!(decide(&with_gtin(None), &[], &both), Decision::OneOf { first: product(1), products: 2 });
    }
}
