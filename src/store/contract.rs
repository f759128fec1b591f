//! The behaviour that every back end must have. [`suite!`] runs it against one.

use std::{collections::BTreeSet, time::Duration};

use futures_util::{TryStreamExt, future::join_all};
use serde::{Deserialize, Serialize};

use super::*;
use crate::{
    clock,
    jobs::{Garbage, Job},
};

/// Declares one test per case, with the attributes in brackets. `$open` gives an empty back end,
/// and whatever must outlive it.
macro_rules! suite {
    ([$($attribute:tt)*] $open:expr) => {
        $crate::store::contract::suite!(@cases [$($attribute)*] $open;
            any_text_and_number_round_trips,
            conditions_hold,
            a_failed_batch_writes_nothing,
            partitions_and_kinds_are_apart,
            one_of_many_racing_writers_wins,
            racing_increments_are_all_counted,
            pages_filter_and_order_by_bytes,
            search_ignores_case_and_has_no_wildcards,
            a_cursor_walk_under_churn_returns_each_item_once,
            sweeps_cross_partitions,
            large_values_round_trip_and_leave_nothing_behind,
            limits_are_enforced,
            a_purge_removes_only_what_is_tagged,
            erasing_empties_one_partition_and_no_other,
            a_commit_wakes_watchers,
            a_page_can_take_several_values_of_a_tag,
            a_second_order_follows_its_documents,
            a_reader_of_the_log_misses_none_of_many_racing_commits,
            a_log_that_has_lost_entries_says_so
        );
    };
    (@cases $attributes:tt $open:expr; $($case:ident),*) => {
        $($crate::store::contract::suite!(@case $attributes $open; $case);)*
    };
    (@case [$($attribute:tt)*] $open:expr; $case:ident) => {
        #[tokio::test(flavor = "multi_thread")]
        $($attribute)*
        async fn $case() {
            let (backend, _keep) = $open.await;
            $crate::store::contract::$case($crate::store::Store::new(backend)).await;
        }
    };
}
pub(super) use suite;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Note {
    id: String,
    text: String,
    colour: Option<String>,
    due: Option<String>,
    count: u64,
}

impl Note {
    pub fn named(id: &str) -> Self {
        note(id, "")
    }
}

impl Document for Note {
    const KIND: &'static str = "note";

    fn id(&self) -> String {
        self.id.clone()
    }

    fn index(&self) -> Index {
        let index = Index::sorted(&self.id).search(&self.text).sweep(self.due.clone());
        index.tag(Tag::First, self.colour.clone()).tag(Tag::Third, Some(self.count.to_string()))
    }
}

#[derive(Serialize, Deserialize)]
struct OtherKind {
    id: String,
}

impl Document for OtherKind {
    const KIND: &'static str = "other";

    fn id(&self) -> String {
        self.id.clone()
    }
}

pub fn note(id: &str, text: &str) -> Note {
    Note { id: id.into(), text: text.into(), ..Note::default() }
}

async fn write(
    store: &Store,
    build: impl FnOnce(&mut Batch) -> &mut Batch,
) -> Result<String, StoreError> {
    let mut batch = Batch::default();
    build(&mut batch);
    store.commit("ana", batch).await
}

async fn insert_all(store: &Store, partition: &str, notes: impl IntoIterator<Item = Note>) {
    for notes in notes.into_iter().collect::<Vec<_>>().chunks(100) {
        let mut batch = Batch::default();
        notes.iter().fold(&mut batch, Batch::insert);
        store.commit(partition, batch).await.unwrap();
    }
}

async fn read(store: &Store, id: &str) -> Option<Versioned<Note>> {
    store.get("ana", id).await.unwrap()
}

async fn ids(store: &Store, query: Query) -> Vec<String> {
    store.list::<Note>("ana", &query).await.unwrap().iter().map(|note| note.id.clone()).collect()
}

async fn record_count(store: &Store) -> usize {
    store
        .scan_records(super::backend::Scope::Everything)
        .try_collect::<Vec<_>>()
        .await
        .unwrap()
        .len()
}

pub async fn any_text_and_number_round_trips(store: Store) {
    let text = "nul\0 'quote' \"double\" \\ \r\n 日本語 😀 \u{2028} \u{ffff}";
    let original = Note { count: u64::MAX, ..note("é 😀 %20:x'", text) };
    write(&store, |batch| batch.insert(&original)).await.unwrap();
    assert_eq!(*read(&store, &original.id).await.unwrap(), original);
    assert!(read(&store, "no/such\0id").await.is_none());
}

pub async fn conditions_hold(store: Store) {
    let version = write(&store, |batch| batch.insert(&note("a", "one"))).await.unwrap();
    assert_eq!(
        write(&store, |batch| batch.insert(&note("a", "two"))).await,
        Err(StoreError::Conflict)
    );

    let stale = Versioned::committed(note("a", "three"), version);
    write(&store, |batch| batch.update(&stale)).await.unwrap();
    assert_eq!(write(&store, |batch| batch.update(&stale)).await, Err(StoreError::Conflict));
    assert_eq!(write(&store, |batch| batch.delete(&stale)).await, Err(StoreError::Conflict));

    write(&store, |batch| batch.overwrite(&note("a", "four")).overwrite(&note("b", "")))
        .await
        .unwrap();
    let fresh = read(&store, "a").await.unwrap();
    assert_eq!(fresh.text, "four");
    write(&store, |batch| batch.delete(&fresh)).await.unwrap();
    assert_eq!(write(&store, |batch| batch.update(&fresh)).await, Err(StoreError::Conflict));
    assert_eq!(write(&store, |batch| batch.delete(&fresh)).await, Err(StoreError::Conflict));

    let mut batch = Batch::default();
    ["a", "b", "never"].into_iter().for_each(|id| batch.discard(Note::KIND, id.into()));
    store.commit("ana", batch).await.unwrap();
    assert_eq!(record_count(&store).await, 0);
}

pub async fn a_failed_batch_writes_nothing(store: Store) {
    insert_all(&store, "ana", [note("kept", ""), note("taken", "")]).await;
    let kept = read(&store, "kept").await.unwrap();
    let result = write(&store, |batch| {
        batch.insert(&note("new", "")).delete(&kept).insert(&note("taken", ""))
    })
    .await;
    assert_eq!(result, Err(StoreError::Conflict));
    assert_eq!(ids(&store, Query::first(9)).await, ["kept", "taken"]);
}

pub async fn partitions_and_kinds_are_apart(store: Store) {
    insert_all(&store, "ben", [note("a", "ben's"), note("b", "ben's")]).await;
    write(&store, |batch| batch.insert(&note("a", "ana's")).insert(&OtherKind { id: "a".into() }))
        .await
        .unwrap();
    assert_eq!(read(&store, "a").await.unwrap().text, "ana's");
    assert!(read(&store, "b").await.is_none());
    assert_eq!(ids(&store, Query::first(9)).await, ["a"]);
}

pub async fn one_of_many_racing_writers_wins(store: Store) {
    insert_all(&store, "ana", [note("claim", "")]).await;
    let claim = read(&store, "claim").await.unwrap();
    let racers = (0..20).map(|racer| {
        let (store, claim) = (store.clone(), claim.clone());
        tokio::spawn(async move {
            write(&store, |batch| batch.insert(&note(&format!("won-{racer}"), "")).update(&claim))
                .await
        })
    });
    let results: Vec<_> = join_all(racers).await.into_iter().map(Result::unwrap).collect();
    assert_eq!(results.iter().filter(|result| **result == Err(StoreError::Conflict)).count(), 19);
    assert_eq!(ids(&store, Query::first(99)).await.len(), 2);
}

pub async fn racing_increments_are_all_counted(store: Store) {
    insert_all(&store, "ana", [note("a", ""), note("b", "")]).await;
    // Half of them write in the other order, which deadlocks a careless back end.
    let increment = async |first, second| {
        let (mut first, mut second) =
            (read(&store, first).await.unwrap(), read(&store, second).await.unwrap());
        first.count += 1;
        second.count += 1;
        write(&store, |batch| batch.update(&first).update(&second)).await
    };
    let orders = [("a", "b"), ("b", "a")].repeat(6);
    let results = join_all(
        orders
            .into_iter()
            .map(|(first, second)| retry_on_conflict(move || increment(first, second))),
    )
    .await;
    assert!(results.iter().all(Result::is_ok), "{results:?}");
    assert_eq!(
        (read(&store, "a").await.unwrap().count, read(&store, "b").await.unwrap().count),
        (12, 12)
    );
}

pub async fn pages_filter_and_order_by_bytes(store: Store) {
    let notes =
        [("B", "red", 1), ("_", "blue", 1), ("a", "red", 2), ("a-2", "red", 1), ("a1", "blue", 2)];
    let notes = notes.map(|(id, colour, count)| Note {
        colour: Some(colour.into()),
        count,
        ..note(id, "")
    });
    insert_all(&store, "ana", notes).await;
    assert_eq!(ids(&store, Query::first(9)).await, ["B", "_", "a", "a-2", "a1"]);
    assert_eq!(ids(&store, Query { offset: 1, ..Query::last(2) }).await, ["a-2", "a"]);
    assert_eq!(
        ids(&store, Query { after: Some("a".into()), ..Query::first(9) }).await,
        ["a-2", "a1"]
    );
    assert_eq!(ids(&store, Query { after: Some("a".into()), ..Query::last(9) }).await, ["_", "B"]);
    assert_eq!(
        ids(&store, Query::last(9).tagged(Tag::First, "red").tagged(Tag::Third, "1")).await,
        ["a-2", "B"]
    );
    assert!(ids(&store, Query::last(9).tagged(Tag::First, "' OR 1=1 --")).await.is_empty());
    assert!(ids(&store, Query { offset: u32::MAX, ..Query::last(9) }).await.is_empty());
}

pub async fn search_ignores_case_and_has_no_wildcards(store: Store) {
    let texts = [
        ("1", "Große STRASSE"),
        ("2", "cafe\u{301} ΟΔΟΣ"),
        ("3", "100% a_b \\ it's"),
        ("4", "before\0after 😀"),
    ];
    insert_all(&store, "ana", texts.map(|(id, text)| note(id, text))).await;
    let cases = [
        ("grosse straße", "1"),
        ("CAFÉ", "2"),
        ("οδος", "2"),
        ("%", "3"),
        ("_", "3"),
        ("\\", "3"),
        ("'", "3"),
        ("e\0AFTER 😀", "4"),
    ];
    for (search, id) in cases {
        assert_eq!(
            ids(&store, Query { search: Some(fold_case(search)), ..Query::first(9) }).await,
            [id],
            "{search}"
        );
    }
}

pub async fn a_cursor_walk_under_churn_returns_each_item_once(store: Store) {
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let user = format!("walker-{seed}");
        let fresh = |random: &mut fastrand::Rng| note(&format!("{:020}", random.u64(..)), "");
        let originals: Vec<_> = (0..30).map(|_| fresh(&mut random)).collect();
        let mut never_deleted: BTreeSet<_> = originals.iter().map(Note::id).collect();
        insert_all(&store, &user, originals.clone()).await;

        let mut seen = Vec::new();
        let mut after = None;
        loop {
            let page = store
                .page::<Note>(&user, Query { after, ..Query::last(random.u32(2..8)) })
                .await
                .unwrap();
            seen.extend(page.items.iter().map(Note::id));
            let Some(cursor) = page.next else { break };
            after = Some(cursor.to_string().parse::<Cursor>().unwrap().0);

            // The item that the cursor points at is the likeliest to upset it.
            let victim = if random.bool() {
                seen.last().unwrap().clone()
            } else {
                random.choice(&originals).unwrap().id()
            };
            never_deleted.remove(&victim);
            let mut batch = Batch::default();
            batch.insert(&fresh(&mut random)).discard(Note::KIND, victim);
            store.commit(&user, batch).await.unwrap();
        }
        assert!(seen.is_sorted_by(|a, b| a > b), "seed {seed} repeated an item");
        assert!(never_deleted.iter().all(|id| seen.contains(id)), "seed {seed} skipped an item");
    }
}

pub async fn sweeps_cross_partitions(store: Store) {
    for partition in ["ana", "ben", SYSTEM] {
        let due = |number: usize| {
            [None, Some("a"), Some("b"), Some("b"), Some("c")][number % 5].map(String::from)
        };
        insert_all(
            &store,
            partition,
            (0..75).map(|number| Note { due: due(number), ..note(&number.to_string(), "") }),
        )
        .await;
    }
    let found: Vec<_> = store.sweep::<Note>("b".into().."c".into()).try_collect().await.unwrap();
    let distinct: BTreeSet<_> =
        found.iter().map(|(partition, note)| (partition, note.id())).collect();
    assert_eq!((found.len(), distinct.len()), (90, 90));
    assert_eq!(record_count(&store).await, 225);

    let kinds = [OtherKind::KIND, Note::KIND].map(String::from);
    assert!(store.kinds_due(&kinds, "a".into()).await.unwrap().is_empty());
    assert_eq!(store.kinds_due(&kinds, "b".into()).await.unwrap(), [Note::KIND]);
    assert!(store.kinds_due(&kinds, "d".into()).await.unwrap().contains(&kinds[1]));
}

async fn collect_garbage(store: &Store, now: jiff::Timestamp) {
    let job = Garbage(store.clone());
    let due: Vec<_> = store.sweep(job.due_by(now)).try_collect().await.unwrap();
    for (user, spill) in due {
        job.run(&user, spill).await.unwrap();
    }
}

pub async fn large_values_round_trip_and_leave_nothing_behind(store: Store) {
    let large = note("a", &"\"😀\\".repeat(300_000));
    write(&store, |batch| batch.insert(&large)).await.unwrap();
    let with_one_value = record_count(&store).await;

    assert_eq!(write(&store, |batch| batch.insert(&large)).await, Err(StoreError::Conflict));
    assert_eq!(record_count(&store).await, with_one_value);
    let twice = write(&store, |batch| {
        batch.insert(&note("b", "")).insert(&note("b", &"x".repeat(200_000)))
    });
    assert!(matches!(twice.await, Err(StoreError::Invalid(_))));
    collect_garbage(&store, clock::now()).await;
    assert!(record_count(&store).await > with_one_value, "young parts may still be wanted");
    collect_garbage(&store, clock::now() + Duration::from_secs(7200)).await;
    assert_eq!(record_count(&store).await, with_one_value);

    let stored = read(&store, "a").await.unwrap();
    assert!(*stored == large);
    write(&store, |batch| batch.delete(&stored)).await.unwrap();
    assert_eq!(record_count(&store).await, 0);
}

pub async fn limits_are_enforced(store: Store) {
    let many = |count: usize, text: &str| {
        (0..count).map(|id| note(&id.to_string(), text)).collect::<Vec<_>>()
    };
    let bad_ids = ["", "a/b", "a\\b", "a?", "a#", &"x".repeat(1024)].map(|id| vec![note(id, "")]);
    for notes in [many(101, ""), many(20, &"x".repeat(90_000)), vec![note("a", ""); 2]]
        .into_iter()
        .chain(bad_ids)
    {
        let result = write(&store, |batch| notes.iter().fold(batch, Batch::insert)).await;
        assert!(matches!(result, Err(StoreError::Invalid(_))), "{result:?}");
    }
    assert_eq!(record_count(&store).await, 0);
}

pub async fn a_purge_removes_only_what_is_tagged(store: Store) {
    let red = (0..120).map(|id| Note { colour: Some("red".into()), ..note(&id.to_string(), "") });
    insert_all(&store, "ana", red.chain([note("plain", "")])).await;
    store.purge::<Note>("ana", Tag::First, "red").await.unwrap();
    assert_eq!(ids(&store, Query::first(9)).await, ["plain"]);
}

pub async fn erasing_empties_one_partition_and_no_other(store: Store) {
    insert_all(&store, "an", [note("kept", "")]).await;
    insert_all(&store, "ana2", [note("kept", "")]).await;
    insert_all(&store, "ana", (0..120).map(|number| note(&number.to_string(), ""))).await;
    insert_all(&store, "ana", [note("large", &"x".repeat(600_000))]).await;
    let mut notes = 0;
    let count = store.erase("ana", |record| notes += usize::from(record.kind == Note::KIND)).await;
    assert_eq!((count, notes), (Ok(124), 121), "the large one has two parts and their list");
    assert_eq!(record_count(&store).await, 2);
    assert_eq!(store.erase("ana", |_| {}).await, Ok(0));
}

pub async fn a_commit_wakes_watchers(store: Store) {
    let mut watch = store.watch("topic");
    write(&store, |batch| batch.insert(&note("a", "")).announce("topic")).await.unwrap();
    tokio::time::timeout(Duration::from_secs(30), watch.wait(Duration::MAX)).await.unwrap();
}

pub async fn a_page_can_take_several_values_of_a_tag(store: Store) {
    let coloured = |number: usize| Note {
        colour: Some(["red", "green", "blue"][number % 3].into()),
        count: number as u64 % 2,
        ..note(&number.to_string(), "any")
    };
    insert_all(&store, "ana", (0..9).map(coloured)).await;
    let any = |query: Query| query.tagged_any(Tag::First, ["blue", "red", "pink"].map(Into::into));
    assert_eq!(ids(&store, any(Query::first(4))).await, ["0", "2", "3", "5"]);
    assert_eq!(ids(&store, Query { offset: 3, ..any(Query::last(2)) }).await, ["3", "2"]);
    let narrow = Query { after: Some("8".into()), search: Some("an".into()), ..Query::last(9) };
    assert_eq!(ids(&store, any(narrow.tagged(Tag::Third, "0"))).await, ["6", "2", "0"]);
}

#[derive(Clone, Serialize, Deserialize)]
struct Task {
    id: String,
    due: Option<String>,
}

impl Document for Task {
    const KIND: &'static str = "task";
    const IS_LOGGED: bool = true;

    fn id(&self) -> String {
        self.id.clone()
    }

    fn second_sort(&self) -> Option<String> {
        self.due.clone()
    }
}

async fn add_task(store: &Store, id: &str, due: Option<&str>) -> Result<String, StoreError> {
    write(store, |batch| batch.insert(&Task { id: id.into(), due: due.map(Into::into) })).await
}

pub async fn a_second_order_follows_its_documents(store: Store) {
    for (id, due) in
        [("a", Some("3")), ("b", Some("1")), ("c", None), ("d", Some("2")), ("e", Some("9"))]
    {
        add_task(&store, id, due).await.unwrap();
    }
    let page = async |limit| {
        let page =
            store.page_in_second_order::<Task>("ana", Query::first(limit), "9").await.unwrap();
        (page.items.into_iter().map(|task| task.id).collect::<String>(), page.next.is_some())
    };
    assert_eq!((page(2).await, page(3).await), (("bd".into(), true), ("bda".into(), false)));

    let mut tasks =
        store.get_all::<Task>("ana", ["a", "b", "d"].map(Into::into).into()).await.unwrap();
    (tasks[0].due, tasks[1].due) = (Some("0".into()), None);
    write(&store, |batch| batch.update(&tasks[0]).update(&tasks[1]).delete(&tasks[2]))
        .await
        .unwrap();
    assert_eq!(page(1).await, ("a".into(), false));
}

pub async fn a_reader_of_the_log_misses_none_of_many_racing_commits(store: Store) {
    let ids: BTreeSet<String> = (0..60).map(|number| number.to_string()).collect();
    let pages = store.follow_log(&"ana".into(), store.log_end("ana").await.unwrap());
    let reading = async {
        let (mut pages, mut seen) = (std::pin::pin!(pages), Vec::new());
        while seen.len() < ids.len() {
            let page = pages.try_next().await.unwrap().unwrap().expect("the log has a gap");
            seen.extend(page.changes.into_iter().map(|change| change.name));
        }
        seen
    };
    let writing = join_all(ids.iter().chain(&ids).map(|id| add_task(&store, id, None)));
    let (mut seen, results) =
        tokio::join!(tokio::time::timeout(Duration::from_secs(60), reading), writing);
    seen.as_mut().unwrap().sort();
    assert_eq!(seen.unwrap(), Vec::from_iter(ids));
    assert_eq!(results.iter().filter(|result| result.is_ok()).count(), 60);
    assert_eq!(store.log_end("bo").await, Ok(Position::default()));
}

pub async fn a_log_that_has_lost_entries_says_so(store: Store) {
    let mut positions = vec![Position::default()];
    for id in ["a", "b", "c"] {
        add_task(&store, id, None).await.unwrap();
        positions.push(store.log_end("ana").await.unwrap());
    }
    let after = async |place: usize| {
        let page = store.log_after("ana", positions[place]).await.unwrap()?;
        Some(page.changes.into_iter().map(|change| change.name).collect::<String>())
    };
    assert_eq!((after(0).await, after(1).await), (Some("abc".into()), Some("bc".into())));

    let pair = ["m", "n"].map(|id| Task { id: id.into(), due: None });
    store.commit("bo", Batch::of(|batch| batch.insert(&pair[0]).insert(&pair[1]))).await.unwrap();
    let both = store.log_after("bo", Position::default()).await.unwrap().unwrap().changes;
    let halfway = both[0].position.to_string().parse().unwrap();
    assert_eq!(store.log_after("bo", halfway).await.unwrap().unwrap().changes, both[1..]);

    store.trim_log("ana", clock::now() + Duration::from_secs(1)).await.unwrap();
    let left: Vec<_> =
        store.sweep::<LogEntry>(String::new().."~".into()).try_collect().await.unwrap();
    add_task(&store, "d", None).await.unwrap();
    assert!(left.iter().all(|(user, _)| &**user == "bo"));
    assert_eq!((after(0).await, after(2).await, after(3).await), (None, None, Some("d".into())));

    store.erase("ana", |_| {}).await.unwrap();
    for id in ["w", "x", "y", "z"] {
        add_task(&store, id, None).await.unwrap();
    }
    assert_eq!((after(0).await, after(3).await), (Some("wxyz".into()), None));
}
