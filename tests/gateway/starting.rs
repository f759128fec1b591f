//! The first start, and starts that must fail.

use crate::support::*;

#[tokio::test]
async fn with_no_configuration_it_files_asks_and_resumes_after_a_restart() {
    let gateway = Setup::new("").start().await;
    let cases = [
        ("pay the electricity bill before friday", "Admin"),
        ("what if libraries lent out musical instruments", "Ideas"),
        ("Marta said her brother is getting married in June", "People"),
        ("website redesign: finish the wireframes, then build and launch by March", "Projects"),
    ];
    for (text, bucket) in cases {
        assert_eq!(gateway.capture(text).await.custom("CLASSIFIED")["bucket"], bucket);
    }
    assert!(!gateway.capture("asdfgh jkl").await.mentions("CLASSIFIED"));
    let parked = gateway.capture("Lisbon thing").await;
    assert_eq!(parked.end(), "interrupt");

    let gateway = gateway.restart().await;
    assert_eq!(gateway.respond(parked.item_id(), "Ideas").await.text(), "Filed → Ideas (0.85)");
    assert_eq!(gateway.items().await.len(), 6);
}

#[tokio::test]
async fn a_start_that_cannot_work_says_why() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let cases = [
        (
            "[runs]\nlease_second = 1",
            ["serve", "--store=sqlite:a.db"],
            "runs.lease_second is not a known key",
        ),
        ("", ["--listen", "0.0.0.0:0"], "needs a key"),
        ("", ["--listen", &address], "cannot listen"),
        ("", ["--config", "missing.toml"], "missing.toml"),
        (
            "# This is a text file and not a database.",
            ["--store", "sqlite:gateway.toml"],
            "cannot open the store",
        ),
    ];
    for (config, arguments, cause) in cases {
        let output = Setup::new(config).run(&arguments).await;
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn configuration_is_read_as_windows_saves_it() {
    let config = "\u{feff}[[keys]]\r\nuser = \"zoë\"\r\nkey = \"k\"\r\n";
    for bytes in
        [config.into(), config.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>()]
    {
        let setup = Setup::new("");
        std::fs::write(setup.path("gateway.toml"), bytes).unwrap();
        setup.start().await.get("/api/inbox").await.refused(401, "unauthorized");
    }
}
