use super::*;

#[test]
fn shopify_variants_take_their_products_description() {
    let list = read(
        "Handle,Title,Vendor,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Qty,Variant Price,Variant Compare At Price,Image Src\n\
         mug,Mug,Clay,Size,Small,,3,8.00,9.00,a.jpg\nmug,,,,Large,MUG-L,0,11.00,,\nmug,,,,,,,,,b.jpg\n\
         jar,Jar,Clay,Title,Default Title,,-1,5.00,,\n",
    );
    assert_eq!(
        list.lines(),
        ["Clay / mug / Small|Mug Small|8.00; Other 9.00|3", "MUG-L|Mug Large|11.00|0", "Clay / jar|Jar|5.00|-1"]
    );
    let large = list.get("MUG-L").unwrap();
    assert_eq!(
        (large.description.brand.as_deref(), characteristics(large)),
        (Some("Clay"), vec!["Size: Large".to_owned()])
    );
    assert_eq!((list.reading.format.as_str(), list.skipped.len()), ("shopify", 1));
}

#[test]
fn woocommerce_parents_are_not_offers_and_the_id_stands_in_for_a_sku() {
    let list = read(
        "ID,Type,SKU,Name,In stock?,Stock,Sale price,Regular price,Date sale price ends,Attribute 1 name,Attribute 1 value(s)\n\
         7,variable,cap,Cap,1,,,,,Colour,\"Red, Blue\"\n8,variation,,Cap - Red,1,parent,9,12,2027-05-01 23:59:59,Colour,Red\n\
         9,\"simple, virtual\",gift,Gift card,0,'-2,,20,,,\n",
    );
    assert_eq!(list.lines(), ["8|Cap - Red|12; Sale 9|in stock", "gift|Gift card|20|-2"]);
    let ends: Vec<_> = list.first().terms.prices.iter().map(|price| price.valid_to).collect();
    assert_eq!(ends, [None, Some(jiff::civil::date(2027, 5, 1))]);
}

#[test]
fn a_google_merchant_table_is_read() {
    let list = read(
        "id\ttitle\tavailability\tprice\tsale_price\tsale_price_effective_date\n\
         007\tLamp\tout_of_stock\t15.00 CAD\t12.00 CAD\t2027-02-24T13:00-0800/2027-02-28T15:30-0800\n",
    );
    assert_eq!(list.lines(), ["007|Lamp|15.00 CAD; Sale 12.00 CAD|out of stock"]);
    assert_eq!(list.first().terms.prices[1].valid_to, Some(jiff::civil::date(2027, 2, 28)));
}
