//! A source's settings, checked against those that its manifest declares.

use serde_json::Value;

use super::expression::text_of;
use crate::Settings;

const TYPES: [&str; 4] = ["text", "number", "boolean", "list"];

/// The defaults, with `given` in their place.
pub fn resolve(declared: &toml::Table, given: &Settings) -> Result<Settings, String> {
    if let Some(unknown) = given.keys().find(|name| !declared.contains_key(*name)) {
        let names: Vec<_> = declared.keys().map(String::as_str).collect();
        return Err(format!("there is no setting `{unknown}`; the settings are {}", names.join(", ")));
    }
    let resolve = |(name, declaration): (&String, _)| match resolve_one(declaration, given.get(name)) {
        Ok(value) => Ok((name.clone(), value)),
        Err(cause) => Err(format!("`settings.{name}`: {cause}")),
    };
    declared.iter().map(resolve).collect()
}

fn resolve_one(declaration: &toml::Value, given: Option<&Value>) -> Result<Value, String> {
    let declaration = serde_json::to_value(declaration).map_err(|error| error.to_string())?;
    let (expected, value) = match &declaration {
        Value::Object(table) => {
            let named = TYPES.into_iter().find(|name| table.len() == 1 && declaration["required"] == *name);
            let expected = named.ok_or_else(|| {
                format!("expected a default, or `{{ required = \"…\" }}` with one of {}", TYPES.join(", "))
            })?;
            (expected, given.ok_or("the source must set it")?)
        }
        default => (type_of(default), given.unwrap_or(default)),
    };
    let as_text = |value: &Value| match value {
        Value::String(_) => Ok(value.clone()),
        Value::Number(number) if !number.is_f64() => Ok(text_of(value)?.into()),
        _ => Err(format!("expected text, found {value}")),
    };
    match value {
        _ if expected == "text" => as_text(value),
        Value::Array(items) if expected == "list" => items.iter().map(as_text).collect(),
        _ if type_of(value) == expected => Ok(value.clone()),
        _ => Err(format!("expected a {expected}, found {value}")),
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Array(_) => "list",
        _ => "text",
    }
}
