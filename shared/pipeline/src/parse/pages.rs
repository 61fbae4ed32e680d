//! Reading the pages of a fetch.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, BufReader};

use offerline_connectors::OfferSink;
use offerline_domain::fetch::Yield;
use offerline_domain::{Coverage, Currency, Offer, OfferKey, Seller, Text};
use offerline_formats::{Input, Place, ReadError, Rejection, Sink};
use offerline_ports::{Error, Result};
use offerline_records::lines::LinesWriter;
use offerline_records::network::SellerSighting;
use offerline_records::{ArchivedPage, Outcome, Payload, Reason, RunStatus, blob_names};

use super::collector::Collector;
use super::compare::Comparison;
use super::{Context, Examined};
use crate::{fetch, sales};

impl Context<'_> {
    pub(super) fn read_pages(self, pages: Vec<ArchivedPage>) -> Result<Examined> {
        let fetched = self.run.fetched.as_ref().ok_or_else(|| Error::Invalid("the run was not fetched".into()))?;
        if fetched.yields == Yield::Sales {
            return sales::stage(self, &pages.into_iter().map(|page| (page.payload, page.note)).collect::<Vec<_>>());
        }
        let connector = fetch::connector_of(self.source).map_err(Error::Invalid)?;
        let mut sink = PageSink {
            collector: Collector::new(self, fetched.coverage == Coverage::Full)?,
            currency: self.source.settings.currency.as_ref(),
            page: 0,
            covered: Vec::new(),
            sellers: BTreeMap::new(),
        };
        self.pipeline.progress.start("reading", pages.iter().map(|page| page.payload.size).sum());
        for (number, ArchivedPage { payload, note }) in (0..=u16::MAX).zip(&pages) {
            sink.page = number;
            let input = self.pipeline.input(&self.run.tenant, payload);
            match connector.read(note, &mut BufReader::new(input.open()?), &mut sink) {
                Ok(()) => {}
                Err(ReadError::Refused(cause)) => {
                    let reason = Reason::new("unreadable", format!("page {}: {cause}", payload.name));
                    return Ok(Examined::Ended(RunStatus::Rejected, reason));
                }
                Err(ReadError::Io(error)) => return Err(error.into()),
            }
        }

        let PageSink { mut collector, mut covered, sellers, .. } = sink;
        covered.sort_unstable();
        covered.dedup();
        let files: Vec<&Payload> = pages.iter().map(|page| &page.payload).collect();
        let mut comparison = Comparison::new(self, fetched.coverage, &files)?;
        if fetched.coverage == Coverage::Delta {
            comparison.covered = collector.cover(&covered)?;
        }
        let (mut outcome, absent_sellers) = comparison.run_noting_sellers(collector)?;
        let absent = absent_sellers.into_iter().filter(|id| !sellers.contains_key(id));
        let absent: Vec<Seller> = absent.map(|id| Seller { id, ..Seller::default() }).collect();
        let mut list = LinesWriter::new(&self.pipeline.backend, blob_names::sellers(self.folder));
        outcome.staged.iter_mut().for_each(|staged| staged.sellers = (sellers.len() + absent.len()) as u64);
        for (seller, seen) in sellers.into_values().map(|it| (it, true)).chain(absent.into_iter().map(|it| (it, false)))
        {
            list.push(&SellerSighting { seller, seen })?;
        }
        list.finish()?;
        let format = self.source.settings.connector.clone().unwrap_or_else(|| "api".into());
        Ok(Examined::Staged(Outcome { format: Some(format), ..outcome }.into()))
    }
}

struct PageSink<'a> {
    collector: Collector<'a>,
    /// The source's, for prices that state none.
    currency: Option<&'a Currency>,
    page: u16,
    covered: Vec<(Text, u16)>,
    sellers: BTreeMap<Text, Seller>,
}

impl PageSink<'_> {
    fn place(&self, row: u32) -> Place {
        Place { file: self.page, section: 0, row }
    }

    /// A seller whose offer is named has been seen, even if the page says no more of it.
    fn note_seller(&mut self, key: &OfferKey) {
        if let Some(id) = key.seller_id().filter(|id| !self.sellers.contains_key(*id)) {
            self.seller(Seller { id: id.into(), ..Seller::default() });
        }
    }
}

impl OfferSink for PageSink<'_> {
    fn offer(&mut self, row: u32, key: &OfferKey, offer: &Offer) -> io::Result<()> {
        self.note_seller(key);
        let mut offer = Cow::Borrowed(offer);
        if self.currency.is_some() && offer.terms.prices.iter().any(|price| price.currency.is_none()) {
            let unnamed = offer.to_mut().terms.prices.iter_mut().filter(|price| price.currency.is_none());
            unnamed.for_each(|price| price.currency = self.currency.cloned());
        }
        self.collector.offer(self.place(row), None, key, &offer)
    }

    fn delete(&mut self, row: u32, key: &OfferKey) -> io::Result<()> {
        self.collector.delete(self.place(row), key)
    }

    fn reject(&mut self, row: u32, key: Option<OfferKey>, reason: String, excerpt: String) -> io::Result<()> {
        key.iter().for_each(|key| self.note_seller(key));
        self.collector.reject(Rejection { place: self.place(row), key, reason, excerpt })
    }

    fn skip(&mut self) {
        self.collector.skip(self.place(0));
    }

    fn covers(&mut self, sku: &str) -> io::Result<()> {
        self.covered.push((sku.into(), self.page));
        Ok(())
    }

    fn seller(&mut self, seller: Seller) {
        self.sellers.insert(seller.id.clone(), seller);
    }
}
