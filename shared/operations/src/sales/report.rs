//! Rows added up by day and article.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;

use jiff::civil::Date;
use offerline_domain::buying::Discounts;
use offerline_domain::sales::Turnover;
use offerline_domain::{SourceId, Text};
use serde::Serialize;

use super::articles::Variant;
use super::cost::DayTerms;
use super::{Cost, NoCost, RowView, SalesFilter};
use crate::{Operations, Result};

/// One article on one Moscow day. An `nmId` belongs to one seller, and so to one account.
#[derive(Clone, Debug, Serialize)]
pub struct SalesLine {
    pub day: Date,
    pub nm_id: u64,
    /// Only in a report by barcode.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub barcode: Option<Text>,
    pub account: SourceId,
    pub supplier_article: Option<Text>,
    #[serde(flatten)]
    pub turnover: Turnover,
    pub cost: Option<Cost>,
    pub no_cost: Option<NoCost>,
    /// Those that its rows are of, by their numbers.
    #[serde(skip)]
    variants: Vec<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SalesReport {
    pub from: Date,
    pub to: Date,
    /// By day and `nmId`.
    pub lines: Vec<SalesLine>,
    pub total: Turnover,
}

#[derive(Default)]
struct Sums {
    lines: Vec<SalesLine>,
    /// Where the lines of the current day and `nmId` are, by account and barcode.
    open: BTreeMap<(SourceId, Option<Text>), usize>,
    variants: HashMap<Variant, usize>,
    total: Turnover,
}

impl Sums {
    fn add(&mut self, RowView { account, values: row, .. }: RowView<'_>, by_barcode: bool) {
        let (day, nm_id) = (row.date.date(), row.nm_id);
        if self.lines.last().is_some_and(|last| (last.day, last.nm_id) != (day, nm_id)) {
            self.open.clear();
        }
        let barcode = row.barcode.clone().filter(|_| by_barcode);
        let number = *self.open.entry((account.clone(), barcode.clone())).or_insert_with(|| {
            self.lines.push(SalesLine {
                day,
                nm_id,
                barcode,
                account: account.clone(),
                supplier_article: None,
                turnover: Turnover::default(),
                cost: None,
                no_cost: None,
                variants: Vec::new(),
            });
            self.lines.len() - 1
        });
        let line = &mut self.lines[number];
        line.turnover.add(&row);
        self.total.add(&row);
        line.supplier_article = line.supplier_article.take().or_else(|| row.supplier_article.clone());
        let (variant, next) =
            (Variant { nm_id, barcode: row.barcode, supplier_article: row.supplier_article }, self.variants.len());
        let variant = *self.variants.entry(variant).or_insert(next);
        if let Err(place) = line.variants.binary_search(&variant) {
            line.variants.insert(place, variant);
        }
    }
}

impl Operations {
    /// `by_barcode` gives each of an article's sizes a line of its own.
    pub fn sales(&self, filter: &SalesFilter, by_barcode: bool) -> Result<SalesReport> {
        let (from, to) = self.sales_days(filter)?.into_inner();
        let mut sums = Sums::default();
        self.each_sales_row(&SalesFilter { from: Some(from), to: Some(to), ..filter.clone() }, |row| {
            sums.add(row, by_barcode);
            Ok(())
        })?;
        let Sums { mut lines, variants, total, .. } = sums;
        let mut variants: Vec<(Variant, usize)> = variants.into_iter().collect();
        variants.sort_unstable_by_key(|(_, number)| *number);
        let variants: Vec<Variant> = variants.into_iter().map(|(variant, _)| variant).collect();

        lines.sort_unstable_by(|a, b| {
            (a.day, a.nm_id, &a.account, &a.barcode).cmp(&(b.day, b.nm_id, &b.account, &b.barcode))
        });
        self.add_costs(&mut lines, &variants, from..=to)?;
        Ok(SalesReport { from, to, lines, total })
    }

    fn add_costs(&self, lines: &mut [SalesLine], variants: &[Variant], days: RangeInclusive<Date>) -> Result<()> {
        let (heads, discounts, rates) = (self.heads(None)?, self.discounts()?, self.rates()?);
        let products = self.products_of(&heads, variants)?;
        let history =
            self.offer_history(&heads, products.iter().flatten().flat_map(|it| &it.offers).collect(), days)?;
        for lines in lines.chunk_by_mut(|a, b| a.day == b.day) {
            let day = lines[0].day;
            let terms = DayTerms::on(
                day,
                Discounts::on(day, &discounts, self.brand_key()),
                &rates,
                &self.tenant.settings.buying,
            );
            let cost = |&variant: &usize| terms.cost(products[variant].as_ref().map_err(|why| *why)?, &history);
            for line in lines {
                match line.variants.iter().map(cost).reduce(Cost::of_both).unwrap_or(Err(NoCost::NoProduct)) {
                    Ok(cost) => line.cost = Some(cost),
                    Err(why) => line.no_cost = Some(why),
                }
            }
        }
        Ok(())
    }
}
