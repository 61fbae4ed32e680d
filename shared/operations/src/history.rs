use offerline_domain::{SourceId, SupplierId};
use offerline_ports::Result as PortResult;
use offerline_records::Head;
use offerline_records::observation::Observation;
use offerline_records::slot::sku_prefix;
use offerline_records::sorted::{Cursor, Entry};

use crate::{Error, Operations, Result};

/// The observations from the cursor on, for as long as their keys start with `prefix`.
pub(crate) fn observations<C: Cursor>(
    head: &Head,
    mut entries: C,
    prefix: Vec<u8>,
) -> impl Iterator<Item = PortResult<Observation>> + use<C> {
    let (supplier, source) = (head.supplier.clone(), head.source.clone());
    let mut next = move || {
        while let Some(entry) = entries.entry().filter(|entry| entry.key.starts_with(&prefix)) {
            let observation = Observation::from_entry(&supplier, &source, entry)?;
            entries.advance()?;
            if observation.is_some() {
                return Ok(observation);
            }
        }
        Ok(None)
    };
    std::iter::from_fn(move || next().transpose())
}

impl Operations {
    /// One SKU's observations at every supplier that has it, each supplier's oldest first.
    pub fn history(&self, sku: &str, supplier: Option<&SupplierId>) -> Result<Vec<Observation>> {
        let (prefix, mut found) = (sku_prefix(sku), Vec::new());
        for head in self.heads(None)?.iter().filter(|head| supplier.is_none_or(|wanted| head.supplier == *wanted)) {
            for observation in observations(head, head.history.every(self.backend(), &prefix)?, prefix.clone()) {
                found.push(observation?);
            }
        }
        if found.is_empty() {
            return Err(Error::NotFound(format!("no offer has the SKU {sku:?}")));
        }
        // A source's observations are in commit order already. Only those of different sources are put in time order.
        if found.iter().any(|observation| observation.source != found[0].source) {
            found.sort_by(|a, b| (&a.supplier, a.observed_at).cmp(&(&b.supplier, b.observed_at)));
        }
        Ok(found)
    }

    /// Every entry of the history, by source, SKU and commit.
    pub(crate) fn each_history_entry(
        &self,
        source: Option<&SourceId>,
        mut each: impl FnMut(&Head, Entry<'_>) -> Result<()>,
    ) -> Result<()> {
        for head in self.heads(source)?.iter().filter(|head| source.is_none_or(|wanted| head.source.is_part_of(wanted)))
        {
            let mut entries = head.history.every(self.backend(), b"")?;
            while let Some(entry) = entries.entry() {
                each(head, entry)?;
                entries.advance()?;
            }
        }
        Ok(())
    }

    pub fn each_observation(
        &self,
        source: Option<&SourceId>,
        mut each: impl FnMut(&Observation) -> Result<()>,
    ) -> Result<()> {
        self.each_history_entry(source, |head, entry| {
            Observation::from_entry(&head.supplier, &head.source, entry)?.as_ref().map_or(Ok(()), &mut each)
        })
    }
}
