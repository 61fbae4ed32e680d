//! What each supplier's characteristic codes mean.

use std::collections::HashMap;

use offerline_domain::buying::{Canonical, Meaning, Measure, Value, plain_name};
use offerline_domain::{Characteristic, Number, SupplierId, TenantId, Text};
use offerline_formats::value;
use offerline_ports::{Backend, Key, Query, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::{Record, partition, query};

/// A person's word on one code of one supplier. A characteristic with no code goes by its name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CodeDecision {
    pub tenant: TenantId,
    pub supplier: SupplierId,
    pub code: Text,
    /// `None` if it is to be ignored.
    pub meaning: Option<Meaning>,
}

impl Record for CodeDecision {
    fn key(&self) -> Key {
        let code = xxh3_128(plain_name(&self.code).as_bytes());
        Key::new(partition(&self.tenant, "codes"), format!("{}#{code:032x}", self.supplier))
    }
}

/// The tenant's decisions, over the built-in meanings.
#[derive(Clone, Debug, Default)]
pub struct CharacteristicMap(HashMap<SupplierId, HashMap<Text, Option<Meaning>>>);

impl CharacteristicMap {
    pub fn load(backend: &Backend, tenant: &TenantId) -> Result<Self> {
        let decisions = query::<CodeDecision>(backend, &Query::all(partition(tenant, "codes")))?;
        let mut map = Self::default();
        for CodeDecision { supplier, code, meaning, .. } in decisions.into_iter().map(|it| it.record) {
            map.0.entry(supplier).or_default().insert(plain_name(&code), meaning);
        }
        Ok(map)
    }

    /// `None` for an unknown code, and `Some(None)` for an ignored one.
    pub fn meaning(&self, supplier: &SupplierId, code: Option<&str>, name: &str) -> Option<Option<&Meaning>> {
        let plain = plain_name(code.unwrap_or(name));
        match self.0.get(supplier).and_then(|decided| decided.get(&plain)) {
            Some(decided) => Some(decided.as_ref()),
            None => {
                Meaning::built_in(&plain).or_else(|| code.and_then(|_| Meaning::built_in(&plain_name(name)))).map(Some)
            }
        }
    }

    /// The value of the canonical characteristic `name`, as the supplier writes it.
    pub fn stated<'a>(&self, supplier: &SupplierId, all: &'a [Characteristic], name: &str) -> Option<&'a str> {
        let meaning = |it: &Characteristic| self.meaning(supplier, it.code.as_deref(), &it.name).flatten();
        all.iter().find(|it| meaning(it).is_some_and(|meaning| meaning.name == name)).map(|it| it.value.as_str())
    }

    /// Sorted by name. It leaves out unknown codes, and measures whose number or unit is in doubt.
    pub fn canonical(&self, supplier: &SupplierId, characteristics: &[Characteristic]) -> Vec<Canonical> {
        let canonical = |stated: &Characteristic| {
            let meaning = self.meaning(supplier, stated.code.as_deref(), &stated.name)??;
            Some(Canonical {
                name: meaning.name.clone(),
                value: value_of(stated, meaning)?,
                unit: meaning.unit.clone(),
            })
        };
        let mut all: Vec<Canonical> = characteristics.iter().filter_map(canonical).collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}

fn value_of(stated: &Characteristic, meaning: &Meaning) -> Option<Value> {
    let text = stated.value.as_str();
    if text.strip_prefix("EV").is_some_and(|digits| digits.len() == 6 && digits.parse::<u32>().is_ok()) {
        return Some(Value::Code(text.into()));
    }
    let (digits, written_unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number = value::number(digits, None).ok().flatten();
    let Some(unit) = &meaning.unit else {
        let count = number.filter(|_| written_unit.is_empty()).map(|count| Value::Number(Number(count.0.normalize())));
        return count.or_else(|| (!plain_name(text).is_empty()).then(|| Value::Text(text.to_lowercase().into())));
    };
    let written_unit = Some(written_unit).filter(|unit| !unit.is_empty());
    let stated_unit = Measure::of(written_unit.or(stated.unit.as_deref()).or(meaning.bare_unit.as_deref())?);
    stated_unit.convert(number?.0, &Measure::of(unit)).map(|amount| Value::Number(Number(amount.normalize())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(code: Option<&str>, name: &str, value: &str, unit: Option<&str>) -> Option<Canonical> {
        let stated = Characteristic {
            name: name.into(),
            code: code.map(Into::into),
            value: value.into(),
            unit: unit.map(Into::into),
        };
        CharacteristicMap::default().canonical(&"acme".parse().unwrap(), &[stated]).pop()
    }

    #[test]
    fn one_characteristic_is_the_same_under_any_code_name_and_unit() {
        let current = read(Some("EF000227"), "EF000227", "16.0", None).unwrap();
        assert_eq!((current.name.as_str(), &current.value), ("rated_current", &Value::Number(16.into())));
        assert_eq!(read(Some("P-7"), "Номинальный ток", "16 А", None).unwrap(), current);
        assert_eq!(read(None, "Nennstrom", "0,016", Some("kA")).unwrap(), current);
        assert!(read(None, "Rated current", "25A", None).unwrap().conflicts_with(&current));
        assert_eq!(read(None, "Length", "1,5 m", None).unwrap().value, Value::Number(1500.into()));
    }

    #[test]
    fn a_measure_in_doubt_is_left_out_and_words_never_conflict() {
        for (name, value) in [("Length", "5"), ("Length", "5 kg"), ("Length", "1,500 m"), ("Voltage", "230/400 V")] {
            assert_eq!(read(None, name, value, None), None, "{name} {value}");
        }
        let colour = |value| read(None, "Colour", value, None).unwrap();
        assert!(
            !colour("white").conflicts_with(&colour("белый")) && !colour("white").conflicts_with(&colour("EV000202"))
        );
        assert!(colour("EV000080").conflicts_with(&colour("EV000202")));
    }
}
