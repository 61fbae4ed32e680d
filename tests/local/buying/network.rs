use std::time::Duration;

use offerline_domain::{Characteristic, TenantId};
use offerline_records::buying::CharacteristicMap;

use super::*;
use crate::fetching::rig::Rig;

const STOCKED: &str = "sku,brand,seller,warehouse,stock\n";

fn trace(offerline: &Offerline, sku: &str) -> String {
    let trace = &offerline.list(&["trace", sku])[0]["trace"];
    let warehouses = each(&trace["warehouses"], &["name", "trust"]).join(", ");
    format!("{}: {warehouses}", line(trace, &["manufacturer", "distributes", "supplier", "seller/id", "best_effort"]))
}

#[test]
fn a_trace_is_best_effort_until_its_parties_are_known_and_follows_the_network() {
    let offerline = Offerline::local();
    offerline.write(
        "mart.csv",
        format!("{STOCKED}1,Voltra,s7,Tver,5\n1,Voltra,s7,manufacturer:Plant,900\n1,Voltra,s7,Hub,1\n"),
    );
    offerline.json(&["ingest", "mart.csv", "--no-match"]);
    assert_eq!(trace(&offerline, "1"), "Voltra - mart s7 true: manufacturer:Plant origin, Hub seller, Tver seller");
    offerline.text(&["serve", "--once"]);
    assert_eq!(
        trace(&offerline, "1"),
        "Voltra observed mart s7 false: manufacturer:Plant origin, Hub seller, Tver seller"
    );

    offerline.apply(
        "[tenants.default.network]
        distributes = [{ supplier = 'mart', manufacturer = 'VOLTRA' }]
        listed_on = [{ supplier = 'acme', marketplace = 'mart', seller = 's7' }]
        warehouses = [{ supplier = 'mart', name = 'Tver', trust = 'distributor' }]",
    );
    assert_eq!(
        trace(&offerline, "1"),
        "VOLTRA declared mart s7 true: manufacturer:Plant origin, Tver distributor, Hub seller"
    );
    offerline.ingest("acme", "sku,brand,price\nA1,Klemmo,1.00\n");
    assert_eq!(line(&offerline.export(&["offers"])[1], &["trace/seller/supplier", "trace/best_effort"]), "acme false");
    assert_eq!(
        lines(&offerline.list(&["network", "relationships"]), &["from", "relation", "to", "evidence"]),
        ["acme distributes Klemmo observed", "acme listed_on mart declared", "mart distributes VOLTRA declared"]
    );
    let csv = offerline.text(&["export", "offers", "--format", "csv"]);
    assert!(
        csv.contains(",VOLTRA → mart → s7,manufacturer:Plant (origin) → Tver (distributor) → Hub (seller),false"),
        "{csv}"
    );
}

#[test]
fn the_daily_rebuild_drops_what_no_offer_names_any_more() {
    let rig = Rig::new();
    let named = || {
        let warehouses = each(&rig.offerline.list(&["network"])[0]["warehouses"], &["name"]);
        [lines(&rig.offerline.list(&["network", "relationships"]), &["to"]), warehouses].concat()
    };
    rig.offerline.ingest("acme", format!("{STOCKED}1,Voltar,,North,5\n"));
    rig.offerline.ingest("acme", format!("{STOCKED}1,Voltra,,South,5\n"));
    let after = |hours: u64| {
        offerline_ports::Clock::sleep(&*rig.clock, Duration::from_secs(hours * 3600));
        rig.pipeline.tick_network(&rig.operations().tenant).unwrap();
        rig.work();
        named()
    };
    assert_eq!(after(1), ["Voltar", "Voltra", "North", "South"]);
    assert_eq!(after(23).len(), 4);
    assert_eq!(after(1), ["Voltra", "South"]);
}

#[test]
fn a_run_that_changes_nothing_starts_no_job() {
    let rig = Rig::new();
    rig.offerline.ingest("acme", "sku,price\n1,1.00\n2,2.00\n");
    assert_eq!(rig.offerline.ingest("acme", "sku,price\n2,2.00\n1,1.00\n")["status"], "committed");
    let has_job = |id| rig.pipeline.jobs().get(&TenantId::default(), id).unwrap().is_some();
    assert_eq!(["network-1", "network-2"].map(has_job), [true, false]);
}

#[test]
fn an_unknown_code_is_proposed_once_for_each_supplier_until_it_is_decided() {
    let rig = Rig::new();
    let (offerline, operations) = (&rig.offerline, rig.operations());
    for source in ["acme", "bolt"] {
        offerline.ingest(source, "sku,name,price,Colour,Amps,Shelf\n1,Fuse,1.00,red,500,A\n2,Fuse,1.00,red,630,B\n");
    }
    let proposed =
        || each(&serde_json::json!(operations.proposals(10).unwrap().codes), &["supplier", "code", "example_value"]);
    assert_eq!(proposed(), ["acme Amps 500", "acme Shelf A", "bolt Amps 500", "bolt Shelf A"]);

    let [acme, bolt] = ["acme", "bolt"].map(|name| name.parse().unwrap());
    let map =
        |code: &str, to, unit| operations.map_codes(&acme, &[code.into()], to, unit).map_err(|error| error.code());
    assert_eq!(map("Amps", Some("rated_current"), Some("kg")).err(), Some("refused"));
    assert_eq!(map("Volts", Some("rated_current"), None).err(), Some("not_found"));
    map("amps", Some("rated current"), Some("mA")).and(map("Shelf", None, None)).unwrap();
    assert_eq!(proposed(), ["bolt Amps 500", "bolt Shelf A"]);

    let map = CharacteristicMap::load(&rig.pipeline.backend, &TenantId::default()).unwrap();
    let stated = [Characteristic { name: "Amps".into(), value: "500".into(), ..Characteristic::default() }];
    let canonical =
        |supplier| each(&serde_json::json!(map.canonical(supplier, &stated)), &["name", "value/number", "unit"]);
    assert_eq!((canonical(&acme), canonical(&bolt)), (vec!["rated_current 0.5 A".into()], vec![]));
}
