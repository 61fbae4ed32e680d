use offerline_matching::{Changes, Serial, Term};
use offerline_ports::{Backend, Result};
use serde::Serialize;

use super::{
    LABELS, Listed, MEMBERS, Matcher, QUEUE, bucket_prefix, link_key, redirect_key, serial_key, swap_own_product,
};
use crate::sorted::SegmentWriter;
use crate::{blob_names, encode};

struct Writer {
    segment: SegmentWriter,
    value: Vec<u8>,
}

impl Matcher {
    /// Writes the changes as one more layer. They count once this item is saved.
    pub fn add(&mut self, backend: &Backend, changes: Changes) -> Result<()> {
        let Changes { census, mut members, postings, queue, redirects, labels } = changes;
        if members.is_empty() {
            return Ok(());
        }
        let segment = SegmentWriter::create(backend, blob_names::product_index(&self.tenant, backend.new_id()))?;
        let mut writer = Writer { segment, value: Vec::new() };
        for (serial, member) in &mut members {
            swap_own_product(&mut member.link.product, census.supplier(member.supplier), &member.sku);
            writer.put(&serial_key(MEMBERS, *serial), member)?;
        }
        for ((serial, product), label) in &labels {
            writer.put(&[&serial_key(LABELS, *serial)[..], product.0.as_bytes()].concat(), label)?;
        }
        redirects.iter().try_for_each(|(gone, heir)| writer.put(&redirect_key(*gone), heir))?;
        let link = |(serial, member): &(Serial, Box<offerline_matching::Member>)| {
            (link_key(census.supplier(member.supplier), &member.sku), *serial)
        };
        let mut links: Vec<_> = members.iter().map(|it| (link(it), &it.1.link)).collect();
        links.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        links.iter().try_for_each(|((key, serial), link)| writer.put(key, &(serial, link)))?;
        for (serial, waits) in queue {
            writer.segment.push(&serial_key(QUEUE, serial), if waits { &[1] } else { &[] }, None)?;
        }
        writer.put_terms(postings, self.edits)?;
        self.index.0.extend(writer.segment.finish()?);
        (self.census, self.edits) = (census, self.edits + 1);
        Ok(())
    }
}

impl Writer {
    fn put(&mut self, key: &[u8], value: &impl Serialize) -> Result<()> {
        self.value.clear();
        encode(value, &mut self.value);
        self.segment.push(key, &self.value, None)
    }

    fn put_terms(&mut self, mut postings: Vec<(Term, u32, Serial)>, edit: u32) -> Result<()> {
        let mut steps = Vec::new();
        for bucket in postings.chunk_by_mut(|a, b| a.0.bucket_and_place().0 == b.0.bucket_and_place().0) {
            let prefix = bucket_prefix(bucket[0].0.bucket_and_place().0);
            bucket.sort_by_key(|(_, supplier, _)| *supplier);
            for of_supplier in bucket.chunk_by(|a, b| a.1 == b.1) {
                self.value.clear();
                for of_term in of_supplier.chunk_by(|a, b| a.0 == b.0) {
                    steps.clear();
                    let mut before = 0;
                    for &(_, _, serial) in of_term {
                        encode(&(serial - std::mem::replace(&mut before, serial)), &mut steps);
                    }
                    let (place, count) = (of_term[0].0.bucket_and_place().1, of_term.len() as u32);
                    encode(&Listed { place, count, steps: &steps }, &mut self.value);
                }
                let key = [&prefix[..], &of_supplier[0].1.to_be_bytes(), &edit.to_be_bytes()].concat();
                self.segment.push(&key, &self.value, None)?;
            }
        }
        Ok(())
    }
}
