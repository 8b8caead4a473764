//! The statements that need no lease of their own.

use std::time::SystemTime;

use agent_core::store::{LogSummary, StoreError, StoreErrorKind};
use tokio_postgres::Row;
use tokio_postgres::types::{FromSql, Type};

use crate::database::{Database, Parameters};
use crate::keys;
use crate::lease::Token;

/// It takes the prefix as `$1`, and its range in the index as `$2` and `$3`.
const HAS_PREFIX: &str =
    "substring(key FOR 256) >= $2 AND substring(key FOR 256) < $3 AND substring(key FOR length($1)) = $1";

impl Database {
    pub(crate) async fn read(self, key: String, skipped: usize) -> Result<Vec<String>, StoreError> {
        let schema = &self.settings.schema;
        let statement = format!(
            "SELECT records - $2, body FROM {schema}.logs LEFT JOIN LATERAL (
                SELECT position, body FROM {schema}.records WHERE log = id AND position > $2 ORDER BY position
            ) AS found ON true WHERE digest = $1 AND records > $2 ORDER BY position"
        );
        let skipped = count(skipped);
        let rows =
            self.query(&statement, &[(&keys::digest(&key), Type::BYTEA), (&skipped, Type::INT8)]).await?;
        let record = |row| text(row, 1).filter(|_| column(row, 0) == Some(count(rows.len())));
        rows.iter().map(record).collect::<Option<_>>().ok_or_else(|| self.damage(&key))
    }

    pub(crate) async fn list(self, prefix: String) -> Result<Vec<LogSummary>, StoreError> {
        let [start, end] = keys::range(&prefix);
        let parameters =
            [(&prefix.as_bytes() as _, Type::BYTEA), (&start as _, Type::BYTEA), (&end as _, Type::BYTEA)];
        self.summaries(&prefix, &format!("logs WHERE {HAS_PREFIX}"), &parameters).await
    }

    pub(crate) async fn list_page(
        self,
        prefix: String,
        after: Option<(SystemTime, String)>,
        limit: usize,
    ) -> Result<Vec<LogSummary>, StoreError> {
        let (source, [first, second]) = match keys::shelf(&prefix) {
            Some(shelf) => ("page($1, $2, $4, $5, $6) AS logs".to_owned(), [shelf, Vec::new()]),
            None => {
                (format!("logs WHERE {HAS_PREFIX} AND (updated_at, key) < ($4, $5)"), keys::range(&prefix))
            }
        };
        let (time, key) = after.unwrap_or((keys::end_of_time(), String::new()));
        let parameters = [
            (&prefix.as_bytes() as _, Type::BYTEA),
            (&first as _, Type::BYTEA),
            (&second as _, Type::BYTEA),
            (&keys::storable(time) as _, Type::TIMESTAMPTZ),
            (&key.as_bytes() as _, Type::BYTEA),
            (&count(limit) as _, Type::INT8),
        ];
        self.summaries(&prefix, &format!("{source} ORDER BY updated_at DESC, key DESC LIMIT $6"), &parameters)
            .await
    }

    pub(crate) async fn due(
        self,
        prefix: String,
        now: SystemTime,
        limit: usize,
    ) -> Result<Vec<LogSummary>, StoreError> {
        let parameters = [
            (&prefix.as_bytes() as _, Type::BYTEA),
            (&keys::storable(now) as _, Type::TIMESTAMPTZ),
            (&count(limit) as _, Type::INT8),
        ];
        self.summaries(&prefix, "due($1, $2, $3) AS logs ORDER BY due_at", &parameters).await
    }

    pub(crate) async fn signal(self, key: String) -> Result<bool, StoreError> {
        let statement = format!(
            "UPDATE {}.leases SET is_signalled = true WHERE digest = $1 AND expires_at > clock_timestamp() RETURNING 1",
            self.settings.schema
        );
        Ok(!self.query(&statement, &[(&keys::digest(&key), Type::BYTEA)]).await?.is_empty())
    }

    /// Each log is given with the token of this store's lease on it, if it has had one.
    pub(crate) async fn erase(self, logs: Vec<(Vec<u8>, Option<Token>)>) -> Result<(), StoreError> {
        let digests: Vec<_> = logs.iter().map(|(digest, _)| &digest[..]).collect();
        let tokens: Vec<_> = logs.iter().map(|(_, token)| token.as_ref().map(|token| &token[..])).collect();
        let statement = format!("SELECT {}.erase($1, $2)", self.settings.schema);
        let rows =
            self.query(&statement, &[(&digests, Type::BYTEA_ARRAY), (&tokens, Type::BYTEA_ARRAY)]).await?;
        if rows.first().and_then(|row| column(row, 0)) == Some(true) {
            return Ok(());
        }
        Err(StoreError::new(
            StoreErrorKind::Busy,
            "nothing was erased, because another replica may have the lease",
        ))
    }

    /// `source` is a table or a function of the schema, and the rest of the statement.
    async fn summaries(
        &self,
        prefix: &str,
        source: &str,
        parameters: &Parameters<'_>,
    ) -> Result<Vec<LogSummary>, StoreError> {
        let schema = &self.settings.schema;
        let statement = format!(
            "SELECT key, updated_at, (SELECT body FROM {schema}.records WHERE log = id AND position = logs.records)
            FROM {schema}.{source}"
        );
        // One damaged log must not hide the others. Reading it says what is wrong.
        let summary =
            |row| Some(LogSummary::new(text(row, 0)?, column(row, 1)?, text(row, 2).unwrap_or_default()));
        let rows = self.query(&statement, parameters).await?;
        rows.iter().map(summary).collect::<Option<_>>().ok_or_else(|| self.damage(prefix))
    }

    fn damage(&self, key: &str) -> StoreError {
        self.failure(StoreErrorKind::Unreadable, format_args!("the records of {key} are damaged"))
    }
}

fn count(number: usize) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn column<'a, T: FromSql<'a>>(row: &'a Row, index: usize) -> Option<T> {
    row.try_get(index).ok()
}

fn text(row: &Row, index: usize) -> Option<String> {
    String::from_utf8(column(row, index)?).ok()
}
