//! The terminal client's commands for items.

use super::*;

#[tokio::test]
async fn an_item_is_found_changed_and_deleted_by_its_short_id() {
    let gateway = Setup::new("").start().await;
    let setup = gateway.setup.clone().env("AGUI_URL", &gateway.url);
    let id = filed(&gateway, "Admin", "Plumber \u{1b}[2JGary by Friday").await;
    filed(&gateway, "Admin", "stamps").await;
    let found = setup.succeed(&["search", "friday", "plumbers"]).await;
    let short = &found[..6];
    assert!(
        id.ends_with(short) && found.ends_with("Plumber [2JGary by Friday  (due 2027-03-26)\n"),
        "{found}"
    );
    let shown = setup.succeed(&["show", short]).await;
    assert!(
        shown.contains(&id) && shown.ends_with("\nPlumber \u{fffd}[2JGary by Friday\n"),
        "{shown}"
    );

    setup.succeed(&["edit", short, "Roofer", "Gary", "--due", "2031-05-06"]).await;
    assert!(
        setup
            .succeed(&["refile", short, "people"])
            .await
            .contains("People        Roofer Gary  (due 2031-05-06)")
    );
    assert!(
        setup.succeed(&["inbox", "--open", "--due-before", "2032-01-01"]).await.starts_with(&id)
    );
    assert!(setup.succeed(&["finish", short]).await.ends_with("(done)\n"));
    setup.succeed(&["undone", &id]).await;
    assert!(setup.succeed(&["edit", short, "--due", "none"]).await.ends_with("Roofer Gary\n"));

    for (arguments, cause) in [
        (&["delete", short, "zzzzzz"][..], "not found"),
        (&["delete", &id[..4]], "several items"),
        (&["delete", ".."], "cannot read"),
        (&["edit", short, "--due", "someday"], "due date"),
        (&["edit", short], "required"),
    ] {
        let output = setup.run(arguments).await;
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
    assert!(setup.succeed(&["delete", short]).await.contains("Roofer Gary"));
    assert_eq!(listed(&gateway, "").await, ["stamps"]);
}

#[tokio::test]
async fn a_date_is_read_in_the_terminals_zone_until_its_user_sets_one() {
    let gateway = Setup::new("").start().await;
    let setup = gateway.setup.clone().env("AGUI_URL", &gateway.url).env("TZ", "Asia/Tokyo");
    let capture = ["capture", "Admin: vet 2031-05-06 at 9am"];
    assert!(setup.succeed(&capture).await.contains("(due 2031-05-06 09:00 JST)"));
    gateway.call(Method::PATCH, "/api/me", &json!({"timeZone": "UTC"})).await.ok();
    assert!(setup.succeed(&capture).await.contains("(due 2031-05-06 18:00 JST)"));
}
