//! Costs, quotes and the supplier network.

mod catalogue;
mod compare;
mod network;
mod quote;
mod sellers;

use serde_json::Value;

use crate::support::{Offerline, line, lines};

const BREAKER: &str = "4006381333931";
const CABLE: &str = "4032248855865";

/// Two suppliers. `bolt` has the cheaper breaker from 100 pieces, and sells cable by the kilometre.
fn market() -> Offerline {
    let offerline = Offerline::local();
    let acme = format!(
        "sku,name,brand,mpn,gtin,price excl. VAT,currency,unit,stock\n\
         A1,Breaker C16,Voltra,VB1-C16,{BREAKER},5.00,EUR,pcs,500\n\
         A2,Cable 3x1.5,Cabella,NYM-315,{CABLE},0.95,EUR,m,9000\n\
         77,Padlock,Lockit,PL-40,,3.00,EUR,pcs,10\n\
         A4,Contactor,Voltra,VC-25,,on request,EUR,pcs,0\n"
    );
    let bolt = format!(
        "sku,name,gtin,from qty,price excl. VAT,currency,unit,stock\n\
         B1,Breaker C16,{BREAKER},1,5.50,EUR,Stk,300\n\
         B1,Breaker C16,{BREAKER},100,4.00,EUR,Stk,300\n\
         B2,Cable 3x1.5,{CABLE},1,900,EUR,km,2\n\
         77,Wheelbarrow,,1,60,EUR,Stk,1\n"
    );
    for (source, feed) in [("acme", acme), ("bolt", bolt)] {
        assert_eq!(line(&offerline.ingest(source, feed), &["status", "rows/rejected"]), "committed 0");
    }
    offerline
}

impl Offerline {
    fn import(&self, what: &str, content: impl AsRef<[u8]>) -> Value {
        self.write("list.csv", content);
        self.json(&[what, "import", "list.csv"])
    }
}

fn each(list: &Value, paths: &[&str]) -> Vec<String> {
    lines(list.as_array().unwrap_or_else(|| panic!("not a list: {list}")), paths)
}

#[track_caller]
fn assert_refused(answer: &Value, cause: &str) {
    assert!(answer["message"].as_str().is_some_and(|message| message.contains(cause)), "{cause}: {answer}");
}
