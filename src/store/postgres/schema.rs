//! Giving a new database its tables and an old one the current format, safely when replicas start together.

use tokio_postgres::{Client, IsolationLevel};

use crate::store::{FORMAT_VERSION, PendingUpgrade, Purpose, StoreError, sql};

/// "AGUI". Held until the transaction ends, so that one replica creates and the others wait.
const LOCK: &str = "SELECT pg_advisory_xact_lock(1095193929)";

/// Keys use the "C" collation, which is the byte order that the other back ends sort in.
const TABLES: &str = r#"
    CREATE TABLE agui_format (version integer NOT NULL);
    CREATE TABLE agui_documents (
        partition text COLLATE "C", kind text COLLATE "C", id text COLLATE "C", revision text NOT NULL,
        sort text COLLATE "C", tag0 text COLLATE "C", tag1 text COLLATE "C", tag2 text COLLATE "C",
        sweep text COLLATE "C", search text COLLATE "C", body text NOT NULL,
        PRIMARY KEY (partition, kind, id)
    );
    CREATE INDEX agui_documents_by_sort ON agui_documents (partition, kind, sort) WHERE sort IS NOT NULL;
"#;

const SURVEY: &str = "SELECT current_setting('server_encoding'), EXISTS (
    SELECT FROM pg_tables WHERE tablename = 'agui_format' AND schemaname = ANY (current_schemas(false))
)";

/// Those of the tables that this role owns and whose security nobody has seen to.
const UNGUARDED: &str = "SELECT relname::text FROM pg_class
    WHERE oid IN ('agui_documents'::regclass, 'agui_format'::regclass) AND pg_has_role(relowner, 'USAGE')
    AND NOT relrowsecurity AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = pg_class.oid)";

/// Returns whether it was left in format 1.
pub async fn prepare(client: &mut Client, purpose: Purpose) -> Result<bool, StoreError> {
    let mut transaction =
        client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await?;
    transaction.batch_execute(LOCK).await?;
    let survey = transaction.query_typed_one(SURVEY, &[]).await?;
    if !matches!(survey.try_get(0)?, "UTF8" | "SQL_ASCII") {
        return Err(StoreError::Invalid(
            "the database cannot hold every character; create it with ENCODING 'UTF8'".into(),
        ));
    }
    let is_new = !survey.try_get::<_, bool>(1)?;
    if is_new {
        let statements =
            format!("{TABLES} {} INSERT INTO agui_format VALUES ({FORMAT_VERSION})", sql::INDEXES);
        transaction.batch_execute(&statements).await?;
    }
    match transaction.query_typed_one("SELECT version FROM agui_format", &[]).await?.try_get(0)? {
        found if found > FORMAT_VERSION => return Err(StoreError::newer_format(found)),
        1 if purpose == Purpose::Reading => return Ok(true),
        1 => {
            let raise = format!("UPDATE agui_format SET version = {FORMAT_VERSION}");
            transaction.batch_execute(&(PendingUpgrade::statements() + &raise)).await?;
        }
        _ => {}
    }
    if is_new || purpose == Purpose::Writing {
        let mut guarding = String::new();
        for table in transaction.query_typed(UNGUARDED, &[]).await? {
            guarding += &guard(table.try_get(0)?);
        }
        // Turning on row-level security locks each table, and other replicas would queue behind a
        // long wait for that lock.
        let attempt = transaction.savepoint("guard").await?;
        match attempt.batch_execute(&format!("SET LOCAL lock_timeout = '1s'; {guarding}")).await {
            Ok(()) => attempt.commit().await?,
            Err(error) => {
                let error = StoreError::from(error);
                tracing::warn!(%error, "row-level security is left for the next start to turn on");
                attempt.rollback().await?;
            }
        }
    }
    transaction.commit().await?;
    Ok(false)
}

pub async fn advice(client: &Client) -> Result<Option<&'static str>, StoreError> {
    let guarded = "SELECT relrowsecurity FROM pg_class WHERE oid = 'agui_documents'::regclass";
    let advice = "its tables have no row-level security, so a host's public API may expose them; \
                  run `agui-gateway store init` as their owner";
    let is_guarded: bool = client.query_typed_one(guarded, &[]).await?.try_get(0)?;
    Ok((!is_guarded).then_some(advice))
}

/// Hosts such as Supabase grant every new table to the roles of their public API, which are
/// switched to and never signed in as. A role that signs in keeps whatever it has been granted.
fn guard(table: &str) -> String {
    format!(
        "ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
         CREATE POLICY agui_no_public_api ON {table}
             USING (current_user = session_user AND current_user NOT IN ('anon', 'authenticated'));"
    )
}
