//! The parties and codes that offers name.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use offerline_domain::{Fields, OfferKey, OfferStatus, SupplierId, Text};
use offerline_ports::Result;
use serde::{Deserialize, Serialize};

use super::{Kind, warehouses_of};
use crate::decode_prefix;
use crate::slot::{SlotHeader, changes_of, decode_key, split_key};
use crate::sorted::{Cursor, Entry};
use crate::stored_offer::StoredTerms;

/// A change to anything else names no new party or code.
const NAMING: Fields =
    Fields::STATUS.union(Fields::BRAND).union(Fields::STOCK).union(Fields::FORECAST).union(Fields::CHARACTERISTICS);

/// A manufacturer, a warehouse or a characteristic's code, as a supplier first named it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mention {
    pub name: Text,
    /// What the supplier calls a code.
    pub label: Option<Text>,
    /// An offer that names it.
    pub example: OfferKey,
    pub first_seen: Timestamp,
}

/// The start of a stored `Description`. Reading it borrows, and checks no text.
#[derive(Deserialize)]
struct DescriptionStart<'a> {
    _name: Option<&'a [u8]>,
    brand: Option<&'a [u8]>,
    #[serde(borrow)]
    _others: [Option<&'a [u8]>; 6],
    characteristics: usize,
}

#[derive(Deserialize)]
struct StoredCharacteristic<'a> {
    name: &'a [u8],
    code: Option<&'a [u8]>,
    _value: &'a [u8],
    _unit: Option<&'a [u8]>,
}

/// What some of one supplier's slots name, each once.
#[derive(Default)]
pub struct Mentions([HashMap<Vec<u8>, Mention>; Kind::ALL.len()]);

impl Mentions {
    /// Of the slots that a run wrote.
    pub fn add_changes(&mut self, slots: &mut dyn Cursor) -> Result<()> {
        self.add_where(slots, |slot| Ok(changes_of(slot)?.intersects(NAMING)))
    }

    pub fn add_all(&mut self, slots: &mut dyn Cursor) -> Result<()> {
        self.add_where(slots, |_| Ok(true))
    }

    fn add_where(&mut self, slots: &mut dyn Cursor, is_wanted: fn(&[u8]) -> Result<bool>) -> Result<()> {
        while let Some(slot) = slots.entry() {
            if is_wanted(slot.value)? {
                self.add(slot)?;
            }
            slots.advance()?;
        }
        Ok(())
    }

    fn add(&mut self, slot: Entry<'_>) -> Result<()> {
        let (header, offer) = decode_prefix::<SlotHeader>(slot.value)?;
        if header.lifecycle.status == OfferStatus::Discontinued {
            return Ok(());
        }
        let mut note = |kind: Kind, name: &[u8], label: Option<&[u8]>| -> Result<()> {
            let known = &mut self.0[kind as usize];
            if !known.contains_key(name) {
                let (example, first_seen) = (decode_key(slot.key)?, header.origin.observed_at());
                let label = label.map(Text::from_utf8_lossy);
                known.insert(name.into(), Mention { name: Text::from_utf8_lossy(name), label, example, first_seen });
            }
            Ok(())
        };
        if let (_, Some(seller)) = split_key(slot.key)? {
            note(Kind::Seller, seller.split('#').next().unwrap_or(seller).as_bytes(), None)?;
        }
        let ((_, terms), description) = decode_prefix::<(Fields, StoredTerms<'_>)>(offer)?;
        if let StoredTerms::Full(terms) = terms {
            warehouses_of(&terms).try_for_each(|name| note(Kind::Warehouse, name.as_bytes(), None))?;
        }
        let (start, mut rest) = decode_prefix::<DescriptionStart<'_>>(description)?;
        start.brand.map(|brand| note(Kind::Manufacturer, brand, None)).transpose()?;
        for _ in 0..start.characteristics {
            let characteristic: StoredCharacteristic<'_>;
            (characteristic, rest) = decode_prefix(rest)?;
            let StoredCharacteristic { name, code, .. } = characteristic;
            note(Kind::Code, code.unwrap_or(name), code.map(|_| name))?;
        }
        Ok(())
    }

    /// By their keys in the network. Of two spellings of one name, the earlier one stands.
    pub fn into_entries(self, supplier: &SupplierId) -> BTreeMap<Vec<u8>, (Kind, Mention)> {
        let of_kind = |(kind, all): (Kind, HashMap<_, Mention>)| all.into_values().map(move |mention| (kind, mention));
        let mut all: Vec<(Kind, Mention)> = Kind::ALL.into_iter().zip(self.0).flat_map(of_kind).collect();
        all.retain(|(kind, mention)| !kind.identity(&mention.name).is_empty());
        all.sort_unstable_by(|(_, a), (_, b)| {
            (b.first_seen, &b.example, &b.name).cmp(&(a.first_seen, &a.example, &a.name))
        });
        let mut entries = BTreeMap::new();
        entries.extend(all.into_iter().map(|(kind, mention)| (kind.key(supplier, &mention.name), (kind, mention))));
        entries
    }
}
