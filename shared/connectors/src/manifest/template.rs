//! Jinja templates, compiled once and run on a budget of fuel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::expression::{Scope, text_of};

const FUEL: u64 = 100_000;
const NAME: &str = "template";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'*');

static BASE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_fuel(Some(FUEL));
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.add_filter("b64encode", |text: String| STANDARD.encode(text));
    environment.add_filter("unix", |time: String| timestamp(&time).map(Timestamp::as_second));
    environment.add_filter("date", |time: String, format: Option<String>, zone: Option<String>| {
        let time = timestamp(&time)?.in_tz(zone.as_deref().unwrap_or("UTC")).map_err(invalid)?;
        jiff::fmt::strtime::format(format.as_deref().unwrap_or("%F"), &time).map_err(invalid)
    });
    environment
});

fn timestamp(text: &str) -> Result<Timestamp, Error> {
    text.parse().map_or_else(|_| text.parse(), Timestamp::from_second).map_err(invalid)
}

fn invalid(error: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, error.to_string())
}

pub fn url_encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// How a template writes the values that it is given.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Text,
    /// It is one `{{ … }}`, whose value keeps its type.
    Typed,
    Url,
}

pub struct Template {
    environment: Environment<'static>,
    output: Output,
    /// Each with the members that are read from it, or `None` if it is used whole.
    pub variables: BTreeMap<String, Option<BTreeSet<String>>>,
}

impl Template {
    pub fn is_one(source: &str) -> bool {
        source.contains("{{") || source.contains("{%")
    }

    pub fn new(source: &str) -> Result<Self, String> {
        let inside = source.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        let is_typed = inside.is_some_and(|inside| !Self::is_one(inside));
        Self::compile(source, if is_typed { Output::Typed } else { Output::Text })
    }

    pub fn for_url(source: &str) -> Result<Self, String> {
        Self::compile(source, Output::Url)
    }

    fn compile(source: &str, output: Output) -> Result<Self, String> {
        let mut environment = BASE.clone();
        environment.set_formatter(move |out, _, value| {
            let value = serde_json::to_value(value).map_err(invalid)?;
            let text = || text_of(&value).map_err(invalid);
            Ok(match output {
                Output::Typed => write!(out, "{value}"),
                Output::Text => out.write_str(&text()?),
                Output::Url => out.write_str(&url_encoded(&text()?)),
            }?)
        });
        environment.add_template_owned(NAME, source.to_owned()).map_err(describe)?;
        let mut variables = BTreeMap::new();
        for variable in environment.get_template(NAME).map_err(describe)?.undeclared_variables(true) {
            let mut parts = variable.split('.').map(String::from);
            let members = variables.entry(parts.next().unwrap_or_default()).or_insert_with(|| Some(BTreeSet::new()));
            match (members, parts.next()) {
                (Some(members), Some(member)) => drop(members.insert(member)),
                (members, _) => *members = None,
            }
        }
        variables.retain(|name, _| BASE.globals().all(|(global, _)| global != name));
        Ok(Self { environment, output, variables })
    }

    pub fn render(&self, scope: &Scope<'_>) -> Result<String, String> {
        self.run(scope).map_err(describe)
    }

    pub fn value(&self, scope: &Scope<'_>) -> Result<Value, String> {
        let text = self.render(scope)?;
        if self.output == Output::Typed {
            return serde_json::from_str(&text).map_err(|error| error.to_string());
        }
        Ok(text.into())
    }

    /// Finds a filter or test that does not exist, which Jinja otherwise reports only when it is reached.
    pub fn try_out(&self, scope: &Scope<'_>) -> Result<(), String> {
        match self.run(scope) {
            Err(error) if matches!(error.kind(), ErrorKind::UnknownFilter | ErrorKind::UnknownTest) => {
                Err(describe(error))
            }
            _ => Ok(()),
        }
    }

    fn run(&self, scope: &Scope<'_>) -> Result<String, Error> {
        let copy = |value: &Value| minijinja::Value::from(Serde(value));
        // Copying only the members that are read keeps a template on a large record cheap.
        let variables = self.variables.iter().filter_map(|(name, members)| {
            let value = scope.get(name)?;
            let Some(members) = members else { return Some((name.as_str(), copy(value))) };
            let members = members.iter().filter_map(|member| Some((member.as_str(), copy(value.get(member)?))));
            Some((name.as_str(), minijinja::Value::from_pairs(members)))
        });
        self.environment.get_template(NAME)?.render(minijinja::Value::from_pairs(variables))
    }
}

fn describe(error: Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), |detail| format!("{}: {detail}", error.kind()))
}
