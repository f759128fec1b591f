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
