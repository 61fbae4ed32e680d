use super::*;

#[test]
fn a_file_without_a_header_is_refused_with_a_mapping_that_reads_it() {
    let file = "K-10;Ball valve brass;4,20\nK-11;Gate valve steel;6,95\n";
    let list = read_as_advised(file);
    assert_eq!(list.lines(), ["K-10|Ball valve brass|4.20|", "K-11|Gate valve steel|6.95|"]);
}

#[test]
fn the_mapping_overrides_what_is_recognised() {
    let file = "Offer 7\nSKU:Size:Price:Gold EUR:Stock:Margin\nB1:XL:9:7:3:40\n";
    let mapping =
        "separator = ':'\nheader_row = 2\nignore = ['margin', 5]\n[columns]\nsku = ['SKU', 2]\nprice = 'gold eur'";
    let list = try_read(file, mapping).unwrap();
    assert_eq!((list.lines(), characteristics(list.first())), (vec!["B1 / XL||7 EUR|".to_owned()], vec![]));
    let fields: Vec<_> = list.reading.layout.columns().into_iter().map(|(_, field)| field).collect();
    assert_eq!(fields, ["sku", "sku", "ignored", "price", "ignored", "ignored"]);
}

#[test]
fn a_mapping_names_headers_in_any_language() {
    let list = try_read(
        "Cennik\nIndeks,Nazwa,Kwota\nB1,Zawór,4\n",
        "columns = { sku = 'Indeks', name = 'Nazwa', price = 'Kwota' }",
    );
    assert_eq!(list.unwrap().lines(), ["B1|Zawór|4|"]);
    let cyrillic = encoding_rs::IBM866.encode("Код;Цена\nБ1;4\n").0;
    assert_eq!(try_read(cyrillic, "encoding = 'cp866'").unwrap().lines(), ["Б1||4|"]);
}

#[test]
fn a_mapped_column_that_is_not_there_is_refused() {
    let error = try_read("sku,price\nB1,2\n", "columns.price = 'Gold'").unwrap_err().to_string();
    assert!(error.starts_with("list: the mapping reads price from the column `Gold`, which is not there"), "{error}");
}

#[test]
fn a_mistake_in_a_mapping_is_reported_with_its_line() {
    for mistake in [
        "seperator = ';'",
        "separator = ';;'",
        "encoding = 'morse'",
        "decimal_mark = ';'",
        "columns.prize = 1",
        "columns.price = 0",
    ] {
        let error = toml::from_str::<Mapping>(&format!("header_row = 1\n{mistake}")).unwrap_err().to_string();
        assert!(error.contains("line 2"), "{error}");
    }
}

#[test]
fn a_mapping_survives_being_stored() {
    let text =
        "sheet = ['A', 2]\nseparator = \"\\t\"\nencoding = 'cp1251'\ndate_order = 'month_first'\ncolumns.sku = 1";
    let mapping: Mapping = toml::from_str(text).unwrap();
    assert_eq!(serde_json::from_str::<Mapping>(&serde_json::to_string(&mapping).unwrap()).unwrap(), mapping);
}
