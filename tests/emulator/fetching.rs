use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use offerline_ports::{Queue, SystemClock};
use serde_json::{Value, json};

use crate::emulator::{aws, list, wait_for};
use crate::stack::{FUNCTIONS, SHARED};
use crate::support::acme::{self, Acme};
use crate::support::line;
use crate::support::supplier::{Answer, Supplier};
use crate::tenant::Tenant;

fn wait_for_fetch(tenant: &Tenant, trigger: &str) -> Value {
    wait_for("a fetch and its run to end", || {
        let fetch = list(&tenant.json("fetches")).iter().rfind(|fetch| fetch["trigger"] == trigger)?.clone();
        assert_eq!(fetch["reason"], Value::Null);
        fetch["runs"][0]["finished_at"].is_string().then_some(fetch)
    })
}

#[test]
fn a_scheduled_source_is_fetched_page_by_page_and_an_event_refreshes_it() {
    let acme = Acme::start(Arc::new(SystemClock), 50);
    acme.with(|it| it.spacing = SignedDuration::ZERO);
    let secret = format!("{}/pulled/buyer", SHARED.name);
    aws("secretsmanager create-secret --name", &[&secret, "--secret-string", &acme::secret("buyer")]);
    let tenant = Tenant::new(&SHARED, "pulled", "");
    tenant.cli.write("acme.toml", acme::MANIFEST);
    tenant.configure(&format!(
        "credentials.buyer = {{}}
        [tenants.pulled.sources.acme]
        manifest = 'acme.toml'
        credentials = ['buyer']
        settings.base_url = '{}'
        budgets.calls = {{ calls = 20, per = '1s' }}
        schedule = [{{ cron = '0 3 1 1 *', zone = 'Europe/Moscow' }}]",
        acme.url
    ));

    let fields = ["status", "kind", "pages", "runs/0/status", "runs/0/offers", "runs/0/price_changed"];
    assert_eq!(line(&wait_for_fetch(&tenant, "schedule"), &fields), "completed full 25 committed 50 0");
    assert_eq!(tenant.stored("raw/").len(), 25);

    acme.with(|it| it.reprice("A007", 110));
    let estimate =
        json!({"event_id": "7", "type": "ESTIMATE_REQUESTED", "items": [{"supplier": "acme", "sku": "A007"}]});
    for body in [estimate.to_string(), estimate.to_string(), "noise".into()] {
        SHARED.backend.queues.send(Queue::Intake, &body, Duration::ZERO).unwrap();
    }
    assert_eq!(line(&wait_for_fetch(&tenant, "event"), &fields), "completed skus 1 committed 1 1");
    wait_for("the noise to be parked", || {
        list(&tenant.json("jobs")).iter().find(|it| it["task"]["body"] == "noise").map(drop)
    });

    tenant.json("loyalty add-member card-1");
    let accrual = json!({
        "event_id": "8", "type": "ACCRUE", "customer_id": "card-1", "reference": "receipt-1", "amount": "12.5",
        "occurred_at": Timestamp::now(),
    });
    SHARED.backend.queues.send(Queue::Intake, &accrual.to_string(), Duration::ZERO).unwrap();
    wait_for("the points", || tenant.json("loyalty balance card-1").to_string().contains("12.5").then_some(()));

    // The operator may not read the secret, so this shows that the function makes the call.
    assert_eq!(tenant.json("sources test acme --sku A007")["offers"][0][1]["terms"]["prices"][0]["amount"], "110");
    assert_eq!(line(&tenant.json("refresh acme")[0], &fields), "completed incremental 1 committed 1 0");
    assert_eq!(acme.with(|it| (it.logins.len(), it.served.len())), (1, 28));
    let logs = json!(FUNCTIONS.map(|function| SHARED.logs(function))).to_string();
    assert!(logs.contains("fetch ended") && !logs.contains("w0rd") && !logs.contains("-of-acme"));
}

#[test]
fn orders_are_polled_stored_and_merged_within_the_roles() {
    const POLLS: u32 = 6;
    let hour_ago = offerline_domain::sales::moscow_time(Timestamp::now() - SignedDuration::from_hours(1));
    let marketplace = Supplier::start(0, move |orders, call| {
        *orders += u32::from(call.path.ends_with("orders"));
        let order = json!({"srid": orders.to_string(), "nmId": 7, "date": hour_ago, "lastChangeDate": hour_ago});
        Answer::json(200, if call.path.ends_with("orders") { json!([order]) } else { json!([]) })
    });
    aws("secretsmanager create-secret --secret-string a-token --name", &[&format!("{}/selling/shop", SHARED.name)]);
    let source = format!(
        "credentials.shop = {{}}
        [tenants.selling.sources.wb]
        connector = 'wildberries'
        credentials = ['shop']
        settings.base_url = '{}'
        budgets = {{ orders = {{ calls = 20, per = '1s' }}, sales = {{ calls = 20, per = '1s' }} }}
        schedule = []",
        marketplace.url
    );
    let tenant = Tenant::new(&SHARED, "selling", &source);
    for _ in 0..POLLS {
        assert_eq!(line(&tenant.json("refresh wb")[0], &["status", "runs/0/status"]), "completed committed");
    }
    tenant.settle();
    let orders = marketplace.with(|orders| *orders);
    assert!(orders >= POLLS && !tenant.stored("offers/").is_empty());
    assert_eq!(tenant.json("sales")["total"]["orders"]["count"], orders);
}
