//! The published schema and the parser take the same commands.

use regex_lite::Regex;

use super::*;

const SCHEMA: &str = include_str!("../../../docs/command.schema.json");

/// Knows only the keywords that the schema uses, and fails on any other.
fn fits(root: &Value, schema: &Value, value: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return schema == true };
    let list = |rule: &Value| rule.as_array().cloned().unwrap_or_else(|| vec![rule.clone()]);
    let fields = || value.as_object().into_iter().flatten();
    keywords.iter().all(|(keyword, rule)| match keyword.as_str() {
        "$schema" | "$defs" | "title" | "description" | "format" => true,
        "$ref" => fits(root, root.pointer(&rule.as_str().unwrap()[1..]).unwrap(), value),
        "oneOf" => list(rule).iter().filter(|it| fits(root, it, value)).count() == 1,
        "if" => !fits(root, rule, value) || fits(root, &schema["then"], value),
        "then" => true,
        "allOf" => list(rule).iter().all(|it| fits(root, it, value)),
        "type" => list(rule).contains(&json!(type_of(value))),
        "const" | "enum" => list(rule).contains(value),
        "required" => !value.is_object() || list(rule).iter().all(|name| value.get(name.as_str().unwrap()).is_some()),
        "properties" => fields().all(|(name, field)| rule.get(name).is_none_or(|it| fits(root, it, field))),
        "additionalProperties" => {
            fields().all(|(name, field)| schema["properties"].get(name).is_some() || fits(root, rule, field))
        }
        "items" => value.as_array().into_iter().flatten().all(|item| fits(root, rule, item)),
        "pattern" => value.as_str().is_none_or(|text| Regex::new(rule.as_str().unwrap()).unwrap().is_match(text)),
        "maxLength" => value.as_str().is_none_or(|text| text.chars().count() as u64 <= rule.as_u64().unwrap()),
        "minimum" => !value.is_number() || value.as_f64() >= rule.as_f64(),
        "exclusiveMaximum" => !value.is_number() || value.as_f64() < rule.as_f64(),
        other => panic!("the keyword {other} is not checked"),
    })
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[test]
fn the_schema_and_the_parser_agree_on_every_sample() {
    let rig = Rig::starting_at("2027-01-15T12:00:00Z".parse().unwrap());
    let schema: Value = serde_json::from_str(SCHEMA).unwrap();
    let samples: Value = serde_json::from_str(include_str!("samples.json")).unwrap();
    for (group, is_accepted) in [("accepted", true), ("refused", false)] {
        for (number, sample) in samples[group].as_array().unwrap().iter().enumerate() {
            assert_eq!(fits(&schema, &schema, sample), is_accepted, "the schema on {sample}");
            let tenant = format!("{group}-{number}").parse().unwrap();
            let taken = rig.pipeline.take_command(&tenant, Channel::Http, &sample.to_string()).unwrap();
            assert_eq!(taken.is_ok_and(|it| it.status == JobStatus::Pending), is_accepted, "the parser on {sample}");
        }
    }
}
