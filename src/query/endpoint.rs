//! A question as HTTP and MCP put it: named parameters in, JSON out.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{ENDPOINTS, Library, Query};
use crate::model::Error;

pub struct Endpoint {
    pub name: &'static str,
    /// The response may be a long array.
    pub has_rows: bool,
    /// A JSON Schema of the parameters, whose `description` says what the question is for.
    pub schema: fn() -> Value,
    pub ask: fn(&Library, Params) -> Result<Value>,
}

impl Endpoint {
    pub(super) const fn whole<Q: Query + DeserializeOwned + JsonSchema>(
        name: &'static str,
    ) -> Self {
        Self {
            name,
            has_rows: false,
            schema: schema::<Q>,
            ask: |library, params| Ok(serde_json::to_value(params.read::<Q>()?.answer(library)?)?),
        }
    }

    pub(super) const fn rows<Q: Query + DeserializeOwned + JsonSchema>(name: &'static str) -> Self {
        Self {
            has_rows: true,
            ..Self::whole::<Q>(name)
        }
    }

    /// By its name, or by that of its command.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.replace('-', "_");
        ENDPOINTS.iter().find(|endpoint| endpoint.name == name)
    }
}

/// Parameters as they arrived. A query string has only text, and a model may quote a number, so each is read
/// as the type that the request declares.
#[derive(Default)]
pub struct Params(pub Map<String, Value>);

impl Params {
    /// A name that is repeated gives a list.
    pub fn of_pairs(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut params = Map::new();
        for (name, text) in pairs {
            match params.entry(name).or_insert(Value::Null) {
                first @ Value::Null => *first = text.into(),
                Value::Array(items) => items.push(text.into()),
                second => *second = json!([second.take(), text]),
            }
        }
        Self(params)
    }

    /// An unknown name is an error: a rule that is misspelt must not pass a run.
    pub fn read<Q: DeserializeOwned + JsonSchema>(self) -> Result<Q> {
        let declared = &schema::<Q>()["properties"];
        let mut typed = Map::new();
        for (name, value) in self.0.into_iter().filter(|(_, value)| !value.is_null()) {
            let schema = declared.get(&name).with_context(|| {
                let names = declared.as_object().into_iter().flat_map(Map::keys);
                let names = Vec::from_iter(names.map(String::as_str)).join(", ");
                Error::invalid(format!("there is no parameter `{name}`"))
                    .hint(format!("the parameters are {names}"))
            })?;
            let value = as_declared(value, schema)
                .map_err(|error| Error::invalid(error.context(format!("in `{name}`"))))?;
            typed.insert(name, value);
        }
        serde_json::from_value(typed.into())
            .context("the parameters do not fit the question")
            .map_err(|error| Error::invalid(error).into())
    }

    /// As [`Self::read`], but passes over unknown names.
    pub fn read_known<Q: DeserializeOwned + JsonSchema>(mut self) -> Result<Q> {
        let declared = &schema::<Q>()["properties"];
        self.0.retain(|name, _| declared.get(name).is_some());
        self.read()
    }
}

fn as_declared(value: Value, schema: &Value) -> Result<Value> {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    Ok(match (schema["type"].as_str(), value) {
        (Some("array"), Value::Array(items)) => (items.into_iter())
            .map(|item| as_declared(item, &schema["items"]))
            .collect::<Result<_>>()?,
        (Some("array"), only) => json!([as_declared(only, &schema["items"])?]),
        (Some("integer"), _) => json!(text.parse::<i64>().context("expected a whole number")?),
        (Some("number"), _) => {
            let number: f64 = text.parse().context("expected a number")?;
            ensure!(number.is_finite(), "expected a finite number");
            json!(number)
        }
        // As a flag, a name with no value says yes.
        (Some("boolean"), _) => json!(text.is_empty() || text.parse::<bool>()?),
        (Some("string"), Value::Number(_)) => text.into(),
        (_, value) => value,
    })
}

/// Kept to the plain part of JSON Schema, which every provider's tool calls accept.
fn schema<Q: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let whole = settings
        .into_generator()
        .into_root_schema_for::<Q>()
        .to_value();
    let declared = whole["properties"].as_object().into_iter().flatten();
    json!({
        "type": "object",
        "description": whole["description"],
        "properties": Map::from_iter(declared.map(|(name, schema)| (name.clone(), plain(schema)))),
        "required": whole.get("required").unwrap_or(&json!([])),
    })
}

/// One type, and for an enum its names. That a parameter may be left out is said by `required` alone.
fn plain(schema: &Value) -> Value {
    let mut plain = match (&schema["anyOf"][0], schema["oneOf"].as_array()) {
        (inner @ Value::Object(_), _) => plain(inner),
        (_, Some(variants)) => {
            let names = variants.iter().flat_map(|variant| {
                let undescribed = variant["enum"].as_array().into_iter().flatten();
                undescribed.chain(variant.get("const"))
            });
            json!({ "type": "string", "enum": Vec::from_iter(names) })
        }
        _ => json!({ "type": schema["type"].get(0).unwrap_or(&schema["type"]) }),
    };
    if let Some(names) = schema["enum"].as_array() {
        plain["enum"] = names
            .iter()
            .filter(|name| name.is_string())
            .cloned()
            .collect();
    }
    if let Some(items) = schema.get("items") {
        plain["items"] = self::plain(items);
    }
    if let Some(description) = schema.get("description") {
        plain["description"] = description.clone();
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::check::Check;

    fn check(query: &[(&str, &str)]) -> Result<Check> {
        let pairs = query
            .iter()
            .map(|(name, text)| ((*name).into(), (*text).into()));
        Params::of_pairs(pairs).read()
    }

    #[test]
    fn text_is_read_as_the_declared_type() {
        let Check { runs, rules, .. } = check(&[
            ("run", "007"),
            ("max-cost", "0.50"),
            ("tests-pass", ""),
            ("protect", "a"),
            ("protect", "b"),
            ("protect", "c"),
        ])
        .unwrap();
        assert_eq!((runs, rules.max_cost), (vec!["007".to_owned()], Some(0.5)));
        assert!(rules.tests_pass && rules.protect == ["a", "b", "c"]);
        for wrong in [("max-cots", "1"), ("max-cost", "NaN"), ("prices", "p.json")] {
            let error = check(&[("run", "a"), wrong]).err().unwrap();
            assert!(error.to_string().contains(wrong.0), "{error}");
        }
    }

    #[test]
    fn every_parameter_has_one_type_and_a_description() {
        for endpoint in ENDPOINTS {
            let schema = (endpoint.schema)();
            assert!(schema["description"].is_string(), "{}", endpoint.name);
            for (name, declared) in schema["properties"].as_object().unwrap() {
                assert!(
                    declared["type"].is_string() && declared["description"].is_string(),
                    "{name} of {}",
                    endpoint.name
                );
            }
        }
    }
}
