use std::process::Stdio;
use std::time::Instant;

use super::*;

fn day(number: u32) -> String {
    let row = |n: u32| {
        format!("A{n},Part {n},{}.{:02},{}\n", n + 5, (n + number * u32::from(n.is_multiple_of(7))) % 100, n % 9)
    };
    HEADER.to_owned() + &(number * 20..1_500 + number * 20).map(row).collect::<String>()
}

fn outcome(offerline: &Offerline) -> [Vec<String>; 2] {
    let offers = lines(&offerline.export(&["offers"]), &["sku", "price", "stock", "status", "product"]);
    [offers, lines(&offerline.export(&["observations"]), &["sku", "price", "stock", "status"])]
}

#[test]
fn killing_ingest_at_any_moment_loses_and_doubles_nothing() {
    let (clean, killed) = (Offerline::local(), Offerline::local());
    let mut rng = fastrand::Rng::with_seed(1);
    for number in 0..3 {
        // Only to spread the kills over the run, on a quick machine and on a slow one.
        let started = Instant::now();
        clean.ingest("acme", day(number));
        let usual = started.elapsed();
        killed.write("prices.csv", day(number));
        for _ in 0..3 {
            let mut command = killed.command(&["ingest", "prices.csv", "--source", "acme"]);
            let mut child = command.stdout(Stdio::null()).spawn().unwrap();
            std::thread::sleep(usual.mul_f64(rng.f64()));
            child.kill().unwrap();
            child.wait().unwrap();
        }
        killed.ingest("acme", day(number));
        assert!(outcome(&killed) == outcome(&clean), "day {number}");
    }
    assert_eq!(killed.list(&["jobs"]), [] as [Value; 0]);
}

#[test]
fn processes_that_share_a_folder_found_one_product_between_them() {
    let offerline = Offerline::local();
    offerline.write("prices.csv", "sku,gtin,price\nA1,4006381333931,1.10\n");
    std::thread::scope(|scope| {
        for source in ["acme", "acme", "bolt", "cord"] {
            let offerline = &offerline;
            scope.spawn(move || offerline.json(&["ingest", "prices.csv", "--source", source]));
        }
    });
    let mut statuses = lines(&offerline.list(&["runs"]), &["status"]);
    statuses.sort();
    assert_eq!(statuses, ["committed", "committed", "committed", "duplicate"]);
    assert_eq!(offerline.list(&["compare"])[0]["offers"].as_array().unwrap().len(), 3);
}

#[test]
fn a_parked_run_blocks_nothing_and_can_be_retried() {
    let offerline = Offerline::local();
    let first = offerline.ingest("acme", feed("A1,Fuse,1.10,40"));
    let backend = offerline_local::open(&offerline.folder.path().join("data")).unwrap();
    let segment = &backend.data.list(&format!("default/runs/{}/", first["run"].as_str().unwrap())).unwrap()[0].key;
    let path = offerline.folder.path().join("data/data").join(segment);
    let intact = std::fs::read(&path).unwrap();
    std::fs::write(&path, [&[!intact[0]], &intact[1..]].concat()).unwrap();

    let stuck = offerline.ingest("acme", feed("A1,Fuse,1.20,40"));
    assert!(stuck["code"] == "stuck" && stuck["message"].as_str().unwrap().contains("is damaged"), "{stuck}");
    assert_eq!(offerline.ingest("acme", feed("A1,Fuse,1.25,40"))["code"], "stuck");
    std::fs::write(&path, intact).unwrap();
    let parked = lines(&offerline.list(&["jobs"]), &["id"]);
    assert_eq!(offerline.ingest("acme", feed("A1,Fuse,1.30,40"))["status"], "committed");

    offerline.list(&["jobs", "retry", &parked[0]]);
    assert_eq!(offerline.list(&["jobs", "discard", &parked[1], "--reason", "outdated"]), [] as [Value; 0]);
    assert_eq!(lines(&offerline.list(&["runs"]), &["status"]), ["committed", "rejected", "superseded", "committed"]);
    assert_eq!(offerline.state(), ["A1 1.30 40 active"]);
}
