//! What EDIFACT and X12 share: messages in an envelope, each a header and then items that start with `LIN`.

pub(super) mod edifact;
mod envelope;
mod segments;
pub(super) mod x12;

use std::collections::{BTreeSet, HashMap};
use std::fmt::Debug;

use jiff::civil::Date;
use offerline_domain::{Coverage, Currency, Fields, Number};
use xxhash_rust::xxh3::xxh3_64;

use self::envelope::{Envelope, Levels, MESSAGE};
use self::segments::{Item, Segment, Segments};
use super::draft::{self, At, Context, Draft, Parsed, Verdict, state_text};
use super::shelf::MAX_KEYS;
use crate::document::Document;
use crate::value::{self, DecimalMark};
use crate::{ReadError, ReadOptions, Reading, Sink, limits};

/// A message's header as far as it has been read. Its `Debug` text is part of each item's fingerprint.
trait Message: Debug + Sized {
    const LEVELS: Levels;
    /// For a refusal: the messages that are read.
    const WANTED: &str;
    /// Segments that end the items before them, and go to [`Message::learn`].
    const GROUPING: &[&str];

    fn segments<'a>(document: &'a Document<'a>) -> Result<Segments<'a>, ReadError>;
    /// `Err` has the type of a message that is not a catalogue.
    fn open(header: Segment<'_>, currency: Option<&Currency>) -> Result<Self, String>;
    fn learn(&mut self, segment: Segment<'_>) -> Parsed;
    /// Whether the header says that the message lists changes only.
    fn is_delta(&self) -> bool;
    fn action(&self, item: &Item) -> Action;
    fn identity(item: &Item) -> Identity<'_>;
    fn parse(&self, item: &Item, draft: &mut Draft) -> Parsed;
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Add,
    Change,
    Delete,
    /// Listed as unchanged, which only a complete catalogue does.
    Keep,
    /// No offer of its own, such as the content of a pack.
    Ignore,
}

struct Identity<'a> {
    article: Option<&'a str>,
    gtin: Option<&'a str>,
}

fn read<M: Message>(
    document: &Document<'_>,
    options: ReadOptions<'_>,
    sink: &mut dyn Sink,
    reading: &mut Reading,
) -> Result<(), ReadError> {
    let shared = shared_articles::<M>(document)?;
    let (mut has_changes, mut has_unchanged) = (false, false);
    let mut draft = Draft::default();
    let base = Context::new(M::WANTED, options);
    let fault = walk(document, options.currency, |message: &M, header, item| {
        let (place, action) = (document.place(item.row), message.action(item));
        has_changes |= matches!(action, Action::Change | Action::Delete);
        has_unchanged |= action == Action::Keep;
        if message.is_delta() {
            reading.coverage = Some(Coverage::Delta);
        }
        let Identity { article, gtin } = M::identity(item);
        let is_shared = article.is_some_and(|article| shared.contains(&xxh3_64(article.as_bytes())));
        let sku = draft::joined(article.into_iter().chain(gtin.filter(|_| is_shared || article.is_none())), "#");
        let sku = sku.unwrap_or_default();
        let fingerprint = base.with(header).with(&sku).with(item.content()).0;
        if sink.recognises(fingerprint, place) {
            return Ok(());
        }
        let verdict = match action {
            Action::Ignore => Ok(Verdict::Skip),
            Action::Delete => draft.set_key(&sku, "LIN").map(|()| Verdict::Delete),
            _ => draft.set_key(&sku, "LIN").and_then(|()| message.parse(item, &mut draft)).map(|()| Verdict::Offer),
        };
        draft::drop_unset_prices(&mut draft.offer);
        if let Some(gtin) = gtin {
            state_text(&mut draft.offer, Fields::GTIN, gtin);
        }
        draft.hand_in(sink, place, Some(fingerprint), verdict, || item.excerpt())
    })?;
    if has_changes && !has_unchanged {
        reading.coverage = Some(Coverage::Delta);
    }
    reading.note_truncation(fault.map(|fault| format!("{} is incomplete: {fault}", document.name)).as_deref());
    Ok(())
}

/// The article numbers that stand with several GTINs, as a style's does with each of its sizes.
fn shared_articles<M: Message>(document: &Document<'_>) -> Result<BTreeSet<u64>, ReadError> {
    let (mut first_gtins, mut shared) = (HashMap::new(), BTreeSet::new());
    walk(document, None, |message: &M, _, item| {
        if let Identity { article: Some(article), gtin: Some(gtin) } = M::identity(item)
            && message.action(item) != Action::Ignore
        {
            let [article, gtin] = [article, gtin.trim_start_matches('0')].map(|text| xxh3_64(text.as_bytes()));
            if *first_gtins.entry(article).or_insert(gtin) != gtin {
                shared.insert(article);
            }
            if first_gtins.len() > MAX_KEYS {
                return Err(document.refuse(format_args!("has more than {MAX_KEYS} articles")));
            }
        }
        Ok(())
    })?;
    Ok(shared)
}

/// Calls `visit` with each complete item, its message, and that message as text. Returns what the interchange lacks.
fn walk<M: Message>(
    document: &Document<'_>,
    currency: Option<&Currency>,
    mut visit: impl FnMut(&M, &str, &Item) -> Result<(), ReadError>,
) -> Result<Option<String>, ReadError> {
    let (mut segments, mut envelope) = (M::segments(document)?, Envelope::new(M::LEVELS));
    let (opener, closer) = M::LEVELS[MESSAGE];
    let (mut message, mut header) = (None::<M>, None::<String>);
    let (mut has_catalogue, mut other_type) = (false, None);
    let (mut item, mut items) = (Item::default(), 0);
    while let Some((segment, row)) = segments.next()? {
        envelope.see(segment);
        let tag = segment.tag();
        if tag == opener {
            message = M::open(segment, currency).map_err(|name| other_type = Some(name)).ok();
            (header, items, has_catalogue) = (None, 0, has_catalogue || message.is_some());
            item.clear();
            continue;
        }
        let Some(open) = &mut message else { continue };
        if item.bytes() > 0 && (tag == "LIN" || tag == closer || M::GROUPING.contains(&tag)) {
            visit(open, header.get_or_insert_with(|| format!("{open:?}")), &item)?;
            item.clear();
        }
        if tag == "LIN" {
            (item.row, items) = (row, items + 1);
        }
        if tag == closer {
            message = None;
        } else if tag == "CTT" {
            envelope.check_count(segment, items);
        } else if tag == "LIN" || item.bytes() > 0 {
            item.push(segment);
            if item.bytes() > limits::RECORD_BYTES {
                let limit = limits::RECORD_BYTES >> 20;
                return Err(
                    document.refuse(format_args!("the item at segment {} is larger than {limit} MiB", item.row))
                );
            }
        } else {
            open.learn(segment).map_err(|problem| document.refuse(format_args!("segment {row}, {problem}")))?;
            header = None;
        }
    }
    match other_type.filter(|_| !has_catalogue) {
        Some(name) => {
            Err(document.refuse(format_args!("has a message of type {name:.20?}, and only {} is read", M::WANTED)))
        }
        None => Ok(envelope.finish()),
    }
}

/// Numbers are never grouped here, so a comma is as much a decimal mark as a point.
fn mark_of(text: &str) -> Option<DecimalMark> {
    Some(if text.contains(',') { DecimalMark::Comma } else { DecimalMark::Point })
}

fn amount(text: &str, tag: &str) -> Parsed<Option<Number>> {
    value::amount(text, mark_of(text)).at(tag)
}

/// Reads `CCYYMMDD` with or without a time after it, or `YYMMDD`.
fn day(text: &str, tag: &str) -> Parsed<Option<Date>> {
    match text.bytes().take_while(u8::is_ascii_digit).count() {
        6 if text != "000000" => value::date(&format!("20{}", &text[..6])),
        // All nines stand for "never".
        8.. if text.starts_with("9999") => Ok(None),
        8.. => value::date(&text[..8]),
        _ => value::date(text),
    }
    .at(tag)
}

/// From when to when a price holds.
#[derive(Clone, Copy, Debug, Default)]
struct Validity {
    from: Option<Date>,
    to: Option<Date>,
}

/// Whether it can be a separator.
fn is_sign(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && byte != b' '
}
