//! What one run says of its offers' identity.

use jiff::civil::Date;
use offerline_domain::buying::Value;
use offerline_domain::{Description, Fields, Gtin, Number, Offer, SupplierId, Text, headline};
use offerline_matching::{Listing, Restated, Serial};
use offerline_ports::Result;
use offerline_records::buying::CharacteristicMap;
use offerline_records::products::{OfferRef, StoredIndex};
use offerline_records::slot::{Slot, changes_of, decode_key, utc_day};
use offerline_records::sorted::{Cursor, Entry, SegmentCursor};
use offerline_records::{Head, LogEntry};

use crate::Pipeline;
use crate::siblings::Siblings;

/// A change in one of these has an offer matched again.
const MATCHED_ON: Fields = Fields::IDENTITY.union(Fields::PACK_SIZE);
const USUAL_NAME_BYTES: usize = 200;
const USUAL_TRAITS: usize = 8;

struct Statement {
    sku: Text,
    listing: Listing,
    /// The fields that replace what the index holds, even with nothing.
    changed: Fields,
}

/// In the order of their SKUs, each once.
pub struct Statements {
    pub supplier: SupplierId,
    list: Vec<Statement>,
}

struct Reader<'a> {
    supplier: &'a SupplierId,
    siblings: Siblings,
    characteristics: CharacteristicMap,
    /// The day whose prices count. `None` in a customer's stream, whose prices must not show in anyone's scores.
    priced_on: Option<Date>,
}

impl Statements {
    /// Up to `limit` usual ones from that row on. Also returns the row to go on from, if there is more.
    pub fn read(pipeline: &Pipeline, entry: &LogEntry, from_row: u64, limit: usize) -> Result<(Self, Option<u64>)> {
        let (backend, mut statements) =
            (&pipeline.backend, Self { supplier: entry.supplier.clone(), list: Vec::new() });
        let Some(changes) = &entry.changes else { return Ok((statements, None)) };
        let mut reader = Reader {
            supplier: &entry.supplier,
            siblings: Siblings::open(backend, &entry.tenant, &entry.supplier, &entry.source)?,
            characteristics: CharacteristicMap::load(backend, &entry.tenant)?,
            priced_on: Head::of(backend, &entry.tenant, &entry.source)?.customer.is_none().then(|| utc_day(entry.at)),
        };
        pipeline.progress.start("matching", changes.entries);
        pipeline.progress.advance(from_row);
        let mut slots = SegmentCursor::open(&backend.data, changes)?;
        slots.seek_ordinal(from_row)?;
        let mut size = 0;
        while let Some(slot) = slots.entry() {
            let is_full = size >= limit;
            match (reader.read(slot)?, statements.list.last_mut()) {
                (None, _) => {}
                (Some(next), Some(last)) if next.sku == last.sku => last.add_seller(next),
                (Some(_), _) if is_full => return Ok((statements, Some(slots.ordinal()))),
                (Some(next), _) => {
                    size += next.size();
                    statements.list.push(next);
                }
            }
            slots.advance()?;
        }
        Ok((statements, None))
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// `None` for each offer that is new to the index.
    pub fn serials(&self, index: &mut StoredIndex) -> Result<Vec<Option<Serial>>> {
        let offer = |it: &Statement| OfferRef { supplier: self.supplier.clone(), sku: it.sku.clone() };
        self.list.iter().map(|it| Ok(index.link(&offer(it))?.map(|(serial, _)| serial))).collect()
    }

    pub fn restate<'a>(self, serials: &[Option<Serial>], stored: impl Fn(Serial) -> &'a Listing) -> Vec<Restated> {
        let restate = |(Statement { sku, listing, changed }, &serial): (Statement, &Option<Serial>)| {
            let listing = match serial {
                Some(serial) => updated(stored(serial).clone(), listing, changed),
                None => listing,
            };
            Restated { serial, sku, listing }
        };
        self.list.into_iter().zip(serials).map(restate).collect()
    }
}

impl Statement {
    /// How many usual offers' memory it takes to match.
    fn size(&self) -> usize {
        1 + self.listing.name.len() / USUAL_NAME_BYTES + self.listing.traits.len() / USUAL_TRAITS
    }

    /// The first seller that states a field speaks for the SKU.
    fn add_seller(&mut self, other: Self) {
        let own = std::mem::take(&mut self.listing);
        let stated = filled(&own) & (self.changed | !other.changed);
        (self.listing, self.changed) = (updated(other.listing, own, stated), self.changed | other.changed);
    }
}

fn filled(listing: &Listing) -> Fields {
    let fields = [
        (Fields::NAME, !listing.name.is_empty()),
        (Fields::BRAND, !listing.brand.is_empty()),
        (Fields::MPN, !listing.mpn.is_empty()),
        (Fields::GTIN, listing.gtin.is_some()),
        (Fields::ETIM_CLASS, !listing.etim_class.is_empty()),
        (Fields::PACK_SIZE, listing.pack_size.is_some()),
        (Fields::CHARACTERISTICS, !listing.traits.is_empty()),
    ];
    fields.into_iter().filter_map(|(field, is_filled)| is_filled.then_some(field)).collect()
}

/// Takes only what changed or was lacking, so that a stock file with no GTIN column leaves the price file's alone.
fn updated(old: Listing, new: Listing, changed: Fields) -> Listing {
    let taken = changed | !filled(&old);
    let takes = |field| taken.contains(field);
    Listing {
        name: if takes(Fields::NAME) { new.name } else { old.name },
        brand: if takes(Fields::BRAND) { new.brand } else { old.brand },
        mpn: if takes(Fields::MPN) { new.mpn } else { old.mpn },
        gtin: if takes(Fields::GTIN) { new.gtin } else { old.gtin },
        etim_class: if takes(Fields::ETIM_CLASS) { new.etim_class } else { old.etim_class },
        pack_size: if takes(Fields::PACK_SIZE) { new.pack_size } else { old.pack_size },
        traits: if takes(Fields::CHARACTERISTICS) { new.traits } else { old.traits },
        text: if new.text.is_empty() { old.text } else { new.text },
        price: new.price.or(old.price),
    }
}

fn approximately(number: Number) -> Option<f32> {
    number.0.try_into().ok()
}

impl Reader<'_> {
    fn read(&mut self, entry: Entry<'_>) -> Result<Option<Statement>> {
        if !changes_of(entry.value)?.intersects(MATCHED_ON | Fields::STATUS) {
            return Ok(None);
        }
        let Slot { header, mut offer } = Slot::decode(entry.value)?;
        let changed = header.changes & MATCHED_ON;
        if changed.is_empty() && header.before.is_some() {
            return Ok(None);
        }
        // What this source has cleared still stands if another of the supplier's sources states it.
        if self.siblings.exist() && !offer.filled().contains(changed) {
            for mut sibling in self.siblings.slots(entry.key)? {
                offer.swap(&mut sibling.offer, changed - offer.filled());
            }
        }
        Ok(Some(Statement { sku: decode_key(entry.key)?.sku, listing: self.listing(&offer), changed }))
    }

    fn listing(&self, Offer { terms, description, .. }: &Offer) -> Listing {
        let Description { name, brand, mpn, gtin, etim_class, text, characteristics, .. } = description;
        let [name, brand, mpn, gtin, etim_class, text] =
            [name, brand, mpn, gtin, etim_class, text].map(|it| it.as_deref().unwrap_or_default());
        let price = self.priced_on.and_then(|day| headline(&terms.prices, day)).and_then(|price| {
            let currency = price.currency.as_ref().and_then(|it| it.as_str().as_bytes().try_into().ok());
            Some((approximately(price.net_unit_amount()?)?, currency.unwrap_or_default()))
        });
        let mut traits = self.characteristics.canonical(self.supplier, characteristics);
        traits.retain(|it| !matches!(&it.value, Value::Text(text) if text.len() > USUAL_NAME_BYTES));
        traits.truncate(Listing::MAX_TRAITS);
        Listing {
            gtin: Gtin::parse(gtin),
            etim_class: Listing::clip(etim_class, Listing::MAX_NAME_BYTES),
            pack_size: terms.pack_size.and_then(approximately),
            traits,
            price,
            ..Listing::new(name, brand, mpn, text)
        }
    }
}
