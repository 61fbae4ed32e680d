//! The stored rows that a caller asks for.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use jiff::ToSpan;
use jiff::civil::Date;
use offerline_domain::sales::{SalesRow, moscow_time};
use offerline_domain::{PayloadId, RunId, SourceId, Text};
use offerline_records::sales::{Rank, SalesBook, Shelf, StoredRow};
use offerline_records::sorted::{Cursor, Merge};
use offerline_records::{Ticket, decode};
use serde::Serialize;

use crate::{Error, Operations, Result};

/// As far back as a first load reaches.
const DEFAULT_DAYS: i32 = 90;

#[derive(Clone, Debug, Default)]
pub struct SalesFilter {
    /// The first Moscow day. By default, 90 days before the last.
    pub from: Option<Date>,
    /// The last. By default, today.
    pub to: Option<Date>,
    /// A source, a credential, or `source@credential`.
    pub account: Option<SourceId>,
    /// Each is an `nmId`, a `supplierArticle` or a barcode. With none, all articles count.
    pub articles: Vec<Text>,
}

impl SalesFilter {
    fn wants(&self, row: &SalesRow) -> bool {
        let names_it = |text: &Text| {
            text.parse() == Ok(row.nm_id) || [&row.supplier_article, &row.barcode].contains(&&Some(text.clone()))
        };
        self.articles.is_empty() || self.articles.iter().any(names_it)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct RowView<'a> {
    pub account: &'a SourceId,
    #[serde(flatten)]
    pub values: SalesRow,
    pub run: RunId,
    pub payload: PayloadId,
    pub row: u32,
}

impl Operations {
    pub(super) fn sales_days(&self, filter: &SalesFilter) -> Result<RangeInclusive<Date>> {
        let to = filter.to.unwrap_or_else(|| moscow_time(self.backend().clock.now()).date());
        let from = filter.from.unwrap_or_else(|| to.saturating_sub(DEFAULT_DAYS.days()));
        if from > to {
            return Err(Error::Refused(format!("the first day, {from}, is after the last, {to}")));
        }
        Ok(from..=to)
    }

    /// The current version of each row, by day and `nmId`. One that two credentials of a seller have fetched counts once.
    pub fn each_sales_row(&self, filter: &SalesFilter, mut each: impl FnMut(RowView<'_>) -> Result<()>) -> Result<()> {
        let (from, to) = self.sales_days(filter)?.into_inner();
        let books = self.sales_books(filter.account.as_ref())?;
        let months =
            books.iter().flat_map(|book| book.months.range(from.first_of_month()..=to).map(|(month, _)| month));
        for month in months.collect::<BTreeSet<_>>() {
            let start = Shelf { day: from.max(*month), nm_id: 0 }.key(b"");
            let books: Vec<_> = books.iter().filter_map(|book| Some((&book.stream, book.months.get(month)?))).collect();
            let cursors = books.iter().map(|(_, layers)| layers.newest(self.backend(), &start));
            let (mut entries, mut key) = (Merge::new(cursors.collect::<Result<_, _>>()?), Vec::new());
            while let Some(first) = entries.entry()
                && Shelf::of_key(first.key)?.day <= to
            {
                first.key.clone_into(&mut key);
                let mut newest: Option<RowView<'_>> = None;
                while let Some((entry, book)) = entries.entry().filter(|it| it.key == key).zip(entries.source()) {
                    if !entry.value.is_empty() {
                        let StoredRow { values, run, payload, row } = decode(entry.value)?;
                        let rank = |row: &SalesRow| Rank::of(row, Ticket::default());
                        if newest.as_ref().is_none_or(|newest| rank(&newest.values) < rank(&values)) {
                            newest = Some(RowView { account: books[book].0, values, run, payload, row });
                        }
                    }
                    entries.advance()?;
                }
                newest.filter(|row| filter.wants(&row.values)).map_or(Ok(()), &mut each)?;
            }
        }
        Ok(())
    }

    fn sales_books(&self, account: Option<&SourceId>) -> Result<Vec<SalesBook>> {
        let heads = self.heads(None)?;
        let mut books = SalesBook::all(self.backend(), &self.tenant.id)?;
        books.retain(|book| heads.iter().any(|head| head.source == book.stream));
        let Some(account) = account else { return Ok(books) };
        let known: Vec<String> = books.iter().map(|book| book.stream.to_string()).collect();
        books.retain(|SalesBook { stream, .. }| {
            stream.is_part_of(account) || stream.credential().is_some_and(|name| name.as_str() == account.as_str())
        });
        if books.is_empty() {
            let known = known.join(", ");
            return Err(Error::NotFound(format!(
                "`{account}` is none of the accounts with orders or sales: [{known}]"
            )));
        }
        Ok(books)
    }
}
