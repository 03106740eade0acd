//! The OpenAPI document, made from the routes and the types that they parse and return.

use serde_json::{Value, json};

use super::{
    Health, gate, routes,
    routes::{Method, Route},
};
use crate::{
    base::{Error, limits},
    coord::activity::LogEntry,
    tools::{Object, schema},
};

pub fn document() -> Value {
    let mut schemas = Object::new();
    let error =
        json!({ "type": "object", "properties": { "error": schema::written::<Error>() }, "required": ["error"] });
    schemas.insert("Error".into(), error);
    schemas.insert("ActivityEntry".into(), schema::written::<LogEntry>().into());
    let mut paths = Object::new();
    for route in routes::all() {
        schemas.insert(reply_name(route), (route.tool.reply_schema)().into());
        let method = if route.method == Method::Get { "get" } else { "post" };
        paths.insert(route.path.clone(), json!({ method: operation(route) }));
    }
    paths.extend(plain_routes().map(|(path, item)| (path.to_owned(), item)));
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "tagout",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Reservations, mail, credit and revert for agents that share a git repository. \
                A request acts as the agent that it names, and otherwise as the human.",
            "license": { "name": "MIT", "identifier": "MIT" },
        },
        "servers": [{ "url": "/" }],
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "parameters": { "Agent": {
                "name": gate::AGENT_HEADER,
                "in": "header",
                "description": "Who calls, unless the `agent` argument says.",
                "schema": { "type": "string" },
            } },
            "schemas": schemas,
        },
    })
}

fn reply_name(route: &Route) -> String {
    format!("{}_reply", route.tool.name.replace('-', "_"))
}

fn reference(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

fn response(description: &str, schema: Value) -> Value {
    json!({ "description": description, "content": { "application/json": { "schema": schema } } })
}

fn operation(route: &Route) -> Value {
    let mut input = route.tool.input_schema.clone();
    let reply = reference(&reply_name(route));
    let required = input.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let mut parameters = vec![json!({ "$ref": "#/components/parameters/Agent" })];
    let error = |description: &str| response(description, reference("Error"));
    let mut operation = json!({
        "operationId": route.path.trim_start_matches("/api").trim_start_matches('/').replace('-', "_"),
        "description": route.tool.description,
        "tags": [if route.path.starts_with("/api/") { "tools" } else { "routes" }],
        "responses": {
            "200": response("Done.", reply.clone()),
            "400": error("The arguments are malformed, or a path is outside the repository."),
            "401": error("The token is missing or wrong."),
            "403": error("The Host or Origin is foreign."),
            "404": error("Something that was named does not exist."),
            "409": response(
                "Refused: held by another agent, a conflict, or a wait that ran out.",
                json!({ "anyOf": [reply, reference("Error")] }),
            ),
            "413": error(&format!("The body is over {}.", limits::size(limits::REQUEST))),
            "default": error("The server or its store failed."),
        },
    });
    if route.method == Method::Get {
        parameters.extend(input["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
            json!({ "name": name, "in": "query", "required": required.contains(&json!(name)), "schema": schema })
        }));
    } else {
        input.insert("additionalProperties".into(), false.into());
        operation["requestBody"] =
            json!({ "required": !required.is_empty(), "content": { "application/json": { "schema": input } } });
    }
    operation["parameters"] = parameters.into();
    operation
}

/// Those that run no single operation.
fn plain_routes() -> [(&'static str, Value); 4] {
    let responses = |done: Value| json!({ "200": done, "default": response("Not served.", reference("Error")) });
    let health = json!({ "get": {
        "operationId": "health",
        "description": "Whether the server is up. It needs no token.",
        "tags": ["server"],
        "security": [],
        "responses": responses(response("It is.", schema::written::<Health>().into())),
    } });
    let document = json!({ "get": {
        "operationId": "openapi",
        "description": "This document.",
        "tags": ["server"],
        "responses": responses(response("OpenAPI 3.1.", json!({ "type": "object" }))),
    } });
    let events = json!({ "get": {
        "operationId": "events",
        "description": "Server-sent events: `ready` once, `activity` with an ActivityEntry, and `change` after anything changed.",
        "tags": ["server"],
        "parameters": [{
            "name": "Last-Event-ID",
            "in": "header",
            "description": "First send the activity after this id.",
            "schema": { "type": "integer", "minimum": 0 },
        }],
        "responses": responses(json!({
            "description": "A stream that ends when the server stops.",
            "content": { "text/event-stream": { "schema": { "type": "string" } } },
        })),
    } });
    let mcp = json!({ "post": {
        "operationId": "mcp",
        "description": "The Model Context Protocol over Streamable HTTP, without sessions.",
        "tags": ["server"],
        "parameters": [{ "$ref": "#/components/parameters/Agent" }],
        "requestBody": { "required": true, "content": { "application/json": { "schema": { "type": "object" } } } },
        "responses": {
            "200": response("A JSON-RPC response.", json!({ "type": "object" })),
            "default": { "description": "As the protocol specifies." },
        },
    } });
    [(gate::HEALTH, health), ("/openapi.json", document), ("/events", events), ("/mcp", mcp)]
}
