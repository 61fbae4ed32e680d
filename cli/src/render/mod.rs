//! Answers as tables for people.

mod admin;
mod offers;
mod runs;

use std::fmt::Display;

use comfy_table::{CellAlignment, ContentArrangement, Table, presets};
use jiff::Timestamp;
use offerline_records::observation::Figures;

pub use admin::{applied, audit, jobs, sources, sweeps};
pub use offers::history;
pub use runs::{preview, run_in_full, run_in_short, run_summary, runs, samples};

/// Suppliers' text must not be able to move the cursor or recolour the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

/// A heading that starts with `>` is that of a column of numbers. Columns with nothing in them are left out.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    if_none: &str,
) -> String {
    let rows: Vec<[String; N]> = rows.into_iter().collect();
    if rows.is_empty() {
        return if_none.into();
    }
    let shown: Vec<usize> = (0..N).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
    table.set_header(shown.iter().map(|&column| headings[column].trim_start_matches('>').to_uppercase()));
    table.add_rows(rows.iter().map(|row| shown.iter().map(|&column| printable(&row[column]))));
    for (column, &number) in table.column_iter_mut().zip(&shown) {
        column.set_padding((0, 2));
        if headings[number].starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
        // An id that is folded over two lines cannot be copied.
        if matches!(headings[number], "run" | "job" | "sku" | "fetch" | "event") {
            column.set_constraint(comfy_table::ColumnConstraint::ContentWidth);
        }
    }
    table.trim_fmt() + "\n"
}

pub fn or_blank(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn time(at: Timestamp) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string()
}

pub fn price(figures: &Figures) -> String {
    let Some(amount) = figures.price else {
        return if figures.on_request { "on request".into() } else { String::new() };
    };
    let currency = or_blank(figures.currency.as_ref().map(|currency| format!(" {currency}")));
    format!("{amount}{currency}{}", or_blank(figures.price_per.map(|per| format!(" per {per}"))))
}

pub fn stock(figures: &Figures) -> String {
    let availability = figures.in_stock.map(|is_in| if is_in { "in stock" } else { "out of stock" });
    figures.stock.map_or_else(|| or_blank(availability), |count| count.to_string())
}
