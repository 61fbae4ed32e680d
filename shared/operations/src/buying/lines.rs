//! A list of articles with the best offer for each: a quote, or the tenant's catalogue.

use std::collections::BTreeMap;
use std::fmt;

use offerline_domain::buying::{Cost, Measure, Uncosted, pack_content};
use offerline_domain::{Number, ProductId, Quantity, SupplierId, Terms, Text, total_stock};
use serde::Serialize;

use super::pricing::{Pricer, Ranking, Want};
use crate::{OfferView, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LineStatus {
    Priced,
    OnRequest,
    NoOffer,
    NotComparable,
    Ambiguous,
    #[default]
    Unknown,
    NoQuantity,
    Unreadable,
}

impl fmt::Display for LineStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct BriefOffer {
    pub supplier: SupplierId,
    pub sku: Text,
    pub seller: Option<Text>,
    pub name: Option<Text>,
    pub stock: Option<Quantity>,
    pub delivery_days: Option<u16>,
}

impl BriefOffer {
    fn of(offer: &OfferView) -> Self {
        Self {
            supplier: offer.supplier.clone(),
            sku: offer.key.sku.clone(),
            seller: offer.key.seller.clone(),
            name: offer.description.name.clone(),
            stock: total_stock(&offer.terms.stock),
            delivery_days: offer.terms.delivery.as_ref().and_then(|term| term.max_days.or(term.min_days)),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct BestOffer {
    #[serde(flatten)]
    pub offer: BriefOffer,
    #[serde(flatten)]
    pub cost: Cost,
    /// The runner-up.
    pub next_supplier: Option<SupplierId>,
    pub next_unit_cost: Option<Number>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Line {
    /// Where it is in a quote's file. The sheet is named only if the file has several.
    pub sheet: Option<Text>,
    pub row: Option<u32>,
    pub article: Text,
    pub name: Option<Text>,
    pub quantity: Option<Number>,
    pub unit: Option<Text>,
    /// What one of `unit` holds, if the article says so.
    #[serde(skip)]
    pub content: Option<Measure>,
    pub status: LineStatus,
    /// What led to the product: `catalogue`, `SKU of <supplier>`, `GTIN` or `part number`.
    pub found_by: Option<Text>,
    pub product: Option<ProductId>,
    /// How many offers have a cost.
    pub offers: usize,
    pub best: Option<Box<BestOffer>>,
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PricedList {
    pub lines: Vec<Line>,
    #[serde(flatten)]
    pub summary: Summary,
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub counts: BTreeMap<LineStatus, usize>,
    /// Of the priced lines that have a quantity, by currency. An unknown currency is the empty text.
    pub totals: BTreeMap<Text, Number>,
    pub notes: Vec<String>,
}

impl Line {
    /// A line that names no unit counts in its article's, and a pack is that article's pack.
    pub(super) fn count_as(&mut self, article: &Terms) {
        self.unit = self.unit.take().or_else(|| article.unit.clone());
        let is_its_unit = self.unit.as_deref().map(Measure::of) == article.unit.as_deref().map(Measure::of);
        self.content = pack_content(article).filter(|_| is_its_unit);
    }

    pub(super) fn fail(&mut self, status: LineStatus, note: impl Into<String>) {
        (self.status, self.note) = (status, Some(note.into()));
    }

    fn take(&mut self, Ranking { mut offers, left_out, not_comparable }: Ranking<BriefOffer>) {
        let on_request: Vec<_> = offers.extract_if(.., |it| it.cost.is_none()).collect();
        self.offers = offers.len();
        // Beside a best offer, only one that might have beaten it is worth a word.
        let might_be_better = [Uncosted::OtherUnit, Uncosted::NoRate].map(|why| Some(why.as_str()));
        let passed_over = left_out.iter().filter(|it| offers.is_empty() || might_be_better.contains(&it.why));
        let passed_over = passed_over.chain(on_request.iter().filter(|_| offers.is_empty()));
        let why = |it: &super::Priced<BriefOffer>| {
            format!("{} {} is {}", it.offer.supplier, it.offer.sku, it.why.unwrap_or(Uncosted::OnRequest.as_str()))
        };
        let notes = self.note.take().into_iter().chain(not_comparable.map(String::from));
        let notes: Vec<String> = notes.chain(passed_over.take(5).map(why)).collect();
        self.note = (!notes.is_empty()).then(|| notes.join("; "));
        self.status = match () {
            () if not_comparable.is_some() => LineStatus::NotComparable,
            () if !offers.is_empty() => LineStatus::Priced,
            () if !on_request.is_empty() => LineStatus::OnRequest,
            () => LineStatus::NoOffer,
        };
        let mut ranked =
            offers.into_iter().filter(|_| not_comparable.is_none()).filter_map(|it| Some((it.offer, it.cost?)));
        self.best = ranked.next().map(|(offer, cost)| {
            let (next_supplier, next_unit_cost) =
                ranked.next().map(|(offer, cost)| (offer.supplier, cost.unit_cost)).unzip();
            Box::new(BestOffer { offer, cost, next_supplier, next_unit_cost })
        });
    }
}

impl Pricer<'_> {
    /// Finds the best offer for each line that has a product.
    pub fn price_lines(&mut self, mut lines: Vec<Line>, notes: Vec<String>) -> Result<PricedList> {
        let want = |line: &Line| {
            Some(Want {
                product: line.product?,
                quantity: line.quantity,
                unit: line.unit.clone(),
                content: line.content.clone(),
            })
        };
        let wants: Vec<Want> = lines.iter().filter_map(want).collect();
        let with_products = lines.iter_mut().filter(|line| line.product.is_some());
        with_products.zip(self.rank_all(&wants, BriefOffer::of)?).for_each(|(line, ranking)| line.take(ranking));

        let (mut counts, mut totals) = (BTreeMap::new(), BTreeMap::<Text, Number>::new());
        for line in &lines {
            *counts.entry(line.status).or_default() += 1;
            if let Some(Cost { currency, total, .. }) = line.quantity.and(line.best.as_ref()).map(|best| &best.cost) {
                let sum = totals.entry(currency.as_ref().map_or("", |it| it.as_str()).into()).or_default();
                sum.0 = sum.0.saturating_add(total.0);
            }
        }
        Ok(PricedList { lines, summary: Summary { counts, totals, notes } })
    }
}
