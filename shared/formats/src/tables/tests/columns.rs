use jiff::civil::date;

use super::*;
use crate::Field;
use crate::tables::columns::Heading;

#[test]
fn headers_in_five_languages_are_recognised() {
    let headers = [
        (
            Some(Field::Sku),
            "SKU|Item #|Part No.|productCode|Код товара|Артикул постачальника|Art.-Nr.|Réf.|N° article|Stock code",
        ),
        (Some(Field::Name), "Product Name|Наименование товара, услуги|Назва|Artikelbezeichnung 1|Désignation|LIBELLE"),
        (
            Some(Field::Price),
            "Unit Price|price_usd|Цена за шт, руб.|Опт|Ціна з ПДВ|EK netto|Nettopreis|P.U. HT|€|Prix d'achat|Dealer|Cost",
        ),
        (Some(Field::ListPrice), "List price|Розничная цена|Listenpreis|VK brutto|Prix de vente TTC|Retail"),
        (
            Some(Field::RecommendedPrice),
            "RRP|MSRP (USD)|РРЦ|UVP inkl. MwSt.|Prix public conseillé|Рекомендованная розничная цена",
        ),
        (Some(Field::SalePrice), "Sale price|Цена со скидкой|Aktionspreis|Prix promo"),
        (Some(Field::OtherPrice), "Old price|Compare At Price|Старая цена|Cost per item"),
        (
            Some(Field::Stock),
            "Qty on hand|Остаток на 01.03.2027|Кол-во, шт|Залишок|Lagerbestand|Stock Lyon|Qté|Склад Казань",
        ),
        (Some(Field::Gtin), "EAN-13|Штрих-код|Code-barres|GTIN/EAN"),
        (Some(Field::Vat), "VAT %|Ставка НДС|MwSt.|TVA"),
        (Some(Field::PackSize), "Кол-во в упаковке|VPE|Colisage|Case qty"),
        (
            None,
            "Price group|Shipping cost|Tariff code|Код ТН ВЭД|Low stock amount|Количество полюсов|Meta title|Сумма НДС|Price change",
        ),
    ];
    let headers =
        headers.into_iter().flat_map(|(field, headers)| headers.split('|').map(move |header| (header, field)));
    let wrong: Vec<_> = headers
        .map(|(header, field)| (header, field, Heading::new(header).field()))
        .filter(|(_, wanted, found)| wanted != found)
        .collect();
    assert_eq!(wrong, []);
}

#[test]
fn a_price_header_gives_kind_currency_vat_tier_and_basis() {
    let list = read("SKU;UVP inkl. MwSt.;Preis ab 100;Preis pro 100 m, € netto;Listenpreis\nB1;9;4;5;7\n");
    assert_eq!(prices(list.first()), "4 from 100; 5 EUR per 100 m ex VAT; List 7; Recommended 9 with VAT");
    let list = read("Артикул;Цена с НДС 20%;Цена без НДС;Цена от 50 000 руб;Старая цена\nB1;12;10;9;0\n");
    assert_eq!(prices(list.first()), "10 ex VAT; 12 with VAT; 9 RUB");
}

#[test]
fn a_price_with_vat_still_comes_before_a_tier() {
    let list = read("SKU;Price 10+;Price inc VAT\nB1;4;6\n");
    let day = date(2027, 1, 1);
    assert_eq!(offerline_domain::headline(&list.first().terms.prices, day).map(price_text).unwrap(), "6 with VAT");
}

#[test]
fn the_whole_offer_model_is_read_from_columns() {
    let list = read(
        "SKU,Seller,Name,Brand,MPN,EAN,ETIM class,Category,Description,URL,Image 1,Image 2,Datasheet,Price,Currency,VAT,Price unit,\
         Valid from,Valid to,Qty break 1,Price 1,Stock,Incoming,ETA,Lead time,Unit,Pack size,MOQ,Order multiple,Weight (kg),Updated\n\
         B1,north,Cable,Volta,V-1,4006381333931,EC000057,Wire,Soft,https://x.test/b1,\"a.jpg, b.jpg\",c.jpg,d.pdf,80,eur,19%,100,\
         2027-01-01,31.03.2027,500,75,40,200,2027-02-01,2-4 days,m,50 m,100,4x25,1.5,today\n",
    );
    let Offer { terms, description, .. } = list.first();
    assert_eq!(list.offers[0].key.seller.as_deref(), Some("north"));
    assert_eq!(prices(list.first()), "80 EUR per 100; 75 EUR from 500 per 100");
    let price = &terms.prices[0];
    assert_eq!(
        (price.vat.rate, price.valid_from, price.valid_to),
        (Some(19.into()), Some(date(2027, 1, 1)), Some(date(2027, 3, 31)))
    );
    assert_eq!((terms.forecast[0].quantity, terms.forecast[0].date), (Some(200.into()), Some(date(2027, 2, 1))));
    assert_eq!(terms.delivery.as_ref().map(|term| (term.min_days, term.max_days)), Some((Some(2), Some(4))));
    assert_eq!(
        (terms.unit.as_deref(), terms.pack_size, terms.min_order, terms.order_multiple),
        (Some("m"), Some(50.into()), Some(100.into()), None)
    );
    let texts = [
        &description.brand,
        &description.mpn,
        &description.gtin,
        &description.etim_class,
        &description.category,
        &description.text,
        &description.url,
    ];
    assert_eq!(
        texts.map(|text| text.as_deref().unwrap()),
        ["Volta", "V-1", "4006381333931", "EC000057", "Wire", "Soft", "https://x.test/b1"]
    );
    assert_eq!(
        description.media.iter().map(|media| media.url.as_str()).collect::<Vec<_>>(),
        ["a.jpg", "b.jpg", "c.jpg", "d.pdf"]
    );
    assert_eq!(characteristics(list.first()), ["Order multiple: 4x25", "Weight: 1.5 kg"]);
}

#[test]
fn stock_is_read_by_warehouse_and_never_counted_twice() {
    assert_eq!(warehouses(read("SKU;Stock Lyon;Stock Paris;Total stock\nB1;2;3;5\n").first()), ["Lyon: 2", "Paris: 3"]);
    assert_eq!(warehouses(read("SKU;Stock;Stock supplier\nB1;2;300\n").first()), ["-: 2"]);
    assert_eq!(warehouses(read("Артикул;Наличие;Остаток\nB1;да;7\n").first()), ["-: 7"]);
    let long = read("Артикул;Склад;Остаток\nB1;Основной склад;2\nB1;Тверь;3\n");
    assert_eq!(long.values().into_iter().flat_map(warehouses).collect::<Vec<_>>(), ["Основной склад: 2", "Тверь: 3"]);
}

#[test]
fn two_header_rows_are_read_as_one() {
    let list = read("Артикул;Наименование;Цена, руб.;;Остаток;\n;;опт;розница;Тверь;Омск\nB1;Кран;80;95;1;2\n");
    assert_eq!(list.lines(), ["B1|Кран|80 RUB; List 95 RUB|3"]);
    let list = read("Product;;Price;;Packing\nSKU;Name;1-9;10+;Weight\nB1;Tap;8;7;0.25\n");
    assert_eq!(list.lines(), ["B1|Tap|8 from 1; 7 from 10|"]);
    assert_eq!(read("SKU;Name;Price;Stock\n;;EUR;pcs\nB1;Tap;8;2\n").lines(), ["B1|Tap|8 EUR|2"]);
    assert_eq!(read("Номенклатура;Оптовая;Розничная\n;Цена;Цена\nКран;80;95\n").lines(), ["Кран|Кран|80; List 95|"]);
}

#[test]
fn values_settle_a_header_with_two_meanings() {
    assert_eq!(read("Nr;Artikel;Preis\n1;Hahn verchromt;8\n2;Sieb;2\n").skus(), ["Hahn verchromt", "Sieb"]);
    assert_eq!(read("Nr;Artikel;Preis\n10-4;Hahn verchromt;8\n").lines(), ["10-4|Hahn verchromt|8|"]);
    assert_eq!(read("Item,Description,Price\nT-100,Chrome tap,8\n").lines(), ["T-100|Chrome tap|8|"]);
    assert_eq!(read("Код;Артикул;Цена\n501;A-1;8\n502;A-1;9\n").skus(), ["501", "502"]);
    assert_eq!(read("Код;Артикул;Цена\n501;A-1;8\n502;;9\n").skus(), ["A-1", "502"]);
}

#[test]
fn a_column_of_money_under_an_unknown_header_is_not_passed_over() {
    assert!(refusal("SKU;Stock;Gold\nB1;4;12.50\n").contains("the column `Gold` may hold the prices"));
    assert_eq!(read("SKU;Stock;Gold\nB1;4;12.50 €\n").lines(), ["B1||12.50 EUR|4"]);
}

#[test]
fn a_sku_or_currency_under_an_unknown_header_is_found_and_reported() {
    let list = read("Indeks;Name;Price;Waluta\nZ-17;Tap;8;PLN\nZ-4;Lid;2;PLN\n");
    assert_eq!(list.lines()[0], "Z-17|Tap|8 PLN|");
    assert_eq!(list.reading.notes[0], "list: `Indeks` is read as sku, going by its values");
    assert_eq!(read("Модель;Цена\nKX-20;8\n").lines(), ["KX-20|KX-20|8|"]);
}

#[test]
fn settings_and_unused_columns_of_shop_exports_are_not_prices_or_stock() {
    let row = |sku| format!("{sku},0,12,7,0,1,1\n");
    let list = read(format!(
        "sku,price,retail price,qty,out_of_stock_qty,web_stock,recommended\n{}",
        ["B1", "B2", "B3"].map(row).concat()
    ));
    assert_eq!(list.lines()[0], "B1||List 12|7");
}

#[test]
fn a_header_of_four_rows_is_read_as_one() {
    let list = read("Артикул;Номенклатура;Оптовая\n;;RUB\n;;Включает НДС\n;;Цена\nB1;Кран;80\n");
    assert_eq!((list.lines(), list.rejected.len()), (vec!["B1|Кран|80 RUB with VAT|".to_owned()], 0));
}

#[test]
fn prices_in_cents_or_thousands_are_scaled() {
    assert_eq!(read("sku,price_cents\nB1,1999\n").lines(), ["B1||19.99|"]);
    assert_eq!(
        read("Артикул;Цена, тыс. руб.;Цена от 50 тыс. руб.\nB1;12;11000\n").lines(),
        ["B1||12000 RUB; 11000 RUB|"]
    );
}

#[test]
fn a_row_that_names_two_currencies_for_one_price_is_rejected() {
    assert_eq!(read("sku,price,currency\nB1,$5,EUR\nB2,$5,CAD\n").lines(), ["B2||5 CAD|"]);
    assert_eq!(read("sku,price USD,currency\nB1,5,EUR\nB2,5,USD\n").skus(), ["B2"]);
    assert_eq!(read("sku,price,currency,price RUB\nB1,5,EUR,450\n").lines(), ["B1||5 EUR; 450 RUB|"]);
}

#[test]
fn a_date_that_lost_its_format_is_read() {
    assert_eq!(read("sku,price,valid to\nB1,5,46082\n").first().terms.prices[0].valid_to, Some(date(2026, 3, 1)));
}
