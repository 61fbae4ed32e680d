use offerline_domain::Fields;

use super::*;

#[test]
fn titles_headings_totals_and_footnotes_are_not_offers() {
    let list = read(
        "Nordlicht GmbH;;\nAll prices in EUR;;\n\nSKU;Name;Price\n1;2;3\nPipes;;\nB1;Pipe 3/4\" black;6.10\n;;\n\
         ;Fittings;\nB2;Elbow;0.90\nSKU;Name;Price\nB3;Tee;\n;Total:;7.00\n* while stocks last;;\n",
    );
    assert_eq!(list.lines(), ["B1|Pipe 3/4\" black|6.10 EUR|", "B2|Elbow|0.90 EUR|", "B3|Tee||"]);
    let categories: Vec<_> = list.values().iter().map(|offer| offer.description.category.as_deref().unwrap()).collect();
    assert_eq!(categories, ["Pipes", "Fittings", "Fittings"]);
    assert_eq!((list.skipped.len(), list.rejected.len()), (6, 0));
}

#[test]
fn a_heading_with_a_code_of_its_own_is_not_an_offer() {
    let rows: String = (100..125).map(|n| format!("{n};Насос {n};шт;10\n")).collect();
    let list = read(format!("Код;Наименование;Ед. изм.;Цена\n7;Насосы;;\n{rows}G_1;Скидка 5;;\n200;Кран;шт;\n"));
    assert_eq!((list.offers.len(), list.skipped.len()), (26, 2));
    assert_eq!(list.first().description.category.as_deref(), Some("Насосы"));
}

#[test]
fn a_product_named_total_is_an_offer() {
    assert_eq!(read("Name;Price\nTotal Quartz 5W-40;31\nTotal;31\n").skus(), ["Total Quartz 5W-40"]);
}

#[test]
fn a_bad_row_is_rejected_with_its_key_and_reason() {
    let list = read(
        "sku,name,price,stock\nB1,Pump,2.60,#REF!\nB2,Seal,n/a,1\nB3,Nut,-4,1\nB4,Bolt,1,20,5\n,,3,1\nB6,4.10,7\nB7,Cap,1.10,2\nB8,Lid,1.10,2\n",
    );
    assert_eq!(list.skus(), ["B7", "B8"]);
    assert_eq!(
        list.reasons(),
        [
            "2 B1: column `stock`: expected a stock count or availability, found \"#REF!\"",
            "3 B2: column `price`: expected a price, found \"n/a\"",
            "4 B3: column `price`: expected a price that is not negative, found \"-4\"",
            "5 B4: the row has 5 cells, and the header has 4",
            "6 -: the row has no SKU and no name",
            "7 B6: the row has 3 cells, and the header has 4",
        ]
    );
}

#[test]
fn absent_empty_and_zero_are_three_things() {
    let list = read("sku,name,price,stock\nB1,Pump,0,0\nB2,Seal,,\nB3,Nut,2,>10\nB4,Cap,2,in stock\n");
    assert_eq!(list.lines(), ["B1|Pump|on request|0", "B2|Seal||", "B3|Nut|2|>10", "B4|Cap|2|in stock"]);
    assert!(list.get("B2").unwrap().stated.contains(Fields::PRICES | Fields::STOCK));
    assert_eq!(read("sku,stock\nB1,4\n").first().stated, Fields::STOCK);
}

#[test]
fn without_a_sku_the_key_is_derived_and_the_report_says_so() {
    let list = read("Produit;Couleur;Prix\nGant  nitrile;Bleu;4,20\nGant nitrile;Noir;4,40\n");
    assert_eq!(list.skus(), ["Gant nitrile / Bleu", "Gant nitrile / Noir"]);
    assert!(list.reading.notes[0].contains("derived from name and variant"));
    let long = read(format!("Name;Price\n{0}a;1\n{0}b;2\n", "я".repeat(600)));
    assert!(long.skus()[0] != long.skus()[1] && long.skus()[0].len() < 500);
    assert_eq!(read("EAN;Price\n4006381333931;2\n").skus(), ["4006381333931"]);
}

#[test]
fn an_action_column_deletes() {
    let list = read("sku,price,action\nB1,2,update\nB2,,DELETE\n");
    assert_eq!((list.skus(), list.deleted[0].sku.as_str()), (vec!["B1"], "B2"));
    assert_eq!(read("Артикул;Цена;Удалить\nB1;2;нет\nB2;3;да\n").deleted.len(), 1);
}

#[test]
fn a_second_table_with_other_columns_is_refused() {
    assert!(
        refusal("SKU;Name;Price;Stock\nB1;Pump;2;7\n\nSKU;Name;Stock;Price\nB2;Seal;9;3\n")
            .contains("row 4 starts another table")
    );
    assert!(refusal("Name;Price EUR\nPump;2\nName;Price USD\nSeal;3\n").contains("row 3 starts another table"));
    assert!(refusal("Name;Price;Name;Price\nPump;2;Seal;3\n").contains("columns 2 and 4 are both headed `Price`"));
}

#[test]
fn products_that_share_a_name_or_a_sku_keep_apart_from_day_to_day() {
    let sizes = read("SKU;Size;Price\nT1;S;5\nT1;M;5\nT2;S;6\n");
    assert_eq!(sizes.skus(), ["T1 / S", "T1 / M", "T2 / S"]);
    assert_eq!(sizes.next_day(&[("list", b"SKU;Size;Price\nT2;S;7\n")]).unwrap().skus(), ["T2 / S"]);
    assert_eq!(read("Name;Length;Country;Price\nRod;1 m;DE;5\nRod;2 m;DE;9\n").skus(), ["Rod / 1 m", "Rod / 2 m"]);
    let headed = read("Name;Price\nOak;\nShelf;20\nPine;\nShelf;12\n");
    assert_eq!(headed.skus(), ["Shelf / Oak", "Shelf / Pine"]);
    assert!(headed.reading.notes[1].contains("keys include the category heading"));
    assert_eq!(read("SKU;Name;Price\nT1;Tee;5\nT1;Top;6\n").skus(), ["T1", "T1"]);
}

#[test]
fn namesakes_that_differ_in_price_or_stock_are_numbered() {
    let file = "Name;Price;Stock\nRod;5;1\nRod;5;1\nRod;9;4\n";
    let list = read(file);
    assert_eq!(list.skus(), ["Rod", "Rod", "Rod (2)"]);
    assert_eq!(list.next_day(&[("list", file.as_bytes())]).unwrap().recognised.len(), 3);
    assert_eq!(list.next_day(&[("list", b"Name;Price;Stock\nRod;9;4\n")]).unwrap().skus(), ["Rod"]);
    assert_eq!(read("Name;Warehouse;Stock\nRod;Lyon;1\nRod;Metz;4\n").skus(), ["Rod", "Rod"]);
}
