//! The tables of each version, and the way from one to the next.

use std::time::Duration;

use agent_core::store::{StoreError, StoreErrorKind};
use tokio::time::{Instant, timeout};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, IsolationLevel, Transaction};

use crate::database::{Database, Fault};

/// A schema of version N has had the first N of these. Add to the end, and never change one.
const MIGRATIONS: &[&str] = &[include_str!("1.sql")];

/// "AgRn". Replicas that start together queue for this lock, which ends with its transaction.
const MIGRATION_LOCK: i64 = 0x4167_526e;
const CONNECTING_TIME: Duration = Duration::from_secs(10);
const MIGRATING_TIME: Duration = Duration::from_secs(60);

/// Brings the tables to the newest version, wholly or not at all.
pub(crate) async fn prepare(database: &Database) -> Result<(), StoreError> {
    let schema = &database.settings.schema;
    let connecting_time = database.settings.config.get_connect_timeout().copied().unwrap_or_default();
    let connecting_time = connecting_time.clamp(CONNECTING_TIME, Duration::from_hours(1));
    let migrated = async {
        let mut connection = database.connection(Instant::now() + connecting_time).await?;
        let migrated = timeout(MIGRATING_TIME, migrate(&mut connection, schema)).await;
        Ok(migrated.map_err(|_| Fault::silence())??)
    };
    let newest = MIGRATIONS.len();
    let refusal = match migrated
        .await
        .map_err(|fault: Fault| database.failure(StoreErrorKind::Io, fault.cause))?
    {
        Found::Version(version) if version <= newest => return Ok(()),
        Found::Version(version) => format!(
            "the schema {schema} has version {version}, and this release of agent-postgres reads up to version \
             {newest}: open it with a newer release"
        ),
        Found::Damage => {
            format!("the schema {schema} is damaged, since its table `store_version` has no version")
        }
    };
    Err(database.failure(StoreErrorKind::Unreadable, refusal))
}

enum Found {
    /// It is 0 if there are no tables.
    Version(usize),
    Damage,
}

/// Gives what was there before. Only a version that this release knows is touched.
async fn migrate(client: &mut Client, schema: &str) -> Result<Found, Error> {
    // At a stricter level, it would not see the work of the replica that it has waited for.
    let transaction =
        client.build_transaction().isolation_level(IsolationLevel::ReadCommitted).start().await?;
    // A replica that is paused here must not keep the others from starting.
    let begin = format!(
        "SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock({MIGRATION_LOCK}); \
         SET LOCAL search_path = {schema}, pg_temp"
    );
    transaction.batch_execute(&begin).await?;
    let tables = "SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'store_version') \
        FROM pg_namespace n WHERE nspname = $1";
    let schemas = transaction.query_typed(tables, &[(&schema.trim_matches('"'), Type::TEXT)]).await?;
    let found = match schemas.first().map(|row| row.try_get(0)).transpose()? {
        Some(true) => version(&transaction, schema).await?,
        Some(false) => Found::Version(0),
        // Not `IF NOT EXISTS`, which needs the right to make a schema even if it is there.
        None => {
            transaction.batch_execute(&format!("CREATE SCHEMA {schema}")).await.map(|()| Found::Version(0))?
        }
    };
    if let Found::Version(version) = found
        && let Some(due) = MIGRATIONS.get(version..)
    {
        for migration in due {
            transaction.batch_execute(migration).await?;
            transaction.batch_execute("UPDATE store_version SET version = version + 1").await?;
        }
        // What dead replicas have left, and nobody has asked for since.
        let sweep = "DELETE FROM leases WHERE digest IN \
            (SELECT digest FROM leases WHERE expires_at < now() - interval '1 day' FOR UPDATE SKIP LOCKED)";
        transaction.batch_execute(sweep).await?;
    }
    transaction.commit().await.map(|()| found)
}

async fn version(transaction: &Transaction<'_>, schema: &str) -> Result<Found, Error> {
    let rows = transaction.query_typed(&format!("SELECT version FROM {schema}.store_version"), &[]).await?;
    let [row] = rows.as_slice() else { return Ok(Found::Damage) };
    let version = usize::try_from(row.try_get::<_, i32>(0)?).ok().filter(|version| *version > 0);
    Ok(version.map_or(Found::Damage, Found::Version))
}
