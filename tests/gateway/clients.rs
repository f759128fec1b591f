//! The suites in Node, which drive the binary with clients and peers that others wrote.

fn passes(folder: &str) -> bool {
    let mut npm = std::process::Command::new("npm");
    npm.arg("test").current_dir(format!("{}/tests/{folder}", env!("CARGO_MANIFEST_DIR")));
    npm.env("AGUI_GATEWAY_BIN", env!("CARGO_BIN_EXE_agui-gateway")).status().unwrap().success()
}

#[test]
#[ignore = "needs Node, Python, nginx and ntfy, as .ci/run sets them up"]
fn third_party_clients_and_peers_work() {
    assert!(passes("clients"));
}

#[test]
#[ignore = "needs Node, Python and Chromium, as .ci/run sets them up"]
fn a_copilotkit_react_app_works_in_a_browser() {
    assert!(passes("react"));
}

#[test]
#[ignore = "needs Node and Chromium, as .ci/run sets them up"]
fn the_console_works_in_a_browser() {
    assert!(passes("console"));
}
