use offerline_domain::Number;
use offerline_domain::sales::{Tally, Turnover};
use offerline_operations::sales::{Cost, NoCost, SalesLine, SalesReport};
use offerline_records::sales::ArticleLink;

use crate::render::{or_blank, printable, table, time};

fn roubles(amount: Number) -> String {
    format!("{:.2}", amount.0.round_dp(2))
}

fn tally(Tally { count, amount }: Tally) -> String {
    or_blank((count > 0).then(|| format!("{count} for {}", roubles(amount))))
}

fn cost(cost: &Cost) -> String {
    let currency = or_blank(cost.currency.as_ref().map(|currency| format!(" {currency}")));
    let unit = or_blank(cost.unit.as_ref().map(|unit| format!("/{unit}")));
    format!("{}{currency}{unit}{}", cost.amount, or_blank(cost.includes_vat.then_some(" with VAT")))
}

fn figures(sums: &Turnover) -> [String; 5] {
    let for_pay = or_blank((sums.sales.count + sums.returns.count > 0).then(|| roubles(sums.for_pay)));
    [tally(sums.orders), tally(sums.cancellations), tally(sums.sales), tally(sums.returns), for_pay]
}

fn advice(why: NoCost) -> &'static str {
    match why {
        NoCost::NoProduct => "no product has its barcode or article; see `offerline sales link`",
        NoCost::SeveralProducts => "its barcode or article is that of several products; see `offerline sales link`",
        NoCost::NoPrice => "no supplier had a price on that day",
        NoCost::NotComparable => "the suppliers' prices differ in currency, unit or VAT",
        NoCost::SizesDiffer => "its sizes do not cost the same; pass --by-barcode",
    }
}

pub fn report(SalesReport { from, to, lines, total }: &SalesReport) -> String {
    let Some(first) = lines.first() else { return format!("No orders or sales from {from} to {to}.") };
    let has_several_accounts = lines.iter().any(|line| line.account != first.account);
    let row = |line: &SalesLine| {
        let [orders, cancelled, sales, returns, for_pay] = figures(&line.turnover);
        [
            line.day.to_string(),
            line.nm_id.to_string(),
            or_blank(line.barcode.as_ref()),
            or_blank(has_several_accounts.then_some(&line.account)),
            or_blank(line.supplier_article.as_ref()),
            orders,
            cancelled,
            sales,
            returns,
            for_pay,
            line.cost.as_ref().map_or_else(|| or_blank(line.no_cost.map(NoCost::as_str)), cost),
            or_blank(line.cost.as_ref().map(|cost| &cost.supplier)),
        ]
    };
    let mut last: [String; 12] = Default::default();
    last[0] = "total".into();
    last[5..10].clone_from_slice(&figures(total));
    let headings = [
        "day",
        "nmId",
        "barcode",
        "account",
        "article",
        ">orders",
        ">cancelled",
        ">sales",
        ">returns",
        ">for pay",
        ">cost",
        "supplier",
    ];
    let mut text = format!("Moscow days from {from} to {to}, in roubles\n");
    text += &table(headings, lines.iter().map(row).chain([last]), "");
    let reasons: std::collections::BTreeSet<NoCost> = lines.iter().filter_map(|line| line.no_cost).collect();
    text.extend(reasons.into_iter().map(|why| format!("{}: {}.\n", why.as_str(), advice(why))));
    let remarks = [
        (total.unpriced, "Sales and returns whose amounts Wildberries has yet to fill in"),
        (total.other, "Rows that are neither a sale nor a return, and are left out"),
    ];
    text.extend(remarks.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{what}: {count}.\n")));
    text
}

pub fn link(verb: &str, preposition: &str, link: &ArticleLink) -> String {
    let size = or_blank(link.barcode.as_ref().map(|barcode| format!(", barcode {barcode},")));
    printable(&format!("{verb} nmId {}{size} {preposition} the product of {} {}.", link.nm_id, link.supplier, link.sku))
}

pub fn links(links: &[ArticleLink]) -> String {
    let row = |link: &ArticleLink| {
        let ArticleLink { nm_id, barcode, supplier, sku, linked_at, .. } = link;
        [nm_id.to_string(), or_blank(barcode.as_ref()), supplier.to_string(), sku.to_string(), time(*linked_at)]
    };
    table(["nmId", "barcode", "supplier", "sku", "linked"], links.iter().map(row), "No article is linked by hand.")
}
