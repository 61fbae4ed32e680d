//! Checks that each path and template reads only what is there at its place, and notes what it reads.

use std::collections::BTreeSet;

use serde_json::Map;

use super::expression::{Expression, Scope};

const IN_REQUESTS: &str = "secret session now id ids page offset limit next cursor since report";
const IN_ANSWERS: &str = "item answer status headers text";
/// An archived page is judged again when it is mapped, and its headers are not kept.
const IN_RULES: &str = "item answer status text";
const IN_MAPS: &str = "item parent key offer record answer id";

/// What the keys of a manifest read.
#[derive(Default)]
pub struct Usage {
    /// Such as `calls.price.request.url.` and `ids`.
    reads: Vec<(String, String)>,
    pub secret_fields: BTreeSet<String>,
}

impl Usage {
    pub fn of(manifest: &toml::Table, settings: &toml::Table) -> Result<Self, String> {
        let mut usage = Self::default();
        for (key, value) in manifest.iter().filter(|(key, _)| !["settings", "fragments"].contains(&key.as_str())) {
            usage.walk(&mut vec![key], value, settings)?;
        }
        Ok(usage)
    }

    /// Whether `key`, or a key below it, reads the name.
    pub fn reads(&self, key: &str, name: &str) -> bool {
        let prefix = format!("{key}.");
        self.reads.iter().any(|(key, read)| read == name && key.starts_with(&prefix))
    }

    pub fn reads_anywhere(&self, name: &str) -> bool {
        self.reads.iter().any(|(_, read)| read == name)
    }

    fn walk<'a>(
        &mut self,
        keys: &mut Vec<&'a str>,
        value: &'a toml::Value,
        settings: &toml::Table,
    ) -> Result<(), String> {
        match value {
            _ if matches!(
                keys[..],
                ["calls", _, "html" | "separator"] | [.., "request" | "poll" | "download" | "login", "graphql"]
            ) =>
            {
                Ok(())
            }
            toml::Value::String(source) => self.note(keys, source, settings),
            toml::Value::Array(items) => items.iter().try_for_each(|item| self.walk(keys, item, settings)),
            toml::Value::Table(table) => table.iter().try_for_each(|(key, value)| {
                if key.contains("{{") {
                    self.note(keys, key, settings)?;
                }
                keys.push(key);
                self.walk(keys, value, settings).map(|()| keys.truncate(keys.len() - 1))
            }),
            _ => Ok(()),
        }
    }

    fn note(&mut self, keys: &[&str], source: &str, settings: &toml::Table) -> Result<(), String> {
        let key = keys.join(".");
        let located = |cause: String| format!("`{key}`: {cause}");
        let variables: Vec<(String, Vec<String>)> = match Expression::parse(source).map_err(located)? {
            Expression::Path(path) => vec![(path.root, path.members.into_iter().flatten().take(1).collect())],
            Expression::Template(template) => {
                template.try_out(&Scope::Root(&Map::new())).map_err(located)?;
                template.variables.into_iter().map(|(name, it)| (name, it.into_iter().flatten().collect())).collect()
            }
            _ => return Ok(()),
        };
        let allowed = || allowed_at(keys).split_whitespace().chain(["settings"]);
        for (name, members) in variables {
            if allowed().all(|allowed| allowed != name) {
                let names = allowed().collect::<Vec<_>>().join(", ");
                return Err(located(format!("there is no `{name}` here, only {names}")));
            }
            match name.as_str() {
                "settings" => {
                    if let Some(unknown) = members.iter().find(|member| !settings.contains_key(*member)) {
                        return Err(located(format!("the manifest declares no setting `{unknown}`")));
                    }
                }
                "secret" => self.secret_fields.extend(members),
                _ => {}
            }
            self.reads.push((format!("{key}."), name));
        }
        Ok(())
    }
}

fn allowed_at(keys: &[&str]) -> &'static str {
    match keys {
        ["maps", ..] => IN_MAPS,
        ["errors", ..] | ["calls", _, "errors", ..] => IN_RULES,
        ["calls", _, "records" | "deleted"] => "item",
        ["fetch", ..] | ["calls", _, "paging", "size" | "at_most"] => "",
        ["auth", "token" | "expires_in"] => IN_ANSWERS,
        ["auth", "value"] | ["headers" | "query", ..] => "secret session now",
        ["auth", ..] => "secret now",
        ["calls", _, "request", ..] | ["calls", _, "report", "poll" | "download", ..] => IN_REQUESTS,
        _ => IN_ANSWERS,
    }
}
