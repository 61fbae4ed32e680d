//! The tenant's own articles. They are a feed like any other, so they have runs, guards and history.

use offerline_domain::buying::{CATALOGUE, pack_content};
use offerline_domain::{Number, OfferStatus, RunId};
use offerline_pipeline::NewFile;
use offerline_records::Head;

use super::lines::{Line, LineStatus, PricedList};
use super::pricing::{PricingOptions, checked_quantity};
use crate::products::MatchView;
use crate::{Error, Operations, Result};

pub(super) const NOT_MATCHED: &str = "it is not matched yet: run `offerline serve --once`";

/// A doubtful link hides the candidate's offers until a person has decided it.
pub(super) fn note_on(link: &MatchView) -> Option<String> {
    link.candidate.map(|_| "a likely match waits in `offerline review`".into())
}

impl Operations {
    /// The files replace the catalogue. Returns their run without waiting for it.
    pub fn import_catalogue(&self, files: Vec<NewFile>) -> Result<RunId> {
        self.ingest(&CATALOGUE.parse().expect("it is a valid name"), files)
    }

    /// Each article with its best offer, in the order of their numbers.
    pub fn priced_catalogue(&self, quantity: Option<Number>, options: &PricingOptions) -> Result<PricedList> {
        let (quantity, mut pricer) = (checked_quantity(quantity)?, self.pricer(options)?);
        let heads: Vec<&Head> = pricer.reader.heads().iter().filter(|it| it.supplier.as_str() == CATALOGUE).collect();
        let mut lines = Vec::new();
        self.read_offers(&heads, b"", &mut pricer.index, &mut |article| {
            lines.extend((article.status == OfferStatus::Active).then(|| Line {
                article: article.key.sku,
                name: article.description.name,
                quantity,
                content: pack_content(&article.terms),
                unit: article.terms.unit,
                status: LineStatus::Unknown,
                product: article.product,
                note: article.link.as_ref().map_or(Some(NOT_MATCHED.into()), note_on),
                ..Line::default()
            }));
            Ok(())
        })?;
        if lines.is_empty() {
            return Err(Error::NotFound("there is no catalogue: run `offerline catalogue import FILE`".into()));
        }
        pricer.price_lines(lines, Vec::new())
    }
}
