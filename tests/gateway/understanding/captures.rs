//! The embedded classifier on captures as people make them.

use super::*;

const MUSING: &str = "I was walking along the canal this morning and wondering why it is that we \
    remember some afternoons so clearly while whole years leave nothing behind. Maybe memory keeps \
    whatever surprised us, and routine is a kind of forgetting. It makes me think that a long life is \
    not the same as a life that feels long, and that travel works because it turns the recorder back on. \
    There must be a way to get that at home, by taking a different street or looking up more often. \
    Children seem to have it all the time, which is perhaps why their summers last for ever and ours \
    are gone in a weekend. I don't know, it is only half a thought, but it kept me company.";

async fn ready(config: &str) -> Gateway {
    let gateway = Setup::new(config).with_encoder().start().await;
    gateway.settled_features().await;
    gateway
}

async fn assert_filed(gateway: &Client, expected: &[(&str, Option<&str>)]) {
    let mut wrong = Vec::new();
    for (text, bucket) in expected {
        let stream = gateway.capture(text).await;
        if stream.bucket() != *bucket {
            wrong.push(format!("{text}: {}", stream.text()));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
#[ignore = "needs the encoder, which it downloads"]
async fn requests_work_links_codes_and_terse_notes_are_filed() {
    let expected = [
        ("can you add eggs to my shopping list", Some("Admin")),
        ("See whether the export ran", Some("Projects")),
        ("14 Alder Grove, Leeds LS6 2QT", Some("Admin")),
        ("side door 4471#", Some("Admin")),
        ("hearing test", Some("Admin")),
        ("🥛🥚🍞", Some("Admin")),
        ("pottery", None),
    ];
    let gateway = ready("").await;
    assert_filed(&gateway, &expected).await;
}

#[tokio::test]
#[ignore = "needs the encoder, which it downloads"]
async fn a_point_that_comes_last_decides_and_is_the_title() {
    let gateway = ready("").await;
    assert_eq!(gateway.capture(MUSING).await.bucket(), Some("Ideas"));
    for musing in [MUSING.to_owned(), MUSING.replace(['.', ','], ""), MUSING.repeat(20)] {
        let text = format!("{musing} anyway the car insurance expires tonight");
        let stream = gateway.capture(&text).await;
        assert_eq!(stream.bucket(), Some("Admin"));
        let item = gateway.item(stream.item_id()).await;
        assert_eq!(item["title"], "The car insurance expires tonight");
    }
}

#[tokio::test]
#[ignore = "needs the encoder, which it downloads"]
async fn it_says_when_none_of_a_users_buckets_fits() {
    let gateway = ready(
        r#"buckets = [
        { name = "Work", description = "My job: meetings, reports and clients." },
        { name = "Home", description = "Repairs, cleaning and the garden." },
        { name = "Health", description = "Doctors, medicine and exercise." },
        { name = "Reading", description = "Books and articles." },
        { name = "Recipes", description = "Dishes to cook." },
    ]"#,
    )
    .await;
    let parked = gateway.capture("renew my passport").await;
    assert!(parked.text().starts_with("None of your buckets seems to fit."), "{}", parked.text());
    for shrug in ["hmm", "dunno"] {
        assert_eq!(gateway.respond(parked.item_id(), shrug).await.bucket(), None);
    }
    assert_filed(&gateway, &[("ask the doctor about my medicine", Some("Health"))]).await;
}

#[tokio::test]
#[ignore = "needs the multilingual encoder, which it downloads"]
async fn the_multilingual_encoder_files_other_scripts() {
    let gateway = ready("encoder.model = 'multilingual'").await;
    let expected = [
        ("金曜日までに電気代を払う", Some("Admin")),
        ("妹に赤ちゃんが生まれた", Some("People")),
        ("कल बिजली का बिल भरना है", Some("Admin")),
        ("मेरी बहन की सगाई हो गई", Some("People")),
        ("pay the electricity bill", Some("Admin")),
    ];
    assert_filed(&gateway, &expected).await;
}
