use rust_xlsxwriter::Workbook;

use super::*;

fn quote(offerline: &Offerline, list: impl AsRef<[u8]>, options: &[&str]) -> Value {
    offerline.write("order.csv", list);
    offerline.json(&[&["quote", "order.csv"], options].concat())
}

fn outcomes(quote: &Value) -> Vec<String> {
    assert!(quote["lines"].is_array(), "{quote}");
    each(&quote["lines"], &["status", "best/supplier", "best/total"])
}

#[test]
fn a_list_as_people_save_it_is_priced_as_a_clean_one_is() {
    let offerline = market();
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write(0, 0, "Deliver to gate 4").unwrap();
    let sheet = workbook.add_worksheet();
    sheet.write_row(2, 1, ["EAN", "Qty"]).unwrap().write_row(3, 1, [4_006_381_333_931.0, 120.0]).unwrap();
    sheet.write_row(4, 1, [4_032_248_855_865.0, 12.5]).unwrap();
    let utf16 =
        "\u{FEFF}Артикул\tКол-во\r\nA1\t120\r\nA2\t12,5\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let lists: [Vec<u8>; 11] = [
        "article,quantity\nA1,120\nA2,12.5\n".into(),
        "A1;120\nA2;12,5".into(),
        "120 pcs\tA1\n12.5 m\tA2\n".into(),
        "Order 17 for the depot;;;\n\nNo.;Item;Art.-Nr.;Menge\n1;Breaker; A1 ;120\n;Cable;;\n2;Cable;=\"A2\";12,50\nTotal;;;132,5\n".into(),
        "SKU,Qty,Order qty,Unit\nA1,500,120,\nA2,9000,1250,cm\n".into(),
        "Manufacturer,MPN,Qty\nVOLTRA,vb1 c16,120\nCabella,NYM315,12.5\n".into(),
        b"Artikelnummer;St\xFCckzahl\r\nA1;120\r\nA2;12,5\r\n".into(),
        "Order,SKU,Qty,Amount\nPO-7,A1,120,600.00\nPO-7,A2,12.5,11.88\n".into(),
        "Brand,SKU,Qty\nTotal,A1,120\nTotal,A2,12.5\nTotal,,132.5\n".into(),
        utf16,
        workbook.save_to_buffer().unwrap(),
    ];
    for list in lists {
        let (quote, list) = (quote(&offerline, &list, &[]), String::from_utf8_lossy(&list));
        assert_eq!(outcomes(&quote), ["priced bolt 480.00", "priced bolt 11.25"], "{list}");
        assert_eq!(quote["totals"]["EUR"], "491.25", "{list}");
    }
}

#[test]
fn a_line_in_doubt_is_said_to_be_and_is_not_priced() {
    let offerline = market();
    let list = format!(
        "sku;ean;qty\n77;;1\nA9;;1\nA1;{CABLE};1\nA4;;1\nA1;;\nA1;;1.000\nA1;;-2\n;4.00638E+12;1\nA1;;3 kg\nA1;;2\n"
    );
    let answer = quote(&offerline, list, &[]);
    let statuses =
        "ambiguous unknown ambiguous on_request no_quantity unreadable unreadable unreadable no_offer priced";
    assert_eq!(each(&answer["lines"], &["status"]).join(" "), statuses);
    assert_eq!(answer["lines"][0]["note"], "it names different products as: SKU of acme, SKU of bolt");
    assert_eq!(answer["totals"]["EUR"], "10.00");
    assert_eq!(outcomes(&quote(&offerline, "77,2\n", &["--skus-of", "bolt"])), ["priced bolt 120.00"]);

    assert_refused(&quote(&offerline, "sku,qty,quantity\nA1,1,2\n", &[]), "both `qty` and `quantity`");
    assert_refused(&quote(&offerline, "order,sku,qty\n4711,A1,2\n", &[]), "both `order` and `qty`");
    assert_refused(&quote(&offerline, "sku,site 4\nA1,12\n", &[]), "if `site 4` holds the quantities");
    assert_refused(&quote(&offerline, "1,A1,12\n2,A2,5\n", &[]), "no row is a header");
    assert_refused(&quote(&offerline, "A1,1\n", &["-o", "order.csv"]), "overwrite");
}

#[test]
fn a_quantity_beside_a_suppliers_sku_is_in_that_suppliers_unit() {
    let answer = quote(&market(), "sku,qty\nB2,2\nA2,2\n", &[]);
    assert_eq!(each(&answer["lines"], &["unit", "best/total"]), ["km 1800.00", "m 1.80"]);
}

#[test]
fn the_tenants_own_number_and_unit_come_before_a_suppliers() {
    let offerline = market();
    offerline.import("catalogue", format!("sku,name,gtin,unit\n77,Cable,{CABLE},km\n"));
    let answer = quote(&offerline, "article,qty\n77,2\nA1,1\n", &[]);
    assert_eq!(each(&answer["lines"], &["found_by", "best/total"]), ["catalogue 1800.00", "SKU of acme 5.00"]);
    let own_only = quote(&offerline, "article,qty\n77,2\nA1,1\n", &["--skus-of", "catalogue"]);
    assert_eq!(each(&own_only["lines"], &["status"]), ["priced", "unknown"]);
}

#[test]
fn a_quoted_pack_is_the_named_articles_and_a_price_with_no_unit_is_not_for_a_pack() {
    let offerline = Offerline::local();
    let listed = |supplier: &str, columns: &str, row: &str| {
        offerline
            .ingest(supplier, format!("sku,name,gtin,currency,{columns}\n{supplier}1,Clamp,4006381333931,EUR,{row}\n"))
    };
    let best = |order: &str| {
        offerline.write("order.csv", format!("article,quantity,unit\n{order}\n"));
        line(
            &offerline.json(&["quote", "order.csv"])["lines"][0],
            &["best/supplier", "best/total", "best/order_quantity"],
        )
    };
    listed("a", "price,unit,pack size", "30,pack,50");
    listed("c", "price", "0.65");
    listed("d", "price,unit,pack size", "14,pack,20");
    assert_eq!([best("a1,2,"), best("a1,2,pack")], ["a 60.00 2"; 2]);
    listed("b", "price,unit", "0.40,pcs");
    assert_eq!(best("a1,2,"), "b 40.00 100");
    assert!(!best("4006381333931,2,pack").starts_with('c'));
}

#[test]
fn a_brands_discount_holds_for_all_of_its_spellings() {
    let offerline = Offerline::local();
    for (supplier, brand, price) in [("a", "ИЭК", 100), ("b", "ООО IEK", 105), ("c", "IEK", 110)] {
        offerline
            .ingest(supplier, format!("sku,name,brand,gtin,price,currency\n1,Box,{brand},4006381333931,{price},EUR\n"));
    }
    offerline.import("discounts", "supplier,brand,discount\n*,IEK,20%\n");
    let offers = &offerline.json(&["compare", "4006381333931"])[0]["offers"];
    assert_eq!(each(offers, &["supplier", "unit_price"]), ["a 80.00", "b 84.00", "c 88.00"]);
}
