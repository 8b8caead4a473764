//! Renews all the leases of a store in one statement, which also finds those that are signalled or lost.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join;
use tokio::time::sleep;
use tokio_postgres::types::Type;

use crate::database::{Database, Fault};
use crate::lease::{Lease, Leases};
use crate::writer::time_for_a_try;

/// How soon a signal is heard. No statement is sent while the store has no lease.
const LONGEST_INTERVAL: Duration = Duration::from_millis(250);

pub(crate) async fn keep(database: Database, leases: Arc<Leases>) {
    let interval = LONGEST_INTERVAL.min(database.settings.lease / 20);
    let renewing = async {
        loop {
            sleep(interval).await;
            let mut held = leases.taken();
            held.retain(|lease| lease.check().is_ok());
            if !held.is_empty()
                && let Err(Fault { cause, .. }) = renew(&database, &held).await
            {
                let error = database.failure(agent_core::store::StoreErrorKind::Io, cause);
                tracing::debug!(%error, "the leases could not be renewed");
            }
        }
    };
    // Apart from that, since it must not wait for a statement that hangs.
    let timing = async {
        loop {
            sleep(interval).await;
            leases.taken().iter().for_each(|lease| drop(lease.check()));
        }
    };
    join(renewing, timing).await;
}

async fn renew(database: &Database, held: &[Arc<Lease>]) -> Result<(), Fault> {
    let schema = &database.settings.schema;
    let term = database.settings.lease;
    // A lease is renewed once a fifth of it has passed. One whose row is locked is being renewed by a write.
    let statement = format!(
        "WITH held AS (
            SELECT leases.* FROM unnest($1, $2) AS given(digest, token) JOIN {schema}.leases USING (digest, token)
            WHERE expires_at > clock_timestamp()
        ), ageing AS (
            SELECT digest FROM {schema}.leases JOIN held USING (digest, token)
            WHERE held.expires_at < clock_timestamp() + make_interval(secs => $3 * 0.8)
            FOR UPDATE OF leases SKIP LOCKED
        ), renewed AS (
            UPDATE {schema}.leases SET expires_at = clock_timestamp() + make_interval(secs => $3)
            WHERE digest IN (SELECT digest FROM ageing) AND expires_at > clock_timestamp() RETURNING token
        )
        SELECT token, is_signalled, token IN (SELECT token FROM renewed) FROM held"
    );
    let digests: Vec<&[u8]> = held.iter().map(|lease| &lease.digest[..]).collect();
    let tokens: Vec<&[u8]> = held.iter().map(|lease| &lease.token[..]).collect();
    let seconds = term.as_secs_f64();
    let asked = Instant::now();
    let parameters = [
        (&digests as _, Type::BYTEA_ARRAY),
        (&tokens as _, Type::BYTEA_ARRAY),
        (&seconds as _, Type::FLOAT8),
    ];
    let rows = database.attempt(&statement, &parameters, time_for_a_try(term)).await?;
    let mut found = HashMap::<&[u8], (bool, bool)>::new();
    for row in &rows {
        found.insert(row.try_get(0)?, (row.try_get(1)?, row.try_get(2)?));
    }
    for lease in held {
        let Some(&(is_signalled, is_renewed)) = found.get(&lease.token[..]) else {
            lease.lose_to_another();
            continue;
        };
        if is_renewed {
            lease.extend(asked, term);
        }
        if is_signalled {
            lease.signal.cancel();
        }
    }
    Ok(())
}
