//! Upserts, partitions and rejected rows.

use std::collections::BTreeMap;

use jiff::civil::date;
use offerline_domain::fetch::FetchKind;
use offerline_ports::Clock;
use offerline_records::blob_names;
use offerline_records::sales::SalesBook;
use serde_json::{Value, json};

use super::{MINUTE, Row, Shop, order, runs, sale};
use crate::support::supplier::Answer;
use crate::support::{line, lines};

impl Shop {
    /// Has these pages answered, whatever the cursor says.
    fn deliver(&self, orders: &[Value], sales: &[Value]) -> Value {
        self.api.with(|api| api.mishaps = [sales, orders].map(|rows| Answer::json(200, json!(rows))).into());
        self.rig.clock.sleep(2 * MINUTE);
        self.rig.fetch("wb", FetchKind::Lookback, &[])
    }

    fn book(&self) -> SalesBook {
        SalesBook::all(&self.rig.pipeline.backend, &Default::default()).unwrap().remove(0)
    }
}

#[test]
fn a_late_correction_lands_once_and_an_older_version_never_wins() {
    let shop = Shop::new();
    let unpriced = sale("S1", "a", "03-09T10:00:00").with(json!({"priceWithDisc": 0, "forPay": 0}));
    let priced = sale("S1", "a", "03-09T10:00:00").changed("03-10T09:00:00");
    let counts = |row: &Value| {
        let paths = ["new", "observations", "rows/accepted", "rows/skipped"];
        runs(&shop.deliver(&[], std::slice::from_ref(row)), &paths).concat()
    };
    assert_eq!([&unpriced, &priced, &priced, &unpriced].map(counts), ["1 1 1 0", "0 1 1 0", "0 0 1 0", "0 0 0 1"]);
    assert_eq!(shop.rows(&["id", "price_with_disc", "for_pay"]), ["S1 1000 810.55"]);
}

#[test]
fn among_equal_times_a_cancellation_stands_and_otherwise_the_later_fetch_even_over_a_replay() {
    let shop = Shop::new();
    let (open, repriced) = (order("a", "03-09T10:00:00"), order("b", "03-09T10:00:00"));
    let first = shop.deliver(&[open.clone().with(json!({"isCancel": true})), repriced.clone()], &[]);
    shop.deliver(&[open, repriced.with(json!({"priceWithDisc": 990}))], &[]);
    let expected = ["a cancelled_order 1000", "b order 990"];
    assert_eq!(shop.rows(&["id", "kind", "price_with_disc"]), expected);
    assert_eq!(
        line(&shop.rig.offerline.decide("replay", &first["runs"][0]), &["status", "observations"]),
        "committed 0"
    );
    assert_eq!(shop.rows(&["id", "kind", "price_with_disc"]), expected);
    assert_eq!(shop.rig.offerline.decide("undo", &first["runs"][0])["code"], "refused");
}

#[test]
fn a_row_whose_date_moves_leaves_its_old_month() {
    let shop = Shop::new();
    shop.deliver(&[order("a", "02-28T23:59:00")], &[]);
    shop.deliver(&[order("a", "03-01T00:01:00")], &[]);
    assert_eq!(shop.rows(&["id", "date"]), ["a 2026-03-01T00:01:00"]);
    shop.deliver(&[order("a", "02-28T23:59:00").changed("03-02T00:00:00")], &[]);
    assert_eq!(shop.rows(&["id", "date"]), ["a 2026-02-28T23:59:00"]);
}

#[test]
fn a_few_rows_add_a_small_layer_to_their_own_month_and_layers_stay_few() {
    let shop = Shop::new();
    let days = ["02-10T10:00:00", "03-05T10:00:00"];
    shop.deliver(&(0..400).map(|n| order(&format!("old{n}"), days[n % 2])).collect::<Vec<_>>(), &[]);
    let before = shop.book().months;
    for number in 0..20 {
        shop.deliver(&[order(&format!("new{number}"), "03-10T10:00:00")], &[]);
    }
    let (book, february, march) = (shop.book(), date(2026, 2, 1), date(2026, 3, 1));
    assert_eq!((&book.months[&february], &book.months[&march].0[0]), (&before[&february], &before[&march].0[0]));
    assert!(book.months[&march].0.len() <= 5 && book.ids.0.len() <= 5, "{book:?}");
    assert_eq!(shop.rows(&["id"]).len(), 420);

    shop.rig.pipeline.backend.data.delete(&before[&february].0[0].blob, None).unwrap();
    assert_eq!(shop.report(&["--from", "2026-03-01"], &["orders/count"]), ["200", "20"], "February is not read");
}

#[test]
fn every_row_is_counted_and_names_its_place_in_the_archived_page() {
    let shop = Shop::new();
    let mut page = ["a", "b", "c", "d", "a"].map(|id| order(id, "03-09T10:00:00")).to_vec();
    page.insert(1, order("bad", "03-09T10:00:00").with(json!({"nmId": "n/a"})));
    let run = shop.deliver(&page, &[])["runs"][0].clone();
    assert_eq!(
        line(&run, &["status", "rows/read", "rows/accepted", "rows/rejected", "rows/skipped"]),
        "committed 6 4 1 1"
    );
    let (offerline, id) = (&shop.rig.offerline, run["run"].as_str().unwrap());
    let rejected: Value = serde_json::from_str(&offerline.text(&["runs", "rejected", id])).unwrap();
    assert_eq!(line(&rejected, &["row", "reason"]), "2 field `nmId`: expected a whole number, found \"n/a\"");

    let rows = offerline.text(&["sales", "rows", "--to", "2026-03-31"]);
    let rows: Vec<Value> = rows.lines().map(|row| serde_json::from_str(row).unwrap()).collect();
    assert_eq!(lines(&rows, &["id", "row"]), ["a 6", "b 3", "c 4", "d 5"]);
    for row in rows {
        let page = blob_names::raw(&Default::default(), row["payload"].as_str().unwrap().parse().unwrap());
        let page: Value = serde_json::from_reader(shop.rig.pipeline.backend.data.open(&page, None).unwrap()).unwrap();
        assert_eq!(page[row["row"].as_u64().unwrap() as usize - 1]["srid"], row["id"]);
        assert_eq!(row["run"], run["run"]);
    }
}

/// A row's versions from the oldest, each with another price. Some share a time, and some move to another month.
fn versions(rng: &mut fastrand::Rng, id: &str) -> Vec<Value> {
    let (mut hour, mut is_settled) = (0, false);
    let version = |number: u32| {
        let is_a_tie = !is_settled && rng.bool();
        is_settled = if is_a_tie { true } else { rng.bool() };
        hour += u32::from(!is_a_tie);
        let day = format!("0{}-0{}T10:00:00", rng.u8(1..=3), rng.u8(1..=3));
        let row = match id.starts_with('S') {
            true => sale(id, "any", &day).with(json!({"forPay": u8::from(is_settled)})),
            false => order(id, &day).with(json!({"isCancel": is_settled})),
        };
        row.changed(&format!("03-09T{hour:02}:00:00")).with(json!({"priceWithDisc": number, "nmId": rng.u8(1..=2)}))
    };
    (1..=4).map(version).collect()
}

#[test]
fn any_order_and_repetition_of_pages_gives_the_same_rows() {
    for seed in 0..6 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut pages, mut expected) = (vec![[Vec::new(), Vec::new()]; 6], BTreeMap::new());
        for number in 0..30 {
            let id = format!("{}{number}", ["o", "S"][number % 2]);
            for version in versions(&mut rng, &id).into_iter().take(1 + number % 4) {
                expected.insert(id.clone(), format!("{id} {}", line(&version, &["date", "nmId", "priceWithDisc"])));
                pages[rng.usize(..6)][number % 2].push(version);
            }
        }
        pages.extend_from_within(rng.usize(..3)..);
        rng.shuffle(&mut pages);
        let shop = Shop::new();
        for mut page in pages {
            page.iter_mut().for_each(|rows| rng.shuffle(rows));
            shop.deliver(&page[0], &page[1]);
        }
        let mut stored = shop.rows(&["id", "date", "nm_id", "price_with_disc"]);
        stored.sort();
        assert_eq!(stored, expected.into_values().collect::<Vec<_>>(), "seed {seed}");
    }
}
