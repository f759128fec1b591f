//! The manual's figures for learning and splitting. Run with `--nocapture` to see them.

use super::*;

const TIDY: &str = include_str!("../../data/captures.jsonl");
const MESSY: &str = include_str!("../../data/messy.jsonl");

fn cases(lines: &str) -> impl Iterator<Item = Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap())
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

async fn bucket_of(client: &Client, text: &Value) -> Option<String> {
    client.capture(text.as_str().unwrap()).await.bucket().map(str::to_owned)
}

async fn refile(client: &Client, text: &Value, bucket: &Value) -> String {
    let id = client.capture(text.as_str().unwrap()).await.item_id().to_owned();
    client.recategorize(&id, bucket.as_str().unwrap()).await.ok();
    id
}

#[tokio::test]
#[ignore = "needs the encoder, which it downloads"]
async fn corrections_teach_their_kinds_and_leave_the_rest() {
    let habits: Value = serde_json::from_str(include_str!("../../data/habits.json")).unwrap();
    let gateway = Setup::new("").with_encoder().start().await;
    gateway.settled_features().await;

    let (mut tried, mut before, mut followed) = (0, 0, 0);
    for kind in list(&habits["kinds"]) {
        let follows = async || {
            let mut count = 0;
            for text in list(&kind["tried"]) {
                count += usize::from(json!(bucket_of(&gateway, text).await) == kind["bucket"]);
            }
            count
        };
        before += follows().await;
        let mut refiled = Vec::new();
        for text in list(&kind["taught"]) {
            refiled.push(refile(&gateway, text, &kind["bucket"]).await);
        }
        followed += follows().await;
        tried += list(&kind["tried"]).count();
        for id in refiled {
            gateway.delete(&id).await;
        }
    }
    println!(
        "Of {tried} captures, {followed} followed three refilings; {before} went there before"
    );

    let is_clear = |case: &Value| case["label"].as_str().is_some_and(|label| label != "Junk");
    let mut unrelated = Vec::new();
    for case in cases(TIDY).chain(cases(MESSY)).filter(is_clear) {
        unrelated.push((bucket_of(&gateway, &case["text"]).await, case["text"].clone()));
    }
    for correction in list(&habits["corrections"]) {
        refile(&gateway, &correction["text"], &correction["bucket"]).await;
    }
    let (mut moved, mut asked) = (0, 0);
    for (before, text) in &unrelated {
        let after = bucket_of(&gateway, text).await;
        moved += usize::from(after.is_some() && before.is_some() && after != *before);
        asked += usize::from(after.is_none() && before.is_some());
    }
    let count = unrelated.len();
    println!(
        "Of {count} unrelated captures, {moved} changed bucket and {asked} more were asked about"
    );
    assert!(moved * 100 <= count && asked * 100 <= count * 3 && followed * 2 > tried);
}

#[tokio::test]
#[ignore = "needs the encoder, which it downloads"]
async fn two_purposes_are_split_and_one_is_not() {
    let gateway = Setup::new("capture.split = true").with_encoder().start().await;
    gateway.settled_features().await;
    let (mut several, mut split, mut rightly, mut singles, mut cut) = (0, 0, 0, 0, 0);
    for case in cases(include_str!("../../data/splits.jsonl")) {
        let stream = gateway.capture(case["text"].as_str().unwrap()).await;
        let parts = filed_by(&gateway, &stream).await;
        let buckets = parts.iter().map(|part| &part["classificationMeta"]["bucket"]);
        if list(&case["labels"]).count() > 1 {
            several += 1;
            split += usize::from(parts.len() > 1);
            rightly += usize::from(buckets.eq(list(&case["labels"])));
        } else {
            singles += 1;
            cut += usize::from(parts.len() > 1);
        }
    }
    println!(
        "Of {several} with several purposes, {split} were split, {rightly} into the right buckets"
    );
    println!("Of {singles} with one, {cut} were split");
    assert!(split * 100 >= several * 70 && cut * 100 <= singles * 2);
}
