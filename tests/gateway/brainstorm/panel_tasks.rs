//! The panel's task list, and the ways on after a failure, a stop or a restart.

use super::panel::{RUN, analyses, run};
use crate::support::{model::Call, sessions::*, *};

const ALL_COMPLETED: &str = "completed completed completed completed completed completed";

pub async fn tasks(gateway: &Client, thread: &str) -> Value {
    gateway.thread("panel", thread).await.ok()["state"]["tasks"].clone()
}

pub fn statuses(tasks: &Value) -> String {
    let statuses = each(tasks, "status");
    statuses.iter().map(|status| status.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// Has the model refuse these roles, features and forms.
pub fn fail(model: &MockModel, names: &'static [&str]) {
    model.fill_forms(move |call| {
        let is_named = |name: &&str| {
            call.form() == *name
                || call.role() == Some(name)
                || call.instructions().contains(&format!(r#""id":"{name}""#))
        };
        names.iter().any(is_named).then_some(Script::Status(400, None))
    });
}

fn forms_since(model: &MockModel, count: usize) -> String {
    model.calls()[count..].iter().map(Call::form).collect::<Vec<_>>().join(" ")
}

async fn until_roles(model: &MockModel, count: usize) {
    let asked = || model.calls().iter().filter_map(Call::role).count();
    eventually("the roles", async || (asked() == count).then_some(())).await;
}

fn stall_after_the_architect(model: &MockModel) {
    model.fill_forms(|call| {
        call.role().filter(|role| *role != "system-architect").map(|_| Script::Stall(""))
    });
}

#[tokio::test]
async fn what_failed_is_shown_and_a_retry_does_only_that_and_what_depends_on_it() {
    let (gateway, model) = start("").await;
    let specs = "synthesise_feature synthesise_feature review_specs";
    let cases: [(&[&str], _, _, _); 4] = [
        (&["product-manager"], 3, "completed completed failed", format!("write_analysis {specs}")),
        (&["sketch_interface"], 4, "", format!("sketch_interface {specs}")),
        (&["F-002"], 5, "completed failed", "synthesise_feature review_specs".into()),
        (&["review_specs"], 5, "completed completed failed", "review_specs".into()),
    ];
    for (failing, phase, subtasks, redone) in cases {
        let thread = failing[0];
        fail(&model, failing);
        let mut stream = run(&gateway, thread, "A seed library -y --ui-explore").await;
        if stream.end() == "model_unavailable" {
            stream = run(&gateway, thread, "Carry on").await;
        }
        assert!(stream.text().contains("only in part") && stream.text().contains("`retry`"));
        // The second try fails as well, and so changes nothing.
        for _ in 0..2 {
            let tasks = tasks(&gateway, thread).await;
            assert_eq!(statuses(&tasks).matches("completed").count(), 5, "{tasks}");
            assert_eq!(statuses(&tasks[phase]["subtasks"]), subtasks);
            assert!(tasks[phase]["error"].as_str().unwrap().contains("HTTP 400"), "{tasks}");
            assert_eq!(run(&gateway, thread, "Retry.").await.end(), "success");
        }

        fail(&model, &[]);
        let before = model.calls().len();
        assert!(run(&gateway, thread, "Try again").await.text().contains("The panel is done."));
        assert_eq!(forms_since(&model, before), redone);
        assert_eq!(statuses(&tasks(&gateway, thread).await), ALL_COMPLETED);
        let index: Value = gateway.artifact(thread, "feature-index.json").await.parse().unwrap();
        assert_eq!(index["features"][1]["contributing_roles"][2], "product-manager");
        let changelog = gateway.artifact(thread, "synthesis-changelog.md").await;
        assert!(changelog.contains("F-001 needs F-002") && !changelog.contains("HTTP 400"));
        assert!(
            gateway
                .artifact(thread, "feature-specs/F-001-lend-seeds.md")
                .await
                .contains("Reminders")
        );
        assert!(run(&gateway, thread, "retry").await.text().contains("Nothing is left"));
    }
}

#[tokio::test]
async fn one_role_changes_only_its_own_task_and_leaves_the_rest_to_retry() {
    let (gateway, model) = start("").await;
    fail(&model, &["product-manager", "ui-designer"]);
    run(&gateway, "t", "A seed library -y").await;
    let before = tasks(&gateway, "t").await;
    assert!(run(&gateway, "t", "system-architect").await.text().contains("Add --update"));
    assert_eq!(tasks(&gateway, "t").await, before);

    fail(&model, &["ui-designer"]);
    assert!(
        !run(&gateway, "t", "Product manager")
            .await
            .mentions(r#""title":"Framework","status":"skipped""#)
    );
    let after = tasks(&gateway, "t").await;
    assert_eq!(statuses(&after), "completed completed completed failed skipped completed");
    assert_eq!(statuses(&after[3]["subtasks"]), "completed failed completed");

    assert_eq!(run(&gateway, "t", "ui-designer mind the gloves").await.end(), "model_unavailable");
    fail(&model, &[]);
    let calls = model.calls().len();
    run(&gateway, "t", "Try again").await;
    assert_eq!(forms_since(&model, calls).matches("write_analysis").count(), 1);
    assert!(model.calls()[calls].body.to_string().contains("mind the gloves"));
    run(&gateway, "t", "ux-expert").await;
    assert_eq!(
        statuses(&tasks(&gateway, "t").await),
        "completed completed completed completed skipped completed"
    );
}

#[tokio::test]
async fn after_stop_the_roles_at_work_are_stopped_and_carrying_on_ends_them() {
    let (gateway, model) = start("panel.concurrency = 1").await;
    stall_after_the_architect(&model);
    let live = gateway.open(RUN, &input("t", "A seed library -y --ui-explore")).await;
    until_roles(&model, 2).await;
    gateway.cancel(&live.stream.run).await.ok();
    let stream = live.finish().await;
    let stopped = tasks(&gateway, "t").await;
    assert_eq!(stream.all("STATE_SNAPSHOT").last().unwrap()["snapshot"]["tasks"], stopped);
    assert_eq!(statuses(&stopped), "completed completed completed stopped pending pending");
    assert_eq!(statuses(&stopped[3]["subtasks"]), "completed stopped pending");

    fail(&model, &[]);
    assert!(run(&gateway, "t", "Carry on").await.mentions("in_progress"));
    assert_eq!(statuses(&tasks(&gateway, "t").await), ALL_COMPLETED);
    assert_eq!(analyses(&model, "system-architect").len(), 1);
}

#[tokio::test]
async fn however_else_a_run_ends_nothing_stays_in_progress() {
    let (gateway, model) = start("panel.token_budget = 300\nruns.timeout_seconds = 2").await;
    run(&gateway, "budget", "A seed library -y").await;
    let mut dismissal = resume(&run(&gateway, "dismissed", "A seed library").await, Value::Null);
    dismissal["resume"][0]["status"] = json!("cancelled");
    gateway.open(RUN, &dismissal).await.finish().await;
    fail(&model, &["define_terms"]);
    run(&gateway, "model", "A seed library -y").await;
    model.fill_forms(|_| Some(Script::Stall("")));
    run(&gateway, "timeout", "A seed library -y").await;

    for (thread, phase, status, cause) in [
        ("budget", 2, "stopped", ""),
        ("dismissed", 0, "stopped", ""),
        ("model", 1, "failed", "HTTP 400"),
        ("timeout", 1, "failed", "runs.timeout_seconds"),
    ] {
        let tasks = tasks(&gateway, thread).await;
        assert_eq!(tasks[phase]["status"], status, "{tasks}");
        assert!(tasks[phase]["error"].as_str().unwrap_or_default().contains(cause), "{tasks}");
        assert!(!tasks.to_string().contains("in_progress"), "{tasks}");
    }
    assert!(run(&gateway, "dismissed", "Carry on").await.text().contains("\"A seed library\""));
}

#[tokio::test]
async fn a_run_keeps_its_lines_through_a_kill_and_a_shutdown() {
    let (gateway, model) = start("panel.concurrency = 1\nruns.lease_seconds = 1").await;
    let lines = async |gateway: &Client, thread| {
        let messages = gateway.thread("panel", thread).await.ok()["messages"].clone();
        each(&messages, "content")
    };
    let undisturbed = run(&gateway, "calm", "A seed library -y").await;

    stall_after_the_architect(&model);
    let id = gateway.open(RUN, &input("t", "A seed library -y")).await.stream.run;
    until_roles(&model, 5).await;
    let gateway = gateway.restart().await;
    until_roles(&model, 6).await;
    let setup = gateway.terminate().await;
    fail(&model, &[]);
    let gateway = setup.start().await;
    until_roles(&model, 8).await;

    let rejoined = gateway.rejoin(&id).await.finish().await;
    assert_eq!(rejoined.text(), undisturbed.text());
    assert_eq!(rejoined.all("TOOL_CALL_START").len(), undisturbed.all("TOOL_CALL_START").len());
    assert_eq!(lines(&gateway, "t").await, lines(&gateway, "calm").await);
}
