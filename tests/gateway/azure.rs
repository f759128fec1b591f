//! Entra ID, Cosmos DB's limits, and Container Apps.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    time::{Duration, Instant},
};

use crate::support::{
    cosmos::{Emulator, Trouble},
    *,
};

const BICEP: &str = include_str!("../../deploy/azure/main.bicep");

/// Puts an Azure CLI on the path that notes each scope that it is asked for, and gives a token named after it.
fn with_azure_cli(setup: Setup, is_signed_in: bool) -> Setup {
    let reply = match is_signed_in {
        true => {
            r#"echo "{\"accessToken\": \"for-$scope\", \"tokenType\": \"Bearer\", \"expires_on\": $(($(date +%s) + 3600))}""#
        }
        false => "echo \"Please run 'az login' to set up an account.\" >&2; exit 1",
    };
    let script = format!(
        "#!/bin/sh\nfor word; do case $word in https*) scope=$word;; esac; done\necho $scope >> {}\n{reply}\n",
        setup.path("scopes").display()
    );
    // A file that this process wrote could still be open in a child of another test, and so not run.
    fs::write(setup.path("script"), script).unwrap();
    assert!(
        std::process::Command::new("cp")
            .args([setup.path("script"), setup.path("az")])
            .status()
            .unwrap()
            .success()
    );
    fs::set_permissions(setup.path("az"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", setup.path("").display());
    setup.env("PATH", &path)
}

#[tokio::test(flavor = "multi_thread")]
async fn the_azure_cli_is_started_once_for_each_service() {
    let (emulator, model) = (Emulator::start().await, MockModel::start().await);
    stores::on_cosmos("", &emulator).succeed(&["store", "init"]).await;
    let speech = Receiver::start(200, json!({"text": "milk"})).await;
    let config = format!(
        "cosmos.identity = 'developer'\nmodel.identity = 'developer'
         speech = {{ url = '{}', name = 'whisper', identity = 'developer' }}",
        speech.url
    );
    let setup = Setup::new(&config).env("AGUI_STORE", &emulator.url("gateway")).with_model(&model);
    let gateway = with_azure_cli(setup, true).start().await;
    let captures = ["milk", "eggs", "jam", "tea"].map(|text| gateway.capture(text));
    assert!(futures_util::future::join_all(captures).await.iter().all(|it| it.end() == "success"));

    let scope = "https://cognitiveservices.azure.com/.default";
    let scopes = fs::read_to_string(gateway.setup.path("scopes")).unwrap();
    assert_eq!((scopes.lines().count(), scopes.lines().last()), (2, Some(scope)), "{scopes}");
    let bearer = format!("Bearer for-{scope}");
    assert!(model.calls().iter().all(|call| call.headers["authorization"] == bearer));
    assert!(!model.calls()[0].headers.contains_key("api-key"));

    gateway.setup.succeed(&["doctor"]).await;
    assert_eq!(speech.received()[0].0["authorization"], bearer);
}

#[tokio::test]
async fn an_identity_that_cannot_sign_in_or_is_refused_is_called_that() {
    let model = MockModel::start().await;
    model.refuse(|_| Some((401, json!({"error": {"code": "PermissionDenied"}}))));
    for (is_signed_in, cause, advice) in [
        (false, "could not sign in", "az login"),
        (true, "refuses the gateway's Entra ID identity", "Cognitive Services OpenAI User"),
    ] {
        let setup = Setup::new("model.identity = 'developer'").with_model(&model);
        let gateway = with_azure_cli(setup, is_signed_in).start().await;
        assert!(gateway.capture("milk").await.text().contains(cause));
        assert!(gateway.setup.log().contains(advice));
    }
}

/// The ORDER BY of the queries for the inbox and for one bucket of it.
async fn orders(gateway: &Client, emulator: &Emulator) -> Vec<String> {
    emulator.indexes.lock().orders.clear();
    for path in ["/api/inbox", "/api/inbox?bucket=Admin"] {
        let items = gateway.get(path).await.ok()["items"].clone();
        assert_eq!(sessions::each(&items, "rawText"), ["eggs", "milk"]);
    }
    let mut orders = emulator.indexes.lock().orders.clone();
    orders.retain(|order| order.ends_with("DESC"));
    // A bucket's open items and its done ones are asked for apart.
    assert_eq!(orders.pop().as_ref(), orders.last());
    orders.iter().map(|order| order.replace(" DESC", "")).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_container_works_without_composite_indexes_while_they_are_built_and_with_them() {
    let emulator = Emulator::start().await;
    emulator.fill("gateway", &[]).await;
    let setup = stores::on_cosmos("", &emulator);
    setup.succeed(&["store", "init", "--store", &emulator.url("new")]).await;
    let made = emulator.indexes.lock().policies["new"].clone();
    let gateway = setup.with_model(&MockModel::start().await).start().await;
    gateway.capture("milk").await;
    gateway.capture("eggs").await;
    assert_eq!(orders(&gateway, &emulator).await, ["c.sort"; 2]);
    assert!(gateway.setup.succeed(&["doctor"]).await.contains("lacks the composite indexes"));

    gateway.setup.succeed(&["store", "init"]).await;
    assert_eq!(
        emulator.indexes.lock().policies["gateway"]["compositeIndexes"],
        made["compositeIndexes"]
    );
    emulator.indexes.lock().is_building = true;
    let gateway = gateway.restart().await;
    assert_eq!(orders(&gateway, &emulator).await, ["c.sort"; 2]);

    emulator.indexes.lock().is_building = false;
    let orders = orders(&gateway, &emulator).await;
    assert_eq!(orders[0], "c.userId, c.kind, c.sort");
    assert!(orders[1].starts_with("c.userId, c.kind, c.tag"));

    for index in made["compositeIndexes"].as_array().unwrap() {
        let fields = sessions::each(index, "path");
        let listed =
            json!(fields).to_string().replace("\"/", "'").replace('"', "'").replace(',', ", ");
        assert!(BICEP.contains(&listed), "{listed}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_query_page_may_take_five_seconds() {
    let (setup, emulator) = stores::cosmos("").await;
    let gateway = setup.with_model(&MockModel::start().await).start().await;
    gateway.capture("milk").await;
    emulator.slow_queries_by(Duration::from_secs(5));
    assert_eq!(gateway.get("/api/inbox").await.ok()["count"], 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_import_outlasts_throttling_and_an_outage() {
    let (setup, emulator) = stores::cosmos("").await;
    let document = |number| json!({"id": format!("old-{number}"), "userId": "default", "rawText": "milk", "status": "unclassified", "createdAt": "2026-02-01T09:00:00Z"});
    fs::write(
        setup.path("inbox.json"),
        json!((0..40).map(document).collect::<Vec<_>>()).to_string(),
    )
    .unwrap();
    let mut first_write = None;
    emulator.disturb(move |is_write| {
        match first_write.get_or_insert_with(Instant::now).elapsed().as_secs() {
            _ if !is_write => None,
            0..10 => Some(Trouble::ThrottledInBatch),
            10..12 => Some(Trouble::Down),
            _ => None,
        }
    });
    assert!(setup.succeed(&["import", "inbox.json"]).await.contains("Imported 40 documents"));
}

#[tokio::test(flavor = "multi_thread")]
async fn no_probe_of_container_apps_fails_while_the_store_is_down() {
    let (setup, emulator) = stores::cosmos("").await;
    let gateway = setup.start().await;
    emulator.disturb(|_| Some(Trouble::Down));
    assert_eq!(gateway.get("/ready").await.status, 503);
    let paths =
        BICEP.split("httpGet: { path: '").skip(1).map(|rest| rest.split('\'').next().unwrap());
    let replies = futures_util::future::join_all(paths.map(|path| gateway.get(path))).await;
    assert_eq!(replies.iter().map(|reply| reply.status).collect::<Vec<_>>(), [200; 3]);
}

#[tokio::test(flavor = "multi_thread")]
async fn gateway_v2_is_not_used_although_the_account_offers_it() {
    let (setup, emulator) = stores::cosmos("").await;
    let gateway = setup.with_model(&MockModel::start().await).start().await;
    assert_eq!(gateway.capture("milk").await.end(), "success");
    assert!(!emulator.was_called_by_gateway_v2());
}
