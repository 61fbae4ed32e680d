//! Keys that suppliers repeat, make up or reuse.

use super::*;

const GTIN: &str = "4006381333931";
const BREAKERS: [&str; 3] = ["Автомат ВА47-29 1P 16А C", "Автомат ВА47-29 1P 25А C", "Автомат ВА47-29 3P 63А C"];

/// Rows of `name;brand;mpn;gtin`, with SKUs from 1.
fn list<T: AsRef<str>>(rows: impl IntoIterator<Item = T>) -> String {
    let rows = rows.into_iter().zip(1..).map(|(row, sku)| format!("{sku};{};1.00\n", row.as_ref()));
    format!("sku;name;brand;mpn;gtin;price\n{}", rows.collect::<String>())
}

fn under_one_gtin(names: &[&str]) -> String {
    list(names.iter().map(|name| format!("{name};;;{GTIN}")))
}

fn after(lists: &[(&str, String)]) -> Offerline {
    let offerline = Offerline::local();
    for (source, list) in lists {
        assert_eq!(offerline.ingest(source, list)["status"], "committed");
    }
    offerline
}

/// The products with more than one offer, without statuses.
fn shared(offerline: &Offerline) -> Vec<String> {
    let bare = |it: &String| it.replace(":new", "").replace(":auto", "");
    products(offerline).iter().filter(|it| it.contains(' ')).map(bare).collect()
}

fn verdict(offerline: &Offerline, name: &str) -> String {
    line(&offer(offerline, name), &["match/status", "match/reasons"]).replace(['"', '[', ']'], "")
}

#[test]
fn of_the_rows_that_repeat_a_gtin_the_one_with_the_right_name_is_linked_in_any_order() {
    let [right, other, third] = BREAKERS;
    let acme = || ("acme", under_one_gtin(&["ВА47-29 1п 16А хар-ка С автомат"]));
    let bolt = |names: &[&str]| ("bolt", under_one_gtin(names));
    assert_eq!(shared(&after(&[acme(), bolt(&[right, other, third, "Перчатки"])])), ["acme/1 bolt/1"]);
    let reversed = ["Перчатки", third, other, right];
    assert_eq!(shared(&after(&[acme(), bolt(&reversed)])), ["acme/1 bolt/4"]);
    assert_eq!(shared(&after(&[bolt(&reversed), acme()])), ["acme/1 bolt/4"]);
    assert_eq!(shared(&after(&[acme(), bolt(&reversed[..1]), bolt(&reversed)])), ["acme/1 bolt/4"]);
    assert_eq!(shared(&after(&[bolt(&reversed[..1]), acme(), bolt(&reversed)])), ["acme/1 bolt/4"]);
}

#[test]
fn a_gtin_on_every_row_links_none_and_fills_no_queue() {
    let names: Vec<String> = (0..300).map(|n| format!("Светильник СВ-{n:04}")).collect();
    let bolt = under_one_gtin(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let offerline = after(&[("acme", under_one_gtin(&["Болт"])), ("bolt", bolt)]);
    assert_eq!(products(&offerline).iter().filter(|it| it.ends_with(":new")).count(), 301);
}

#[test]
fn a_series_as_the_part_number_joins_no_other_goods_of_the_series() {
    let series = |names: &[&str]| list(names.iter().map(|name| format!("{name};Schneider;AtlasDesign;")));
    let bolt = ["Рамка AtlasDesign белая", "Диммер AtlasDesign белый", "Розетка белая AtlasDesign"];
    for (rows, linked) in [(1, &[][..]), (2, &[]), (3, &["acme/1 bolt/3"])] {
        let offerline = after(&[("acme", series(&["Розетка AtlasDesign белая"])), ("bolt", series(&bolt[..rows]))]);
        assert_eq!(shared(&offerline), linked);
    }
}

#[test]
fn variants_that_fit_equally_wait_for_a_person_whether_they_come_together_or_in_turn() {
    let gloves = ["Перчатки нитриловые Benovy M", "Перчатки нитриловые Benovy XL длинные"];
    let acme = || ("acme", under_one_gtin(&["Перчатки нитриловые Benovy"]));
    let bolt = |rows| ("bolt", under_one_gtin(&gloves[..rows]));
    for offerline in [after(&[acme(), bolt(2)]), after(&[acme(), bolt(1), bolt(2)])] {
        assert_eq!(products(&offerline), ["acme/1:new", "bolt/1:review", "bolt/2:review"]);
        assert_eq!(verdict(&offerline, "bolt/1"), "review same_gtin,repeated_key");
    }
}

#[test]
fn a_product_takes_one_article_of_a_supplier_and_the_stronger_key_wins() {
    let acme = || ("acme", list([format!("Timer;Lumo;TM-3378;{GTIN}")]));
    let rows = ["Timer bracket;Lumo;TM-3378;".to_owned(), format!("Zeitschaltuhr;;;{GTIN}")];
    assert_eq!(shared(&after(&[acme(), ("bolt", list(&rows))])), ["acme/1 bolt/2"]);
    let offerline = after(&[acme(), ("bolt", list(rows.iter().rev()))]);
    assert_eq!(shared(&offerline), ["acme/1 bolt/1"]);
    assert_eq!(verdict(&offerline, "bolt/2"), "review same_brand_and_mpn,supplier_has_another_sku");
}

#[test]
fn placeholders_link_nothing() {
    let gtins = ["1234567890128", "9999999999994", "1111111111116", "4600000000008"].map(|it| format!(";;{it}"));
    let mpns = ["отсутствует", "не указан", "ohne", "TBD"].map(|it| format!("Зубр;{it};"));
    let brands = ["Китай;001;".to_owned(), "OEM;12345;".to_owned()];
    let all = |name| list(gtins.iter().chain(&mpns).chain(&brands).map(|keys| format!("{name};{keys}")));
    let offerline = after(&[("acme", all("Кружка")), ("bolt", all("Фонарь"))]);
    let links = lines(&offerline.export(&["offers"]), &["match/reasons"]).concat();
    assert!(shared(&offerline).is_empty() && !links.contains("same_gtin") && !links.contains("_and_mpn"), "{links}");
}

#[test]
fn names_can_put_a_key_in_doubt_but_another_language_or_no_name_does_not() {
    let cases = [
        ("Säge;Wolf;Classic;", "Rechen;Wolf;Classic;", "review same_brand_and_mpn,weak_key"),
        ("Кружка;Lumo;001;", "Фонарь;Lumo;001;", "review same_brand_and_mpn,weak_key"),
        ("Kabelschere;Cimco;120;", "Kabelschere isoliert;Cimco;120;", "auto same_brand_and_mpn"),
        ("Fuse 10A;;;9520000000011", "Fuse 16A;;;9520000000011", "review same_gtin,different_rating"),
        ("Hammer 1 kg;;;9520000000028", "Молоток 1 кг;;;9520000000028", "auto same_gtin"),
        ("Ladder;;;9520000000035", ";;;9520000000035", "auto same_gtin"),
        ("Pliers;Knipex;0301-180;", "Пассатижи;Knipex;0301-180;", "auto same_brand_and_mpn"),
    ];
    let offerline = after(&[("acme", list(cases.map(|it| it.0))), ("bolt", list(cases.map(|it| it.1)))]);
    assert_eq!([1, 2, 3, 4, 5, 6, 7].map(|sku| verdict(&offerline, &format!("bolt/{sku}"))), cases.map(|it| it.2));
}

#[test]
fn one_suppliers_variants_stay_apart_under_a_shared_key() {
    let gloves = |size| format!("Перчатки нитриловые Benovy размер {size};;;{GTIN}");
    let others = [
        "Болт М8 DIN 933 длина 40;Метиз;DIN 933;",
        "Болт М12 DIN 933 длина 80;Метиз;DIN 933;",
        "Кабель USB тип A;Lumo;USB-100;",
        "Кабель USB тип C;Lumo;USB-100;",
    ];
    let rows = |third| list(["M", "L", third].map(gloves).into_iter().chain(others.map(String::from)));
    let offerline = after(&[("acme", rows("M"))]);
    assert_eq!(shared(&offerline), ["acme/1 acme/3"]);
    offerline.ingest("acme", rows("S"));
    assert_eq!(shared(&offerline), [""; 0]);
}

#[test]
fn an_offer_that_keeps_its_gtin_and_becomes_another_part_leaves_its_product() {
    for acme in [list([format!("{};;;", BREAKERS[0])]), under_one_gtin(&BREAKERS[..1])] {
        let offerline = after(&[("acme", acme), ("bolt", under_one_gtin(&BREAKERS[..1]))]);
        assert_eq!(shared(&offerline), ["acme/1 bolt/1"]);
        offerline.ingest("bolt", under_one_gtin(&BREAKERS[2..]));
        assert_eq!(shared(&offerline), [""; 0]);
    }
}

#[test]
fn an_offer_that_becomes_another_part_after_a_decision_goes_back_to_review() {
    let first = || under_one_gtin(&BREAKERS[..1]);
    let reused = list([format!("{};;;96385074", BREAKERS[2])]);
    let unrated = under_one_gtin(&["Выключатель автоматический ВА47-29"]);
    for changes in [vec![reused], vec![unrated, under_one_gtin(&BREAKERS[2..])]] {
        let offerline = after(&[("acme", first()), ("bolt", first())]);
        offerline.list(&["review", "confirm", "bolt/1"]);
        for change in changes {
            assert_eq!(products(&offerline), ["acme/1:new bolt/1:confirmed"]);
            offerline.ingest("acme", change);
        }
        assert_eq!(offerline.json(&["review", "rematch"])["waiting"], 1);
        assert!(offerline.list(&["review", "confirm", "--all"]).is_empty());
        assert_eq!(products(&offerline), ["acme/1:review", "bolt/1:confirmed"]);
        let verdict = verdict(&offerline, "acme/1");
        assert!(verdict.ends_with("different_poles,changed_since_decision"), "{verdict}");
    }
}

#[test]
fn a_piece_and_a_pack_under_one_part_number_wait_unless_the_terms_explain_it() {
    let row =
        |name: &str, terms: &str| format!("sku;name;brand;mpn;price;unit;pack size\n1;{name};WAGO;221-413;{terms}\n");
    let (piece, pack) = ("Клемма 221-413", "Клемма 221-413 (уп. 50 шт)");
    let (waits, linked) = ("review same_brand_and_mpn,different_pack_size", "auto same_brand_and_mpn");
    for (terms, expected) in [("20.00;шт;", waits), ("20.00;упак;50", linked), ("0.45;шт;", linked)] {
        let offerline = after(&[("acme", row(piece, "0.50;шт;")), ("bolt", row(pack, terms))]);
        assert_eq!(verdict(&offerline, "bolt/1"), expected);
    }
    let renamed =
        after(&[("acme", row(piece, "0.50;шт;")), ("bolt", row(piece, "20.00;шт;")), ("bolt", row(pack, "20.00;шт;"))]);
    assert_eq!(verdict(&renamed, "bolt/1"), waits);
}
