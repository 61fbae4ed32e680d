//! Importing the tenant's discounts and exchange rates. A file with any fault changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use offerline_domain::buying::{Discount, Rate, plain_name};
use offerline_domain::{Number, Text};
use offerline_formats::Input;
use offerline_formats::grid::{Grid, Row};
use offerline_formats::value::{self, DecimalMark};
use offerline_ports::Condition;
use offerline_records::buying::{ListHead, Listed};
use serde::Serialize;
use serde_json::json;

use super::lists::{Column, HEADER_SEARCH_ROWS, damage, is_among};
use crate::{Error, Operations, Result};

/// Each column's headers as their [`plain_name`]. The first is the one that messages use.
const DISCOUNT_COLUMNS: [&str; 6] = [
    "supplier vendor поставщик постачальник lieferant fournisseur",
    "brand manufacturer бренд производитель виробник marke hersteller marque fabricant",
    "group category discountgroup productgroup группа категория група gruppe rabattgruppe warengruppe groupe famille",
    "discount percent discountpercent скидка знижка rabatt remise",
    "from validfrom start с действуетс з von ab gültigab du",
    "to validto until validuntil end по до действуетпо действуетдо bis gültigbis au",
];
const RATE_COLUMNS: [&str; 5] = [
    "date day validfrom дата datum",
    "from base fromcurrency basecurrency из von de",
    "to quote tocurrency quotecurrency в nach vers",
    "rate exchangerate курс kurs taux",
    "per units nominal номинал",
];
const REMARKS: &str = "note notes comment comments remark remarks примечание комментарий bemerkung kommentar remarque";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Imported {
    pub added: usize,
    pub changed: usize,
    pub unchanged: usize,
    pub removed: usize,
    pub notes: Vec<String>,
}

/// A grid whose every column is understood. An overlooked one could turn a narrow discount into a wide one.
struct Table<'a, const N: usize> {
    grid: &'a Grid,
    width: usize,
    body: &'a [Row],
    columns: [Option<Column<'a>>; N],
}

impl<'a, const N: usize> Table<'a, N> {
    fn find(grid: &'a Grid, headers: [&str; N], required: &[usize]) -> Result<Self> {
        let refuse = |cause: String| Error::Refused(format!("{}: {cause}", grid.name));
        let names = headers.map(|words| words.split(' ').next().unwrap_or_default()).join(", ");
        let places = |row: &Row| {
            headers.map(|words| row.filled().find(|(_, label)| is_among(&plain_name(label), words)).map(|(at, _)| at))
        };
        let is_header = |row: &Row| required.iter().all(|&column| places(row)[column].is_some());
        let at = grid.rows.iter().take(HEADER_SEARCH_ROWS).position(is_header);
        let at = at.ok_or_else(|| refuse(format!("no row is a header such as `{names}`")))?;
        let (header, body) = (&grid.rows[at], &grid.rows[at + 1..]);
        let places = places(header);
        let is_stray =
            |&(at, label): &(usize, &str)| !places.contains(&Some(at)) && !is_among(&plain_name(label), REMARKS);
        if let Some((_, label)) = header.filled().find(is_stray) {
            return Err(refuse(format!("the column `{label}` is repeated, or is none of {names}, note")));
        }
        let columns = places.map(|at| at.map(|at| Column::new(grid, body, at, header.get(at))));
        Ok(Self { grid, width: header.width(), body, columns })
    }

    fn read<T: Listed>(&self, parse: impl Fn(&Row) -> Result<T, String>, into: &mut Vec<(String, T)>) -> Result<()> {
        for row in self.body {
            let place = format!("{}, row {}", self.grid.name, row.number);
            let line = damage(row, self.grid, self.width).map_or_else(|| parse(row), Err);
            let line = line.map_err(|fault| Error::Refused(format!("{place}: {fault}")))?;
            into.push((place, line));
        }
        Ok(())
    }
}

fn read_discounts(grid: &Grid, into: &mut Vec<(String, Discount)>) -> Result<()> {
    let table = Table::find(grid, DISCOUNT_COLUMNS, &[3])?;
    let [supplier, brand, group, Some(percents), from, to] = &table.columns else { return Ok(()) };
    let percent = |row: &Row| {
        // No discount is in the thousands, so whichever mark it has is the decimal one.
        let text = row.get(percents.index).trim_end_matches('%');
        let percent =
            value::number(text, Some(if text.contains(',') { DecimalMark::Comma } else { DecimalMark::Point }));
        let percent = percent.ok().flatten().filter(|it| (Number::ZERO..100.into()).contains(it));
        percent.ok_or_else(|| percents.expected("a percentage from 0 to below 100", row))
    };
    let is_bare = |row: &&Row| !row.get(percents.index).ends_with('%');
    let may_be_shares = table.body.iter().filter(is_bare).all(|row| percent(row).is_ok_and(|it| it < Number::ONE));
    let parse = |row: &Row| {
        let name = |column: &Option<Column<'_>>| value::text(row.get(column.as_ref()?.index));
        let date = |column: &Option<Column<'_>>| column.as_ref().map_or(Ok(None), |column| column.date(row));
        if let Some(column) = supplier.as_ref().filter(|_| name(supplier).is_none()) {
            return Err(column.expected("a supplier, or * for all", row));
        }
        let [supplier, brand, group] =
            [supplier, brand, group].map(|it| name(it).filter(|name| !plain_name(name).is_empty()));
        let it =
            Discount { supplier, brand, group, percent: percent(row)?, valid_from: date(from)?, valid_to: date(to)? };
        match () {
            () if may_be_shares && is_bare(&row) && !it.percent.is_zero() => {
                Err(percents
                    .fault(format_args!("{} may be a share or a percentage: write it with a % sign", it.percent)))
            }
            () if it.supplier.is_none() && it.brand.is_none() && it.group.is_none() => {
                Err("a discount names a supplier, a brand or a group".into())
            }
            () if it.valid_to.is_some() && it.valid_from > it.valid_to => Err("it ends before it starts".into()),
            () => Ok(it),
        }
    };
    table.read(parse, into)
}

fn read_rates(grid: &Grid, into: &mut Vec<(String, Rate)>) -> Result<()> {
    let table = Table::find(grid, RATE_COLUMNS, &[0, 1, 2, 3])?;
    let [Some(dates), Some(from), Some(to), Some(rates), per] = &table.columns else { return Ok(()) };
    let parse = |row: &Row| {
        let currency = |column: &Column<'_>| {
            value::currency(row.get(column.index), None).ok_or_else(|| column.expected("a currency", row))
        };
        let positive = |column: &Column<'_>| {
            column
                .number(row)?
                .filter(|it| *it > Number::ZERO)
                .ok_or_else(|| column.expected("a number above zero", row))
        };
        let per = per.as_ref().filter(|it| !row.get(it.index).is_empty()).map_or(Ok(Number::ONE), positive)?;
        let rate = positive(rates)?.0.checked_div(per.0).ok_or_else(|| rates.expected("a smaller rate", row))?;
        let date = dates.date(row)?.ok_or_else(|| dates.expected("a date", row))?;
        let it = Rate { date, from: currency(from)?, to: currency(to)?, rate: Number(rate.normalize()) };
        if it.from == it.to { Err("it names one currency twice".into()) } else { Ok(it) }
    };
    table.read(parse, into)
}

impl Operations {
    pub fn discounts(&self) -> Result<Vec<Discount>> {
        Ok(ListHead::load(self.backend(), &self.tenant.id)?.1)
    }

    pub fn rates(&self) -> Result<Vec<Rate>> {
        Ok(ListHead::load(self.backend(), &self.tenant.id)?.1)
    }

    /// A line replaces the one with its supplier, brand, group and start. With `replace`, all others are removed.
    pub fn import_discounts(&self, file: &dyn Input, replace: bool) -> Result<Imported> {
        let mut lines = Vec::new();
        self.grids(file)?.iter().try_for_each(|grid| read_discounts(grid, &mut lines))?;
        let known: BTreeSet<Text> =
            self.heads(None)?.iter().map(|it| Text::from_str_to_lowercase(it.supplier.as_str())).collect();
        let named: BTreeSet<&Text> = lines.iter().flat_map(|(_, discount)| &discount.supplier).collect();
        let unknown = named.into_iter().filter(|name| !known.contains(&name.to_lowercase()));
        let notes = unknown
            .map(|name| format!("there is no supplier `{name}` yet, so its discounts apply to nothing"))
            .collect();
        Ok(Imported { notes, ..self.import(file.name(), &lines, replace)? })
    }

    /// A line replaces the one with its currencies and date. With `replace`, all others are removed.
    pub fn import_rates(&self, file: &dyn Input, replace: bool) -> Result<Imported> {
        let mut lines = Vec::new();
        self.grids(file)?.iter().try_for_each(|grid| read_rates(grid, &mut lines))?;
        self.import(file.name(), &lines, replace)
    }

    fn import<T: Listed>(&self, file: &str, lines: &[(String, T)], replace: bool) -> Result<Imported> {
        let mut new = BTreeMap::new();
        for (place, line) in lines {
            if let Some((earlier, _)) = new.insert(line.identity(), (place, line)).filter(|(_, other)| *other != line) {
                return Err(Error::Refused(format!("{place}: it contradicts {earlier}")));
            }
        }
        self.pipeline.jobs().transact(|outbox| {
            let (mut head, stored) = ListHead::load::<T>(self.backend(), &self.tenant.id)?;
            let mut all: BTreeMap<_, &T> = stored.iter().map(|line| (line.identity(), line)).collect();
            all.retain(|identity, _| !replace || new.contains_key(identity));
            let mut imported = Imported { removed: stored.len() - all.len(), ..Imported::default() };
            for (_, line) in new.values() {
                *match all.insert(line.identity(), line) {
                    None => &mut imported.added,
                    Some(old) if old == *line => &mut imported.unchanged,
                    Some(_) => &mut imported.changed,
                } += 1;
            }
            if imported.added + imported.changed + imported.removed > 0 {
                head.record.replace(self.backend(), all.into_values())?;
                let (kind, details) =
                    (T::NAME.to_uppercase(), json!({"file": file, "counts": imported, "list": head.blob}));
                let entry =
                    self.operator_did(&format!("{kind}_IMPORTED"), ("TENANT", self.tenant.id.to_string()), details);
                outbox.put(&entry, Condition::Absent);
                outbox.save(&head);
            }
            Ok(imported)
        })
    }
}
