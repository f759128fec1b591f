use serde::Deserialize;

use super::*;

fn form_with(interrupt: Value, approval: Option<&Approval>) -> Form {
    let mut whole = json!({"id": "i"});
    whole.as_object_mut().unwrap().extend(interrupt.as_object().unwrap().clone());
    let interrupt = Interrupt::deserialize(whole).unwrap();
    let question = Question::new(interrupt, "agent", &"t".into(), None, None);
    Form::of(&question, &question.interrupt, approval)
}

fn of_schema(schema: Value) -> Form {
    form_with(json!({"message": "Which?", "responseSchema": schema}), None)
}

fn by_event(message: &str, value: Value) -> Value {
    let way = json!({"answerBy": "command", "event": {"value": value}, "isOneOfSeveral": false});
    json!({"message": message, "metadata": {"gateway": way}})
}

fn buttons(form: &Form) -> Value {
    form.choices.iter().map(|choice| (choice.label.clone(), choice.payload.clone())).collect()
}

fn read(form: &Form, sent: &[(&str, &str)]) -> Result<Value, String> {
    form.read(&sent.iter().map(|&(name, value)| (name.into(), value.into())).collect::<Vec<_>>())
}

#[test]
fn a_schema_gives_the_buttons() {
    let flag = json!({"type": "boolean"});
    let approval = json!({"Yes": {"approved": true}, "No": {"approved": false}});
    for (schema, expected) in [
        (flag.clone(), json!({"Yes": true, "No": false})),
        (json!({"enum": ["a", "A", 3, null]}), json!({"a": "a", "A (2)": "A", "3": 3})),
        (json!({"oneOf": [{"const": 1, "title": "One"}]}), json!({"One": 1})),
        (json!({"properties": {"approved": flag}}), approval.clone()),
        (json!({"properties": {"why": {}, "approved": flag}}), approval.clone()),
        (json!({"properties": {"ok": flag, "why": {}}, "required": ["ok", "why"]}), json!({})),
        (json!({"properties": {"approved": flag, "why": {}}, "required": ["why"]}), json!({})),
        (
            json!({"properties": {"cancel": flag}}),
            json!({"cancel: Yes": {"cancel": true}, "cancel: No": {"cancel": false}}),
        ),
        (json!({"type": "number"}), json!({})),
        (json!({"enum": 7, "properties": [], "type": {}}), json!({})),
    ] {
        assert_eq!(buttons(&of_schema(schema.clone())), expected, "{schema}");
    }
}

#[test]
fn with_no_schema_they_are_in_the_agents_own_terms() {
    let by_call = json!({"answerBy": "toolResult", "tool": "confirm", "arguments": {}});
    let decisions = |decision| json!({"decisions": [{"type": decision}, {"type": decision}]});
    for (interrupt, expected) in [
        (by_event("Pay Al?", json!("Pay Al?")), json!({"Yes": true, "No": false})),
        (by_event("Approve or reject?", json!({})), json!({"Yes": true, "No": false})),
        (by_event("Deploy when the tests pass?", json!({})), json!({"Yes": true, "No": false})),
        (by_event("About to drop the table.", json!({})), json!({"Yes": true, "No": false})),
        (by_event("It failed. Please enter a code:", json!({})), json!({})),
        (by_event("Done. What's next?", json!({})), json!({})),
        (by_event("To which city?", json!({})), json!({})),
        (by_event("Tea or coffee?", json!({})), json!({})),
        (by_event("Name the file.", json!({})), json!({})),
        (
            by_event("Which?", json!(r#"{"options": ["Tea", {"label": "Coffee", "value": 2}]}"#)),
            json!({"Tea": "Tea", "Coffee": 2}),
        ),
        (
            by_event("", json!({"action_requests": [{}, {}]})),
            json!({"Yes": decisions("approve"), "No": decisions("reject")}),
        ),
        (json!({"toolCallId": "c"}), json!({"Yes": {"approved": true}, "No": {"approved": false}})),
        (
            json!({"message": "Book it?", "toolCallId": "c", "metadata": {"gateway": by_call}}),
            json!({"Yes": "yes", "No": "no"}),
        ),
    ] {
        assert_eq!(buttons(&form_with(interrupt.clone(), None)), expected, "{interrupt}");
    }
    let approval = Approval { yes: json!("go"), no: json!("stop") };
    let form = form_with(by_event("Pay Al?", json!({})), Some(&approval));
    assert_eq!(buttons(&form), json!({"Yes": "go", "No": "stop"}));
}

#[test]
fn a_fields_label_has_no_buttons() {
    let offered = |text| buttons(&form_with(by_event(text, json!({})), None));
    assert_eq!(offered("Your email address: "), json!({}));
    assert_eq!(offered("Go on (y/n):"), json!({"Yes": true, "No": false}));
}

#[test]
fn a_typed_no_is_the_buttons_no() {
    let form = form_with(by_event("Pay Al?", json!({})), None);
    assert_eq!(read(&form, &[("response", " no ")]), Ok(json!(false)));
    assert_eq!(read(&form, &[("response", "No, too dear")]), Ok(json!(false)));
    assert!(form_with(by_event("Approve it?", json!({})), None).words.is_none());
    assert_eq!(read(&form, &[("response", "Half\r\nof it")]), Ok(json!("Half\nof it")));
    assert!(read(&form, &[("response", " ")]).is_err());
    assert!(
        read(&of_schema(json!({"type": "string", "enum": ["a"]})), &[("response", "b")]).is_err()
    );
}

#[test]
fn fields_are_read_by_their_types() {
    let fields = json!({
        "seats": {"type": "integer", "title": "Seats"},
        "meals": {"type": "array", "items": {"enum": ["Fish", "Veg"]}},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "rush": {"type": "boolean"},
    });
    let form = of_schema(json!({"properties": fields, "required": ["seats", "meals"]}));
    let sent =
        [("field0", "2"), ("field1", "Fish"), ("field1", "Veg"), ("field2", ""), ("field3", "No")];
    assert_eq!(
        read(&form, &sent),
        Ok(json!({"seats": 2, "meals": ["Fish", "Veg"], "rush": false}))
    );
    assert_eq!(read(&form, &[("field0", "two")]).unwrap_err(), "“Seats” must be a number.");
    assert_eq!(read(&form, &[]).unwrap_err(), "“Seats” is missing.");
}
