//! The parts of an offer that are lists: prices, stock, forecasts, characteristics and media.

use offerline_domain::{Basis, Characteristic, Forecast, Media, MediaKind, Number, Price, PriceKind, StockLevel};
use offerline_formats::value;
use serde::Deserialize;
use serde_json::Value;

use super::values::{Mapped, Reader};
use crate::manifest::expression::{Condition, Expression, Path, Scope, Several, holds};

/// In one list of one offer. Far above any real offer's tiers, warehouses or pictures.
const MAX_LINES: usize = 2_000;

/// Calls `visit` with each item at the end of the paths, of which each goes on from the one before.
fn for_each(paths: &[Path], scope: &Scope<'_>, visit: &mut dyn FnMut(&Scope<'_>) -> Mapped<()>) -> Mapped<()> {
    let [path, inner @ ..] = paths else { return visit(scope) };
    path.all(scope).into_iter().try_for_each(|item| for_each(inner, &scope.with("item", item), visit))
}

/// One entry of a list in a map, which gives a line for each item that it finds.
pub trait Lines {
    type Line;

    fn selection(&self) -> Selection<'_>;

    /// The outer `None` if the record does not have the value at all.
    fn line(&self, reader: Reader<'_>) -> Mapped<Option<Option<Self::Line>>>;
}

pub struct Selection<'a> {
    each: &'a [Path],
    members: Option<&'a Path>,
    when: &'a Option<Condition>,
    fallback: bool,
}

/// Declares an entry, with the keys that all of them have. Serde cannot both flatten a struct and refuse unknown keys.
macro_rules! entry {
    ($name:ident -> $line:ty { $($(#[$meta:meta])* $key:ident: $kind:ty,)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            #[serde(default)]
            each: Several<Path>,
            members: Option<Path>,
            when: Option<Condition>,
            #[serde(default)]
            fallback: bool,
            $($(#[$meta])* $key: $kind,)*
        }

        impl Lines for $name {
            type Line = $line;

            fn selection(&self) -> Selection<'_> {
                let Self { each, members, when, fallback, .. } = self;
                Selection { each: &each.0, members: members.as_ref(), when, fallback: *fallback }
            }

            fn line(&self, reader: Reader<'_>) -> Mapped<Option<Option<$line>>> {
                self.read(reader)
            }
        }
    };
}

/// `None` if the record has none of the values.
pub fn collect<L: Lines>(key: &str, entries: &[L], reader: Reader<'_>) -> Mapped<Option<Vec<L::Line>>> {
    let (mut lines, mut is_present) = (Vec::new(), entries.is_empty());
    for entry in entries {
        let Selection { each, members, when, fallback } = entry.selection();
        if fallback && !lines.is_empty() {
            continue;
        }
        is_present |= each.first().is_some_and(|path| path.has_list(reader.scope));
        let mut add = |scope: &Scope<'_>| {
            if holds(when, scope, true).map_err(|cause| format!("`{key}.when`: {cause}"))? {
                let line = entry.line(Reader { scope, notation: reader.notation })?;
                is_present |= line.is_some() && !fallback;
                lines.extend(line.flatten());
            }
            if lines.len() > MAX_LINES { Err(format!("`{key}` has more than {MAX_LINES} lines")) } else { Ok(()) }
        };
        for_each(each, reader.scope, &mut |scope| {
            let Some(members) = members else { return add(scope) };
            let mut members = members.all(scope).into_iter().filter_map(Value::as_object).flatten();
            members.try_for_each(|(name, item)| add(&scope.with("key", &name.as_str().into()).with("item", item)))
        })?;
    }
    Ok((is_present || !lines.is_empty()).then_some(lines))
}

/// Returns from `read` unless the line's main value is there.
macro_rules! main_value {
    ($read:expr) => {
        match $read? {
            Some(Some(value)) => value,
            nothing => return Ok(nothing.map(|_| None)),
        }
    };
}

entry!(PriceEntry -> Price {
    amount: Expression,
    currency: Option<Expression>,
    #[serde(default)]
    kind: PriceKind,
    label: Option<Expression>,
    per: Option<Expression>,
    per_unit: Option<Expression>,
    min_quantity: Option<Expression>,
    vat_included: Option<Expression>,
    vat_rate: Option<Expression>,
    valid_from: Option<Expression>,
    valid_to: Option<Expression>,
});

impl PriceEntry {
    fn read(&self, reader: Reader<'_>) -> Mapped<Option<Option<Price>>> {
        let currency = reader.currency("prices.currency", self.currency.as_ref())?;
        let parse = |text: &str, mark| value::price(text, mark, currency.as_ref());
        let mut price = main_value!(reader.read("prices.amount", Some(&self.amount), parse));
        let quantity = reader.amount("prices.per", self.per.as_ref())?.unwrap_or(Number::ONE);
        let unit = reader.text("prices.per_unit", self.per_unit.as_ref())?;
        if quantity != Number::ONE || unit.is_some() {
            price.per = Some(Basis { quantity, unit });
        }
        price.vat.included = reader.flag("prices.vat_included", self.vat_included.as_ref())?.or(price.vat.included);
        price.vat.rate =
            reader.read("prices.vat_rate", self.vat_rate.as_ref(), |text, _| value::percent(text))?.flatten();
        Ok(Some(Some(Price {
            kind: self.kind,
            label: reader.text("prices.label", self.label.as_ref())?,
            min_quantity: reader.amount("prices.min_quantity", self.min_quantity.as_ref())?,
            valid_from: reader.date("prices.valid_from", self.valid_from.as_ref())?,
            valid_to: reader.date("prices.valid_to", self.valid_to.as_ref())?,
            ..price
        })))
    }
}

/// Suppliers write a zero for each price that is not set. One stays, as a price on request, if the leading kind has no
/// amount, so that a retail price never passes for what the buyer pays.
pub fn drop_unset(prices: &mut Vec<Price>) {
    let leading = prices.iter().map(|price| price.kind).min();
    let mut needs_one = prices.iter().all(|price| Some(price.kind) != leading || price.amount.is_none());
    prices.retain(|price| price.amount.is_some() || (Some(price.kind) == leading && std::mem::take(&mut needs_one)));
}

entry!(StockEntry -> StockLevel {
    quantity: Expression,
    warehouse: Option<Expression>,
});

impl StockEntry {
    fn read(&self, reader: Reader<'_>) -> Mapped<Option<Option<StockLevel>>> {
        let quantity = main_value!(reader.read("stock.quantity", Some(&self.quantity), value::stock));
        Ok(Some(Some(StockLevel { warehouse: reader.text("stock.warehouse", self.warehouse.as_ref())?, quantity })))
    }
}

entry!(ForecastEntry -> Forecast {
    quantity: Option<Expression>,
    date: Option<Expression>,
    warehouse: Option<Expression>,
});

impl ForecastEntry {
    fn read(&self, reader: Reader<'_>) -> Mapped<Option<Option<Forecast>>> {
        let forecast = Forecast {
            warehouse: reader.text("forecast.warehouse", self.warehouse.as_ref())?,
            date: reader.date("forecast.date", self.date.as_ref())?,
            quantity: reader.amount("forecast.quantity", self.quantity.as_ref())?,
        };
        Ok((forecast.date.is_some() || forecast.quantity.is_some()).then_some(Some(forecast)))
    }
}

entry!(CharacteristicEntry -> Characteristic {
    name: Expression,
    value: Expression,
    code: Option<Expression>,
    unit: Option<Expression>,
});

impl CharacteristicEntry {
    fn read(&self, reader: Reader<'_>) -> Mapped<Option<Option<Characteristic>>> {
        let value = main_value!(reader.read("characteristics.value", Some(&self.value), super::values::words));
        let code = reader.text("characteristics.code", self.code.as_ref())?;
        let name = reader.text("characteristics.name", Some(&self.name))?.or_else(|| code.clone());
        let unit = reader.text("characteristics.unit", self.unit.as_ref())?;
        Ok(Some(name.map(|name| Characteristic { name, code, value, unit })))
    }
}

entry!(MediaEntry -> Media {
    url: Expression,
    /// What a relative URL is under.
    base: Option<Expression>,
    #[serde(default)]
    kind: MediaKind,
    watermarked: Option<Expression>,
});

impl MediaEntry {
    fn read(&self, reader: Reader<'_>) -> Mapped<Option<Option<Media>>> {
        let mut url = main_value!(reader.read("media.url", Some(&self.url), super::values::words));
        if let Some(base) = reader.text("media.base", self.base.as_ref())?.filter(|_| !url.contains("://")) {
            let whole = url::Url::parse(&base).and_then(|base| base.join(&url));
            url = whole.map_err(|error| format!("`media.base`: {error}"))?.as_str().into();
        }
        let watermarked = reader.flag("media.watermarked", self.watermarked.as_ref())?.unwrap_or(false);
        Ok(Some(Some(Media { kind: self.kind, url, watermarked })))
    }
}

/// Clean ones first, and each URL once.
pub fn order_media(media: &mut Vec<Media>) {
    media.sort_by_key(|media| media.watermarked);
    let mut seen = std::collections::HashSet::new();
    media.retain(|media| seen.insert(media.url.clone()));
}
