use jiff::civil::{Date, date};

use super::*;
use crate::{Basis, Description, Number, Price, PriceKind, Quantity, StockLevel, Terms, Vat};

const DAY: Date = date(2026, 6, 15);

fn number(text: &str) -> Option<Number> {
    text.parse().ok()
}

fn price(amount: &str) -> Price {
    let vat = Vat { included: Some(false), rate: None };
    Price { amount: number(amount), currency: "EUR".parse().ok(), vat, ..Price::default() }
}

fn per(amount: &str, quantity: i64, unit: Option<&str>) -> Price {
    Price { per: Some(Basis { quantity: quantity.into(), unit: unit.map(Into::into) }), ..price(amount) }
}

fn stock(count: i64) -> Vec<StockLevel> {
    vec![StockLevel { warehouse: None, quantity: Quantity::Exact(count.into()) }]
}

fn sold_in(unit: &str, prices: Vec<Price>) -> Terms {
    Terms { prices, unit: Some(unit.into()), stock: stock(1_000_000), ..Terms::default() }
}

/// Such as `250 m`, `7` or nothing.
fn demand(wanted: &str) -> Demand<'_> {
    let (quantity, unit) = wanted.split_once(' ').map_or((wanted, None), |(quantity, unit)| (quantity, Some(unit)));
    Demand { quantity: number(quantity), unit, content: None, currency: None, day: DAY }
}

/// `order, total, unit cost, flags`, or why there is no cost.
fn cost_with(terms: &Terms, wanted: &str, agreed: Agreed) -> String {
    let mut offers = [((), Cost::of(terms, &demand(wanted), &agreed))];
    rank(&mut offers, &demand(wanted), &Rates::default());
    offers[0].1.as_ref().map_or_else(
        |why| why.as_str().into(),
        |it| format!("{} {} {} {:?}", it.order_quantity, it.total, it.unit_cost, it.flags),
    )
}

fn cost(terms: &Terms, wanted: &str) -> String {
    cost_with(terms, wanted, Agreed::default())
}

#[test]
fn the_tier_is_the_one_that_the_order_reaches() {
    let from = |tier, amount| Price { min_quantity: number(tier), ..price(amount) };
    let tiers = sold_in("pcs", vec![from("100", "0.80"), from("10", "1.00"), from("1000", "")]);
    assert_eq!(cost(&tiers, "99"), "99 99.00 1.00 []");
    assert_eq!(cost(&tiers, "5000"), "5000 4000.00 0.80 []");
    assert_eq!(cost(&tiers, "4"), "10 10.00 2.50 [Surplus]");
    assert_eq!(cost(&tiers, ""), "10 10.00 1.00 [Surplus]");
    assert_eq!(cost(&Terms { order_multiple: number("50"), ..tiers }, "80"), "100 80.00 1.00 [Surplus]");
}

#[test]
fn minimums_multiples_and_packs_round_the_order_up() {
    let plain = sold_in("шт.", vec![per("50", 100, None)]);
    assert_eq!(cost(&plain, "2.5"), "3 1.50 0.60 [Surplus]");
    assert_eq!(
        cost(&Terms { min_order: number("25"), order_multiple: number("10"), ..plain.clone() }, "20"),
        "30 15.00 0.75 [Surplus]"
    );
    assert_eq!(cost(&Terms { pack_size: number("50"), ..plain.clone() }, "80"), "100 50.00 0.625 [Surplus]");
    assert_eq!(
        cost(&Terms { pack_size: number("50"), order_multiple: number("1"), ..plain }, "80"),
        "80 40.00 0.50 []"
    );
    let packs = Terms { pack_size: number("50"), ..sold_in("упак", vec![price("20")]) };
    assert_eq!(cost(&packs, "80"), "2 40.00 0.50 [Surplus]");
    assert_eq!(cost(&packs, "2 pack"), "2 40.00 20.00 []");
}

#[test]
fn units_convert_only_where_they_measure_the_same_thing() {
    assert_eq!(cost(&sold_in("km", vec![price("900")]), "250"), "0.25 225.00 0.90 []");
    assert_eq!(cost(&sold_in("м", vec![per("900", 1, Some("км"))]), "0.5 km"), "500 450.00 900.00 []");
    let rolls = Terms { pack_size: number("100"), ..sold_in("Ring", vec![per("900", 1, Some("km"))]) };
    assert_eq!(cost(&rolls, "250 m"), "3 270.00 1.08 [Surplus]");
    assert_eq!(cost(&sold_in("m", vec![price("1")]), "1000 ft"), "304.8 304.80 0.3048 []");
    assert_eq!(cost(&sold_in("kg", vec![price("1")]), "5 m"), "in a unit that does not convert");
    assert_eq!(cost(&sold_in("pcs", vec![per("1", 1, Some("kg"))]), "5"), "in a unit that does not convert");
    assert_eq!(
        cost(&Terms { unit: None, ..sold_in("", vec![price("1")]) }, "1 km"),
        "1000 1000.00 1000.00 [UnknownUnit]"
    );
}

#[test]
fn vat_is_taken_off_where_it_is_known_and_flagged_where_it_is_not() {
    let with =
        |included, rate| sold_in("pcs", vec![Price { vat: Vat { included, rate: number(rate) }, ..price("12") }]);
    assert_eq!(cost(&with(Some(true), "20"), "1"), "1 10.00 10.00 []");
    assert_eq!(cost(&with(Some(true), ""), "1"), "1 12.00 12.00 [IncludesVat]");
    assert_eq!(cost(&with(None, "20"), "1"), "1 12.00 12.00 [UnknownVat]");
    let usual = Agreed { vat: Vat { included: Some(true), rate: number("20") }, discount: None };
    assert_eq!(cost_with(&with(None, ""), "1", usual), "1 10.00 10.00 []");
    assert_eq!(cost_with(&with(Some(false), ""), "1", usual), "1 12.00 12.00 []");
}

#[test]
fn a_discount_is_never_taken_twice() {
    let of_kind = |kind, amount| Price { kind, ..price(amount) };
    let (list, sale) = (of_kind(PriceKind::List, "100"), of_kind(PriceKind::Sale, "75"));
    let off = |percent, prices| {
        cost_with(&sold_in("pcs", prices), "1", Agreed { discount: number(percent), ..Agreed::default() })
    };
    assert_eq!(off("10", vec![price("80")]), "1 72.00 72.00 []");
    assert_eq!(off("10", vec![list.clone(), price("80")]), "1 80.00 80.00 []");
    assert_eq!(off("30", vec![list.clone(), price("80")]), "1 70.00 70.00 []");
    assert_eq!(off("10", vec![list.clone(), sale.clone()]), "1 75.00 75.00 []");
    assert_eq!(off("", vec![list]), "1 100.00 100.00 [ListPrice]");
    assert_eq!(off("", vec![price(""), sale]), "on request");
}

#[test]
fn the_narrowest_discount_of_the_day_holds() {
    let name = |text: &str| (!text.is_empty()).then(|| text.into());
    let discount = |supplier, brand, group, percent: i64| Discount {
        supplier: name(supplier),
        brand: name(brand),
        group: name(group),
        percent: percent.into(),
        valid_from: None,
        valid_to: None,
    };
    let all = [
        discount("Acme", "", "", 5),
        discount("acme", "A.B.B.", "", 10),
        discount("acme", "", "breakers", 15),
        discount("", "ABB", "", 2),
        Discount { valid_from: Some(DAY), valid_to: Some(DAY), ..discount("acme", "", "", 7) },
    ];
    let find = |day, supplier, brand, category| {
        let description = Description { brand: name(brand), category: name(category), ..Description::default() };
        Discounts::on(day, &all, std::rc::Rc::new(|_| None)).find(supplier, &description, None)
    };
    assert_eq!(find(DAY, "acme", "abb", "Breakers > 1P"), number("15"));
    assert_eq!(find(DAY, "acme", "abb", "Cable"), number("10"));
    assert_eq!([find(DAY, "bolt", "abb", ""), find(DAY, "bolt", "", "")], [number("2"), None]);
    let days = [date(2026, 6, 14), DAY, date(2026, 6, 16)];
    assert_eq!(days.map(|day| find(day, "acme", "", "")), ["5", "7", "5"].map(number));
}

fn ranked(offers: &[Terms], currency: &str, rates: &[Rate]) -> (Vec<String>, Option<&'static str>) {
    let currency = currency.parse().ok();
    let demand = Demand { currency: currency.as_ref(), ..demand("10") };
    let mut costs: Vec<_> =
        offers.iter().map(|terms| Cost::of(terms, &demand, &Agreed::default())).enumerate().collect();
    let standing = rank(&mut costs, &demand, &Rates::on(DAY, rates));
    let line = |(number, cost): &(usize, Result<Cost, Uncosted>)| {
        format!("{number}: {}", cost.as_ref().map_or_else(|why| why.as_str().into(), |it| it.unit_cost.to_string()))
    };
    (costs.iter().map(line).collect(), standing.not_comparable)
}

#[test]
fn currencies_compare_only_at_a_rate_that_was_known_on_the_day() {
    let offer =
        |amount, currency: &str| sold_in("pcs", vec![Price { currency: currency.parse().ok(), ..price(amount) }]);
    let offers = [offer("10", "EUR"), offer("12", "USD"), offer("900", "RUB")];
    let rate = |day, to: &str, rate: &str| Rate {
        date: date(2026, 6, day),
        from: "EUR".parse().unwrap(),
        to: to.parse().unwrap(),
        rate: rate.parse().unwrap(),
    };
    let rates = [rate(1, "USD", "1"), rate(10, "USD", "1.25"), rate(16, "USD", "2"), rate(10, "RUB", "100")];
    assert_eq!(ranked(&offers, "", &rates), (["2: 9.00", "1: 9.60", "0: 10.00"].map(String::from).into(), None));
    assert_eq!(ranked(&offers, "USD", &rates).0, ["2: 11.25", "1: 12.00", "0: 12.50"]);
    assert_eq!(ranked(&offers, "EUR", &rates[..3]).0, ["1: 9.60", "0: 10.00", "2: in a currency with no rate"]);
    assert!(ranked(&offers, "", &rates[..3]).1.is_some());
}

#[test]
fn offers_that_can_deliver_come_first_and_unknown_vat_blocks_only_a_close_call() {
    let stocked = |amount, count| Terms { stock: stock(count), ..sold_in("pcs", vec![price(amount)]) };
    assert_eq!(
        ranked(&[stocked("1", 0), stocked("2", 9), stocked("3", 10)], "", &[]).0,
        ["2: 3.00", "1: 2.00", "0: 1.00"]
    );
    let gross = |amount| sold_in("pcs", vec![Price { vat: Vat { included: Some(true), rate: None }, ..price(amount) }]);
    let is_blocked = |amount| ranked(&[stocked("10", 10), gross(amount)], "", &[]).1.is_some();
    assert_eq!(["9", "11", "13"].map(is_blocked), [false, true, false]);
}

#[test]
fn packs_of_different_sizes_compare_by_the_piece_and_not_by_the_pack() {
    let pack = |size| Terms { pack_size: number(size), ..sold_in("pack", vec![price("10")]) };
    let not_comparable = |wanted| {
        let mut costs = ["50", "100"].map(|size| ((), Cost::of(&pack(size), &demand(wanted), &Agreed::default())));
        rank(&mut costs, &demand(wanted), &Rates::default()).not_comparable
    };
    assert_eq!(["100", "2 pack"].map(not_comparable), [None, Some("the packs are of different sizes")]);
}

#[test]
fn an_amount_too_large_to_hold_is_no_cost() {
    let terms = sold_in("g", vec![price("999999999999")]);
    assert_eq!(cost(&terms, "999999999999 t"), "out of range");
}
