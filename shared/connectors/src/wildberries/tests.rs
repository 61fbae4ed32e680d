use super::*;

const ORDER: &str =
    r#""srid": "a.1", "date": "2026-03-01T23:30:00", "lastChangeDate": "2026-03-02T00:10:00.125", "nmId": 7"#;

fn sampled(name: &str, body: &str) -> Result<Vec<Value>, String> {
    let note = PageNote { name: name.into(), ..PageNote::default() };
    sample(&note, &mut body.as_bytes(), 10).map_err(|error| error.to_string())
}

fn order(fields: &str) -> Value {
    sampled("orders", &format!("[{{{ORDER}, {fields}}}]")).unwrap().remove(0)
}

#[test]
fn amounts_and_barcodes_keep_their_digits() {
    for (written, read) in [("123456789012.123456", "123456789012.123456"), ("1.5e3", "1500"), ("\" 10.50\"", "10.5")] {
        assert_eq!(order(&format!(r#""priceWithDisc": {written}"#))["price_with_disc"], read);
    }
    let row = order(r#""barcode": 46012345678931234567890, "supplierArticle": "\u0410-007", "techSize": """#);
    assert_eq!(row["barcode"], "46012345678931234567890");
    assert_eq!((&row["supplier_article"], &row["size"]), (&json!("А-007"), &Value::Null));
}

#[test]
fn times_are_moscows_unless_they_state_an_offset() {
    let cancelled_at = |time| order(&format!(r#""isCancel": true, "cancelDate": "{time}""#))["cancelled_at"].clone();
    for time in ["2026-03-02T01:00:00", "2026-03-01T22:00:00Z", "2026-03-02T01:00:00+03:00"] {
        assert_eq!(cancelled_at(time), "2026-03-02T01:00:00", "{time}");
    }
    assert_eq!(cancelled_at("0001-01-01T00:00:00"), Value::Null);
}

#[test]
fn an_unreadable_row_has_a_reason_and_spares_its_neighbours() {
    let page =
        format!(r#"[7, {{"srid": "b"}}, {{{ORDER}, "totalPrice": "n/a"}}, {{{ORDER}, "forPay": 1e15}}, {{{ORDER}}}]"#);
    let rows = sampled("orders", &page).unwrap();
    let reasons: Vec<&str> = rows.iter().filter_map(|row| row["rejected"].as_str()).collect();
    let expected = [
        "expected an object, found 7",
        "field `date` has no value",
        "field `totalPrice`: expected an amount, found \"n/a\"",
        "field `forPay`: expected an amount, found 1e15",
    ];
    assert_eq!((&reasons[..], &rows[4]["id"]), (&expected[..], &json!("a.1")));
    assert_eq!(sampled("sales", &format!("[{{{ORDER}}}]")).unwrap()[0]["rejected"], "field `saleID` has no value");
}

#[test]
fn a_page_that_is_no_whole_list_is_refused() {
    let long_row = format!(r#"[{{"brand": "{}"}}]"#, "x".repeat(2 << 20));
    let cases = [
        ("", "ends before"),
        (&format!("[{{{ORDER}}},"), "ends before"),
        ("<html>", "not a list"),
        (r#"{"errors": []}"#, "not a list"),
        ("[] []", "not a list"),
        (&long_row, "more than 1 MiB"),
    ];
    for (page, cause) in cases {
        let refusal = sampled("orders", page).unwrap_err();
        assert!(refusal.starts_with("orders: ") && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn a_base_url_that_could_carry_a_secret_into_the_archive_is_refused() {
    let built = |settings: Value| build(settings.as_object().unwrap()).map(drop);
    for url in ["ftp://127.0.0.1", "http://user:word@127.0.0.1", "http://127.0.0.1/?key=1", "127.0.0.1"] {
        assert!(built(json!({"base_url": url})).unwrap_err().contains("`base_url` must be"), "{url}");
    }
    assert!(built(json!({"base": "http://127.0.0.1"})).unwrap_err().contains("unknown field `base`"));
}
