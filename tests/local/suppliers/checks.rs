//! A manifest and its settings are checked in full before any call.

use offerline_connectors::{Settings, manifest};
use serde_json::{Value, json};

const MANUAL: &str = include_str!("../../../docs/manifests.md");

fn example() -> &'static str {
    MANUAL.split("```toml\n").nth(1).unwrap().split("```").next().unwrap()
}

fn refusal(manifest: &str, settings: Value) -> String {
    manifest::build(manifest, settings.as_object().unwrap()).err().unwrap_or_else(|| "accepted".into())
}

#[test]
fn a_mistake_is_refused_with_its_line_or_key() {
    assert_eq!(refusal(example(), json!({})), "accepted");
    for (right, wrong, expected) in [
        ("name = \"$.title\"", "title = \"$.title\"", "line 26: unknown field `title`"),
        ("$.title", "$.title[", "line 26: `$.title[` is not a JSONPath"),
        ("$.title", "{{ item.title | }}", "line 26: syntax error"),
        ("$.title", "{{ item.title | tittle }}", "`maps.products.name`: unknown filter"),
        ("$.title", "{{ secret.token }}", "`maps.products.name`: there is no `secret` here, only item,"),
        ("$.title", "$settings.langauge", "`maps.products.name`: the manifest declares no setting `langauge`"),
        ("\"bearer\"", "\"bearer\"\nheader = \"X\"", "line 4: unknown field `header`"),
        ("\"1s\"", "\"0s\"", "`budgets.calls.per` must be above zero"),
        ("{{ page }}", "{{ pgae }}", "`calls.products.request.query.page`: there is no `pgae` here"),
        ("{{ page }}", "1", "`calls.products`: paging by page reads `page`"),
        ("size = 100, ", "", "`calls.products`: `limit` needs `paging.size`"),
        ("url = \"/products\"", "url = \"{{ next }}\"", "line 12: a URL starts with `/`"),
        ("{{ ids }}", "{{ id }}", "`calls.chosen`: with a `batch`, the request reads `ids`"),
        ("map = \"products\"", "", "`calls.chosen`: there is no `[maps.chosen]`"),
        ("batch = 50", "budgets = [\"slow\"]", "`calls.chosen.budgets`: there is no budget `slow`"),
        (
            "batch = 50",
            "errors = [{ when = \"status == 404\", means = \"not_found\" }]",
            "line 19: expected true, false",
        ),
        ("calls = [\"products\"]", "calls = [\"chosen\"]", "`fetch.full`: `chosen` asks for ids"),
        ("fetch.full", "fetch.incremental", "`fetch.incremental` needs `[cursor]`"),
    ] {
        let refusal = refusal(&example().replacen(right, wrong, 1), json!({}));
        assert!(refusal.starts_with(expected), "{wrong}: {refusal}");
    }
}

#[test]
fn settings_must_be_declared_and_of_their_defaults_type() {
    let manifest = example().replace("[settings]", "[settings]\naccount = { required = 'text' }\nstores = []");
    for (settings, expected) in [
        (json!({"account": 12, "stores": ["a", 2]}), "accepted"),
        (json!({}), "`settings.account`: the source must set it"),
        (
            json!({"account": "a", "store": []}),
            "there is no setting `store`; the settings are account, base_url, stores",
        ),
        (json!({"account": "a", "stores": "a"}), "`settings.stores`: expected a list, found \"a\""),
        (json!({"account": "a", "base_url": "api.example"}), "`calls.chosen`: `settings.base_url` must be an http"),
        (json!({"account": "a", "base_url": "https://me:pw@api.example"}), "`calls.chosen`: `settings.base_url` must"),
    ] {
        let refusal = refusal(&manifest, settings);
        assert!(refusal.starts_with(expected), "{refusal}");
    }
}

#[test]
fn no_damage_to_a_manifest_is_worse_than_a_refusal() {
    let lines: Vec<_> = include_str!("../../../shared/connectors/src/manifest/bundled/dkc.toml").lines().collect();
    let refused = (0..200).filter(|seed| {
        let (mut random, mut lines) = (fastrand::Rng::with_seed(*seed), lines.clone());
        let (one, other) = (random.usize(..lines.len()), random.usize(..lines.len()));
        lines[one] = if random.bool() { lines[other] } else { "" };
        manifest::build(&lines.join("\n"), &Settings::new()).is_err()
    });
    assert!((50..200).contains(&refused.count()));
}

#[test]
fn a_template_that_would_run_for_ever_rejects_its_record() {
    let map = "[maps.products]\nsku = '$'\nname = '{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}'";
    let manifest = format!("calls.products = {{ request.url = '/p', records = '$[*]' }}\n{}{map}", super::FULL);
    let rows = super::desk::Desk::new("http://127.0.0.1", &manifest).read(b"[1]").unwrap();
    assert!(rows.rejected[0].contains("fuel"), "{rows:?}");
}
