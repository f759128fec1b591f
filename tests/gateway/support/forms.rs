//! A sound answer to each of the panel's forms.

use super::{model::Call, *};

const ROLES: [&str; 6] = [
    "system-architect",
    "ui-designer",
    "product-manager",
    "ux-expert",
    "test-strategist",
    "scrum-master",
];

impl Call {
    pub fn form(&self) -> &str {
        let tool = &self.body["tools"][0];
        tool.get("function").unwrap_or(tool)["name"].as_str().unwrap()
    }

    pub fn instructions(&self) -> &str {
        self.body.get("instructions").unwrap_or(&self.messages()[0]["content"]).as_str().unwrap()
    }

    /// Whose analysis it asks for.
    pub fn role(&self) -> Option<&str> {
        self.instructions()
            .split("You are the ")
            .nth(1)?
            .split('.')
            .next()
            .filter(|_| self.form() == "write_analysis")
    }
}

/// An analysis with the headings that it was asked for, less this one.
pub fn analysis(call: &Call, without: &str) -> Value {
    let listed = call.instructions().lines().filter_map(|line| line.split_once(" headings: "));
    let headings = listed.flat_map(|(_, list)| serde_json::from_str::<Vec<String>>(list).unwrap());
    let section = |heading| json!({"heading": heading, "content": format!("VIEW-OF-{}", call.role().unwrap())});
    json!({"sections": headings.filter(|heading| heading != without).map(section).collect::<Vec<_>>()})
}

pub fn fill(call: &Call) -> Value {
    let several =
        |count: usize, make: &dyn Fn(usize) -> Value| (1..=count).map(make).collect::<Value>();
    let question = |number| json!({"question": format!("Question {number}?"), "header": format!("H{number}"), "multiSelect": false, "options": ["First", "Second"]});
    match call.form() {
        "define_terms" => {
            let term = |number| json!({"term": format!("Term {number}"), "definition": "What it means", "aliases": null, "category": "core"});
            json!({"terms": several(5, &term), "non_goals": ["Payments", "Shipping"]})
        }
        "ask_questions" if call.instructions().contains("clash") => json!({"questions": []}),
        "ask_questions" => json!({"questions": several(3, &question)}),
        "explain_question" => json!({"is_answer": false, "explanation": "It means this."}),
        "propose_roles" => {
            json!({"roles": ROLES.map(|role| json!({"role": role, "reason": "It helps"}))})
        }
        "write_guidance" => json!({
            "summary": "Share seeds.",
            "constraints": [{"level": "MUST NOT", "rule": "need a login"}],
            "features": (["Lend Seeds", "../Return: seeds"].map(|name| json!({"name": name, "description": "As it says", "priority": "high"}))),
        }),
        "write_analysis" => analysis(call, ""),
        "sketch_interface" => {
            let sketch = |number| json!({"name": format!("Look {number}"), "idea": "Plain", "content": "<h1>Seeds</h1>"});
            json!({"project": "graphical", "sketches": several(2, &sketch)})
        }
        "synthesise_feature" => json!({
            "summary": "It lends.", "requirements": ["It MUST lend."], "acceptance": ["A packet is lent."], "roles": ROLES,
            "conflicts": [{"subject": "Who pays postage", "positions": ["One: the lender", "Two: the borrower"], "status": "unresolved", "resolution": "FORCED"}],
            "improvements": ["Reminders", "Ratings"],
        }),
        _ => json!({"notes": ["F-001 needs F-002."]}),
    }
}
