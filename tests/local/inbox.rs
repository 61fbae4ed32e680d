use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;
use std::time::Duration;

use offerline_pipeline::Pipeline;
use offerline_ports::{Backend, Queue};
use sha2::{Digest, Sha256};

use super::*;

impl Offerline {
    fn drop_file(&self, key: &str, content: impl AsRef<[u8]>) {
        self.write(format!("data/drop/{key}"), content);
    }

    fn sweep(&self) -> Vec<String> {
        lines(&self.list(&["serve", "--once", "--settle", "0"]), &["tenant", "found", "opened"])
    }

    fn backend(&self) -> Backend {
        offerline_local::open(&self.folder.path().join("data")).unwrap()
    }

    /// The tenant's dropped files, with `_` for the date or time in their names.
    fn dropped(&self, tenant: &str) -> Vec<String> {
        let undated = |key: &str| match key.split_once("__") {
            Some((dated, name)) => format!("{}/___{name}", dated.rsplit_once('/').unwrap().0),
            None => key.to_owned(),
        };
        let blobs = self.backend().drop.list(&format!("{tenant}/")).unwrap();
        let mut keys: Vec<String> = blobs.iter().map(|blob| undated(&blob.key[tenant.len() + 1..])).collect();
        keys.sort();
        keys
    }

    fn sidecars(&self) -> Vec<Value> {
        let files =
            fs::read_dir(self.folder.path().join("data/drop/default/rejected")).unwrap().map(|it| it.unwrap().path());
        let sidecars = files.filter(|path| path.extension().unwrap() == "json");
        sidecars.map(|path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap()).collect()
    }
}

#[test]
fn a_dropped_file_is_audited_once_and_moved_without_overwriting() {
    let offerline = Offerline::local();
    let (name, first) = ("Прайс A+B 2027-01-01.csv", feed("A1,Fuse,1.10,40"));
    for content in [&first, &feed("A1,Fuse,1.20,40"), &feed("A1,Fuse,1.20,40")] {
        offerline.drop_file(&format!("default/inbox/{name}"), content);
        assert_eq!(offerline.sweep(), ["default 1 1"]);
    }
    assert_eq!(offerline.sweep(), ["default 0 0"]);
    let second_name = name.replace(".csv", " (2).csv");
    let moved = [format!("duplicate/___{name}"), format!("processed/___{second_name}"), format!("processed/___{name}")];
    assert_eq!(offerline.dropped("default"), moved);

    let (audit, runs) = (offerline.list(&["audit"]), offerline.list(&["runs"]));
    assert_eq!(
        lines(&runs, &["source", "status"]),
        ["прайс-a-b duplicate", "прайс-a-b committed", "прайс-a-b committed"]
    );
    assert_eq!(lines(&audit, &["action", "actor", "subject_type"]), ["ING_UPLOAD_RECEIVED SYSTEM INGESTION_IMPORT"; 3]);
    assert_eq!(audit[2]["subject_id"], runs[2]["run"]);
    assert_eq!(&audit[2]["subject_id"].as_str().unwrap()[14..15], "7", "a UUIDv7");
    let details = serde_json::json!({
        "file_name": name, "size": first.len(), "sha256": hex::encode(Sha256::digest(&first)),
        "key": format!("default/inbox/{name}"), "truncated": false, "source": "прайс-a-b",
    });
    assert_eq!(audit[2]["details"], details);
}

#[test]
fn the_source_is_the_pattern_then_the_folder_then_the_stem() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default.sources]\nacme.pattern = 'PL_*.csv'\nBolt = {}\ntwin.pattern = '*_both.*'");
    for key in ["other/pl_07.csv", "bolt/list.csv", "cord_2026-03-01.csv", "cord_2026-03-02.csv", "pl_both.csv"] {
        offerline.drop_file(&format!("default/inbox/{key}"), feed(&format!("A1,{key},1.10,40")));
    }
    for unfinished in ["cord.csv.part", ".DS_Store", "~$cord.xlsx"] {
        offerline.drop_file(&format!("default/inbox/{unfinished}"), "half");
    }
    assert_eq!(offerline.sweep(), ["default 5 5"]);
    let mut names = lines(&offerline.export(&["offers"]), &["supplier", "sku", "name"]);
    names.retain(|offer| offer.contains(" A1 "));
    assert_eq!(names, ["Bolt A1 bolt/list.csv", "acme A1 other/pl_07.csv", "cord A1 cord_2026-03-02.csv"]);
    assert_eq!(offerline.sidecars()[0]["reason"], "ambiguous_source");
}

#[test]
fn commerceml_files_that_come_one_by_one_are_joined() {
    let exchange =
        |body: String| format!("<КоммерческаяИнформация ВерсияСхемы=\"2.09\">{body}</КоммерческаяИнформация>");
    let offers = |fields: &str| {
        let offer = format!("<Предложение><Ид>id-1</Ид>{fields}</Предложение>");
        exchange(format!("<ПакетПредложений><Предложения>{offer}</Предложения></ПакетПредложений>"))
    };
    let price = |amount| {
        offers(&format!("<Цены><Цена><ЦенаЗаЕдиницу>{amount}</ЦенаЗаЕдиницу><Валюта>RUB</Валюта></Цена></Цены>"))
    };
    let product = "<Товар><Ид>id-1</Ид><Артикул>A1</Артикул><Наименование>Розетка</Наименование></Товар>";
    let files = [
        ("import.xml", exchange(format!("<Каталог><Товары>{product}</Товары></Каталог>"))),
        ("offers.xml", offers("<Наименование>Розетка</Наименование>")),
        ("prices.xml", price("110")),
        ("rests.xml", offers("<Остатки><Остаток><Количество>7</Количество></Остаток></Остатки>")),
        ("prices_2.xml", price("120")),
    ];
    let offerline = Offerline::local();
    for (name, content) in files {
        offerline.drop_file(&format!("default/inbox/{name}"), content);
        offerline.sweep();
    }
    assert_eq!(lines(&offerline.list(&["runs"]), &["source", "status"]), ["commerceml committed"; 5]);
    assert_eq!(offerline.state(), ["A1 120 7 active"]);

    // Earlier files say which offer a later one is about, and nothing else: they count no miss and restore no price.
    offerline.decide("undo", &offerline.list(&["runs"])[0]);
    offerline.write("rests.xml", offers("<Остатки><Остаток><Количество>6</Количество></Остаток></Остатки>"));
    assert_eq!(counts(&offerline.json(&["ingest", "rests.xml"])), "committed 1 0 0 1 0");
    offerline
        .write("import.xml", exchange(format!("<Каталог><Товары>{}</Товары></Каталог>", product.replace('1', "2"))));
    offerline.json(&["ingest", "import.xml"]);
    assert_eq!(offerline.state(), ["A1 110 6 active"]);
}

#[test]
fn a_name_in_another_spelling_or_encoding_finds_its_source() {
    let offerline = Offerline::local();
    offerline.ingest("Acme_Price", feed("A1,Fuse,1.10,40"));
    offerline.drop_file("default/inbox/acme price 2026-03-01.csv", feed("A1,Fuse,1.20,40"));
    offerline.write(OsStr::from_bytes(b"data/drop/default/inbox/acme-price/\xEF\xF0.csv"), feed("A1,Fuse,1.20,40"));
    offerline.sweep();
    assert_eq!(lines(&offerline.list(&["runs"]), &["source"]), ["Acme_Price"; 3]);
}

#[test]
fn a_file_of_another_shape_never_replaces_the_feed() {
    let offerline = Offerline::local();
    offerline.drop_file("default/inbox/acme/prices.csv", "sku,name,price\nA1,Fuse,1.10\n");
    offerline.sweep();
    offerline.drop_file("default/inbox/acme/stock.csv", "sku,stock\nA2,7\n");
    offerline.sweep();
    assert_eq!(offerline.state(), ["A1 1.10 - active"]);
    assert_eq!(line(&offerline.sidecars()[0], &["file", "status", "reason"]), "stock.csv held shape_changed");
}

#[test]
fn a_drop_for_one_tenant_leaves_nothing_for_another_and_an_inactive_tenants_files_stay() {
    let offerline = Offerline::local();
    offerline.apply("[tenants]\nnorth = {}\nsouth = {}\nwest.active = false");
    for tenant in ["north", "west", "unknown"] {
        offerline.drop_file(&format!("{tenant}/inbox/acme.csv"), "tenant,sku,price\nsouth,A1,1.10\n");
    }
    assert_eq!(offerline.sweep(), ["default 0 0", "north 1 1", "south 0 0"]);
    assert_eq!(offerline.export(&["offers", "--tenant", "north"]).len(), 1);
    for tenant in ["south", "default", "west"] {
        assert_eq!(offerline.export(&["offers", "--tenant", tenant]), [] as [Value; 0]);
        assert_eq!(offerline.list(&["runs", "--tenant", tenant]), [] as [Value; 0]);
        assert_eq!(offerline.backend().data.list(&format!("{tenant}/")).unwrap(), []);
    }
    let run = offerline.list(&["runs", "--tenant", "north"])[0]["run"].clone();
    assert_eq!(offerline.json(&["runs", "show", run.as_str().unwrap(), "--tenant", "south"])["code"], "not_found");
    assert_eq!([offerline.dropped("west"), offerline.dropped("unknown")], [["inbox/acme.csv"]; 2]);
}

#[test]
fn a_key_outside_the_tenants_inbox_is_refused() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.north]");
    for key in ["default/processed/a.csv", "default/inboxes/a.csv", "north/secret.csv", "a.csv", "default/inbox/.keep"]
    {
        offerline.drop_file(key, feed("A1,Fuse,1.10,40"));
    }
    let drop = offerline.folder.path().join("data/drop");
    std::os::unix::fs::symlink(drop.join("north/secret.csv"), drop.join("default/inbox/link.csv")).unwrap();
    let pipeline = Pipeline::new(offerline.backend());
    for key in [
        "default/processed/a.csv",
        "default/inboxes/a.csv",
        "a.csv",
        "default/inbox/../../north/secret.csv",
        "default/inbox/link.csv",
        "/default/inbox/a.csv",
    ] {
        assert_eq!(pipeline.notice_upload(key).unwrap(), None, "{key}");
    }
    assert_eq!(offerline.sweep(), ["default 0 0", "north 0 0"]);
}

#[test]
fn an_event_and_a_sweep_make_one_run() {
    let offerline = Offerline::local();
    offerline.drop_file("default/inbox/acme.csv", feed("A1,Fuse,1.10,40"));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| Pipeline::new(offerline.backend()).notice_upload("default/inbox/acme.csv").unwrap());
            scope.spawn(|| offerline.sweep());
        }
    });
    offerline.sweep();
    assert_eq!((offerline.list(&["runs"]).len(), offerline.list(&["audit"]).len()), (1, 1));
    assert_eq!(offerline.dropped("default"), ["processed/___acme.csv"]);
}

#[test]
fn a_move_never_deletes_a_newer_upload_under_the_same_name() {
    let offerline = Offerline::local();
    offerline.drop_file("default/inbox/acme.csv", feed("A1,Fuse,1.10,40"));
    let pipeline = Pipeline::new(offerline.backend());
    pipeline.notice_upload("default/inbox/acme.csv").unwrap();
    assert!(pipeline.work_once(&[Queue::Inbox]).unwrap());
    offerline.drop_file("default/inbox/acme.csv", feed("A1,Fuse,1.20,400"));
    pipeline.work_until_idle(&Queue::ALL).unwrap();
    assert_eq!(
        (offerline.state(), offerline.dropped("default")),
        (vec!["A1 1.10 40 active".into()], vec!["inbox/acme.csv".into()])
    );
    offerline.sweep();
    assert_eq!(offerline.state(), ["A1 1.20 400 active"]);
}

#[test]
fn a_six_megabyte_file_under_a_five_megabyte_limit_is_rejected() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.default]\nmax_file_size = '5 MB'");
    let content = "A1,Fuse,1.10,40\n".repeat(375_000);
    offerline.drop_file("default/inbox/acme.csv", &content);
    offerline.sweep();
    assert_eq!(offerline.dropped("default"), ["rejected/___acme.csv", "rejected/___acme.csv.reason.json"]);
    assert_eq!(offerline.sidecars()[0]["reason"], "file_too_large");
    let audited = line(&offerline.list(&["audit"])[0], &["details/truncated", "details/size", "details/sha256"]);
    assert_eq!(audited, format!("true 5000000 {}", hex::encode(Sha256::digest(&content[..5_000_000]))));
    assert_eq!(reasons(&offerline.ingest("acme", content)), ["file_too_large"]);
    assert_eq!(offerline.backend().data.list("default/").unwrap(), []);
}

#[test]
fn after_a_storage_error_the_file_stays_and_other_tenants_go_on() {
    let offerline = Offerline::local();
    offerline.apply("[tenants.north]");
    let obstacle = offerline.write("data/data/default", "a file where the tenant's folder should be");
    offerline.drop_file("default/inbox/acme.csv", feed("A1,Fuse,1.10,40"));
    offerline.drop_file("north/inbox/acme.csv", feed("A1,Fuse,1.10,40"));
    offerline.sweep();
    assert_eq!(
        [offerline.dropped("default"), offerline.dropped("north")],
        [["inbox/acme.csv"], ["processed/___acme.csv"]]
    );
    assert_eq!(offerline.list(&["audit"]), [] as [Value; 0]);

    fs::remove_file(obstacle).unwrap();
    offerline.sweep();
    assert_eq!((offerline.state(), offerline.list(&["audit"]).len()), (vec!["A1 1.10 40 active".to_owned()], 1));
}

#[test]
fn serve_watches_the_inbox_until_it_is_killed() {
    let offerline = Offerline::local();
    let mut server = offerline.command(&["serve", "--settle", "0"]).stderr(Stdio::null()).spawn().unwrap();
    offerline.drop_file("default/inbox/acme.csv.part", feed("A1,Fuse,1.10,40"));
    let inbox = offerline.folder.path().join("data/drop/default/inbox");
    fs::rename(inbox.join("acme.csv.part"), inbox.join("acme.csv")).unwrap();
    let is_filed = (0..1200).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        !inbox.join("acme.csv").exists()
    });
    server.kill().unwrap();
    server.wait().unwrap();
    assert!(is_filed);
    assert_eq!(offerline.state(), ["A1 1.10 40 active"]);
}
