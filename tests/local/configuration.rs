use super::*;

#[test]
fn a_fault_points_at_its_line_and_nothing_is_applied() {
    let offerline = Offerline::local();
    offerline.ingest("acme", feed("A1,Fuse,1.10,40"));
    let faults = [
        "[tenants.north.sources.acme]\nsuplier = 'acme'",
        "[tenants.north.sources.acme]\ncurrency = 'euros'",
        "[tenants.north.sources.acme]\npattern = 'a[.csv'",
        "[tenants.north.sources.acme]\ndiscontinue_after = 0",
        "[tenants.north.sources.acme]\nexpected_every = 'often'",
        "[tenants.north]\nmax_file_size = 'huge'",
        "[tenants.north]\n[tenants.'../south']",
        "[tenants.north]\n[tenants.default.sources.acme]\nsupplier = 'another'",
    ];
    for fault in faults {
        let answer = offerline.apply(fault);
        let message = answer["message"].as_str().unwrap_or_else(|| panic!("{fault} was applied"));
        assert!(message.starts_with("offerline.toml") && message.contains("line 2"), "{message}");
    }
    assert_eq!(offerline.json(&["--tenant", "north", "sources"])["code"], "not_found");
}

#[test]
fn applying_again_changes_only_what_differs() {
    let offerline = Offerline::local();
    let changes = |text| lines(offerline.apply(text).as_array().unwrap(), &["source", "change"]);
    let first = "[tenants.north.sources]\nacme.expected_every = '2 days'\nbolt.currency = 'EUR'\ncord = {}";
    assert_eq!(changes(first), ["acme created", "bolt created", "cord created", "- created"]);
    let second = "[tenants.north.sources]\nacme.expected_every = '2 days'\nbolt.currency = 'USD'";
    assert_eq!(changes(second), ["cord removed", "acme unchanged", "bolt updated", "- unchanged"]);
}

#[test]
fn a_file_named_catalogue_is_not_taken_for_the_tenants_own() {
    let offerline = Offerline::local();
    offerline.write("catalogue_2027-01-02.csv", feed(""));
    let refusal = offerline.json(&["ingest", "catalogue_2027-01-02.csv"]);
    assert!(refusal["message"].as_str().unwrap().contains("name its source"), "{refusal}");
    assert_eq!(offerline.json(&["ingest", "catalogue_2027-01-02.csv", "--source", "acme"])["status"], "committed");
}
