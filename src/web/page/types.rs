//! Makes the page's TypeScript declarations from the schemas of the responses.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::Value;

use crate::analysis::cursor::{Stop, Stops};
use crate::model::{Grade, Json, Scope, Time};

/// For the types that serialise themselves.
macro_rules! written_as {
    ($($own:ty => $written:ty,)*) => {$(
        impl JsonSchema for $own {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($own).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                generator.subschema_for::<$written>()
            }
        }
    )*};
}

written_as! {
    Grade => Value,
    Json => Value,
    Scope => String,
    Stops => Vec<Stop>,
    Time => String,
}

/// The routes that are not about one run.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Routes {
    runs: Vec<crate::web::api::ListedRun>,
    hits: crate::query::search::HitsByRun,
    compare: crate::analysis::compare::Comparison,
    stats: crate::analysis::stats::Stats,
    patterns: Vec<crate::analysis::patterns::Pattern>,
}

fn joined(schemas: &[Value], separator: &str, type_of: impl Fn(&Value) -> String) -> String {
    Vec::from_iter(schemas.iter().map(type_of)).join(separator)
}

fn type_of(schema: &Value, indent: &str) -> String {
    let list = |key: &str| schema[key].as_array();
    let kinds = list("type").map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
    let plain = || joined(kinds, " | ", |kind| type_of_kind(kind, schema, indent));
    if let Some(reference) = schema["$ref"].as_str() {
        let name = reference.rsplit('/').next().unwrap();
        return match schema.get("properties") {
            Some(_) => format!("({name} & {})", plain()),
            None => name.to_owned(),
        };
    }
    match (
        schema.get("const"),
        list("enum"),
        list("oneOf").or(list("anyOf")),
    ) {
        (Some(only), ..) => only.to_string(),
        (_, Some(values), _) => joined(values, " | ", Value::to_string),
        (.., Some(variants)) => {
            let union = joined(variants, " | ", |variant| type_of(variant, indent));
            match schema.get("properties") {
                Some(_) => format!("{} & ({union})", plain()),
                None => union,
            }
        }
        _ => plain(),
    }
}

fn type_of_kind(kind: &Value, schema: &Value, indent: &str) -> String {
    match (kind.as_str(), schema["properties"].as_object()) {
        (None, _) => "unknown".to_owned(),
        (Some("integer"), _) => "number".to_owned(),
        (Some("array"), _) => format!("Array<{}>", type_of(&schema["items"], indent)),
        (Some("object"), None) => format!(
            "Record<string, {}>",
            type_of(&schema["additionalProperties"], indent)
        ),
        (Some("object"), Some(fields)) => {
            let (mut text, inner) = ("{\n".to_owned(), format!("{indent}  "));
            for (name, field) in fields {
                let is_required = schema["required"]
                    .as_array()
                    .is_some_and(|all| all.iter().any(|it| it == name));
                let mark = if is_required { "" } else { "?" };
                text += &format!("{inner}{name}{mark}: {};\n", type_of(field, &inner));
            }
            format!("{text}{indent}}}")
        }
        (Some(other), _) => other.to_owned(),
    }
}

#[test]
fn the_declarations_are_those_of_the_responses() {
    let mut generator = SchemaSettings::default().for_serialize().into_generator();
    generator.subschema_for::<crate::query::views::Views>();
    generator.subschema_for::<super::offline::tables::Tables>();
    generator.subschema_for::<super::vocabulary::Vocabulary>();
    generator.subschema_for::<Routes>();
    let mut definitions = generator.take_definitions(true);
    definitions.sort_keys();
    let mut text = "// Made from the Rust responses by `UPDATE_GENERATED=1 cargo test`.\n\ndeclare namespace Api {\n".to_owned();
    for (name, schema) in definitions {
        text += &format!("  type {name} = {};\n", type_of(&schema, "  "));
    }
    text += "}\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/web/page/assets/api.d.ts");
    if std::env::var_os("UPDATE_GENERATED").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(
        committed == text,
        "api.d.ts is stale; run `UPDATE_GENERATED=1 cargo test`"
    );
}
