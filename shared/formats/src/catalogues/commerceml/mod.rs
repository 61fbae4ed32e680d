//! CommerceML 2, the exchange format of 1C. Its files are joined by `Ид`.

mod classifier;
mod joined;
mod keys;
mod records;
mod scan;

use std::io;

use offerline_domain::{Coverage, Fields};

use self::classifier::Classifier;
use self::joined::Joined;
use self::keys::{KeyRule, Keys, Origin};
use self::records::Part;
use self::scan::{Contents, Item, Role, scan};
use super::draft::Draft;
use super::shelf::Shelf;
use super::xml::XmlReader;
use crate::document::Document;
use crate::{ReadError, ReadOptions, Reading, Rejection, Sink};

/// A file of changes has no role: it must neither replace a full file nor be applied again with a later one.
pub(super) fn companion_role(mut xml: XmlReader<'_>) -> Result<Option<&'static str>, ReadError> {
    let contents = scan(&mut xml, |_, _, _| Ok(()))?;
    let stands_alone = contents.is_delta || (contents.has_catalogue && contents.has_package);
    Ok(contents.role().filter(|_| !stands_alone).map(Role::name))
}

pub(super) fn read(
    documents: &[&Document<'_>],
    options: ReadOptions<'_>,
    sink: &mut dyn Sink,
    reading: &mut Reading,
) -> Result<(), ReadError> {
    let mut exchange = Exchange {
        files: Vec::new(),
        classifier: Classifier::default(),
        products: Shelf::new(options.scratch),
        offers: Shelf::new(options.scratch),
    };
    for document in documents {
        exchange.add(document, options, sink, reading)?;
    }
    let remembered = KeyRule::mapped(options.mapping).or_else(|| options.remembered.and_then(KeyRule::remembered));
    let lists_all =
        exchange.has_full(Role::Offers) || (exchange.has_full(Role::Import) && exchange.has_full(Role::Prices));
    if !lists_all {
        reading.coverage = Some(Coverage::Delta);
    }
    if !exchange.files.iter().any(|file| file.has_package) {
        reading.notes.push("This part of a CommerceML exchange has no offers. They come with its offers file.".into());
        reading.layout = options.remembered.cloned().unwrap_or_default();
        if remembered.is_none() {
            return exchange.skip_all(sink);
        }
    }
    exchange.check_articles_are_here(remembered, documents)?;
    // Names that come as changes are followed by prices and rests that come alone and have only the id.
    let is_split = exchange.files.iter().all(|file| file.is_delta && !file.has_prices && !file.has_stock);
    let mut keys = Keys::new(remembered.or(is_split.then_some(KeyRule::BY_ID)));
    for position in 0..exchange.offers.keys() {
        let offer = exchange.joined(position)?;
        if exchange.is_listed(&offer) {
            keys.count(&offer);
        }
    }
    reading.layout = keys.rule.layout();
    exchange.hand_in(&keys, options, sink)
}

struct Exchange<'a> {
    files: Vec<Contents>,
    classifier: Classifier,
    products: Shelf<'a, Part>,
    offers: Shelf<'a, Part>,
}

impl Exchange<'_> {
    fn add(
        &mut self,
        document: &Document<'_>,
        options: ReadOptions<'_>,
        sink: &mut dyn Sink,
        reading: &mut Reading,
    ) -> Result<(), ReadError> {
        let mut xml = XmlReader::open(document)?;
        let index = self.files.len();
        let contents = scan(&mut xml, |item, record, line| {
            if item == Item::Definition {
                return self.classifier.learn(&document.name, record);
            }
            let part = Part::read(record, index, document.place(line), options.currency);
            let is_offer = item == Item::Offer || scan::is_priced(record) || part.is_deleted_product();
            if item == Item::Product && !part.id.is_empty() {
                self.products.put(&document.name, &part.id, &part)?;
            }
            match part.verdict {
                _ if is_offer && !part.id.is_empty() => self.offers.put(&document.name, &part.id, &part)?,
                Err(reason) => {
                    sink.reject(Rejection { place: part.place, key: None, reason, excerpt: part.excerpt })?
                }
                Ok(_) => sink.skip(part.place),
            }
            Ok(())
        })?;
        reading.note_truncation(xml.truncated());
        if contents.role().is_none() && xml.truncated().is_none() {
            return Err(document.refuse("is CommerceML, but has neither a catalogue nor offers"));
        }
        self.files.push(contents);
        Ok(())
    }

    fn has_full(&self, role: Role) -> bool {
        self.files.iter().any(|file| !file.is_delta && file.role() == Some(role))
    }

    fn check_articles_are_here(&self, rule: Option<KeyRule>, documents: &[&Document<'_>]) -> Result<(), ReadError> {
        let needed = match rule.map(|rule| rule.origin) {
            Some(Origin::Offer) if !self.files.iter().any(|file| file.has_names || file.has_catalogue) => "offers",
            Some(Origin::Product) if !self.files.iter().any(|file| file.has_catalogue) => "import",
            _ => return Ok(()),
        };
        match self.files.iter().position(|file| file.has_package) {
            Some(index) => Err(documents[index].refuse(format_args!(
                "names offers by `Ид` only, and this source's SKU is the `Артикул`. Deliver it with the {needed} file, \
                 or map the column `sku` to `Ид`"
            ))),
            None => Ok(()),
        }
    }

    fn joined(&self, position: usize) -> io::Result<Joined> {
        let age = |part: &Part| &self.files[part.document].generated_at;
        let mut joined = Joined { parts: self.offers.at(position)?, product: None };
        joined.parts.sort_by(|one, other| age(one).cmp(age(other)));
        let mut products = self.products.get(joined.id())?;
        if products.is_empty() {
            products = self.products.get(joined.product_id())?;
        }
        joined.product = products.into_iter().max_by(|one, other| age(one).cmp(age(other)));
        Ok(joined)
    }

    /// A full offers file says which offers there are. Prices or rests from before it may still name others.
    fn is_listed(&self, offer: &Joined) -> bool {
        let lists = |part: &Part| {
            let file = &self.files[part.document];
            file.is_delta || file.role() == Some(Role::Offers)
        };
        offer.parts.iter().any(lists)
            || (!self.has_full(Role::Offers) && offer.parts.iter().any(|part| self.files[part.document].has_package))
    }

    fn skip_all(&self, sink: &mut dyn Sink) -> Result<(), ReadError> {
        for position in 0..self.offers.keys() {
            self.offers.at(position)?.iter().for_each(|part| sink.skip(part.place));
        }
        Ok(())
    }

    fn hand_in(&self, keys: &Keys, options: ReadOptions<'_>, sink: &mut dyn Sink) -> Result<(), ReadError> {
        let full_files = || self.files.iter().filter(|file| !file.is_delta);
        // 1C leaves out a price that is not set and a rest that is used up, so in a full file absent means empty.
        let mut covered = Fields::empty();
        covered.set(Fields::PRICES, full_files().any(|file| file.has_prices));
        covered.set(Fields::STOCK, full_files().any(|file| file.has_stock));
        let is_complete = full_files().count() == self.files.len();
        let mut draft = Draft::default();
        for position in 0..self.offers.keys() {
            let offer = self.joined(position)?;
            if !self.is_listed(&offer) {
                offer.parts.iter().for_each(|part| sink.skip(part.place));
                continue;
            }
            let keyed = keys.sku(&offer, is_complete).and_then(|sku| draft.set_key(&sku, "Артикул"));
            let mut merged = offer.merged(sink)?;
            merged.offer.stated |= covered;
            let verdict = keyed.and(self.classifier.resolve(&mut merged.offer, options.currency)).and(merged.verdict);
            draft.offer = merged.offer;
            draft.hand_in(sink, merged.place, None, verdict, || merged.excerpt)?;
        }
        Ok(())
    }
}
