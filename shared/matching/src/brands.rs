//! One key for all spellings of a brand.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use offerline_domain::Text;

use crate::text::{is_legal_form, is_placeholder, squash};

/// From each built-in spelling to its brand's first.
static BUILT_IN: LazyLock<HashMap<Text, Text>> = LazyLock::new(|| {
    let spellings = |line: &'static str| {
        let first = plain(line.split(',').next().unwrap_or_default());
        line.split(',').map(move |spelling| (plain(spelling), first.clone()))
    };
    built_in_lines().flat_map(spellings).collect()
});

pub(crate) fn built_in_lines() -> impl Iterator<Item = &'static str> {
    include_str!("brands.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn plain(brand: &str) -> Text {
    let mut plain = Text::default();
    for word in brand.split([' ', ',', '"', '«']).map(squash).filter(|word| !is_legal_form(word)) {
        plain.push_str(&word);
    }
    if plain.is_empty() { squash(brand) } else { plain }
}

/// The key that is stored. It leaves out the tenant's aliases, so that these can change without a new index.
pub(crate) fn stored_brand(brand: &str) -> Option<Text> {
    let plain = Some(plain(brand)).filter(|plain| !plain.is_empty() && !is_placeholder(plain))?;
    Some(BUILT_IN.get(&plain).cloned().unwrap_or(plain))
}

/// The built-in aliases, and a tenant's.
#[derive(Clone, Debug, Default)]
pub struct Brands {
    /// For each stored key that the tenant has aliases for, all of its brand's, in order.
    spellings: HashMap<Text, Vec<Text>>,
}

impl Brands {
    pub fn with_aliases(aliases: &BTreeMap<String, Vec<String>>) -> Self {
        let mut brands = Self::default();
        for (brand, others) in aliases {
            let keys = others.iter().chain([brand]).filter_map(|spelling| stored_brand(spelling));
            let group = crate::index::in_order(keys.flat_map(|key| brands.spellings_of(&key).to_vec()));
            brands.spellings.extend(group.iter().map(|key| (key.clone(), group.clone())));
        }
        brands
    }

    pub(crate) fn spellings_of<'a>(&'a self, stored: &'a Text) -> &'a [Text] {
        self.spellings.get(stored).map_or(std::slice::from_ref(stored), Vec::as_slice)
    }

    /// Equal for two spellings of one brand. `None` for a placeholder such as "no name".
    pub fn key(&self, brand: &str) -> Option<Text> {
        stored_brand(brand).map(|stored| self.spellings_of(&stored)[0].clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_and_legal_forms_give_one_key() {
        let aliases = [("Nordlicht", "NL Licht"), ("Нордлихт", "nordlicht"), ("Schneider", "SchE")];
        let brands = Brands::with_aliases(&aliases.map(|(brand, alias)| (brand.into(), vec![alias.into()])).into());
        let same = [
            ("ИЭК", "IEK Group"),
            ("ООО «КЭАЗ»", "keaz"),
            ("WAGO GmbH & Co. KG", "Ваго"),
            ("Weidmüller", "WEIDMUELLER"),
            ("NL-Licht", "Нордлихт"),
            ("SchE", "Шнайдер Электрик"),
        ];
        for (a, b) in same {
            assert_eq!(brands.key(a).unwrap(), brands.key(b).unwrap(), "{a}");
        }
        assert_ne!(brands.key("IEK"), brands.key("EKF"));
        assert_eq!([brands.key("No name"), brands.key("-"), brands.key("Без бренда")], [None, None, None]);
    }
}
