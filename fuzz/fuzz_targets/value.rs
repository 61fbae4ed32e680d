#![no_main]

use offerline_domain::Number;
use offerline_formats::value::{self, DecimalMark};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for mark in [None, Some(DecimalMark::Point), Some(DecimalMark::Comma)] {
        if let Ok(Some(number)) = value::number(text, mark) {
            assert!(number.0.abs() < Number::LIMIT.0);
            assert_eq!(value::number(&number.to_string(), Some(DecimalMark::Point)), Ok(Some(number)));
        }
        if let Ok(Some(price)) = value::price(text, mark, None) {
            offerline_fuzz::check_price(&price);
        }
        let _ = (value::amount(text, mark), value::basis(text, mark), value::stock(text, mark));
    }
    if let Ok(Some(date)) = value::date(text) {
        assert!(value::date(&date.to_string()).is_ok());
    }
    let _ = (value::currency(text, None), value::currency_in(text, None), value::percent(text));
    let _ = (value::delivery_term(text), value::flag(text), value::key(text, Some(text)));
});
