//! The SKUs that a supplier is known to have, for connectors that must ask for each.

use offerline_domain::{OfferStatus, Text};
use offerline_ports::{Backend, Result};
use offerline_records::slot::{SlotHeader, decode_key};
use offerline_records::sorted::{Cursor, Merge};
use offerline_records::{Head, Source, decode};

/// Opening a supplier's layers takes several reads, so they are read this far ahead.
const READ_AHEAD: usize = 5_000;

#[derive(Default)]
pub struct KnownSkus {
    /// All that follow `after`, up to the last of them. `None` before the first reading.
    skus: Option<Vec<Text>>,
    after: Option<Text>,
    is_to_the_end: bool,
}

impl KnownSkus {
    pub fn cached(&self, after: Option<&str>, limit: usize) -> Option<Vec<Text>> {
        let skus = self.skus.as_ref().filter(|_| self.after.as_deref() <= after)?;
        let rest = &skus[skus.partition_point(|sku| Some(sku.as_str()) <= after)..];
        (rest.len() >= limit || self.is_to_the_end).then(|| rest.iter().take(limit).cloned().collect())
    }

    pub fn read(backend: &Backend, stream: &Source, after: Option<&str>, limit: usize) -> Result<Self> {
        let mut heads = Head::all(backend, &stream.tenant)?;
        heads
            .retain(|head| head.source == stream.id || (head.supplier == stream.supplier() && head.customer.is_none()));
        // A key is the SKU, a NUL and the seller, so this is past all of that SKU's sellers.
        let from = after.map(|sku| [sku.as_bytes(), &[1]].concat()).unwrap_or_default();
        let streams = heads.iter().map(|head| head.baseline.newest(backend, &from));
        let (mut entries, mut skus) = (Merge::new(streams.collect::<Result<_>>()?), Vec::new());
        while let Some(entry) = entries.entry().filter(|_| skus.len() < limit.max(READ_AHEAD)) {
            let sku = decode_key(entry.key)?.sku;
            let is_listed = decode::<SlotHeader>(entry.value)?.lifecycle.status != OfferStatus::Discontinued;
            if is_listed && skus.last() != Some(&sku) {
                skus.push(sku);
            }
            entries.advance()?;
        }
        Ok(Self { skus: Some(skus), after: after.map(Text::new), is_to_the_end: entries.entry().is_none() })
    }
}
