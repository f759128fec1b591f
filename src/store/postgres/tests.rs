use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;

use super::{address::Trust, *};
use crate::{
    store::{Batch, Store, contract::Note},
    testing::postgres::Cluster,
};

async fn open(url: &str) -> Result<Postgres, StoreError> {
    Postgres::open(&url.parse().unwrap(), Purpose::Writing).await
}

crate::store::contract::suite!(
    [#[ignore = "needs PostgreSQL"]]
    async {
        let cluster = Cluster::start().await;
        (Arc::new(open(&cluster.url()).await.unwrap()), cluster)
    }
);

mod behind_a_pooler {
    use super::*;

    crate::store::contract::suite!(
        [#[ignore = "needs PostgreSQL and pgbouncer"]]
        async {
            let pooler = crate::testing::postgres::Pooler::start().await;
            (Arc::new(open(&pooler.url).await.unwrap()), pooler)
        }
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn statements_are_prepared_once_it_is_clear_that_there_is_no_pooler() {
    let cluster = Cluster::start().await;
    let postgres = open(&cluster.url()).await.unwrap();
    for _ in 0..600 {
        if postgres.pool.get().await.unwrap().prepared("SELECT 1").await.unwrap().is_some() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("nothing was prepared");
}

async fn run(postgres: &Postgres, statements: &str) {
    postgres.pool.get().await.unwrap().batch_execute(statements).await.unwrap();
}

async fn count(postgres: &Postgres, rows: &str) -> i64 {
    let client = postgres.pool.get().await.unwrap();
    client.query_one(&format!("SELECT count(*) FROM {rows}"), &[]).await.unwrap().get(0)
}

async fn write_at_once(postgres: Postgres, notes: usize) -> Store {
    let store = Store::new(Arc::new(postgres));
    let write = async |number: usize| {
        let mut batch = Batch::default();
        batch.overwrite(&Note::named(&number.to_string()));
        store.commit("ana", batch).await.unwrap();
    };
    join_all((0..notes).map(write)).await;
    store
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn it_opens_no_more_connections_than_it_is_told_to_and_does_with_those_that_it_is_given() {
    let cluster = Cluster::start().await;
    let owner = open(&cluster.url()).await.unwrap();
    for (role, setting, limit) in [("told", 3, 99), ("refused", 12, 3)] {
        let grants = format!("GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}");
        run(&owner, &format!("CREATE ROLE {role} LOGIN CONNECTION LIMIT {limit}; {grants}")).await;
        let mut address: Address =
            cluster.url().replace("gateway@", &format!("{role}@")).parse().unwrap();
        address.connections = setting;
        let _store =
            write_at_once(Postgres::open(&address, Purpose::Writing).await.unwrap(), 200).await;
        assert!(count(&owner, &format!("pg_stat_activity WHERE usename = '{role}'")).await <= 3);
    }
}

async fn insert(store: &Store, names: &[&str]) -> Result<(), StoreError> {
    let mut batch = Batch::default();
    names.iter().for_each(|name| _ = batch.insert(&Note::named(name)));
    store.commit("ana", batch).await.map(drop)
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn commits_share_a_transaction_and_one_that_fails_costs_the_others_nothing() {
    let cluster = Cluster::start().await;
    let owner = open(&cluster.url()).await.unwrap();
    let store = write_at_once(open(&cluster.url()).await.unwrap(), 200).await;
    assert!(
        count(&owner, "(SELECT DISTINCT xmin::text FROM agui_documents) AS writers").await < 20
    );

    run(&owner, "ALTER TABLE agui_documents ADD CHECK (id <> 'refused')").await;
    // The first fails, so it must not be the reason that the second does.
    let batches = [&["a", "0"][..], &["a"], &["b"], &["b", "c"], &["d"]];
    let results = join_all(batches.map(|names| insert(&store, names))).await;
    let lost = Err(StoreError::Conflict);
    assert_eq!([&results[..2], &results[4..]].concat(), [lost.clone(), Ok(()), Ok(())]);
    assert!(results[2..4].contains(&lost) && results[2..4].contains(&Ok(())));
    assert_eq!(store.get::<Note>("ana", "c").await.unwrap().is_some(), results[3].is_ok());

    let (refused, other) = tokio::join!(insert(&store, &["refused"]), insert(&store, &["e"]));
    assert!(matches!((refused, other), (Err(StoreError::Unavailable(_)), Ok(()))));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_commit_that_waits_for_a_lock_lets_the_rest_of_its_group_go_on() {
    let cluster = Cluster::start().await;
    let frozen = open(&cluster.url()).await.unwrap();
    let store = write_at_once(open(&cluster.url()).await.unwrap(), 1).await;
    let mut client = frozen.pool.get().await.unwrap();
    let holding = client.transaction().await.unwrap();
    holding.batch_execute("DELETE FROM agui_documents WHERE id = '0'").await.unwrap();
    let other_and_then_release = async {
        insert(&store, &["free"]).await.unwrap();
        holding.commit().await.unwrap();
    };
    assert_eq!(tokio::join!(insert(&store, &["0"]), other_and_then_release).0, Ok(()));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_hosts_public_api_sees_nothing_of_new_tables_or_of_old_ones() {
    let cluster = Cluster::start().await;
    let admin = open(&cluster.url()).await.unwrap();
    let host = "DROP TABLE agui_documents, agui_format; CREATE ROLE anon; CREATE ROLE app LOGIN;
        GRANT ALL ON SCHEMA public TO app; ALTER DEFAULT PRIVILEGES FOR ROLE app GRANT ALL ON TABLES TO anon";
    run(&admin, host).await;
    let url = cluster.url().replace("gateway@", "app@");
    let as_anon = async |statement: &str| {
        let mut client = admin.pool.get().await.unwrap();
        let transaction = client.transaction().await.unwrap();
        transaction.batch_execute("SET LOCAL ROLE anon").await.unwrap();
        transaction.execute(statement, &[]).await.unwrap()
    };
    write_at_once(open(&url).await.unwrap(), 2).await;
    assert_eq!(
        as_anon("SELECT FROM agui_documents").await + as_anon("DELETE FROM agui_format").await,
        0
    );

    let released = "DROP POLICY agui_no_public_api ON agui_documents;
        ALTER TABLE agui_documents DISABLE ROW LEVEL SECURITY";
    run(&admin, released).await;
    assert_eq!(as_anon("SELECT FROM agui_documents").await, 2);
    assert!(admin.advice().await.unwrap().unwrap().contains("row-level security"));
    let mut backup = admin.pool.get().await.unwrap();
    let backup = backup.transaction().await.unwrap();
    backup.batch_execute("SELECT FROM agui_documents").await.unwrap();
    assert!(open(&url).await.unwrap().advice().await.unwrap().is_some());
    backup.commit().await.unwrap();

    let upgraded = open(&url).await.unwrap();
    assert_eq!(
        (as_anon("SELECT FROM agui_documents").await, count(&upgraded, "agui_documents").await),
        (0, 2)
    );
}

#[test]
fn a_url_is_read_as_libpq_reads_it_and_shown_without_its_password() {
    let trust = |query: &str| {
        format!("postgres://u:secret@db/app{query}").parse::<Address>().map(|address| address.trust)
    };
    assert_eq!(trust("?sslmode=require"), Ok(Trust::Anyone));
    assert_eq!(trust("?sslmode=verify-full&application_name=x"), Ok(Trust::System));
    assert_eq!(trust("?sslrootcert=my%20ca.pem"), Ok(Trust::File("my ca.pem".into())));
    assert!(trust("?sslmode=maybe").is_err() && trust("?colour=red").is_err());
    assert_eq!(
        "postgresql://u:secret@db/app".parse::<Address>().unwrap().to_string(),
        "postgres://db/app"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_can_start_together_and_a_newer_format_is_refused() {
    let cluster = Cluster::start().await;
    let url = cluster.url();
    let replicas: Vec<_> =
        join_all((0..8).map(|_| open(&url))).await.into_iter().map(Result::unwrap).collect();
    replicas[0]
        .pool
        .get()
        .await
        .unwrap()
        .batch_execute("UPDATE agui_format SET version = 99")
        .await
        .unwrap();
    assert!(open(&url).await.err().unwrap().to_string().contains("format 99"));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn hints_reach_another_replica_also_after_the_server_restarts() {
    let cluster = Cluster::start().await;
    let (here, there) = (open(&cluster.url()).await.unwrap(), open(&cluster.url()).await.unwrap());
    let (here, there) = (Store::new(Arc::new(here)), Store::new(Arc::new(there)));
    cluster.crash_and_restart().await;

    let mut watch = there.watch("topic");
    let announcing = async {
        for _ in 0..600 {
            let mut batch = Batch::default();
            batch.overwrite(&Note::named("a")).announce("topic");
            let _ = here.commit("ana", batch).await;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        () = watch.wait(Duration::MAX) => {}
        () = announcing => panic!("no hint arrived"),
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_hints_of_a_commit_whose_caller_left_are_still_sent() {
    let cluster = Cluster::start().await;
    let here = open(&cluster.url()).await.unwrap();
    let (client, mut connection) =
        tokio_postgres::connect(&cluster.url(), tokio_postgres::NoTls).await.unwrap();
    let heard = async {
        loop {
            let message = std::future::poll_fn(|context| connection.poll_message(context)).await;
            if matches!(message, Some(Ok(tokio_postgres::AsyncMessage::Notification(note))) if note.payload() == "topic")
            {
                break;
            }
        }
    };
    let leaving = async {
        client.batch_execute("LISTEN agui_hints").await.unwrap();
        drop(here.notifier.owe(&["topic".to_owned()]));
    };
    tokio::time::timeout(Duration::from_secs(30), async { tokio::join!(heard, leaving) })
        .await
        .unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_encrypts_and_verifies_when_asked_to() {
    let cluster = Cluster::start().await;
    let certificate = cluster.enable_tls().await;
    let is_encrypted = async |query: &str| -> Result<bool, StoreError> {
        let client = open(&format!("{}?{query}", cluster.url())).await?.pool.get().await?;
        Ok(client
            .query_one("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", &[])
            .await?
            .get(0))
    };
    assert_eq!(is_encrypted("sslmode=disable").await, Ok(false));
    assert_eq!(is_encrypted("").await, Ok(true));
    assert_eq!(
        is_encrypted(&format!("sslmode=verify-full&sslrootcert={}", certificate.display())).await,
        Ok(true)
    );
    assert!(
        is_encrypted("sslmode=verify-full").await.unwrap_err().to_string().contains("certificate")
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn writes_go_on_when_a_server_that_was_read_only_is_no_longer() {
    let cluster = Cluster::start().await;
    let (owner, postgres) =
        (open(&cluster.url()).await.unwrap(), open(&cluster.url()).await.unwrap());
    let owner = owner.pool.get().await.unwrap();
    postgres.pool.close_idle();
    owner.batch_execute("ALTER ROLE gateway SET default_transaction_read_only = on").await.unwrap();
    let store = Store::new(Arc::new(postgres));
    assert!(insert(&store, &["a"]).await.unwrap_err().to_string().contains("read-only"));
    owner.batch_execute("ALTER ROLE gateway RESET default_transaction_read_only").await.unwrap();
    insert(&store, &["a"]).await.unwrap();
}

#[test]
fn a_password_is_never_taken_for_the_host() {
    assert!("postgres://ana:Summer@2026@db/x".parse::<Address>().err().unwrap().contains("%40"));
    let address: Address = "postgres://ana:Summer%402026@db/x".parse().unwrap();
    assert_eq!(address.to_string(), "postgres://db/x");
}
