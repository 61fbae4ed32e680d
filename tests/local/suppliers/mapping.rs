//! From records to offers.

use offerline_domain::{Fields, Offer};
use serde_json::{Value, json};

use super::FULL;
use super::desk::{Desk, Rows};

fn desk(map: &str) -> Desk {
    let call = "calls.products = { request.url = '/p', records = '$.data.products[*]' }";
    Desk::new("http://127.0.0.1", &format!("{call}\n{FULL}[maps.products]\n{map}"))
}

fn mapped(map: &str, records: &str) -> Rows {
    desk(map).read(format!(r#"{{"data": {{"products": [{records}]}}, "currency": "CHF"}}"#).as_bytes()).unwrap()
}

#[test]
fn a_map_reaches_every_part_of_an_offer() {
    let map = r#"
        sku = "$.code"
        name = ["$.title", "{{ item.kind | upper }} {{ item.code }}"]
        brand = "Acme"
        mpn = "$.maker.number"
        gtin = "$.barcodes[0]"
        etim_class = "$.etim"
        category = "{{ item.path | join(' / ') }}"
        text = "$.text"
        url = "{{ settings.base_url }}/p/{{ item.code | urlencode }}"
        unit = "$.unit"
        pack_size = "$.pack"
        min_order = "$.pack"
        order_multiple = 5
        delivery = "{{ item.weeks }} weeks"
        prices = [
            { each = "$.tiers[*]", amount = "$.net", min_quantity = "$.from", currency = "$answer.currency", per = "$parent.per", vat_included = false, vat_rate = 8.1 },
            { amount = "$.tenge", currency = "KZT", kind = "list", label = "export", valid_from = "$.since", valid_to = "2026-12-31" },
        ]
        stock = [
            { each = "$.stores[?@.name != 'all']", warehouse = "$.name", quantity = "$.count" },
            { each = "$.stores[?@.name == 'all']", quantity = "$.count", fallback = true },
        ]
        forecast = [{ each = ["$.stores[*]", "$.expected[*]"], warehouse = "$parent.name", date = "$.at", quantity = "$.count" }]
        characteristics = [{ members = "$.attributes", name = "$key", value = "$" }]
        media = [
            { url = "$.marked", watermarked = true },
            { each = "$.photos[*]", url = "$", base = "https://img.example/p/" },
        ]
    "#;
    let record = r#"{"code": 17, "title": "", "kind": "cable", "maker": {"number": "0017"}, "barcodes": [4032248855865],
        "etim": "EC000057", "path": ["Wires", "Power"], "text": null, "unit": "m", "pack": "100", "weeks": 2, "per": 100,
        "tiers": [{"net": "12.50", "from": 1}, {"net": 0.07, "from": "500"}], "tenge": "1 200,5", "since": 1772445600,
        "stores": [{"name": "all", "count": 7}, {"name": "Bern", "count": "7", "expected": [{"at": "2026-04-01", "count": 50}]}],
        "attributes": {"Cores": 3, "Colour": ""}, "marked": "https://img.example/w.jpg", "photos": ["1.jpg", "1.jpg"]}"#;
    let (key, offer) = mapped(map, record).offers.remove(0);
    let tier = |amount, from| {
        json!({"kind": "purchase", "amount": amount, "currency": "CHF", "per": {"quantity": "100"}, "min_quantity": from,
            "vat": {"included": false, "rate": "8.1"}})
    };
    let expected = json!({
        "stated": Fields::all() - Fields::STATUS - Fields::SAME_BASIS - Fields::RELIABILITY,
        "terms": {
            "prices": [tier("12.50", "1"), tier("0.07", "500"), {"kind": "list", "label": "export", "amount": "1200.5",
                "currency": "KZT", "vat": {}, "valid_from": "2026-03-02", "valid_to": "2026-12-31"}],
            "stock": [{"warehouse": "Bern", "quantity": {"exact": "7"}}],
            "forecast": [{"warehouse": "Bern", "date": "2026-04-01", "quantity": "50"}],
            "delivery": {"min_days": 14, "max_days": 14},
            "unit": "m", "pack_size": "100", "min_order": "100", "order_multiple": "5", "reliability": "authoritative",
        },
        "description": {
            "name": "CABLE 17", "brand": "Acme", "mpn": "0017", "gtin": "4032248855865", "etim_class": "EC000057",
            "category": "Wires / Power", "url": "http://127.0.0.1/p/17",
            "characteristics": [{"name": "Cores", "value": "3"}],
            "media": [{"kind": "image", "url": "https://img.example/p/1.jpg", "watermarked": false},
                {"kind": "image", "url": "https://img.example/w.jpg", "watermarked": true}],
        },
    });
    assert_eq!((key.sku.as_str(), offer), ("17", serde_json::from_value::<Offer>(expected).unwrap()));
}

#[test]
fn an_offer_states_what_is_mapped_and_a_partial_one_only_what_is_there() {
    let map = "sku = '$.sku'\nname = '$.name'\nprices = [{ amount = '$.price' }]\nstock = [{ each = '$.stock[*]', quantity = '$' }]";
    let records = r#"{"sku": "A"}, {"sku": "B", "name": null, "stock": []}, {"sku": "C", "price": null}"#;
    let stated = |map: &str| mapped(map, records).offers.iter().map(|(_, offer)| offer.stated).collect::<Vec<_>>();
    assert_eq!(stated(map), [Fields::NAME | Fields::PRICES | Fields::STOCK; 3]);
    assert_eq!(
        stated(&format!("partial = true\n{map}")),
        [Fields::empty(), Fields::NAME | Fields::STOCK, Fields::PRICES]
    );
}

#[test]
fn zeros_are_on_request_unless_a_price_of_the_leading_kind_is_set() {
    let map = "sku = '$[0]'\nprices = [{ amount = '$[1]' }, { amount = '$[2]', label = 'gross' }, { amount = '$[3]', kind = 'recommended' }]";
    let rows = mapped(map, r#"["A", 0, "0", 0.0], ["B", 0, 0, 9], ["C", 0, 5, 0], ["D", "on request"]"#);
    assert_eq!(rows.lines(), ["A [?] -", "B [? 9] -", "C [5] -", "D [?] -"]);
}

#[test]
fn a_bad_record_is_rejected_with_its_place_and_the_rows_add_up() {
    let map = "sku = '$.sku'\nwhen = '{{ item.type != \"heading\" }}'\ndeleted = '$.gone'\nrequired = ['prices']\nprices = [{ amount = '$.price' }]";
    let rows = mapped(
        map,
        r#"{"sku": "A", "price": 1}, {"type": "heading"}, null, {"sku": "B", "gone": "true"}, {"sku": "C", "price": "n/a?"},
           {"price": 1}, {"sku": 12.10}, {"sku": "D", "price": "1,250"}, {"sku": "E", "price": [1, 2]}, {"sku": "F"}"#,
    );
    assert_eq!((rows.skus(), rows.skipped, &rows.deleted[..]), (vec!["A"], 2, &["B".into()][..]));
    assert_eq!(
        rows.rejected,
        [
            "5 C: `prices.amount` at `$.price`: expected a price, found \"n/a?\"",
            "6 -: `sku`: expected a SKU, found \"\"",
            "7 -: `sku` at `$.sku`: expected an identifier as text or a whole number of up to 19 digits, found \"12.1\"",
            "8 D: `prices.amount` at `$.price`: \"1,250\" can be read in two ways",
            "9 E: `prices.amount` at `$.price`: expected one value, found \"[1,2]\"",
            "10 F: the record has no prices",
        ]
    );
}

#[test]
fn a_marketplace_record_fans_out_to_each_offer_of_each_seller() {
    let map = "each = ['$.sellers[*]', '$.offers[*]']\ncovers = '$.sku'\nsku = '$record.sku'\nprices = [{ amount = '$.price' }]
        seller = { id = '$parent.id', offer = '$.id', name = '$parent.name', rating = '$parent.stars', authorised = '$parent.official' }";
    let rows = mapped(
        map,
        r#"{"sku": "A", "sellers": [{"id": "x#1", "name": "X", "stars": 4.5, "official": true, "offers": [{"id": 1, "price": 2}, {"id": 2, "price": 3}]},
            {"id": 7, "offers": [{"price": 4}]}]}, {"sku": "B", "sellers": []}, {"sku": "C", "sellers": [{"offers": [{}]}]}, {"sku": "D"},
            {"sku": "E", "sellers": [{"id": 7, "listings": [{}]}]}"#,
    );
    assert_eq!(rows.lines(), ["A/x%231#1 [2] -", "A/x%231#2 [3] -", "A/7 [4] -"]);
    assert_eq!(
        json!(rows.sellers[0]),
        json!({"id": "x%231", "name": "X", "legal_name": null, "rating": "4.5", "country": null, "authorised": true})
    );
    assert_eq!(rows.covered, ["A", "B"], "an unreadable offer may be any stored one");
    assert_eq!(
        rows.rejected,
        [
            "5 -: `seller.id` is empty",
            "6 -: the record has nothing at `$.sellers[*]`",
            "7 -: the record has nothing at `$.offers[*]`"
        ]
    );
}

#[test]
fn a_json_number_keeps_its_value_to_the_last_digit() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut amount = || {
        let (digits, scale) = (random.u32(1..=15), random.u32(0..=10));
        let scale = scale.max(digits.saturating_sub(12));
        let (number, unit) = (random.u64(1..10_u64.pow(digits)), 10_u64.pow(scale));
        format!("{}.{:02$}", number / unit, number % unit, scale as usize)
    };
    let amounts: Vec<_> = (0..5000).map(|_| amount()).collect();
    let records: Vec<_> = amounts.iter().map(|amount| format!(r#"[{amount}, "{amount}"]"#)).collect();
    let map = "sku = 'A'\nprices = [{ amount = '$[0]' }, { amount = '$[1]' }, { amount = '{{ item[0] }}' }]";
    let rows = mapped(map, &records.join(","));
    assert_eq!(rows.offers.len(), amounts.len());
    for ((_, offer), amount) in rows.offers.iter().zip(&amounts) {
        assert_eq!(offer.terms.prices.iter().map(|price| price.amount).collect::<Vec<_>>(), [amount.parse().ok(); 3]);
    }
}

fn any_json(random: &mut fastrand::Rng, depth: u32) -> Value {
    let names = ["data", "products", "sku", "price"];
    match random.u8(0..if depth == 0 { 4 } else { 10 }) {
        0 => Value::Null,
        1 => random.i64(-5..5).into(),
        2 => random.f64().into(),
        3 => ["", "A", "1,5", "\u{0}", "да"][random.usize(0..5)].into(),
        4..=6 => (0..random.usize(0..5)).map(|_| any_json(random, depth - 1)).collect(),
        _ => (0..random.usize(0..6)).map(|_| (names[random.usize(0..4)], any_json(random, depth - 1))).collect(),
    }
}

#[test]
fn streaming_reads_any_answer_as_reading_it_whole_does_and_refuses_it_cut() {
    let map = "sku = '$.sku'\nprices = [{ amount = '$.price' }]\nname = ";
    let (streaming, whole) = (desk(&format!("{map}'$.nothing'")), desk(&format!("{map}'$answer.nothing'")));
    for seed in 0..600 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (products, other) = (any_json(&mut random, 3), any_json(&mut random, 4));
        let answer = if seed % 4 == 0 { other } else { json!({"data": {"products": products, "sku": other}}) };
        let (bytes, shown) = (answer.to_string().into_bytes(), |read| format!("{read:?}"));
        assert_eq!(shown(streaming.read(&bytes)), shown(whole.read(&bytes)), "seed {seed}");
        if let Some(records) = answer["data"]["products"].as_array() {
            let rows = streaming.read(&bytes).unwrap();
            assert_eq!(rows.offers.len() + rows.rejected.len() + rows.skipped, records.len(), "seed {seed}");
            assert!(streaming.read(&bytes[..random.usize(..bytes.len())]).is_err(), "seed {seed}");
        }
    }
}

#[test]
fn a_list_may_be_longer_than_memory_allows_one_record_to_be() {
    let record = |megabytes: usize| format!(r#"{{"sku": "A", "padding": "{}"}}"#, "x".repeat(megabytes << 20));
    let answer = |records: Vec<String>| format!("\u{FEFF}{{\"data\": {{\"products\": [{}]}}}}", records.join(","));
    assert_eq!(desk("sku = '$.sku'").read(answer(vec![record(1); 17]).as_bytes()).unwrap().offers.len(), 17);
    let refusal = desk("sku = '$.sku'").read(answer(vec![record(17)]).as_bytes()).unwrap_err().to_string();
    assert!(refusal.contains("past the limit of 16 MiB"), "{refusal}");
}
