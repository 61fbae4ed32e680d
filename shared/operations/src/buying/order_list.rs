//! Reads a list of articles and quantities.

use offerline_domain::buying::{Measure, plain_name};
use offerline_domain::{Number, Text};
use offerline_formats::Field;
use offerline_formats::grid::{Grid, Row, fields_of};
use offerline_formats::value::{self, DecimalMark};

use super::lines::{Line, LineStatus};
use super::lists::{Column, HEADER_SEARCH_ROWS, damage, is_among};
use crate::{Error, Result};

/// Headers of quantities as their [`plain_name`], the surest first. An order form may have its stock under `Qty`, an
/// order its number under `Order`, and either its money under `Amount`.
const QUANTITIES: [&str; 3] = [
    "yourorder orderqty orderquantity qtytoorder quantitytoorder toorder qtyordered qtyneeded quantityneeded qtyrequired \
     quantityrequired requiredqty requiredquantity вашзаказ кзаказу заказать потребность bestellmenge bedarf \
     quantitécommandée qtécommandée",
    "qty quantity count pcs pieces order need needed required demand количество колво кол кво шт заказ кількість ксть \
     замовлення menge anzahl anz stückzahl stück stk quantité quantite qté qte",
    "amount",
];
const TOTALS: &str = "total totals grandtotal subtotal sum итого всего разом всього summe gesamt gesamtsumme";
const OWN_NUMBERS: &str = "ourarticle ownarticle oursku catalogue catalog";

/// What a line names its article by.
#[derive(Clone, Debug, Default)]
pub(super) struct Keys {
    /// An article of the catalogue, a supplier's SKU or a GTIN. With a brand, also a part number.
    pub article: Option<Text>,
    pub gtin: Option<Text>,
    pub mpn: Option<Text>,
    pub brand: Option<Text>,
}

#[derive(Default)]
pub(super) struct OrderList {
    /// A line that cannot be priced has no keys, and says why.
    pub lines: Vec<(Line, Option<Keys>)>,
    pub notes: Vec<String>,
}

#[derive(Default)]
struct Header<'a> {
    row: Option<&'a Row>,
    article: Option<usize>,
    gtin: Option<usize>,
    mpn: Option<usize>,
    brand: Option<usize>,
    name: Option<usize>,
    unit: Option<usize>,
    /// Those with the best claim. Several are ambiguous.
    quantities: Vec<usize>,
    unknown: Vec<usize>,
}

/// Splits `Qty (m)` and `Кол-во, шт.`.
fn without_unit(label: &str) -> (&str, Option<&str>) {
    let split = label.trim_end_matches([')', ']']).rsplit_once(['(', '[', ',']);
    split
        .filter(|(_, unit)| Measure::of(unit).is_known())
        .map_or((label, None), |(name, unit)| (name, Some(unit.trim())))
}

impl<'a> Header<'a> {
    fn of(row: &'a Row) -> Self {
        let mut header = Self { row: Some(row), ..Self::default() };
        let (mut articles, mut quantities) = (Vec::new(), QUANTITIES.map(|_| Vec::new()));
        for (column, label) in row.filled() {
            let (plain, fields) = (plain_name(without_unit(label).0), fields_of(label));
            if let Some(rank) = QUANTITIES.iter().position(|words| is_among(&plain, words)) {
                quantities[rank].push(column);
                continue;
            }
            match fields[..] {
                _ if is_among(&plain, OWN_NUMBERS) => articles.push((0, column)),
                // `No.` counts the lines, and `Item` may as well be a name.
                [Field::Sku, ..] if fields.contains(&Field::Ignored) => {}
                [Field::Sku, ..] if fields.contains(&Field::Name) => articles.push((2, column)),
                [Field::Sku, ..] => articles.push((usize::from(plain == "id") + 1, column)),
                [Field::Gtin, ..] => header.gtin = header.gtin.or(Some(column)),
                [Field::Mpn, ..] => header.mpn = header.mpn.or(Some(column)),
                [Field::Brand, ..] => header.brand = header.brand.or(Some(column)),
                [Field::Name | Field::Description, ..] => header.name = header.name.or(Some(column)),
                [Field::Unit, ..] => header.unit = header.unit.or(Some(column)),
                [] => header.unknown.push(column),
                _ => {}
            }
        }
        header.article = articles.into_iter().min().map(|(_, column)| column);
        header.quantities = quantities.into_iter().find(|columns| !columns.is_empty()).unwrap_or_default();
        header
    }

    fn has_key(&self) -> bool {
        self.article.or(self.gtin).or(self.mpn).is_some()
    }

    /// The first row that names a key and a quantity, or else the one that names the most.
    fn find(grid: &'a Grid) -> Option<(usize, Self)> {
        let headers = grid.rows.iter().take(HEADER_SEARCH_ROWS).map(Self::of).enumerate();
        headers.filter(|(_, it)| it.has_key() || (it.name.is_some() && !it.quantities.is_empty())).min_by_key(
            |(_, it)| {
                let is_whole = it.has_key() && !it.quantities.is_empty();
                let named = [it.article, it.gtin, it.mpn, it.brand, it.name, it.unit].iter().flatten().count();
                (!is_whole, std::cmp::Reverse(if is_whole { 0 } else { named + it.quantities.len() }))
            },
        )
    }

    /// With no header: articles alone, or beside one column of quantities.
    fn assumed(grid: &Grid) -> Option<Self> {
        let width = grid.rows.iter().map(Row::width).max()?;
        let used: Vec<usize> = (0..width).filter(|&at| grid.rows.iter().any(|row| !row.get(at).is_empty())).collect();
        let (counts, texts): (Vec<usize>, Vec<usize>) = used.iter().partition(|&&at| holds_counts(&grid.rows, at));
        let (article, quantities) = match (&counts[..], &texts[..]) {
            ([], [article]) | ([article], []) => (*article, Vec::new()),
            ([article, quantity], []) | ([quantity], [article]) => (*article, vec![*quantity]),
            ([quantity], [article, ..]) if *article == used[0] => (*article, vec![*quantity]),
            _ => return None,
        };
        Some(Self { article: Some(article), quantities, ..Self::default() })
    }

    fn label(&self, column: usize) -> &'a str {
        self.row.map_or("quantity", |row| row.get(column))
    }

    /// Of several columns that may hold the quantities, one with words or dates does not.
    fn narrow(&mut self, body: &[Row]) {
        let with_counts: Vec<usize> = self.quantities.iter().copied().filter(|&at| holds_counts(body, at)).collect();
        let is_empty = |&at: &usize| body.iter().all(|row| row.get(at).is_empty());
        if !with_counts.is_empty() && !self.quantities.iter().any(is_empty) {
            self.quantities = with_counts;
        }
    }

    fn check(&self, body: &[Row]) -> Result<(), String> {
        match (&self.quantities[..], self.unknown.iter().find(|&&column| holds_counts(body, column))) {
            _ if !self.has_key() => Err("no column is known as an article number, a GTIN or a part number".into()),
            ([first, second, ..], _) => {
                Err(format!("both `{}` and `{}` may hold the quantities", self.label(*first), self.label(*second)))
            }
            ([], Some(&column)) => Err(format!("if `{}` holds the quantities, head it `quantity`", self.label(column))),
            _ => Ok(()),
        }
    }

    fn keys(&self, row: &Row) -> Result<Keys, String> {
        let key = |column: Option<usize>| value::identifier(column.map_or("", |column| row.get(column)));
        let [article, gtin, mpn] = [self.article, self.gtin, self.mpn].map(key);
        let brand = self.brand.and_then(|column| value::text(row.get(column)));
        let fault = [&article, &gtin, &mpn].into_iter().find_map(|key| key.as_ref().err()).map(ToString::to_string);
        let [article, gtin, mpn] =
            [article, gtin, mpn].map(|key| key.ok().flatten().filter(|it| !plain_name(it).is_empty()));
        // A key that a spreadsheet has spoilt does not matter while another is whole.
        match fault.filter(|_| article.is_none() && gtin.is_none() && mpn.is_none()) {
            Some(fault) => Err(fault),
            None => Ok(Keys { article, gtin, mpn, brand }),
        }
    }

    /// `None` for a heading, a total or the header again.
    fn line(&self, grid: &Grid, row: &Row, quantities: Option<&Column<'_>>) -> Option<(Line, Option<Keys>)> {
        let text = |column: Option<usize>| value::text(row.get(column?));
        let written = [self.article, self.gtin, self.mpn].into_iter().find_map(|column| Some((column?, text(column)?)));
        let count = quantities.map_or("", |column| row.get(column.index));
        // Beside an article's number, `Total` is a brand of oil.
        let first = written.as_ref().map(|(_, text)| text.as_str()).or(row.filled().next().map(|(_, text)| text));
        let is_total = first.is_some_and(|text| is_among(&plain_name(text), TOTALS));
        let is_header =
            written.as_ref().is_some_and(|(column, text)| self.row.is_some() && self.label(*column) == text);
        if is_total || is_header || (written.is_none() && count.is_empty()) {
            return None;
        }
        let own_unit = count.find(char::is_alphabetic).map(|at| &count[at..]).filter(|unit| !is_among(unit, "x х"));
        let usual_unit = quantities.and_then(|column| without_unit(self.label(column.index)).1);
        let mut line = Line {
            row: Some(row.number),
            article: written.map(|(_, text)| text).unwrap_or_default(),
            name: text(self.name),
            unit: own_unit.map(Text::new).or(text(self.unit)).or(usual_unit.map(Text::new)),
            ..Line::default()
        };
        let read = || {
            damage(row, grid, self.row.map_or(usize::MAX, Row::width)).map_or(Ok(()), Err)?;
            Ok((self.keys(row)?, quantities.map(|column| quantity(column, row)).transpose()?))
        };
        let keys = match read() {
            Err::<_, String>(fault) => {
                line.fail(LineStatus::Unreadable, fault);
                None
            }
            Ok((_, Some(None))) => {
                line.status = LineStatus::NoQuantity;
                None
            }
            Ok((keys, quantity)) => {
                line.quantity = quantity.flatten();
                Some(keys)
            }
        };
        Some((line, keys))
    }
}

fn quantity(column: &Column<'_>, row: &Row) -> Result<Option<Number>, String> {
    value::amount(row.get(column.index), column.mark(row)).map_err(|error| column.fault(error))
}

/// Whether most of a column's cells are numbers, with or without a known unit.
fn holds_counts(rows: &[Row], column: usize) -> bool {
    let is_count = |text: &&str| {
        let unit = text.find(char::is_alphabetic).map(|at| Measure::of(&text[at..]));
        value::amount(text, Some(DecimalMark::Point)).is_ok() && unit.is_none_or(|unit| unit.is_known())
    };
    let cells = || rows.iter().map(|row| row.get(column)).filter(|text| !text.is_empty());
    let counts = cells().filter(is_count).count();
    counts > 0 && counts * 2 >= cells().count()
}

impl OrderList {
    pub fn read(grids: &[Grid]) -> Result<Self> {
        let refuse = |grid: &Grid, cause: &str| Error::Refused(format!("{}: {cause}", grid.name));
        let mut found: Vec<_> = grids.iter().map(|grid| Header::find(grid).map(|(at, it)| (at + 1, it))).collect();
        if let ([grid], [none @ None]) = (grids, &mut found[..]) {
            *none = Header::assumed(grid).map(|header| (0, header));
        }
        // Beside a list with quantities, a sheet without them is only for looking things up.
        if found.iter().flatten().any(|(_, header)| !header.quantities.is_empty()) {
            found.iter_mut().for_each(|it| drop(it.take_if(|(_, header)| header.quantities.is_empty())));
        }
        let lists = found.iter().flatten().count();
        if lists == 0 {
            return Err(refuse(&grids[0], "no row is a header such as `article, quantity`"));
        }
        let mut list = Self::default();
        for (grid, found) in grids.iter().zip(found) {
            let Some((start, mut header)) = found else {
                list.notes.push(format!("{} was not read: it lists no articles with quantities", grid.name));
                continue;
            };
            let body = &grid.rows[start..];
            header.narrow(body);
            header.check(body).map_err(|cause| refuse(grid, &cause))?;
            let quantities = header.quantities.first().map(|&at| Column::new(grid, body, at, header.label(at)));
            if quantities.is_none() {
                list.notes
                    .push(format!("{} has no quantities, so each article is priced at its smallest order", grid.name));
            }
            let sheet = (lists > 1).then(|| Text::new(&grid.name));
            let lines = body.iter().filter_map(|row| header.line(grid, row, quantities.as_ref()));
            list.lines.extend(lines.map(|(line, keys)| (Line { sheet: sheet.clone(), ..line }, keys)));
        }
        Ok(list)
    }
}
