//! XLSX, XLSB, XLS and ODS, through calamine.

mod ods;
mod sheet;

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::BufReader;
use std::panic::{AssertUnwindSafe, catch_unwind};

use calamine::{Dimensions, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsb, Xlsx};
use zip::ZipArchive;

use crate::document::Document;
use crate::{ReadError, limits};
pub use sheet::Sheet;

const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";

pub fn is_workbook(document: &Document<'_>) -> bool {
    document.is_zip() || document.head().starts_with(COMPOUND_FILE)
}

pub struct Workbook<'a> {
    document: &'a Document<'a>,
    sheets: Sheets<BufReader<File>>,
    /// By sheet. calamine does not report an ODS file's.
    ods_merges: HashMap<String, Vec<Dimensions>>,
}

impl<'a> Workbook<'a> {
    pub fn open(document: &'a Document<'a>) -> Result<Self, ReadError> {
        let mut ods_merges = HashMap::new();
        let file = document.to_file()?;
        let sheets = if document.is_zip() {
            let mut zip = ZipArchive::new(&file).map_err(|error| document.refuse(error))?;
            check_parts(document, &mut zip)?;
            let (is_ods, is_xlsb) =
                (zip.index_for_name("content.xml").is_some(), zip.index_for_name("xl/workbook.bin").is_some());
            if is_ods {
                ods_merges = ods::survey(document, &mut zip)?;
            }
            let file = BufReader::new(file);
            match () {
                () if is_ods => Sheets::Ods(guarded(document, || Ods::new(file))?),
                () if is_xlsb => Sheets::Xlsb(guarded(document, || Xlsb::new(file))?),
                () => Sheets::Xlsx(guarded(document, || Xlsx::new(file))?),
            }
        } else if file.metadata()?.len() > limits::XLS_BYTES {
            return Err(
                document.refuse(format_args!("is past the limit of {} MiB for an XLS file", limits::XLS_BYTES >> 20))
            );
        } else if memchr::memmem::find(document.head(), b"E\0n\0c\0r\0y\0p\0t\0i\0o\0n\0I\0n\0f\0o\0").is_some() {
            return Err(document.refuse("is protected by a password"));
        } else {
            Sheets::Xls(guarded(document, || Xls::new(BufReader::new(file)))?)
        };
        Ok(Self { document, sheets, ods_merges })
    }

    /// The name of each worksheet, and whether it is visible.
    pub fn sheet_names(&self) -> Vec<(String, bool)> {
        let worksheets = self.sheets.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        worksheets.map(|sheet| (sheet.name.clone(), sheet.visible == SheetVisible::Visible)).collect()
    }

    pub fn sheet<'w>(&'w mut self, name: &'w str) -> Result<Sheet<'w>, ReadError> {
        let Self { document, sheets, ods_merges } = self;
        let merges = match sheets {
            Sheets::Xlsx(book) => guarded(document, || book.merge_cells_by_sheet_name(name))?,
            Sheets::Xlsb(book) => guarded(document, || book.merge_cells_by_sheet_name(name))?,
            Sheets::Xls(book) => guarded(document, || book.merge_cells_by_sheet_name(name))?,
            Sheets::Ods(_) => ods_merges.remove(name).unwrap_or_default(),
        };
        Ok(Sheet::new(document, sheets, name, merges))
    }
}

/// calamine keeps every part but the sheets in memory, and trusts the archive for their sizes.
fn check_parts(document: &Document<'_>, zip: &mut ZipArchive<&File>) -> Result<(), ReadError> {
    let mut unpacked = 0_u64;
    for index in 0..zip.len() {
        let part = zip.by_index_raw(index).map_err(|error| document.refuse(error))?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        unpacked = unpacked.saturating_add(part.size());
        if part.size() > limits::WORKBOOK_PART_BYTES && !name.contains("worksheets/") {
            return Err(document.refuse(format_args!(
                "its part {name} is past the limit of {} MiB",
                limits::WORKBOOK_PART_BYTES >> 20
            )));
        }
    }
    if unpacked > document.max_unpacked_bytes() {
        return Err(document
            .refuse(format_args!("unpacks to more than the limit of {} MiB", document.max_unpacked_bytes() >> 20)));
    }
    Ok(())
}

/// Runs a calamine call. It can panic on a damaged file, which is the file's fault like any error.
fn guarded<T, E: Display>(document: &Document<'_>, call: impl FnOnce() -> Result<T, E>) -> Result<T, ReadError> {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(outcome) => outcome.map_err(|error| document.refuse(format_args!("is not a readable spreadsheet: {error}"))),
        Err(_) => Err(document.refuse("is a damaged spreadsheet")),
    }
}
