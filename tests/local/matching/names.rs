//! Links by text, on names as different suppliers write them.

use super::*;

/// Each row is one article. Neighbours differ in one thing only.
const ELECTRICAL: [(&str, &str); 22] = [
    ("ВА47-29 1P C16", "BA 47-29 1п 16А хар-ка С"),
    ("ВА47-29 3P C16", "BA 47-29 3п 16А хар-ка С"),
    ("ВА47-29 1P B16", "Автомат ВА 47-29 однополюсный 16А характеристика В"),
    ("Выключатель автоматический ВА47-29 1Р 25А 4,5кА х-ка С IEK", "Авт. выкл. ИЭК BA47-29 1P C25"),
    ("Выключатель автоматический ВА47-63 2P 32А (C) EKF", "Автомат 2-полюсный С32 ВА 47-63 ЭКФ"),
    ("УЗО ВД1-63 2Р 25А 30мА IEK", "Выключатель дифференциальный (УЗО) ВД1-63 2п 25 А 30 мА ИЭК"),
    ("УЗО ВД1-63 2Р 25А 100мА IEK", "Выключатель дифференциальный (УЗО) ВД1-63 2п 25 А 100 мА ИЭК"),
    ("Дифавтомат АВДТ32 1P+N C16 30мА", "АВДТ 32 С16 1Р+N 30 мА дифференциальный автомат"),
    ("Кабель ВВГнг(А)-LS 3х2,5", "ВВГнг(A)-LS 3*2.5 кабель силовой"),
    ("Кабель ВВГнг(А)-LS 3х1,5", "Кабель силовой ВВГ нг(А) LS 3x1.5 мм2"),
    ("Кабель ВВГнг(А)-FRLS 3х1,5", "Кабель ВВГнг(А)-FRLS 3×1,5 ГОСТ"),
    ("Провод ПВС 2х0,75 белый", "ПВС 2*0.75 провод бел."),
    ("Провод ПВС 2х0,75 чёрный", "ПВС 2*0.75 провод черн."),
    ("Контактор КМИ-11210 12А 230В IEK", "Контактор малогабаритный КМИ11210 12 А 220 В ИЭК"),
    ("Контактор КМИ-11210 12А 400В IEK", "Контактор малогабаритный КМИ11210 12 А 380 В ИЭК"),
    ("Лампа светодиодная A60 11Вт E27 4000К ЭРА", "Лампа LED ERA А60 11W 4000K Е27"),
    ("Лампа светодиодная A60 11Вт E27 2700К ЭРА", "Лампа LED ERA А60 11W 2700K Е27"),
    ("Клемма WAGO 221-413 3-проводная (50 шт)", "Клемма Ваго 221-413, уп. 50шт"),
    ("Клемма WAGO 221-412 2-проводная (100 шт)", "Клемма Ваго 221-412, уп. 100шт"),
    (
        "Розетка одноместная Legrand Valena с заземлением 16А белая",
        "Легранд Valena розетка 1-местная с заземл. 16 А, белый",
    ),
    ("Щит ЩРН-П-12 IP41 навесной", "Щит навесной ЩРн-П 12 IP41"),
    ("Щит ЩРН-П-24 IP41 навесной", "Щит навесной ЩРн-П 24 IP41"),
];

/// For each of bolt's offers by SKU: the SKU of acme's that it is linked to or likely for, and how.
fn partners(offerline: &Offerline) -> Vec<String> {
    let (first, mut second) =
        (offerline.export(&["offers", "--source", "acme"]), offerline.export(&["offers", "--source", "bolt"]));
    second.sort_by_key(|offer| line(offer, &["sku"]).parse::<u32>().unwrap());
    let partner = |offer: &Value| {
        let is_likely = offer["match"]["score"].as_f64().unwrap() >= 0.5;
        let is_it = |other: &&Value| {
            other["product"] == offer["product"] || is_likely && other["product"] == offer["match"]["candidate"]
        };
        first
            .iter()
            .find(is_it)
            .map_or("-".into(), |it| format!("{} {}", line(it, &["sku"]), line(offer, &["match/status"])))
    };
    second.iter().map(partner).collect()
}

fn matched(acme: &[&str], bolt: &[&str]) -> Offerline {
    let offerline = Offerline::local();
    offerline.ingest("acme", named(acme));
    offerline.ingest("bolt", named(bolt));
    offerline
}

#[test]
fn a_breaker_is_found_under_another_spelling_and_is_not_the_three_pole_one() {
    let one_pole = "BA 47-29 1п 16А хар-ка С";
    assert_eq!(partners(&matched(&["ВА47-29 3P C16", "ВА47-29 1P C16"], &[one_pole])), ["2 auto"]);
    assert_eq!(partners(&matched(&["ВА47-29 3P C16"], &[one_pole])), ["-"]);
}

#[test]
fn electrical_goods_find_their_own_variant_whichever_supplier_comes_first() {
    let (first, second): (Vec<_>, Vec<_>) = ELECTRICAL.into_iter().unzip();
    for (acme, bolt) in [(&first, &second), (&second, &first)] {
        let partners = partners(&matched(acme, bolt));
        let wrong: Vec<_> = partners.iter().zip(1..).filter(|(it, sku)| !it.starts_with(&format!("{sku} "))).collect();
        assert!(wrong.is_empty(), "{wrong:?}");
        assert!(partners.iter().filter(|it| it.ends_with("auto")).count() >= 16, "{partners:?}");
    }
}

#[test]
fn a_variant_whose_own_twin_is_absent_is_not_linked_to_its_neighbour() {
    for parity in [0, 1] {
        let acme: Vec<_> = ELECTRICAL.iter().skip(parity).step_by(2).map(|(name, _)| *name).collect();
        let bolt: Vec<_> = ELECTRICAL.iter().skip(1 - parity).step_by(2).map(|(_, name)| *name).collect();
        let partners = partners(&matched(&acme, &bolt));
        assert!(partners.iter().all(|it| !it.ends_with("auto")), "{partners:?}");
    }
}

#[test]
fn one_word_in_the_place_of_another_is_left_to_a_person() {
    let (acme, bolt): (Vec<_>, Vec<_>) = [
        ("Кабель NYM 3x1,5", "Кабель ВВГ 3x1,5"),
        ("Кабель АВВГ 4x16", "Кабель ВВГ 4x16"),
        ("Выключатель Legrand Valena одноклавишный белый 10А", "Переключатель Legrand Valena одноклавишный белый 10А"),
        ("Труба гофрированная ПВХ d25 серая (50м) DKC", "Труба гофрированная ПНД d25 серая (50м) DKC"),
        ("Провод ПуГВ 1х6 желто-зеленый", "Провод ПуГВ 1х6 зеленый"),
        ("Лампа накаливания 60Вт E27 прозрачная", "Лампа накаливания 60Вт E27 матовая"),
        ("Коробка установочная 68х45 для бетона", "Коробка установочная 68х45 для гипсокартона"),
    ]
    .into_iter()
    .unzip();
    let partners = partners(&matched(&acme, &bolt));
    assert!(partners.iter().all(|it| !it.ends_with("auto")), "{partners:?}");
}

#[test]
fn a_conflict_blocks_an_automatic_link_and_is_named() {
    let cases = [
        ("Nordlicht cable tie NT-4820 100 pcs", "Nordlicht cable tie NT-4820 500 pcs", "pack_size"),
        ("Nordlicht power supply PS-7731 12V", "Nordlicht power supply PS-7731 24V", "rating"),
        ("Nordlicht isolator LT-5520 2 pole", "Nordlicht isolator LT-5520 4 pole", "poles"),
        ("Nordlicht desk lamp DL-9043 white", "Nordlicht desk lamp DL-9043 black", "colour"),
        ("Nordlicht memory card MC-6617 32GB", "Nordlicht memory card MC-6617 64 GB", "capacity"),
    ];
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.matching]\nauto_from = 0.01");
    offerline.ingest("acme", named(&cases.map(|it| it.0)));
    offerline.ingest("bolt", named(&cases.map(|it| it.1)));
    for ((.., conflict), sku) in cases.iter().zip(1..) {
        let link = line(&offer(&offerline, &format!("bolt/{sku}")), &["match/status", "match/reasons"]);
        assert!(link.starts_with("review") && link.contains(&format!("different_{conflict}")), "{link}");
    }
}

#[test]
fn one_name_is_two_products_under_two_gtins_or_two_ratings_among_the_characteristics() {
    let offerline = Offerline::local();
    let list = |gtin, current| {
        let offer = |id, name, more| format!("<offer id='{id}'><name>{name}</name><price>5</price>{more}</offer>");
        let offers = [
            offer(1, "Nordlicht desk lamp DL-9043", format!("<barcode>{gtin}</barcode>")),
            offer(2, "Nordlicht relay RL-2290", format!("<param name='Номинальный ток' unit='А'>{current}</param>")),
            offer(3, "Nordlicht timer TM-3378", String::new()),
        ];
        format!("<yml_catalog><shop><offers>{}</offers></shop></yml_catalog>", offers.concat())
    };
    for (source, list) in [("acme", list("4006381333931", 10)), ("bolt", list("96385074", 16))] {
        offerline.write("list.xml", list);
        offerline.json(&["ingest", "list.xml", "--source", source]);
    }
    let partners = partners(&offerline);
    assert_eq!([&partners[0], &partners[2]], ["-", "3 auto"]);
    assert_ne!(partners[1], "2 auto");
}

#[test]
fn a_renamed_offer_is_matched_again() {
    let offerline = matched(&["ВА47-29 1P C16", "ВА47-29 3P C16"], &["BA 47-29 1п 16А хар-ка С"]);
    offerline.ingest("bolt", named(&["Автомат BA 47-29 1п 16А хар-ка С"]));
    assert_eq!(partners(&offerline), ["1 auto"]);
    offerline.ingest("bolt", named(&["Автомат BA 47-29 3п 16А хар-ка С"]));
    assert_eq!(partners(&offerline), ["2 auto"]);
}

#[test]
fn two_rival_skus_end_the_same_whether_they_come_together_or_in_turn() {
    let (acme, bolt) = (["Nordlicht timer TM-3378"], ["Nordlicht timer TM-3378"; 2]);
    let in_turn = matched(&acme, &bolt[..1]);
    assert_eq!(products(&in_turn), ["acme/1:new bolt/1:auto"]);
    in_turn.ingest("bolt", named(&bolt));
    assert_eq!(products(&in_turn), ["acme/1:new", "bolt/1:review", "bolt/2:review"]);
    assert_eq!(products(&matched(&acme, &bolt)), products(&in_turn));
}
