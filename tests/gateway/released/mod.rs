//! What released versions stored, which every later version must open whole.

mod first_store;
mod format_1;
mod format_2;
mod reading;
mod writing;

use crate::support::{agent::*, *};

/// So that the journals are still kept, whenever this runs.
const CONFIG: &str = "runs = { retention_seconds = 315360000, lease_seconds = 1 }";

fn data(name: &str) -> String {
    format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[cfg(feature = "postgres")]
async fn on_postgres(format: &str) -> (Setup, postgres::Cluster) {
    let (setup, cluster) = stores::postgres(CONFIG).await;
    cluster
        .restore(&std::fs::read_to_string(data(&format!("{format}/postgres.sql"))).unwrap())
        .await;
    (setup, cluster)
}

#[cfg(feature = "cosmos")]
async fn on_cosmos(format: &str) -> (Setup, cosmos::Emulator) {
    let emulator = cosmos::Emulator::start().await;
    let lines = std::fs::read_to_string(data(&format!("{format}/cosmos.jsonl"))).unwrap();
    let items: Vec<Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
    emulator.fill("gateway", &items).await;
    (stores::on_cosmos(CONFIG, &emulator), emulator)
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
