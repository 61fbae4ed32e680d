use offerline_domain::{Coverage, Fields};

use super::*;
use crate::collect::MemoryFile;

pub(super) const IMPORT: &str = include_str!("../fixtures/commerceml/import.xml");
pub(super) const OFFERS: &str = include_str!("../fixtures/commerceml/offers.xml");
pub(super) const PRICES: &str = include_str!("../fixtures/commerceml/prices.xml");
const RESTS: &str = include_str!("../fixtures/commerceml/rests.xml");

fn deliver(before: &Collected, texts: &[&str]) -> Result<Collected, crate::ReadError> {
    before.next_day(&texts.iter().map(|text| ("part.xml", text.as_bytes())).collect::<Vec<_>>())
}

fn first(texts: &[&str]) -> Collected {
    deliver(&Collected::default(), texts).unwrap()
}

fn changes(text: &str) -> String {
    text.replace(r#"Изменения="false""#, r#"Изменения="true""#)
}

/// A package in the older style, with each offer's article, prices and stock in one record.
fn package(offers: &[(&str, &str, &str)]) -> String {
    let offer = |(id, article, rest): &(&str, &str, &str)| {
        format!("<Предложение><Ид>{id}</Ид><Артикул>{article}</Артикул>{rest}</Предложение>")
    };
    format!(
        r#"<КоммерческаяИнформация><ПакетПредложений СодержитТолькоИзменения="false"><Предложения>{}</Предложения>
        </ПакетПредложений></КоммерческаяИнформация>"#,
        offers.iter().map(offer).collect::<String>()
    )
}

#[test]
fn the_files_are_joined_in_any_order_and_every_record_is_counted() {
    let read = first(&[IMPORT, OFFERS, PRICES, RESTS]);
    assert_eq!(read.skus(), ["ПР-1#m", "ПР-1#l", "КС-2"]);
    let (gloves, helmet) = (read.get("ПР-1#m").unwrap(), read.get("КС-2").unwrap());
    assert_eq!(identity(gloves), ["Перчатки (M)", "Хват", "", "", "Одежда > Перчатки"]);
    assert_eq!(characteristics(gloves), ["Размер=M", "Бренд=Хват"]);
    assert_eq!(prices(gloves), ["list 120 RUB", "900.50 RUB per 10"]);
    assert_eq!(gloves.terms.prices[1].vat.included, Some(true));
    assert_eq!(stock(gloves), ["Север: 5", "w2: 0"]);
    assert_eq!((prices(helmet), stock(helmet)), (vec!["list 450 RUB".into()], vec!["2.5".into()]));
    assert_eq!((identity(helmet)[3], helmet.terms.unit.as_deref()), ("96385074", Some("шт")));
    assert_eq!((read.offers.len() + read.skipped.len(), read.reading.coverage), (10, None));
    let reversed = first(&[RESTS, PRICES, OFFERS, IMPORT]);
    assert!(values(&read).iter().all(|&(sku, offer)| reversed.get(sku) == Some(offer)));
}

#[test]
fn files_that_come_one_by_one_end_as_if_they_came_together() {
    let files = [IMPORT, OFFERS, PRICES, RESTS];
    let mut read = first(&files[..1]);
    assert_eq!((read.skus(), read.reading.coverage), (vec![], Some(Coverage::Delta)));
    for count in 2..=files.len() {
        let next = deliver(&read, &files[..count]).unwrap();
        assert_eq!(next.reading.layout.departures_from(&read.reading.layout), [""; 0]);
        assert_eq!(next.skus(), ["ПР-1#m", "ПР-1#l", "КС-2"]);
        read = next;
    }
    assert_eq!(values(&read), values(&first(&files)));
}

#[test]
fn keys_do_not_change_when_the_articles_come_late() {
    let before = first(&[OFFERS]);
    assert_eq!(before.skus(), ["p1#m", "p1#l", "p2"]);
    assert_eq!(deliver(&before, &[IMPORT, OFFERS]).unwrap().skus(), before.skus());
}

#[test]
fn a_full_file_clears_what_it_leaves_out_and_says_nothing_of_the_rest() {
    let read = first(&[OFFERS, PRICES]);
    let unpriced = read.get("p1#l").unwrap();
    assert!(unpriced.stated.contains(Fields::PRICES) && unpriced.terms.prices.is_empty());
    assert!(!unpriced.stated.contains(Fields::STOCK));
}

#[test]
fn changes_that_come_apart_are_keyed_by_id_and_state_only_their_part() {
    let named = first(&[&changes(IMPORT), &changes(OFFERS)]);
    let priced = deliver(&named, &[&changes(PRICES)]).unwrap();
    assert_eq!((named.skus(), priced.skus()), (vec!["p1#m", "p1#l", "p2"], vec!["p1#m", "p2"]));
    assert_eq!((priced.get("p2").unwrap().stated, priced.reading.coverage), (Fields::PRICES, Some(Coverage::Delta)));
}

#[test]
fn changes_without_the_articles_that_key_the_source_are_refused() {
    let refusal = deliver(&first(&[IMPORT, OFFERS, PRICES]), &[&changes(PRICES)]).unwrap_err().to_string();
    assert!(refusal.contains("Deliver it with the import file"), "{refusal}");
}

#[test]
fn a_mapping_can_choose_the_id() {
    assert_eq!(read_mapped(&[IMPORT, OFFERS], "columns.sku = 'Ид'").skus(), ["p1#m", "p1#l", "p2"]);
}

#[test]
fn a_lone_variant_among_changes_keeps_its_key() {
    let count = "<Количество>1</Количество>";
    let before = first(&[&package(&[("p#1", "A", count), ("p#2", "A", count)])]);
    assert_eq!(deliver(&before, &[&changes(&package(&[("p#2", "A", count)]))]).unwrap().skus(), ["A#2"]);
}

#[test]
fn products_that_share_an_article_stay_apart() {
    let deletion = "<ПометкаУдаления>true</ПометкаУдаления>";
    let offers =
        [("1", "A", ""), ("2", "A", ""), ("3", "B", ""), ("4", "B", deletion), ("5", "C", deletion), ("6", "", "")];
    let read = first(&[&package(&offers)]);
    assert_eq!((read.skus(), deleted(&read)), (vec!["A#1", "A#2", "B", "6"], vec!["B#4", "C"]));
}

#[test]
fn a_deleted_product_withdraws_its_offer_unless_that_is_still_sent() {
    let marked = IMPORT.replace("<Ид>p2</Ид>", "<Ид>p2</Ид><Статус>Удален</Статус>");
    let before = first(&[&marked, OFFERS, PRICES]);
    assert_eq!((prices(before.get("КС-2").unwrap()), deleted(&before)), (vec!["list 450 RUB".into()], vec![]));
    assert_eq!(deleted(&deliver(&before, &[&changes(&marked)]).unwrap()), ["КС-2"]);
}

#[test]
fn warehouses_stand_for_the_total_only_if_they_add_up_to_it() {
    let stocked = |total| format!(r#"<Количество>{total}</Количество><Склад ИдСклада="w" КоличествоНаСкладе="3"/>"#);
    let read =
        first(&[&package(&[("1", "A", &stocked("3,000")), ("2", "B", &stocked("8")), ("3", "C", &stocked("?"))])]);
    assert_eq!([stock(read.get("A").unwrap()), stock(read.get("B").unwrap())], [["w: 3"], ["8"]]);
    assert_eq!(rejected(&read)[0].1, "C");
}

#[test]
fn only_a_full_part_has_a_role() {
    let role = |text: &str| crate::companion_role(&MemoryFile("part.xml", text.as_bytes())).unwrap();
    assert_eq!(
        [IMPORT, OFFERS, PRICES, RESTS].map(|text| role(text).unwrap()),
        ["import", "offers", "prices", "rests"]
    );
    let long = IMPORT.replace("<Свойства>", &format!("{}<Свойства>", " ".repeat(crate::limits::HEAD_BYTES)));
    assert_eq!([role(&long), role(&changes(&long))], [Some("import".into()), None]);
    assert_eq!([role(&changes(IMPORT)), role(&changes(PRICES)), role(super::yml::SHOP)], [None, None, None]);
}

#[test]
fn orders_are_refused() {
    let orders = "<КоммерческаяИнформация><Документ><Товары><Товар><Ид>1</Ид></Товар></Товары></Документ></КоммерческаяИнформация>";
    assert!(refusal(orders).contains("neither a catalogue nor offers"));
}
