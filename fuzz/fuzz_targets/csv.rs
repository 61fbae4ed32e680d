#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> libfuzzer_sys::Corpus {
    offerline_fuzz::check(&["csv", "tsv", "shopify", "woocommerce"], &[bytes])
});
