//! What calamine does not tell about an ODS file: its merged cells, and how large its repeats will make it.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;

use calamine::Dimensions;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::document::Document;
use crate::{ReadError, limits};

/// The merged ranges of each sheet. Refuses a file whose sheets, as full grids, are past the limit.
pub fn survey(
    document: &Document<'_>,
    zip: &mut ZipArchive<&File>,
) -> Result<HashMap<String, Vec<Dimensions>>, ReadError> {
    let content = zip.by_name("content.xml").map_err(|error| document.refuse(error))?;
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(BufReader::new(content)), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut merges, mut sheet) = (HashMap::<String, Vec<Dimensions>>::new(), String::new());
    let (mut row, mut rows, mut column, mut extent, mut cells_before) = (0_u32, 0, 0_u32, (0_u64, 0_u64), 0);
    loop {
        buffer.clear();
        let element = match reader
            .read_event_into(&mut buffer)
            .map_err(|error| document.refuse(format_args!("is a damaged spreadsheet: {error}")))?
        {
            Event::Start(element) => element,
            Event::Eof => return Ok(merges),
            _ => continue,
        };
        let count = |name| attribute(&element, name).and_then(|count| count.parse().ok()).unwrap_or(1_u32).max(1);
        match element.name().as_ref() {
            "table:table" => {
                cells_before += extent.0 * extent.1;
                (sheet, row, rows, extent) = (attribute(&element, "table:name").unwrap_or_default(), 0, 0, (0, 0));
            }
            "table:table-row" => {
                (row, rows, column) = (row.saturating_add(rows), count("table:number-rows-repeated"), 0)
            }
            "table:table-cell" | "table:covered-table-cell" => {
                let spanned = count("table:number-rows-spanned");
                if spanned > 1 {
                    merges
                        .entry(sheet.clone())
                        .or_default()
                        .push(Dimensions::new((row, column), (row.saturating_add(spanned - 1), column)));
                }
                column = column.saturating_add(count("table:number-columns-repeated"));
                if attribute(&element, "office:value-type").is_some() {
                    extent = (row.saturating_add(rows).into(), extent.1.max(column.into()));
                }
                if extent.0 * extent.1 > limits::ODS_CELLS - cells_before {
                    return Err(document
                        .refuse(format_args!("is past the limit of {} cells for an ODS file", limits::ODS_CELLS)));
                }
            }
            _ => {}
        }
    }
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let attribute = element.try_get_attribute(name).ok()??;
    Some(quick_xml::escape::unescape(&attribute.value).ok()?.into_owned())
}
