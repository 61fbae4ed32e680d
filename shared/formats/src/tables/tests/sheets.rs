use super::archives::zip;
use super::*;

/// A sheet's attributes, its rows, and its merged ranges. Cells have `|` between them. One that parses as a number is
/// stored as one, unless `'` comes first; `@` before a number gives it the format `00000`.
type Sheet<'a> = (&'a str, &'a [&'a str], &'a [&'a str]);

fn xlsx(sheets: &[Sheet<'_>]) -> Vec<u8> {
    const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let cell = |row: usize, column: char, text: &str| match text {
        "" => String::new(),
        _ if text.starts_with('#') => format!(r#"<c r="{column}{row}" t="e"><v>{text}</v></c>"#),
        _ if text.starts_with('=') => format!(r#"<c r="{column}{row}"><f>{}</f><v/></c>"#, &text[1..]),
        _ if text.starts_with('@') => format!(r#"<c r="{column}{row}" s="1"><v>{}</v></c>"#, &text[1..]),
        _ if text.parse::<f64>().is_ok() => format!(r#"<c r="{column}{row}"><v>{text}</v></c>"#),
        _ => format!(r#"<c r="{column}{row}" t="inlineStr"><is><t>{}</t></is></c>"#, text.trim_start_matches('\'')),
    };
    let (mut parts, mut names, mut links) = (Vec::new(), String::new(), String::new());
    for (id, (attributes, rows, merges)) in sheets.iter().enumerate() {
        let cells = |number, row: &str| {
            ('A'..).zip(row.split('|')).map(|(column, text)| cell(number, column, text)).collect::<String>()
        };
        let rows: String = (1..)
            .zip(*rows)
            .map(|(number, row)| format!(r#"<row r="{number}">{}</row>"#, cells(number, row)))
            .collect();
        let merges: String = merges.iter().map(|range| format!(r#"<mergeCell ref="{range}"/>"#)).collect();
        parts.push((
            format!("xl/worksheets/{id}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData><mergeCells>{merges}</mergeCells></worksheet>"),
        ));
        names += &format!(r#"<sheet {attributes} sheetId="{id}" r:id="s{id}"/>"#);
        links += &format!(r#"<Relationship Id="s{id}" Type="{RELATIONS}/worksheet" Target="worksheets/{id}.xml"/>"#);
    }
    let styles = r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs></styleSheet>"#;
    parts.extend([
        ("_rels/.rels".into(), format!(r#"<Relationships><Relationship Id="w" Type="{RELATIONS}/officeDocument" Target="xl/workbook.xml"/></Relationships>"#)),
        ("xl/workbook.xml".into(), format!(r#"<workbook xmlns:r="{RELATIONS}"><sheets>{names}</sheets></workbook>"#)),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")),
        ("xl/styles.xml".into(), styles.into()),
    ]);
    zip(&parts.iter().map(|(name, content)| (name.as_str(), content)).collect::<Vec<_>>())
}

fn ods(rows: &str) -> Vec<u8> {
    let content = format!(
        r#"<office:document-content><office:body><office:spreadsheet><table:table table:name="A">{rows}</table:table></office:spreadsheet></office:body></office:document-content>"#
    );
    zip(&[
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        ("content.xml", &content),
    ])
}

fn ods_cell(text: &str, attributes: &str) -> String {
    format!(r#"<table:table-cell office:value-type="string" {attributes}><text:p>{text}</text:p></table:table-cell>"#)
}

#[test]
fn numeric_cells_are_read_as_people_see_them() {
    let rows = [
        "SKU|EAN|Price",
        "5012|4006381333931|7.099999999999999",
        "@17||1.125",
        "400638133393||'2,50",
        "9||#DIV/0!",
        "1234567890123456789||1",
    ];
    let list = read(xlsx(&[(r#"name="A""#, &rows, &[])]));
    assert_eq!(list.lines(), ["5012||7.1|", "00017||1.125|", "400638133393||2.50|"]);
    assert_eq!(list.first().description.gtin.as_deref(), Some("4006381333931"));
    assert_eq!(list.reasons()[0], "5 9: column `Price`: expected a price, found \"#DIV/0!\"");
    assert_eq!(list.rejected.len(), 2);
}

#[test]
fn every_visible_sheet_with_offers_is_read() {
    let book = xlsx(&[
        (r#"name="Notes""#, &["Terms of sale"], &[]),
        (r#"name="Taps""#, &["SKU|Price", "B1|2"], &[]),
        (r#"name="Old" state="hidden""#, &["SKU|Price", "B1|1"], &[]),
        (r#"name="Pipes""#, &["", "|Preis|Art.-Nr.", "|3|B2"], &[]),
    ]);
    let list = read(&book);
    assert_eq!((list.lines(), list.reading.notes.len()), (vec!["B1||2|".to_owned(), "B2||3|".to_owned()], 2));
    let place = list.offers[1].place;
    assert_eq!((list.reading.sections[0][usize::from(place.section)].as_str(), place.row), ("Pipes", 3));
    assert_eq!(try_read(&book, "sheet = 'Old'").unwrap().lines(), ["B1||1|"]);
    assert_eq!(list.next_day(&[("list", &book)]).unwrap().recognised.len(), 2);
    assert_eq!(read(zip(&[("book.xlsx", &book)])).reading.sections[0][1], "book.xlsx/Taps");
}

#[test]
fn merged_headers_span_their_columns_and_merged_cells_fill_down() {
    let rows = ["Name|Size|Price, €|", "||Dealer|Retail", "Glove|S|4|6", "|M|5|", "Cap||2|3"];
    let list = read(xlsx(&[(r#"name="A""#, &rows, &["A1:A2", "B1:B2", "C1:D1", "A3:A4", "D3:D4"])]));
    assert_eq!(
        list.lines(),
        ["Glove / S|Glove|4 EUR; List 6 EUR|", "Glove / M|Glove|5 EUR; List 6 EUR|", "Cap|Cap|2 EUR; List 3 EUR|"]
    );

    let row = |first: String, rest: [&str; 2]| {
        format!("<table:table-row>{first}{}</table:table-row>", rest.map(|text| ods_cell(text, "")).concat())
    };
    let rows = [
        row(ods_cell("Name", ""), ["Size", "Price"]),
        row(ods_cell("Glove", r#"table:number-rows-spanned="2""#), ["S", "4"]),
        row("<table:covered-table-cell/>".to_owned(), ["M", "5"]),
    ];
    assert_eq!(read(ods(&rows.concat())).lines(), ["Glove / S|Glove|4|", "Glove / M|Glove|5|"]);
}

#[test]
fn a_damaged_or_oversized_spreadsheet_is_refused() {
    let cell = ods_cell("x", r#"table:number-columns-repeated="1000""#);
    assert!(
        refusal(ods(&format!(r#"<table:table-row table:number-rows-repeated="90000">{cell}</table:table-row>"#)))
            .contains("past the limit")
    );
    assert!(refusal([b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", &[7; 900][..]].concat()).contains("spreadsheet"));
    assert!(refusal(zip(&[("[Content_Types].xml", "<Types/>")])).contains("spreadsheet"));
}

#[test]
fn prices_that_were_never_calculated_are_refused() {
    assert!(refusal(xlsx(&[(r#"name="A""#, &["SKU|Price|Stock", "B1|=2*3|4"], &[])])).contains("have no results"));
}
