use offerline_domain::fetch::FetchKind;

use super::{Rig, outcome};
use crate::support::lines;
use crate::support::supplier::{Answer, Supplier};

const STOCK: &str = r#"<yml_catalog><shop><offers>
<offer id="1" available="true"><vendorCode>260505</vendorCode><price>999</price><param name="quantity">14</param></offer>
<offer id="2" available="true"><vendorCode>103544</vendorCode><param name="quantity">0</param></offer>
</offers></shop></yml_catalog>"#;

#[test]
fn the_price_list_and_the_stock_file_fill_one_offer() {
    let supplier = Supplier::start((), |_, call| match call.path.as_str() {
        "/ftp/keaz.xls" if call.query.keys().any(|time| time.parse::<u32>().is_ok()) => {
            Answer::bytes(200, include_bytes!("keaz.xls"))
        }
        "/uploads/products-electro-msk.yml" => Answer::bytes(200, STOCK),
        _ => Answer::bytes(404, ""),
    });
    let source = |file| {
        let settings = format!("{{ file = '{file}', base_url = '{}' }}", supplier.url);
        format!("[tenants.default.sources.{file}]\nconnector = 'keaz'\nsupplier = 'keaz'\nsettings = {settings}\n")
    };
    let rig = Rig::new();
    rig.configure(&["prices", "stock"].map(source).concat());
    for expected in ["completed committed", "skipped not_modified"] {
        assert_eq!(["prices", "stock"].map(|file| outcome(&rig.fetch(file, FetchKind::Full, &[]))), [expected; 2]);
    }
    let offers = lines(&rig.offerline.export(&["offers"]), &["sku", "price", "currency", "vat_included", "stock"]);
    assert_eq!(offers, ["103544 1830 RUB true 0", "260505 412.8 RUB true 14"]);
}
