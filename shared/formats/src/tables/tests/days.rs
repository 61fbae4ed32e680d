//! One source over several days: fingerprints and the remembered layout.

use super::*;

impl Collected {
    fn then(&self, file: impl AsRef<[u8]>) -> Self {
        self.next_day(&[("list", file.as_ref())]).unwrap()
    }

    fn departures(&self, file: &str) -> Vec<String> {
        let stored = serde_json::from_str(&serde_json::to_string(&self.reading.layout).unwrap()).unwrap();
        assert_eq!(self.reading.layout, stored);
        self.then(file).reading.layout.departures_from(&stored)
    }
}

#[test]
fn unchanged_rows_are_recognised_wherever_they_move() {
    let rows = filler(1500, "3.50");
    let first = read(format!("sku,name,price,stock\nB1,Pump,2,1\n{rows}"));
    let shuffled: Vec<_> = rows.lines().rev().collect();
    let second = first.then(format!("sku,name,price,stock\r\nB1,Pump,2.1,1\r\n{}", shuffled.join("\r\n")));
    assert_eq!((second.skus(), second.recognised.len(), second.restarts), (vec!["B1"], 1500, 0));
}

#[test]
fn the_same_bytes_under_another_header_or_heading_are_read_again() {
    assert_eq!(read("sku,price,stock\nB1,2,7\n").then("sku,stock,price\nB1,2,7\n").lines(), ["B1||7|2"]);
    let first = read("sku,name,price\nPumps,,\nB1,Pump,2\nSeals,,\nB2,Seal,3\n");
    assert_eq!(first.then("sku,name,price\nSeals,,\nB2,Seal,3\nB1,Pump,2\n").skus(), ["B1"]);

    let rows = filler(1500, "3");
    let late_heading = read(format!("sku,name,price,stock\n{rows}B1,Pump,2,1\n"))
        .then(format!("sku,name,price,stock\n{rows}Pumps,,,\nB1,Pump,2,1\n"));
    assert_eq!(
        (late_heading.first().description.category.as_deref(), late_heading.recognised.len()),
        (Some("Pumps"), 1500)
    );
}

#[test]
fn the_remembered_decimal_mark_settles_only_what_today_leaves_open() {
    let first = read("sku;price\nB1;1.50\nB2;2.500\n");
    assert_eq!(first.then("sku;price\nB1;1.500\n").lines(), ["B1||1.500|"]);
    assert_eq!(first.then("sku;price\nB1;1,50\nB2;2.500\n").lines(), ["B1||1.50|", "B2||2500|"]);

    let rows = filler(1500, "3.500");
    let first = read(format!("sku,name,price,stock\nB1,Pump,2.5,1\n{rows}"));
    assert_eq!(first.then(format!("sku,name,price,stock\n{rows}")).recognised.len(), 1499);
    let changed = first.then(format!("sku,name,price,stock\n{rows}B1,Pump,\"2,5\",1\n"));
    assert_eq!((prices(changed.first()).as_str(), changed.recognised.len()), ("3500", 0));
}

#[test]
fn reordered_and_added_columns_give_equal_offers() {
    let first = read("sku,name,price A,price B,stock X,stock Y,colour,weight\nB1,Pump,2,3,4,5,red,9\n");
    let file = "comment,weight,colour,stock Y,stock X,price B,price A,name,sku\n,9,red,5,4,3,2,Pump,B1\n";
    assert_eq!((read(file).values(), first.then(file).values()), (first.values(), first.values()));
    assert!(first.departures(file).is_empty());
    assert_eq!(read("sku,name,price,note\nB1,Pump,2,\n").values(), read("sku,name,price\nB1,Pump,2\n").values());
}

#[test]
fn an_added_column_takes_over_neither_the_key_nor_the_headline_price() {
    let second = read("code,dealer price\nB1,2\n").then("sku,code,price,dealer price\nX9,B1,5,2\n");
    assert_eq!(second.lines(), ["B1||2; 5|"]);
}

#[test]
fn a_lost_column_or_another_shape_departs_from_the_feed() {
    let first = read("SKU;Name;Price;RRP;Stock on 01.03.2027;Note\nB1;Pump;2;3;4;x\n");
    assert_eq!(
        first.departures("SKU;Name;RRP;Stock\nB1;Pump;3;4\n"),
        ["the column `Price`, which was read as price, is gone"]
    );
    assert!(first.departures("Код;Цена\n1;2\n")[0].contains("another shape"));
    assert!(first.departures("sku,name,Preis,rrp,Stock on 02.03.2027\nB1,Pump,2,3,4\n").is_empty());
    assert_eq!(crate::Layout::of_shape("yml").departures_from(&first.reading.layout).len(), 1);
}
