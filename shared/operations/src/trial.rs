//! Trying a source out with one call. The fetch step makes it, so it has the secret and the address that real ones have.

use std::io::{self, BufReader};

use offerline_connectors::{OfferSink, wildberries};
use offerline_domain::fetch::Yield;
use offerline_domain::{FetchId, Offer, OfferKey, Seller, SourceId, Text};
use offerline_formats::ReadError;
use offerline_pipeline::fetch::connector_of;
use offerline_pipeline::{NewFile, Preview};
use offerline_records::{ArchivedPage, Source, Trigger, blob_names};
use serde::Serialize;
use serde_json::Value;

use crate::{Error, Operations, Refresh, Result};

/// What a trial's call brought.
pub enum Trial {
    /// Such as when it asked for a report, or no file is there.
    Nothing,
    Rows(Box<Rows>),
    Files(Box<Preview>),
}

/// The first rows of each kind, as the connector maps them.
#[derive(Debug, Default, Serialize)]
pub struct Rows {
    pub pages: Vec<ArchivedPage>,
    pub read: u64,
    pub offers: Vec<(OfferKey, Offer)>,
    pub deleted: Vec<OfferKey>,
    /// Each row's number, and why.
    pub rejected: Vec<(u32, String)>,
    pub not_found: Vec<Text>,
    pub sales: Vec<Value>,
    #[serde(skip)]
    limit: usize,
}

impl Operations {
    /// Starts one call, whose answer is archived and not applied.
    pub fn start_trial(&self, source: &SourceId, refresh: &Refresh) -> Result<FetchId> {
        let mut refresh = refresh.clone();
        let stored = Source::load(self.backend(), &self.tenant.id, source)?;
        // A marketplace would otherwise be tried once for each account.
        if connector_of(&stored).is_ok_and(|connector| connector.spec().per_account) && source.credential().is_none() {
            refresh.credential = refresh.credential.or(stored.settings.credentials.into_iter().next());
        }
        Ok(self.ask(source, &refresh, Trigger::Test)?[0].fetch)
    }

    /// For a trial that has completed.
    pub fn trial(&self, id: FetchId, limit: usize) -> Result<Trial> {
        let (backend, tenant) = (self.backend(), &self.tenant.id);
        let (pages, stream) = (self.fetch_pages(id, usize::MAX)?, self.stored_fetch(id)?.source);
        let connector = connector_of(&Source::load(backend, tenant, &stream)?).map_err(Error::Refused)?;
        let open = |page: &ArchivedPage| backend.data.open(&blob_names::raw(tenant, page.payload.id), None);
        if pages.is_empty() {
            return Ok(Trial::Nothing);
        }
        if connector.spec().yields == Yield::Files {
            let file = |it: &ArchivedPage| {
                Ok(NewFile { name: it.payload.name.clone(), size: it.payload.size, content: open(it)? })
            };
            let files = pages.iter().map(file).collect::<Result<_>>()?;
            return Ok(Trial::Files(self.pipeline.preview(&self.tenant, &stream, files)?.into()));
        }
        let mut rows = Rows { limit, ..Rows::default() };
        for page in &pages {
            let mut body = BufReader::new(open(page)?);
            let read = match connector.spec().yields {
                Yield::Sales => wildberries::sample(&page.note, &mut body, limit).map(|sales| rows.sales.extend(sales)),
                _ => connector.read(
                    &page.note,
                    &mut body,
                    &mut TrialSink {
                        rows: &mut rows,
                        last_listed: None,
                        asked_and_listed: Vec::new(),
                        asked: &page.note.asked,
                    },
                ),
            };
            read.map_err(|error| match error {
                ReadError::Refused(why) => {
                    Error::Refused(format!("the page {} is unreadable: {why}", page.payload.name))
                }
                ReadError::Io(error) => Error::Storage(error.into()),
            })?;
        }
        Ok(Trial::Rows(Rows { pages, ..rows }.into()))
    }
}

struct TrialSink<'a> {
    rows: &'a mut Rows,
    /// A page names a SKU as covered right before or after its offers, or else it was asked for.
    last_listed: Option<Text>,
    asked_and_listed: Vec<Text>,
    asked: &'a [Text],
}

fn keep<T>(first_ones: &mut Vec<T>, limit: usize, one: impl FnOnce() -> T) -> io::Result<()> {
    first_ones.extend((first_ones.len() < limit).then(one));
    Ok(())
}

impl TrialSink<'_> {
    fn count(&mut self, key: Option<&OfferKey>) {
        self.rows.read += 1;
        if let Some(key) = key {
            self.rows.not_found.retain(|sku| *sku != key.sku);
            self.asked_and_listed.extend(self.asked.iter().find(|sku| **sku == key.sku).cloned());
            self.last_listed = Some(key.sku.clone());
        }
    }
}

impl OfferSink for TrialSink<'_> {
    fn offer(&mut self, _: u32, key: &OfferKey, offer: &Offer) -> io::Result<()> {
        self.count(Some(key));
        keep(&mut self.rows.offers, self.rows.limit, || (key.clone(), offer.clone()))
    }

    fn delete(&mut self, _: u32, key: &OfferKey) -> io::Result<()> {
        self.count(Some(key));
        keep(&mut self.rows.deleted, self.rows.limit, || key.clone())
    }

    fn reject(&mut self, row: u32, key: Option<OfferKey>, reason: String, _: String) -> io::Result<()> {
        self.count(key.as_ref());
        keep(&mut self.rows.rejected, self.rows.limit, || (row, reason))
    }

    fn skip(&mut self) {
        self.count(None);
    }

    fn covers(&mut self, sku: &str) -> io::Result<()> {
        if self.last_listed.iter().chain(&self.asked_and_listed).any(|listed| listed == sku) {
            return Ok(());
        }
        keep(&mut self.rows.not_found, self.rows.limit, || sku.into())
    }

    fn seller(&mut self, _: Seller) {}
}
