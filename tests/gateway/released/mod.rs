//! What released versions stored, which every later version must open whole.

mod first_store;
mod format_1;
mod writing;

use crate::support::{agent::*, *};

/// So that the journals are still kept, whenever this runs.
const CONFIG: &str = "runs = { retention_seconds = 315360000, lease_seconds = 1 }";

fn data(name: &str) -> String {
    format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))
}

async fn serve(setup: Setup) -> (Gateway, MockModel, MockAgent) {
    let (model, agent) = (MockModel::start().await, MockAgent::start().await);
    (agent.behind(setup.with_model(&model), "").start().await, model, agent)
}

/// An operator looks before upgrading, and the released version must still be able to go on.
async fn is_exported_as_it_is(setup: &Setup) {
    setup.succeed(&["import", "--dry-run", &data("format-1/export.jsonl")]).await;
    for _ in 0..2 {
        let export = setup.succeed(&["export"]).await;
        assert!(
            export.starts_with(r#"{"agui_gateway_export":1}"#)
                && export.contains(r#""kind":"history""#)
        );
    }
}
