//! The panel.

use std::io::Read;

use crate::support::{forms::*, model::Call, sessions::*, *};

pub const RUN: &str = "/api/agent/panel/run";

pub async fn run(gateway: &Client, thread: &str, text: &str) -> Stream {
    let mut body = input(thread, text);
    body["messages"][0]["id"] = unique().into();
    gateway.open(RUN, &body).await.finish().await
}

pub async fn paths(gateway: &Client, session: &str) -> Vec<Value> {
    each(&gateway.session(session).await["artifacts"], "path")
}

pub fn analyses(model: &MockModel, role: &str) -> Vec<Call> {
    model.calls().into_iter().filter(|call| call.role() == Some(role)).collect()
}

fn steps(stream: &Stream) -> Vec<&str> {
    stream.all("STEP_STARTED").iter().map(|step| step["stepName"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn yes_goes_from_a_topic_to_specs_with_no_question() {
    let (gateway, model) = start("").await;
    let stream = run(&gateway, "t", "A seed library --yes --ui-explore").await;
    assert_eq!(stream.end(), "success");
    let expected = "Routing,Terms and boundaries,Framework,Role analysis,system-architect,ui-designer,product-manager,UI exploration,Synthesis,F-001,F-002";
    assert_eq!(steps(&stream).join(","), expected);

    let archive = gateway.download("t", "export").await.bytes().await.unwrap();
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(archive)).unwrap();
    let mut names: Vec<_> = (0..archive.len())
        .map(|index| archive.by_index(index).unwrap().enclosed_name().unwrap())
        .collect();
    names.sort();
    let layout = "feature-index.json feature-specs/F-001-lend-seeds.md feature-specs/F-002-return-seeds.md guidance-specification.md \
        html-prototypes/1-look-1.html html-prototypes/2-look-2.html product-manager/analysis.md synthesis-changelog.md \
        system-architect/analysis.md ui-designer/analysis.md workflow-session.json";
    assert_eq!(names, layout.split(' ').map(std::path::PathBuf::from).collect::<Vec<_>>());
    let mut read = |path: &str| {
        let mut text = String::new();
        archive.by_name(path).unwrap().read_to_string(&mut text).unwrap();
        text
    };
    let index: Value = read("feature-index.json").parse().unwrap();
    assert_eq!(
        (&index["session_id"], &index["features"][0]["contributing_roles"]),
        (&json!("t"), &json!(["system-architect", "ui-designer", "product-manager"]))
    );
    let spec = read(index["features"][0]["spec_path"].as_str().unwrap());
    assert!(
        spec.contains("## Decisions to make\n\n- **Who pays postage**")
            && spec.contains("Reminders")
            && !spec.contains("FORCED"),
        "{spec}"
    );
    assert!(
        ["Term 5", "- Shipping", "MUST NOT need a login"]
            .iter()
            .all(|part| read("guidance-specification.md").contains(part))
    );
    assert!(read("synthesis-changelog.md").contains("F-001 needs F-002"));
    assert_eq!(
        read("workflow-session.json").parse::<Value>().unwrap()["usage"]["ui-designer"],
        110
    );

    assert!(
        model
            .calls()
            .iter()
            .all(|call| call.role().is_none() || !call.body.to_string().contains("VIEW-OF"))
    );
    assert!(model.calls().iter().all(|call| !call.body["tools"].to_string().contains("$ref")));
    let tasks = gateway.thread("panel", "t").await.ok()["state"]["tasks"].clone();
    assert_eq!(
        (each(&tasks, "status"), each(&tasks, "subtasks")),
        (vec![json!("completed"); 6], vec![json!([]); 6])
    );
    assert!(run(&gateway, "t", "Another topic -y").await.text().contains("has had its panel"));
}

#[tokio::test]
async fn answers_shape_the_result_and_a_cancel_loses_nothing() {
    let (gateway, _) = start("").await;
    let mut stream = run(&gateway, "t", "A seed library --count 1").await;
    let mut cancel = resume(&stream, Value::Null);
    cancel["resume"][0]["status"] = json!("cancelled");
    cancel["messages"] = Value::Null;
    assert_eq!(gateway.open(RUN, &cancel).await.finish().await.end(), "success");
    stream = run(&gateway, "t", "A seed library --count 1").await;

    let mut asked = Vec::new();
    while stream.end() == "interrupt" {
        let first = &stream.last()["outcome"]["interrupts"][0]["metadata"]["questions"][0];
        let header = first["header"].as_str().unwrap().to_owned();
        stream = match &*header {
            "Non-goals" => run(&gateway, "t", "No shops").await,
            "Roles" => {
                assert_eq!(first["options"].as_array().unwrap().len(), 3);
                gateway.say("t", "2, 3").await
            }
            "F-001" => {
                gateway
                    .open(RUN, &resume(&stream, json!({"F-001": ["Ratings"], "F-002": []})))
                    .await
                    .finish()
                    .await
            }
            _ => gateway.open(RUN, &resume(&stream, json!({"H2": "Second"}))).await.finish().await,
        };
        asked.push(header);
    }
    assert_eq!(
        asked,
        ["Mode", "Non-goals", "H1", "Roles", "H1", "H1", "Final check", "Interface", "F-001"]
    );
    let guidance = gateway.artifact("t", "guidance-specification.md").await;
    assert!(
        [
            "- No shops",
            "Question 1? **First**",
            "Question 2? **Second**",
            "- ui-designer\n- product-manager"
        ]
        .iter()
        .all(|part| guidance.contains(part)),
        "{guidance}"
    );
    let spec = gateway.artifact("t", "feature-specs/F-001-lend-seeds.md").await;
    assert!(spec.contains("Ratings") && !spec.contains("Reminders"));
}

#[tokio::test]
async fn roles_work_at_once_up_to_the_cap_and_after_a_kill_none_is_paid_twice() {
    let (gateway, model) = start("panel.concurrency = 2\nruns.lease_seconds = 1").await;
    model.fill_forms(|call| {
        call.role().filter(|role| *role != "system-architect").map(|_| Script::Stall(""))
    });
    let id = gateway.open(RUN, &input("t", "A seed library -y --count 4")).await.stream.run;
    // The third role begins only once the first is stored.
    eventually("three roles", async || {
        (model.calls().iter().filter_map(Call::role).count() == 3).then_some(())
    })
    .await;
    let joined = gateway.connect("panel", "t").await.until_text().await;
    assert!(joined.stream.mentions("in_progress") && analyses(&model, "ux-expert").is_empty());

    let setup = gateway.kill().await;
    model.fill_forms(|_| None);
    let gateway = setup.start().await;
    assert_eq!(gateway.rejoin(&id).await.finish().await.end(), "success");
    let counts = ["system-architect", "ui-designer", "product-manager", "ux-expert"]
        .map(|role| analyses(&model, role).len());
    assert_eq!(
        (counts, model.calls().iter().filter(|call| call.form() == "define_terms").count()),
        ([1, 2, 2, 1], 1)
    );
}

#[tokio::test]
async fn a_gap_is_redone_once_and_a_failing_role_spoils_nothing() {
    let (gateway, model) = start("").await;
    model.fill_forms(|call| {
        let is_first = call.body["messages"].as_array().unwrap().len() == 2;
        let without = |heading| Some(Script::call("write_analysis", analysis(call, heading)));
        match call.role()? {
            "system-architect" => without(if is_first { "State machine" } else { "Scaling" }),
            "product-manager" => without("Value"),
            _ => Some(Script::Status(400, None)),
        }
    });
    let stream = run(&gateway, "t", "A seed library -y").await;
    assert_eq!(
        ["system-architect", "product-manager", "ui-designer"]
            .map(|role| analyses(&model, role).len()),
        [2, 2, 2]
    );
    assert!(
        analyses(&model, "system-architect")[1].body["messages"][3]["content"]
            .as_str()
            .unwrap()
            .contains("missing: State machine")
    );
    assert!(
        gateway.artifact("t", "system-architect/analysis.md").await.contains("## State machine")
    );
    for said in [
        "93 of 100. Warning: it lacks the advised Scaling",
        "lacks the required Value",
        "ui-designer failed twice",
        "The panel is done",
    ] {
        assert!(stream.text().contains(said), "{said}: {}", stream.text());
    }
    assert!(!gateway.artifact("t", "feature-index.json").await.contains("ui-designer"));

    model.fill_forms(|_| None);
    run(&gateway, "t", "ui-designer").await;
    assert!(paths(&gateway, "t").await.contains(&json!("ui-designer/analysis.md")));
}

#[tokio::test]
async fn one_role_finds_its_session_or_says_what_is_missing() {
    let (gateway, model) = start("").await;
    assert!(run(&gateway, "s", "ux-expert").await.text().contains("Run auto mode first"));
    assert!(
        run(&gateway, "s", "chief-wizard --update")
            .await
            .text()
            .contains("data-architect, product-manager")
    );
    run(&gateway, "seeds", "A seed library -y --count 1").await;
    assert!(run(&gateway, "s", "system-architect").await.text().contains("Add --update"));
    assert!(
        run(&gateway, "s", "ux-expert --session nowhere")
            .await
            .text()
            .contains("no session `nowhere`")
    );

    let updated = run(&gateway, "s", "system-architect --update mind the frost").await;
    assert_eq!(steps(&updated), ["Routing", "Role analysis", "system-architect"]);
    let material = analyses(&model, "system-architect")[1].body["messages"][1].to_string();
    assert!(material.contains("VIEW-OF-system-architect") && material.contains("mind the frost"));

    run(&gateway, "kites", "Kites -y --count 1").await;
    let mut stream = run(&gateway, "s", "ux-expert --include-questions").await;
    for answer in ["a seed library", "1\n2\n1"] {
        stream = gateway.open(RUN, &resume(&stream, json!(answer))).await.finish().await;
    }
    let has_it =
        async |session| paths(&gateway, session).await.contains(&json!("ux-expert/analysis.md"));
    assert_eq!(
        (stream.end(), has_it("seeds").await, has_it("kites").await),
        ("success", true, false)
    );
    assert_eq!(gateway.get(SESSIONS).await.ok().as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn material_is_never_cut_unnoticed() {
    let (gateway, model) = start("model.context_tokens = 4096").await;
    model.fill_forms(|call| {
        let mut long = analysis(call.role().map(|_| call)?, "");
        long["sections"][1]["content"] = "word ".repeat(2000).into();
        Some(Script::call("write_analysis", long))
    });
    model.limit_context(5000);
    assert!(
        run(&gateway, "t", "A seed library -y").await.mentions("does not fit the model's context")
    );
    model.limit_context(10_000);
    assert!(run(&gateway, "t", "again").await.text().contains("reads only the first"));
    let read = model
        .calls()
        .into_iter()
        .rfind(|call| call.form() == "synthesise_feature")
        .unwrap()
        .body
        .to_string();
    assert!(
        ["system-architect", "ui-designer", "product-manager"]
            .iter()
            .all(|role| read.contains(&format!("VIEW-OF-{role}")))
    );
}

#[tokio::test]
async fn a_feature_that_fails_in_two_runs_holds_up_no_other() {
    let (gateway, model) = start("").await;
    model.fill_forms(|call| call.instructions().contains("F-002").then(|| Script::prose("No.")));
    assert_eq!(run(&gateway, "t", "A seed library -y").await.end(), "model_unavailable");
    assert!(run(&gateway, "t", "again").await.text().contains("F-002 has no spec"));
    let index: Value = gateway.artifact("t", "feature-index.json").await.parse().unwrap();
    assert_eq!(each(&index["features"], "id"), ["F-001"]);
}

#[tokio::test]
async fn a_session_has_one_turn_at_a_time_whichever_agent_asks() {
    let (gateway, model) = start("").await;
    let id = &gateway.new_session().await;
    model.script_talk([Script::Stall("So far")]);
    gateway.send(id, "Begin").await;
    gateway.post(RUN, &input(id, "Seeds -y")).await.refused(409, "thread_busy");
    assert!(run(&gateway, "other", "ux-expert").await.text().contains("turn under way"));
}

#[tokio::test]
async fn a_spent_budget_stops_the_run_and_the_next_carries_on() {
    let (gateway, model) = start("panel = { token_budget = 500, concurrency = 1 }").await;
    let mut runs = vec![run(&gateway, "t", "A seed library -y").await];
    while runs.last().unwrap().text().contains("token budget of 500") {
        runs.push(run(&gateway, "t", "go on").await);
    }
    assert!(
        runs.iter().all(|run| run.end() == "success"
            && run.last()["usage"][0]["totalTokens"].as_u64() <= Some(550))
    );
    assert_eq!((runs.len(), model.calls().len()), (3, 14));
}

#[tokio::test]
async fn malformed_output_in_any_phase_is_an_error_or_a_warning_and_never_a_result() {
    let (gateway, model) = start("").await;
    let cases = [
        ("define_terms", "model_unavailable", "guidance"),
        ("ask_questions", "model_unavailable", "guidance"),
        ("propose_roles", "success", "system-architect"),
        ("write_guidance", "model_unavailable", "guidance"),
        ("write_analysis", "model_unavailable", "analysis"),
        ("sketch_interface", "success", "prototypes"),
        ("synthesise_feature", "model_unavailable", "feature"),
        ("review_specs", "success", "review"),
    ];
    for (form, end, absent) in cases {
        model.fill_forms(move |call| {
            let bad = match call.body["messages"].as_array().unwrap().len() {
                2 => Script::prose("Certainly! Here it is."),
                4 => Script::Deltas(vec![model::fragment(0, form, "{\"terms\": [")], "tool_calls"),
                _ => Script::call(form, json!({"terms": [], "non_goals": [], "questions": [], "roles": [], "sections": [], "notes": [""]})),
            };
            (call.form() == form).then_some(bad)
        });
        assert_eq!(
            run(&gateway, form, "A seed library -y --ui-explore").await.end(),
            end,
            "{form}"
        );
        let detail = gateway.session(form).await;
        assert!(!json!(each(&detail["artifacts"], "path")).to_string().contains(absent), "{form}");
        assert_eq!(detail["session"]["status"] == "failed", end != "success");
        if end != "success" {
            model.fill_forms(|_| None);
            assert!(
                run(&gateway, form, "again").await.text().contains("The panel is done"),
                "{form}"
            );
        }
    }
}
