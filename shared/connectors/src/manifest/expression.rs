//! A value in a manifest: a constant, a JSONPath, a template, or a list of these to try in turn.

use std::borrow::Cow;

use offerline_formats::value;
use serde::Deserialize;
use serde_json::{Map, Value};
use serde_json_path::JsonPath;

use super::template::Template;

/// The names that an expression can read.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    Root(&'a Map<String, Value>),
    Settings(&'a Value),
    Within(&'static str, &'a Value, &'a Scope<'a>),
}

impl<'a> Scope<'a> {
    pub fn with(&'a self, name: &'static str, value: &'a Value) -> Self {
        Self::Within(name, value, self)
    }

    /// `parent` is the `item` around the innermost one.
    pub fn get(&self, wanted: &str) -> Option<&'a Value> {
        match *self {
            Self::Root(variables) => variables.get(wanted),
            Self::Settings(settings) => (wanted == "settings").then_some(settings),
            Self::Within(name, value, _) if name == wanted => Some(value),
            Self::Within("item", _, outer) if wanted == "parent" => outer.get("item"),
            Self::Within(_, _, outer) => outer.get(wanted),
        }
    }
}

/// `$.price` starts at the current item, and `$record.price` at that name.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Path {
    pub source: String,
    pub root: String,
    /// If it is nothing but member names, which need no query.
    pub members: Option<Vec<String>>,
    /// The lists that it goes through, from the outside in.
    pub lists: Vec<Path>,
    query: JsonPath,
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let opens_a_list = |at: &usize| ["[*]", "[?", ".*"].iter().any(|opening| source[*at..].starts_with(opening));
        let starts = source.char_indices().map(|(at, _)| at).filter(opens_a_list);
        let lists = starts.filter_map(|at| Self::parse(source[..at].into()).ok()).collect();
        Ok(Self { lists, ..Self::parse(source)? })
    }
}

impl Path {
    fn parse(source: String) -> Result<Self, String> {
        let unreadable = |cause: &dyn std::fmt::Display| format!("`{source}` is not a JSONPath: {cause}");
        let rest = source.strip_prefix('$').ok_or_else(|| unreadable(&"it must start with `$`"))?;
        let (root, rest) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
        let query = JsonPath::parse(&format!("${rest}")).map_err(|error| unreadable(&error))?;
        let is_plain = !rest.contains("..") && !rest.contains(['[', '*', ' ']);
        let members = is_plain.then(|| rest.split('.').skip(1).map(String::from).collect());
        Ok(Self { root: if root.is_empty() { "item" } else { root }.into(), members, lists: Vec::new(), query, source })
    }

    /// Whether the first list that it goes through is there, even if that is empty or null.
    pub fn has_list(&self, scope: &Scope<'_>) -> bool {
        self.lists.first().unwrap_or(self).value(scope).is_some()
    }

    /// The members that lead to the list, if the path is just that and `[*]`.
    pub fn plain_list(&self) -> Option<&[String]> {
        let list = self.lists.first()?;
        list.members.as_deref().filter(|_| self.source.strip_suffix("[*]") == Some(&list.source))
    }

    /// `None` if the answer has another shape, which is not the same as an empty list.
    pub fn records<'v>(&self, answer: &'v Value) -> Option<Vec<&'v Value>> {
        for list in &self.lists {
            // An object where `[*]` expects a list is more likely an error than records by name, which `.*` reads.
            let takes_objects = self.source[list.source.len()..].starts_with('.');
            let members = |list: &Value| list.as_object().filter(|_| takes_objects).map(Map::len);
            let length = |list: &Value| list.as_array().map(Vec::len).or_else(|| members(list));
            if list.all_in(answer).into_iter().filter_map(length).max()? == 0 {
                return Some(Vec::new());
            }
        }
        let records = self.all_in(answer);
        let ends_in_a_list = !self.lists.is_empty() && self.source.ends_with([']', '*']);
        (ends_in_a_list || records.iter().any(|record| !record.is_null())).then_some(records)
    }

    pub fn all_in<'v>(&self, root: &'v Value) -> Vec<&'v Value> {
        self.query.query(root).all()
    }

    pub fn all<'v>(&self, scope: &Scope<'v>) -> Vec<&'v Value> {
        scope.get(&self.root).map_or_else(Vec::new, |root| self.all_in(root))
    }

    /// Several matches are a list.
    fn value<'v>(&self, scope: &Scope<'v>) -> Option<Cow<'v, Value>> {
        if let Some(members) = &self.members {
            return members.iter().try_fold(scope.get(&self.root)?, |value, name| value.get(name)).map(Cow::Borrowed);
        }
        match self.all(scope)[..] {
            [] => None,
            [one] => Some(Cow::Borrowed(one)),
            ref several => Some(Cow::Owned(several.iter().copied().cloned().collect())),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Expression {
    Constant(Value),
    Path(Box<Path>),
    Template(Box<Template>),
    /// The first that is not empty.
    FirstOf(Vec<Expression>),
}

impl TryFrom<toml::Value> for Expression {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        Ok(match value {
            toml::Value::String(text) if Template::is_one(&text) => Self::Template(Template::new(&text)?.into()),
            toml::Value::String(text) if text.starts_with('$') => Self::Path(Path::try_from(text)?.into()),
            toml::Value::Array(all) => Self::FirstOf(all.into_iter().map(Self::try_from).collect::<Result<_, _>>()?),
            toml::Value::Table(_) => return Err("expected a constant, a JSONPath or a template, found a table".into()),
            toml::Value::Datetime(time) => Self::Constant(time.to_string().into()),
            plain => Self::Constant(serde_json::to_value(plain).map_err(|error| error.to_string())?),
        })
    }
}

impl Expression {
    pub fn parse(source: &str) -> Result<Self, String> {
        toml::Value::from(source).try_into().map_err(|error: toml::de::Error| error.message().into())
    }

    /// `None` if it is absent, which is not the same as null.
    pub fn value<'v>(&'v self, scope: &Scope<'v>) -> Result<Option<Cow<'v, Value>>, String> {
        Ok(match self {
            Self::Constant(value) => Some(Cow::Borrowed(value)),
            Self::Path(path) => path.value(scope),
            Self::Template(template) => Some(template.value(scope)?).filter(|it| !it.is_null()).map(Cow::Owned),
            Self::FirstOf(all) => {
                let mut empty = None;
                for expression in all {
                    match expression.value(scope)? {
                        Some(value) if !is_empty(&value) => return Ok(Some(value)),
                        value => empty = empty.or(value),
                    }
                }
                empty
            }
        })
    }

    /// `None` if it is absent or empty.
    pub fn filled(&self, scope: &Scope<'_>) -> Result<Option<Value>, String> {
        Ok(self.value(scope)?.filter(|value| !is_empty(value)).map(Cow::into_owned))
    }

    /// Empty if it is absent.
    pub fn text(&self, scope: &Scope<'_>) -> Result<String, String> {
        self.value(scope)?.map_or(Ok(String::new()), |value| text_of(&value).map(Cow::into_owned))
    }

    pub fn count(&self, scope: &Scope<'_>) -> Result<Option<u64>, String> {
        let text = self.text(scope)?;
        let parsed = (!text.is_empty()).then(|| text.trim().parse()).transpose();
        parsed.map_err(|_| value::ValueError::expected("a whole number", &text).to_string())
    }

    /// Where it reads from, for a message.
    pub fn origin(&self) -> Option<&str> {
        match self {
            Self::Path(path) => Some(&path.source),
            Self::FirstOf(all) => all.first()?.origin(),
            _ => None,
        }
    }
}

/// An expression that is true or false.
#[derive(Deserialize)]
#[serde(try_from = "Expression")]
pub struct Condition(Expression);

impl TryFrom<Expression> for Condition {
    type Error = &'static str;

    fn try_from(expression: Expression) -> Result<Self, Self::Error> {
        match &expression {
            Expression::Constant(Value::Bool(_)) | Expression::Path(_) | Expression::Template(_) => {
                Ok(Self(expression))
            }
            _ => Err("expected true, false, a JSONPath or a template such as \"{{ status == 404 }}\""),
        }
    }
}

impl Condition {
    pub fn holds(&self, scope: &Scope<'_>) -> Result<bool, String> {
        Ok(match self.0.value(scope)?.as_deref() {
            None => false,
            Some(Value::Bool(holds)) => *holds,
            Some(Value::Number(number)) => number.as_f64() != Some(0.0),
            Some(Value::String(text)) => value::flag(text).unwrap_or(!text.trim().is_empty()),
            Some(other) => !is_empty(other),
        })
    }
}

/// Whether an optional condition holds, or `otherwise` if there is none.
pub fn holds(condition: &Option<Condition>, scope: &Scope<'_>, otherwise: bool) -> Result<bool, String> {
    condition.as_ref().map_or(Ok(otherwise), |condition| condition.holds(scope))
}

pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// A fraction is written with the fewest digits that read back the same, which for up to 15 are the supplier's own.
pub fn text_of(value: &Value) -> Result<Cow<'_, str>, String> {
    Ok(match value {
        Value::String(text) => text.into(),
        Value::Bool(flag) => flag.to_string().into(),
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(fraction) => fraction.to_string().into(),
            None => number.to_string().into(),
        },
        Value::Array(one) if one.len() == 1 => text_of(&one[0])?,
        _ if is_empty(value) => "".into(),
        _ => return Err(value::ValueError::expected("one value", &value.to_string()).to_string()),
    })
}

/// One value, or a list of them.
pub struct Several<T>(pub Vec<T>);

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: serde::de::DeserializeOwned> Deserialize<'de> for Several<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let all = match toml::Value::deserialize(deserializer)? {
            toml::Value::Array(all) => all,
            one => vec![one],
        };
        let parse =
            |one| T::deserialize(one).map_err(|error: toml::de::Error| serde::de::Error::custom(error.message()));
        all.into_iter().map(parse).collect::<Result<_, _>>().map(Self)
    }
}
