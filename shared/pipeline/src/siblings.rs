//! What a supplier's other sources say of an offer.

use offerline_domain::{OfferStatus, SourceId, SupplierId, TenantId};
use offerline_ports::{Backend, Result};
use offerline_records::Head;
use offerline_records::slot::Slot;
use offerline_records::sorted::Lookup;

pub struct Siblings(Vec<Lookup>);

impl Siblings {
    pub fn open(backend: &Backend, tenant: &TenantId, supplier: &SupplierId, except: &SourceId) -> Result<Self> {
        let mut heads = Head::visible_to(backend, tenant, None)?;
        heads.retain(|head| head.supplier == *supplier && head.source != *except && !head.baseline.0.is_empty());
        Ok(Self(heads.iter().map(|head| head.baseline.open(backend).map(Lookup::new)).collect::<Result<_>>()?))
    }

    pub fn exist(&self) -> bool {
        !self.0.is_empty()
    }

    /// Their active slots for the key. Quickest when keys are asked for in order.
    pub fn slots(&mut self, key: &[u8]) -> Result<Vec<Slot>> {
        let mut slots = Vec::new();
        for source in &mut self.0 {
            slots.extend(source.find(key)?.map(|(_, slot)| Slot::decode(slot)).transpose()?);
        }
        slots.retain(|slot| slot.header.lifecycle.status == OfferStatus::Active);
        Ok(slots)
    }
}
