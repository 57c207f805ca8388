//! JSON Schemas, generated from the types that read each format.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::ResultVersion;
use super::wire::{WrittenReport, WrittenResult, WrittenResult2};
use crate::id::GateName;

/// With a `gate`, no other gate's result fits.
pub fn review_result(gate: Option<&GateName>, version: ResultVersion) -> Value {
    let mut schema = match version {
        ResultVersion::V1 => for_structured_output::<WrittenResult>(),
        ResultVersion::V2 => for_structured_output::<WrittenResult2>(),
    };
    if let Some(gate) = gate {
        schema["properties"]["gate"]["enum"] = json!([gate]);
    }
    schema
}

pub fn repair_report() -> Value {
    for_structured_output::<WrittenReport>()
}

/// For an editor to complete and check `.orchestration/config.yaml` with.
pub fn policy() -> Value {
    let generator = SchemaSettings::draft07().into_generator();
    generator.into_root_schema_for::<crate::policy::written::File>().to_value()
}

/// The subset of JSON Schema that every vendor's structured output takes: no `$schema` or
/// references, and every property required, so that an optional one is nullable.
fn for_structured_output<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let restrict = RecursiveTransform(|schema: &mut Schema| {
        for keyword in ["title", "format", "minimum"] {
            schema.remove(keyword);
        }
        if let Some(Value::Object(properties)) = schema.get("properties") {
            let names = properties.keys().cloned().collect();
            schema.insert("required".to_owned(), names);
        }
    });
    settings.with_transform(restrict).into_generator().into_root_schema_for::<T>().to_value()
}
