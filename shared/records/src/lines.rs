//! A run's lists for people to read, as JSON Lines: rejected rows and held prices.

use std::io::{BufRead, BufReader, BufWriter, Write};

use offerline_domain::{Offer, OfferKey, Price, Text};
use offerline_formats::Place;
use offerline_ports::{Backend, BlobWriter, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::unreadable;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RejectedRow {
    pub place: Place,
    pub sku: Option<Text>,
    pub reason: String,
    pub excerpt: String,
}

/// A price that waits for a person while its offer keeps the old one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldPrice {
    pub place: Place,
    pub key: OfferKey,
    pub old: Vec<Price>,
    /// States the new prices, and the unit and pack that they are for.
    pub new: Offer,
}

/// Creates its blob at the first line, so an empty list costs no request.
pub struct LinesWriter<'a> {
    backend: &'a Backend,
    blob: String,
    out: Option<BufWriter<Box<dyn BlobWriter>>>,
}

impl<'a> LinesWriter<'a> {
    pub fn new(backend: &'a Backend, blob: String) -> Self {
        Self { backend, blob, out: None }
    }

    pub fn push(&mut self, line: &impl Serialize) -> Result<()> {
        let out = match &mut self.out {
            Some(out) => out,
            None => self.out.insert(BufWriter::new(self.backend.data.create(&self.blob)?)),
        };
        serde_json::to_writer(&mut *out, line).map_err(std::io::Error::from)?;
        Ok(out.write_all(b"\n")?)
    }

    pub fn clear(&mut self) {
        self.out = None;
    }

    pub fn finish(self) -> Result<()> {
        let Some(out) = self.out else { return Ok(()) };
        out.into_inner().map_err(|failure| failure.into_error())?.commit().map(drop)
    }
}

pub fn read<T: DeserializeOwned>(backend: &Backend, blob: &str) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
    let lines = BufReader::new(backend.data.open(blob, None)?).lines();
    Ok(lines.map(|line| serde_json::from_str(&line?).map_err(unreadable)))
}
