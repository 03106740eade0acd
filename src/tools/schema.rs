//! JSON Schemas for tools, from the types that parse their arguments and hold their replies.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Value, json};

use super::Object;
use crate::{base::Error, ops::mail::Delivery};

/// With no references, which some clients cannot follow.
fn of<T: JsonSchema>(settings: SchemaSettings) -> Object {
    let settings = settings.with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    each_schema(&mut schema, &|schema| {
        schema.remove("format");
    });
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.retain(|key, _| key != "title" && key != "description");
    schema
}

fn each_schema(schema: &mut Value, visit: &dyn Fn(&mut Object)) {
    let Some(schema) = schema.as_object_mut() else { return };
    visit(schema);
    for (key, inner) in schema {
        match (key.as_str(), inner) {
            ("properties", Value::Object(properties)) => {
                for inner in properties.values_mut() {
                    each_schema(inner, visit);
                }
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(choices)) => {
                for inner in choices {
                    each_schema(inner, visit);
                }
            }
            ("items" | "additionalProperties", inner) => each_schema(inner, visit),
            _ => {}
        }
    }
}

fn properties(schema: &mut Object) -> &mut Object {
    schema.entry("properties").or_insert(json!({})).as_object_mut().expect("properties is an object")
}

/// Every input schema is in the model's context on every turn, so this keeps only what helps it.
/// It leaves other keys open too: a client's hook may add its own to the arguments.
pub fn input<A: JsonSchema>() -> Object {
    let mut schema = of::<A>(SchemaSettings::draft2020_12());
    schema.remove("additionalProperties");
    for property in properties(&mut schema).values_mut().filter_map(Value::as_object_mut) {
        property.retain(|key, value| {
            key != "minimum" && (key != "default" || value.as_str().is_some_and(|word| !word.is_empty()))
        });
        if let Some(Value::Array(types)) = property.get("type") {
            property.insert("type".into(), types[0].clone());
        }
        if let Some(Value::Array(choices)) = property.get_mut("enum") {
            choices.retain(|choice| !choice.is_null());
        }
    }
    properties(&mut schema)
        .insert("agent".into(), json!({ "type": "string", "description": "Your own name; optional" }));
    schema
}

/// Of what `T` serializes to.
pub fn written<T: JsonSchema>() -> Object {
    of::<T>(SchemaSettings::draft2020_12().for_serialize())
}

/// The reply with the mail that may ride on it.
pub fn reply<R: JsonSchema>() -> Object {
    let mut schema = written::<R>();
    properties(&mut schema).append(properties(&mut written::<Delivery>()));
    schema
}

/// The reply or an error: some clients check both against it.
pub fn output<R: JsonSchema>() -> Object {
    let mut schema = reply::<R>();
    let required = schema.remove("required").unwrap_or(json!([]));
    let mut error = written::<Error>();
    // Every tool would repeat the list of codes.
    properties(&mut error).insert("code".into(), json!({ "type": "string" }));
    properties(&mut schema).insert("error".into(), Value::Object(error));
    schema.insert("anyOf".into(), json!([{ "required": required }, { "required": ["error"] }]));
    // Clients check replies against it and no model reads it, so it has only the fields and their types.
    for property in properties(&mut schema).values_mut() {
        each_schema(property, &|schema| {
            schema.retain(|key, _| {
                !matches!(key.as_str(), "description" | "minimum" | "maximum" | "default" | "required")
            })
        });
    }
    schema
}
