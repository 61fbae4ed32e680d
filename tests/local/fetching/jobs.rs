use offerline_domain::fetch::FetchKind::{Full, Skus};
use offerline_ports::Clock;

use super::*;
use crate::support::supplier::Answer;

#[test]
fn each_slot_starts_one_fetch_however_the_ticks_fall() {
    let rig = Rig::starting_at("2027-03-01T02:50:00Z".parse().unwrap());
    let acme = Acme::start(rig.clock.clone(), 4);
    let schedules = "schedule = [{ every = '15m' }, { cron = '5 6 * * *', zone = 'Europe/Moscow', kind = 'full' }]";
    configure(&rig, &acme, &format!("{ONE_ACCOUNT}\n{schedules}"));
    rig.run_for(MINUTE);
    assert_eq!(lines(&rig.fetches(), &["kind", "joined"]), ["full 1"], "with no cursor, both schedules mean the same");
    rig.run_for(29 * MINUTE);
    // Nothing runs for a while, and then several ticks come at once.
    rig.clock.sleep(120 * MINUTE);
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| rig.pipeline.tick().unwrap()))));
    rig.run_for(MINUTE);

    assert_eq!(
        lines(&rig.fetches()[1..], &["requested_at", "kind", "status", "joined"]),
        [
            "2027-03-01T03:00:00Z incremental completed 0",
            "2027-03-01T03:05:00Z full completed 0",
            "2027-03-01T03:15:00Z incremental completed 0",
            "2027-03-01T05:20:00Z incremental completed 0",
        ]
    );
    configure(&rig, &acme, &format!("{ONE_ACCOUNT}\n{schedules}\npaused = true"));
    rig.run_for(30 * MINUTE);
    assert_eq!(rig.fetches().len(), 5);
}

#[test]
fn a_request_joins_a_pending_or_waiting_fetch_of_the_same_thing() {
    let (rig, acme) = start(4, "credentials = ['buyer', 'spare']");
    let first = rig.ask("acme", Skus, &["A001", "A002"]);
    assert_eq!(rig.ask("acme", Skus, &["A002", "A001", "A002"]), first);
    for (source, kind, ids) in
        [("acme", Skus, &["A001"][..]), ("acme", Full, &[]), ("acme@spare", Skus, &["A001", "A002"])]
    {
        assert_ne!(rig.ask(source, kind, ids), first);
    }
    acme.with(|it| it.mishap = Box::new(|_| Some(Answer::json(429, json!({})).with("retry-after", 600))));
    rig.work();
    assert_eq!(rig.fetches().iter().filter(|fetch| fetch["status"] == "waiting").count(), 4);
    assert_eq!(rig.ask("acme", Skus, &["A001", "A002"]), first);

    acme.with(|it| it.mishap = Box::new(|_| None));
    assert_eq!(line(&rig.finish(first[0]), &["status", "joined"]), "completed 2");
    assert_ne!(rig.ask("acme", Skus, &["A001", "A002"]), first);
}

#[test]
fn an_unparsable_answer_parks_its_job_and_the_next_slot_still_runs() {
    let (rig, acme) = start(6, &format!("{ONE_ACCOUNT}\nschedule = [{{ every = '1m', kind = 'full' }}]"));
    acme.with(|it| {
        it.mishap = Box::new(|call| (call.query("page") == "2").then(|| Answer::bytes(200, "<html>Closed")))
    });
    rig.run_for(MINUTE);
    let parked = rig.fetches().remove(0);
    assert_eq!(line(&parked, &["status", "pages", "runs"]), "parked 1 []");
    let (id, reason) = (parked["fetch"].as_str().unwrap(), parked["reason"].as_str().unwrap());
    let payload = reason.trim_end_matches(')').rsplit(' ').next().unwrap();
    assert_eq!(rig.offerline.text(&["fetches", id, payload]), "<html>Closed");

    acme.with(|it| it.mishap = Box::new(|_| None));
    rig.run_for(MINUTE);
    assert_eq!(lines(&rig.fetches(), &["status"]), ["parked", "completed"]);

    acme.calls();
    rig.operations().retry_job(&format!("fetch-{id}")).unwrap();
    // It goes on from its place, and is older than the one that has overtaken it.
    assert_eq!(outcome(&rig.finish(id.parse().unwrap())), "completed - full: superseded 0 0 0");
    assert_eq!(calls(&acme), ["items 2", "items 3"]);
}

#[test]
fn only_failures_in_a_row_park_a_job_and_their_pauses_grow() {
    let (rig, acme) = start(40, ONE_ACCOUNT);
    let mut fails = false;
    acme.with(|it| {
        it.mishap = Box::new(move |_| {
            fails = !fails;
            fails.then(|| Answer::bytes(503, "busy"))
        })
    });
    assert_eq!(outcome(&rig.fetch("acme", Full, &[])), "completed - full: committed 40 0 0");

    let (clock, (sender, times)) = (rig.clock.clone(), std::sync::mpsc::channel());
    acme.with(|it| it.mishap = Box::new(move |_| sender.send(clock.now()).ok().map(|()| Answer::bytes(502, ""))));
    let parked = rig.fetch("acme", Full, &[]);
    assert_eq!(parked["status"], "parked");
    let times: Vec<_> = times.try_iter().collect();
    let pauses: Vec<_> = times.windows(2).map(|pair| pair[1].duration_since(pair[0])).collect();
    assert!(pauses.len() == 7 && pauses.is_sorted() && pauses[6] > pauses[0] * 40, "{pauses:?}");

    let job = format!("fetch-{}", parked["fetch"].as_str().unwrap());
    rig.offerline.json(&["jobs", "discard", &job, "--reason", "the supplier is down"]);
    assert_eq!(outcome(rig.fetches().last().unwrap()), "skipped job_discarded full: no run");
}

#[test]
fn the_binary_tries_a_source_and_refreshes_it() {
    let rig = Rig::new();
    let acme = Acme::start(std::sync::Arc::new(offerline_ports::SystemClock), 4);
    acme.with(|it| it.spacing = jiff::SignedDuration::ZERO);
    configure(&rig, &acme, &format!("{ONE_ACCOUNT}\nbudgets.calls = {{ calls = 500, per = '1s' }}"));
    let offerline = &rig.offerline;

    let shown = offerline.text(&["sources", "test", "acme"]);
    assert!(shown.contains("A002  Gland A002  100 EUR") && shown.contains("Nothing was applied"), "{shown}");
    assert_eq!(offerline.json(&["sources", "test", "acme", "--sku", "A003", "--sku", "B"])["not_found"], json!(["B"]));
    assert_eq!(calls(&acme), ["login buyer", "items 1", "prices A003,B"]);
    assert!(offerline.list(&["runs"]).is_empty());

    let fetched = offerline.list(&["refresh", "acme"]).remove(0);
    assert_eq!(outcome(&fetched), "completed - full: committed 4 0 0");
    let pages = offerline.json(&["fetches", fetched["fetch"].as_str().unwrap()])["first_pages"].clone();
    assert_eq!(lines(pages.as_array().unwrap(), &["payload/name", "note/status"]), ["items-1 200", "items-2 200"]);
    assert!(offerline.text(&["runs", "payload", "last", "items-2"]).contains("A004"));
    assert_eq!(offerline.export(&["observations"])[3]["payload"], pages[1]["payload"]["id"]);

    let mut refused = offerline.command(&["refresh", "acme", "--full"]);
    let refused = refused.env_remove("OFFERLINE_ALLOWED_HOSTS").output().unwrap();
    assert_eq!(refused.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&refused.stdout).contains("OFFERLINE_ALLOWED_HOSTS"), "{refused:?}");
    assert!(lines(&offerline.list(&["connectors"]), &["name"]).contains(&"etm".into()));
}

#[test]
fn a_fault_in_a_sources_fetching_is_refused_with_its_line() {
    let (rig, acme) = start(0, ONE_ACCOUNT);
    let manifest = format!("manifest = 'acme.toml'\nsettings.base_url = '{}'", acme.url);
    let faults = [
        ("connector = 'emt'".to_owned(), "there is no connector `emt`"),
        ("manifest = 'gone.toml'".into(), "cannot read the manifest gone.toml"),
        ("schedule = [{ every = '1h' }]".into(), "no `connector` or `manifest`"),
        (manifest.clone(), "needs `credentials`"),
        (format!("{manifest}\ncredentials = ['typo']"), "no table [tenants.default.credentials.typo]"),
        (format!("{manifest}\n{ONE_ACCOUNT}\nschedule = [{{ every = '10s' }}]"), "whole number of minutes"),
        (
            format!("{manifest}\n{ONE_ACCOUNT}\nschedule = [{{ every = '1h', kind = 'lookback' }}]"),
            "no fetch of the kind",
        ),
        (format!("{manifest}\n{ONE_ACCOUNT}\nbudgets.cals = {{ calls = 1, per = '1s' }}"), "no budget `cals`"),
        (format!("{manifest}\n{ONE_ACCOUNT}\nbudgets.calls = {{ calls = 1, per = '0s' }}"), "above 0"),
    ];
    for (source, expected) in faults {
        let refusal = rig
            .offerline
            .apply(&format!("[tenants.default.credentials.buyer]\n[tenants.default.sources.acme]\n{source}"));
        let message = refusal["message"].as_str().unwrap_or_else(|| panic!("{source}: {refusal}"));
        assert!(message.contains("line 2") && message.contains(expected), "{message}");
    }
}
