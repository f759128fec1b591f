//! The little of JSON Schema that says what a person is to answer.

use serde_json::Value;

/// Whether `schema` says that a value may have this type. One that names none says nothing.
pub fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name
        || list(&schema["type"]).iter().any(|listed| listed == name)
        || alternatives(schema).any(|other| other["type"] == name)
}

/// The values that it allows or suggests, each with any title.
pub fn offered(schema: &Value) -> Vec<(Option<&str>, Value)> {
    let untitled = |schema: &Value| match (list(&schema["enum"]), list(&schema["examples"])) {
        ([], _) if schema["type"] == "boolean" => vec![true.into(), false.into()],
        ([], values) | (values, _) => values.to_vec(),
    };
    let all = [schema].into_iter().chain(alternatives(schema));
    all.flat_map(|schema| match schema.get("const") {
        Some(value) => vec![(schema["title"].as_str(), value.clone())],
        None => untitled(schema).into_iter().map(|value| (None, value)).collect(),
    })
    .collect()
}

pub fn is_required(schema: &Value, property: &str) -> bool {
    list(&schema["required"]).iter().any(|name| name == property)
}

pub fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// Checks `type`, `enum`, `required`, `properties` and `items`. The error completes a sentence about `value`.
pub fn check(schema: &Value, value: &Value) -> Result<(), String> {
    let own = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    let is_integer = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let fits = has_type(schema, own) || (is_integer && has_type(schema, "integer"));
    if !fits && !schema["type"].is_null() {
        return Err(format!("must be of type {:.100}", schema["type"].to_string()));
    }
    if schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
        return Err(format!("must be one of {:.300}", schema["enum"].to_string()));
    }
    let mut required = list(&schema["required"]).iter().filter_map(Value::as_str);
    if let Some(name) = required.find(|name| value.is_object() && value.get(name).is_none()) {
        return Err(format!("must have the field {name:.100}"));
    }
    for (name, schema) in properties(schema) {
        let checked = value.get(name).map_or(Ok(()), |field| check(schema, field));
        checked.map_err(|problem| format!("has a field {name:.100} that {problem}"))?;
    }
    let checked = list(value).iter().try_for_each(|item| check(&schema["items"], item));
    checked.map_err(|problem| format!("has an entry that {problem}"))
}

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    list(&schema["oneOf"]).iter().chain(list(&schema["anyOf"]))
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_misfit_is_named() {
        let fields = json!({"count": {"type": "integer"}, "to": {"items": {"enum": ["eu", "us"]}}});
        let schema = json!({"type": "object", "required": ["count"], "properties": fields});
        assert_eq!(check(&schema, &json!({"count": 2.0, "to": ["eu"], "more": 1})), Ok(()));
        for (value, problem) in [
            (json!("2"), r#"must be of type "object""#),
            (json!({}), "must have the field count"),
            (json!({"count": 2.5}), r#"has a field count that must be of type "integer""#),
            (
                json!({"count": 1, "to": ["uk"]}),
                "has a field to that has an entry that must be one",
            ),
        ] {
            assert!(check(&schema, &value).unwrap_err().starts_with(problem), "{value}");
        }
    }
}
