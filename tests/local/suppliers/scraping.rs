//! Web pages, and markup that drifts.

use offerline_domain::Reliability;
use offerline_domain::fetch::FetchKind::Full;

use super::FULL;
use super::desk::Desk;
use crate::support::supplier::{Answer, Supplier};

const MANIFEST: &str = r#"
    decimal_mark = ","
    [calls.products]
    request.url = "/shop/list"
    paging = { by = "link", next = "$.next" }
    [maps.products]
    sku = "$.sku"
    name = "$.name"
    url = "$.url"
    prices = [{ amount = "$.price" }]
    characteristics = [{ each = "$.facts[*]", name = "$.name", value = "$.value" }]
    media = [{ each = "$.photos[*]", url = "$" }]
    [calls.products.html]
    records = "li.product"
    page.next = "a[rel=next] @href"
    fields.sku = "@data-sku"
    fields.name = "h2"
    fields.url = "h2 a @href"
    fields.price = ".price"
    fields.photos = ["img @src"]
    fields.facts = { each = "tr", fields = { name = "th", value = "td" } }
"#;
const PRICE: &str = "<p class='buy'><b class='price css-1x9'>1.299&nbsp;€</b></p>";

/// Two pages of three products. The state is each one's price markup.
fn site() -> Supplier<[&'static str; 6]> {
    Supplier::start([PRICE; 6], |prices, call| {
        let (first, next) = if call.query("p") == "2" { (3, "") } else { (0, "<a rel=next href='?p=2'>") };
        let product = |n: usize| {
            let facts = "<table><tr><th>Länge<td>5 m</table>";
            format!(
                "<li class='product' data-sku=S{n}><h2>\n <a href='p/{n}'>Kabel &amp;\n Co</a></h2><img src=/i/{n}.jpg>{}{facts}",
                prices[n]
            )
        };
        Answer::bytes(200, format!("<ul>{}</ul>{next}", (first..first + 3).map(product).collect::<String>()))
    })
}

fn desk(url: &str, more: &str) -> Desk {
    Desk::new(url, &format!("{FULL}{MANIFEST}{more}"))
}

#[test]
fn a_web_page_gives_degraded_offers() {
    let site = site();
    site.with(|prices| prices[5] = "<s class=price>9,00 €</s> <b class=price>7,00 €</b>");
    let rows = desk(&site.url, "").rows(Full, &[]);
    assert_eq!(rows.lines(), (0..5).map(|n| format!("S{n} [1299] -")).collect::<Vec<_>>());
    assert!(rows.rejected[0].starts_with("3 S5: `prices.amount` at `$.price`: expected one value"), "{rows:?}");
    let (terms, description) = (&rows.offers[4].1.terms, &rows.offers[4].1.description);
    assert_eq!(
        (terms.reliability, terms.prices[0].currency.as_ref().unwrap().as_str()),
        (Reliability::Degraded, "EUR")
    );
    assert_eq!((description.name.as_deref(), &*description.characteristics[0].name), (Some("Kabel & Co"), "Länge"));
    assert_eq!(description.url.as_deref().unwrap(), format!("{}/shop/p/4", site.url));
    assert_eq!(description.media[0].url, format!("{}/i/4.jpg", site.url));
}

#[test]
fn drifted_markup_delivers_nothing_until_an_operator_accepts_it() {
    let site = site();
    let mut first = desk(&site.url, "");
    first.rows(Full, &[]);
    site.with(|prices| prices[..2].copy_from_slice(&["", "<i class='price sale'>5 €</i>"]));
    assert_eq!(first.rows(Full, &[]).offers.len(), 6, "a few products may differ");

    site.with(|prices| *prices = ["<b class=cost>1 €</b>"; 6]);
    assert!(first.fault(Full, &[]).starts_with("Drift(\"products: `price` is in only 0 of 6 records"));
    site.with(|prices| *prices = ["<p class=shipping><b class=price>4,90 €</b></p>"; 6]);
    assert!(first.fault(Full, &[]).contains("to `p.shipping > b.price`; to accept it"));

    let mut accepted = Desk { bookmark: first.bookmark, ..desk(&site.url, "version = 2") };
    assert_eq!(accepted.rows(Full, &[]).lines()[0], "S0 [4.90] -");
}

#[test]
fn a_page_with_no_records_is_drift_and_not_an_empty_catalogue() {
    let site = Supplier::start((), |(), _| Answer::bytes(200, "<h1>Are you a robot?</h1>"));
    assert_eq!(desk(&site.url, "").fault(Full, &[]), "Drift(\"products: `html.records` matches nothing\")");
}
