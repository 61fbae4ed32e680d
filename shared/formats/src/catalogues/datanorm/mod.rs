//! DATANORM 4 and 5, the format of the German building trades: article files, DATPREIS, and the WRG and RAB lists.

mod lines;
mod prices;
mod supplements;

use offerline_domain::{Basis, Coverage, Fields, Offer, Price, PriceKind};

pub(super) use self::lines::detect;
use self::lines::{Header, Record, Version, each_record};
use self::supplements::{Content, Supplement, Supplements};
use super::draft::{self, Draft, Parsed, Verdict, state_text};
use crate::document::Document;
use crate::{Place, ReadError, ReadOptions, Reading, Sink, text};

/// Where an `A` record has its fields.
struct Columns {
    short_text: usize,
    unit: usize,
    price_type: usize,
    price_unit: usize,
    price: usize,
    discount_group: usize,
    main_group: usize,
    text_key: usize,
}

const FOUR: Columns = Columns {
    short_text: 4,
    price_type: 6,
    price_unit: 7,
    unit: 8,
    price: 9,
    discount_group: 10,
    main_group: 11,
    text_key: 12,
};
const FIVE: Columns = Columns {
    short_text: 3,
    unit: 5,
    price_type: 6,
    price_unit: 7,
    price: 8,
    discount_group: 9,
    main_group: 10,
    text_key: 23,
};

pub(super) fn read(
    documents: &[&Document<'_>],
    options: ReadOptions<'_>,
    sink: &mut dyn Sink,
    reading: &mut Reading,
) -> Result<(), ReadError> {
    let mut supplements = Supplements::new(options);
    let (mut has_new, mut has_changes, mut has_lists, mut has_surcharges) = (false, false, false, false);
    for document in documents {
        let header = Header::read(document, options.currency)?;
        let cut = each_record(document, header.version, |record, place| {
            has_lists |= matches!(record.get(0), "P" | "B" | "S" | "R");
            has_surcharges |= record.get(0) == "Z";
            if is_article(record) {
                has_new |= record.get(1) == "N";
                has_changes |= matches!(record.get(1), "A" | "L" | "X");
            } else if !supplements.keep_values(&document.name, &header, record, place)? {
                supplements.learn(&document.name, header.version, record)?;
                sink.skip(place);
            }
            Ok(())
        })?;
        reading.note_truncation(cut.as_deref());
    }
    let is_delta = has_changes || (!has_new && has_lists);
    if is_delta {
        reading.coverage = Some(Coverage::Delta);
    }
    if has_surcharges {
        reading
            .notes
            .push("The file has Z records (tiers and surcharges), which are not part of the prices read.".into());
    }
    let mut assembler =
        Assembler { is_used: vec![false; supplements.by_article.keys()], supplements, draft: Draft::default() };
    for document in documents {
        let header = Header::read(document, options.currency)?;
        each_record(document, header.version, |record, place| {
            if is_article(record) { assembler.hand_in_article(&header, record, place, sink) } else { Ok(()) }
        })?;
    }
    assembler.hand_in_the_rest(is_delta, sink)
}

/// An `A` record, or a `B` record that deletes or renumbers an article.
fn is_article(record: Record<'_>) -> bool {
    record.get(0) == "A" || (record.get(0) == "B" && matches!(record.get(1), "L" | "X"))
}

struct Assembler<'a> {
    supplements: Supplements<'a>,
    /// By position in `supplements.by_article`: whether an article record has taken them.
    is_used: Vec<bool>,
    draft: Draft,
}

impl Assembler<'_> {
    fn hand_in_article(
        &mut self,
        header: &Header,
        record: Record<'_>,
        place: Place,
        sink: &mut dyn Sink,
    ) -> Result<(), ReadError> {
        let sku = record.get(2);
        let supplements = self.supplements.by_article.get(sku)?;
        if let Some(position) = self.supplements.by_article.position(sku)
            && !std::mem::replace(&mut self.is_used[position], true)
        {
            supplements.iter().for_each(|supplement| sink.skip(supplement.place));
        }
        let columns = if header.version == Version::Four { &FOUR } else { &FIVE };
        self.draft.offer.description.text = self.supplements.text(sku, record.value(columns.text_key))?;
        let verdict = self.draft.set_key(sku, "article number").and_then(|()| match record.get(1) {
            "L" => Ok(Verdict::Delete),
            "N" | "A" => self.parse_article(header, columns, record, &supplements).map(|()| Verdict::Offer),
            "X" => Err("the record gives an article another number, which is not supported".into()),
            flag => Err(format!("expected the flag N, A or L, found {flag:.10?}")),
        });
        self.draft.hand_in(sink, place, None, verdict, || text::excerpt(record.0))
    }

    /// In a change, an empty field keeps its value. So here it is absent, and never states that there is none.
    fn parse_article(
        &mut self,
        header: &Header,
        columns: &Columns,
        record: Record<'_>,
        supplements: &[Supplement],
    ) -> Parsed {
        let offer = &mut self.draft.offer;
        offer.description.name =
            draft::joined([record.get(columns.short_text), record.get(columns.short_text + 1)], " ");
        offer.terms.unit = record.value(columns.unit).map(Into::into);
        let mut group = "";
        if header.version == Version::Five {
            group = record.get(11);
            offer.description.mpn = record.value(16).map(Into::into);
            offer.description.characteristics.extend(draft::characteristic("model", record.get(17), None));
            state_gtin(offer, record.get(18));
            offer.terms.min_order = draft::amount(record.value(20), "minimum quantity")?;
        }
        let [kind, per, amount] =
            [columns.price_type, columns.price_unit, columns.price].map(|index| record.get(index));
        offer.terms.prices.extend(prices::price(header, kind, per, amount)?);
        // An article whose price comes in a P record still has the price unit here.
        let per = prices::basis(header.version, per)?;
        for supplement in supplements {
            if let Content::Details(details) = &supplement.content {
                group = Record(details).get(11);
            }
        }
        apply(supplements, per.as_ref(), offer)?;
        offer.description.category = self.supplements.category(record.get(columns.main_group), group);
        let prices = &mut offer.terms.prices;
        if let (Some(factor), [list]) =
            (self.supplements.discount_factor(record.get(columns.discount_group)), &prices[..])
        {
            prices.extend(prices::discounted(list, &[factor])?);
        }
        Ok(())
    }

    /// Prices and details of articles that have no article record in this delivery. In a full one, details alone
    /// make no offer.
    fn hand_in_the_rest(mut self, is_delta: bool, sink: &mut dyn Sink) -> Result<(), ReadError> {
        for position in (0..self.is_used.len()).filter(|&position| !self.is_used[position]) {
            let supplements = self.supplements.by_article.at(position)?;
            let Some((first, others)) = supplements.split_first() else { continue };
            others.iter().for_each(|supplement| sink.skip(supplement.place));
            if !is_delta && supplements.iter().all(|supplement| matches!(supplement.content, Content::Details(_))) {
                sink.skip(first.place);
                continue;
            }
            let lacks_unit = |it: &Supplement| matches!(it.content, Content::Prices { has_unit: false, .. });
            self.draft.offer.stated.set(Fields::SAME_BASIS, supplements.iter().any(lacks_unit));
            let parsed = self
                .draft
                .set_key(&first.sku, "article number")
                .and_then(|()| apply(&supplements, None, &mut self.draft.offer));
            self.draft
                .hand_in(sink, first.place, None, parsed.map(|()| Verdict::Offer), || text::excerpt(&first.sku))?;
        }
        Ok(())
    }
}

/// `per` is the article's price unit, for prices that have none of their own.
fn apply(supplements: &[Supplement], per: Option<&Basis>, offer: &mut Offer) -> Parsed {
    for supplement in supplements {
        match &supplement.content {
            Content::Details(details) => {
                state_gtin(offer, Record(details).get(9));
                offer.terms.pack_size = draft::amount(Record(details).value(13), "pack size")?;
            }
            Content::Prices { prices, has_unit } => {
                let prices = prices.clone()?;
                // A newer price replaces one of its kind, and what was derived from it.
                let replaces = |old: &Price, new: &Price| {
                    old.kind == new.kind || (old.label.is_some() && new.kind == PriceKind::List)
                };
                offer.terms.prices.retain(|old| !prices.iter().any(|new| replaces(old, new)));
                let with_unit = |price: Price| if *has_unit { price } else { Price { per: per.cloned(), ..price } };
                offer.terms.prices.extend(prices.into_iter().map(with_unit));
            }
        }
    }
    draft::drop_unset_prices(offer);
    Ok(())
}

/// Zeros stand for none.
fn state_gtin(offer: &mut Offer, text: &str) {
    if !text.trim_start_matches('0').is_empty() {
        state_text(offer, Fields::GTIN, text);
    }
}
