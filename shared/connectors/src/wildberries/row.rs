//! From a row's JSON to its values.

use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::Pieces;
use offerline_domain::sales::{RowKind, SalesRow, moscow_time};
use offerline_domain::{Number, Text};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Method;

/// The longest that the contract allows for any field is 200 characters.
const MAX_TEXT_BYTES: usize = 1024;
const MAX_QUOTED_BYTES: usize = 60;

/// Left as JSON, so that amounts never pass through a float and a reason can name its field.
type Field<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Fields<'a> {
    srid: Field<'a>,
    #[serde(rename = "saleID")]
    sale_id: Field<'a>,
    date: Field<'a>,
    last_change_date: Field<'a>,
    is_cancel: Field<'a>,
    cancel_date: Field<'a>,
    nm_id: Field<'a>,
    barcode: Field<'a>,
    supplier_article: Field<'a>,
    tech_size: Field<'a>,
    warehouse_name: Field<'a>,
    region_name: Field<'a>,
    total_price: Field<'a>,
    price_with_disc: Field<'a>,
    finished_price: Field<'a>,
    for_pay: Field<'a>,
}

/// The error is the reason for rejecting the row.
pub fn parse(method: Method, json: &str) -> Result<SalesRow, String> {
    if !json.starts_with('{') {
        return Err(format!("expected an object, found {}", quote(json)));
    }
    let row: Fields<'_> = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let srid = text("srid", row.srid)?;
    let (kind, id) = match method {
        Method::Orders => {
            let is_cancelled = value("isCancel", row.is_cancel, "true or false", |text| text.parse().ok())?;
            let kind = if is_cancelled == Some(true) { RowKind::CancelledOrder } else { RowKind::Order };
            (kind, srid.clone().ok_or_else(|| missing("srid"))?)
        }
        Method::Sales => {
            let id = text("saleID", row.sale_id)?.ok_or_else(|| missing("saleID"))?;
            let kind = match id.chars().next() {
                Some('S') => RowKind::Sale,
                Some('R') => RowKind::Return,
                _ => RowKind::Other,
            };
            (kind, id)
        }
    };
    let cancel_date = row.cancel_date.filter(|_| kind == RowKind::CancelledOrder);
    Ok(SalesRow {
        kind,
        id,
        srid,
        date: time("date", row.date)?.ok_or_else(|| missing("date"))?,
        changed_at: time("lastChangeDate", row.last_change_date)?.ok_or_else(|| missing("lastChangeDate"))?,
        cancelled_at: time("cancelDate", cancel_date)?,
        nm_id: value("nmId", row.nm_id, "a whole number", article_number)?.ok_or_else(|| missing("nmId"))?,
        barcode: text("barcode", row.barcode)?,
        supplier_article: text("supplierArticle", row.supplier_article)?,
        size: text("techSize", row.tech_size)?,
        warehouse: text("warehouseName", row.warehouse_name)?,
        region: text("regionName", row.region_name)?,
        total_price: amount("totalPrice", row.total_price)?,
        price_with_disc: amount("priceWithDisc", row.price_with_disc)?,
        finished_price: amount("finishedPrice", row.finished_price)?,
        for_pay: amount("forPay", row.for_pay)?,
    })
}

/// Times carry no offset and mean Moscow's. One that does state an offset is taken at its word.
pub fn parse_time(text: &str) -> Option<DateTime> {
    let pieces = Pieces::parse(text).ok()?;
    let stated = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    pieces.to_numeric_offset().map_or(Some(stated), |offset| offset.to_timestamp(stated).ok().map(moscow_time))
}

fn article_number(text: &str) -> Option<u64> {
    text.parse::<i64>().ok()?.try_into().ok()
}

fn text(name: &str, field: Field<'_>) -> Result<Option<Text>, String> {
    value(name, field, "a short text", |text| (text.len() <= MAX_TEXT_BYTES).then(|| text.into()))
}

/// `0001-01-01T00:00:00` stands for no time.
fn time(name: &str, field: Field<'_>) -> Result<Option<DateTime>, String> {
    Ok(value(name, field, "a date and time", parse_time)?.filter(|time| time.year() > 1))
}

fn amount(name: &str, field: Field<'_>) -> Result<Option<Number>, String> {
    value(name, field, "an amount", |text| {
        let Number(amount) = text.parse().ok()?;
        (amount.abs() < Number::LIMIT.0).then(|| Number(amount.normalize()))
    })
}

/// Reads a string, a number or a boolean by its text. An absent field, null and an empty string are no value.
fn value<T>(name: &str, field: Field<'_>, what: &str, read: fn(&str) -> Option<T>) -> Result<Option<T>, String> {
    let Some(json) = field.map(RawValue::get) else { return Ok(None) };
    let unreadable = || format!("field `{name}`: expected {what}, found {}", quote(json));
    let text: Text = match json.as_bytes()[0] {
        b'"' => serde_json::from_str(json).map_err(|_| unreadable())?,
        b'[' | b'{' => return Err(unreadable()),
        _ => json.into(),
    };
    Some(text.trim()).filter(|text| !text.is_empty()).map(|text| read(text).ok_or_else(unreadable)).transpose()
}

fn missing(name: &str) -> String {
    format!("field `{name}` has no value")
}

fn quote(json: &str) -> &str {
    &json[..json.floor_char_boundary(MAX_QUOTED_BYTES)]
}
