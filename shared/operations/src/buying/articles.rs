//! Finds the product that each line of a list means. Each kind of key is looked up for all lines at once, in key order.

use std::collections::BTreeSet;

use offerline_domain::buying::CATALOGUE;
use offerline_domain::{Gtin, OfferStatus, ProductId, SupplierId, Terms, Text};
use offerline_records::products::OfferRef;

use super::catalogue::{NOT_MATCHED, note_on};
use super::lines::{Line, LineStatus};
use super::order_list::Keys;
use super::pricing::Pricer;
use crate::{Error, Result};

/// The products that one key leads to, each with how.
type Hits = Vec<(ProductId, Text)>;

/// What a line's keys lead to.
#[derive(Default)]
struct Found {
    is_in_catalogue: bool,
    by_article: Hits,
    /// Those of the first supplier whose SKU it is.
    terms: Option<Box<Terms>>,
    by_gtin: Hits,
    by_mpn: Hits,
}

impl Pricer<'_> {
    /// With a supplier, an article is only ever that supplier's SKU.
    pub fn identify(&mut self, mut lines: Vec<(Line, Option<Keys>)>, only: Option<&SupplierId>) -> Result<Vec<Line>> {
        let mut suppliers: BTreeSet<SupplierId> = self.reader.heads().iter().map(|it| it.supplier.clone()).collect();
        suppliers.retain(|supplier| only.is_none_or(|only| supplier == only));
        if let Some(only) = only.filter(|_| suppliers.is_empty()) {
            return Err(Error::NotFound(format!("there is no supplier `{only}`")));
        }
        let mut found: Vec<Found> = lines.iter().map(|_| Found::default()).collect();
        let article = |(at, (_, keys)): (usize, &(Line, Option<Keys>))| Some((keys.as_ref()?.article.clone()?, at));
        let mut articles: Vec<(Text, usize)> = lines.iter().enumerate().filter_map(article).collect();
        articles.sort_unstable();

        // The tenant's own number means its own article, whatever a supplier calls by that number.
        if let Some(catalogue) = suppliers.extract_if(.., |it| it.as_str() == CATALOGUE).next() {
            for (sku, at) in &articles {
                let article = OfferRef { supplier: catalogue.clone(), sku: sku.clone() };
                self.find_in_catalogue(&article, &mut lines[*at].0, &mut found[*at])?;
            }
            articles.retain(|(_, at)| !found[*at].is_in_catalogue);
        }
        for supplier in suppliers {
            for (sku, at) in &articles {
                self.find_as_sku(&OfferRef { supplier: supplier.clone(), sku: sku.clone() }, &mut found[*at])?;
            }
        }
        self.find_by_identity(&lines, &mut found, only.is_none())?;
        let settle = |((mut line, keys), found): ((Line, Option<Keys>), Found)| {
            keys.inspect(|keys| found.settle(&mut line, keys));
            line
        };
        Ok(lines.into_iter().zip(found).map(settle).collect())
    }

    fn find_in_catalogue(&mut self, article: &OfferRef, line: &mut Line, found: &mut Found) -> Result<()> {
        let Some(own) = self.reader.offers(article)?.into_iter().find(|it| it.status == OfferStatus::Active) else {
            return Ok(());
        };
        let link = self.index.link(article)?;
        line.name = line.name.take().or(own.description.name);
        line.count_as(&own.terms);
        line.note = link.as_ref().map_or(Some(NOT_MATCHED.into()), |(_, link)| note_on(link));
        found.is_in_catalogue = true;
        found.by_article.extend(link.map(|(product, _)| (product, CATALOGUE.into())));
        Ok(())
    }

    fn find_as_sku(&mut self, offer: &OfferRef, found: &mut Found) -> Result<()> {
        let Some((product, _)) = self.index.link(offer)? else { return Ok(()) };
        if found.by_article.is_empty() {
            let mut terms = self.reader.offers(offer)?.into_iter().map(|offer| offer.terms);
            found.terms = terms.find(|terms| terms.unit.is_some()).map(Box::new);
        }
        found.by_article.push((product, format!("SKU of {}", offer.supplier).into()));
        Ok(())
    }

    /// By GTIN, and by brand and part number.
    fn find_by_identity(
        &mut self,
        lines: &[(Line, Option<Keys>)],
        found: &mut [Found],
        any_article: bool,
    ) -> Result<()> {
        let (mut asked, mut answers_go_to) = (Vec::new(), Vec::new());
        for ((_, keys), Found { is_in_catalogue, by_article, by_gtin, by_mpn, .. }) in lines.iter().zip(found) {
            let Some(Keys { article, gtin, mpn, brand }) = keys else { continue };
            let (article, brand) = (article.as_deref().filter(|_| any_article && !*is_in_catalogue), brand.as_deref());
            for (text, brand, hits) in
                [(article, brand, by_article), (gtin.as_deref(), None, by_gtin), (mpn.as_deref(), brand, by_mpn)]
            {
                let Some(text) = text else { continue };
                let is_gtin = Gtin::parse(text).is_some();
                if is_gtin || brand.is_some() {
                    asked.push((text, brand));
                    answers_go_to.push((hits, if is_gtin { "GTIN" } else { "part number" }));
                }
            }
        }
        for ((hits, how), products) in answers_go_to.into_iter().zip(self.index.find_all(&asked)?) {
            hits.extend(products.into_iter().map(|product| (product, how.into())));
        }
        Ok(())
    }
}

impl Found {
    /// The line gets a product only if exactly one fits every key that leads anywhere.
    fn settle(self, line: &mut Line, keys: &Keys) {
        let all = [&self.by_article, &self.by_gtin, &self.by_mpn];
        let fits = |product| all.iter().all(|hits| hits.is_empty() || hits.iter().any(|(other, _)| *other == product));
        let mut fitting = all.into_iter().flatten().filter(|(product, _)| fits(*product));
        match fitting.next() {
            Some((product, how)) if fitting.all(|(other, _)| other == product) => {
                (line.product, line.found_by) = (Some(*product), Some(how.clone()));
                let is_by_first_sku = self.by_article.first().is_some_and(|(_, first)| first == how);
                self.terms.iter().filter(|_| is_by_first_sku).for_each(|terms| line.count_as(terms));
            }
            _ if all.iter().any(|hits| !hits.is_empty()) => {
                let ways: Vec<&str> = all.into_iter().flatten().take(8).map(|(_, how)| how.as_str()).collect();
                line.fail(LineStatus::Ambiguous, format!("it names different products as: {}", ways.join(", ")));
            }
            _ if self.is_in_catalogue => {}
            _ if line.article.is_empty() => line.fail(LineStatus::Unknown, "the row has no article number"),
            _ if keys.mpn.is_some() && keys.brand.is_none() => {
                line.fail(LineStatus::Unknown, "a part number needs its brand")
            }
            _ => line.status = LineStatus::Unknown,
        }
    }
}
