//! Opens the store that `--store` names. A URL may have a password in it, so no message repeats one.

use std::path::Path;

use agent_core::store::{Runs, Store, StoreError, StoreErrorKind};

/// The runs of `owner` in a SQLite file, or at a `postgres://` URL. `may_create` is about a file: the tables in a
/// database that exists are always made.
pub(super) async fn open_store(
    place: &Path,
    owner: Option<&str>,
    may_create: bool,
) -> Result<Runs, StoreError> {
    let runs = (open(place, may_create).await?).into_runs();
    Ok(owner.map_or(runs.clone(), |owner| runs.owned_by(owner)))
}

/// Gives the number of logs that were copied.
pub(super) async fn copy_store(from: &Path, to: &Path) -> Result<usize, StoreError> {
    let from = open(from, false).await?;
    agent_core::store::copy(&*from, &*open(to, true).await?).await
}

/// `Runs` takes a store by its own type.
trait Opened: Store {
    fn into_runs(self: Box<Self>) -> Runs;
}

impl<S: Store> Opened for S {
    fn into_runs(self: Box<Self>) -> Runs {
        Runs::new(*self)
    }
}

async fn open(place: &Path, may_create: bool) -> Result<Box<dyn Opened>, StoreError> {
    let text = place.to_string_lossy();
    // Also what was only meant as a URL, which as the name of a file would be shown in an error.
    if ["://", "postgres:", "postgresql:", "password="].iter().any(|sign| text.contains(sign)) {
        return postgres(&text).await;
    }
    if !may_create && !place.exists() {
        return Err(StoreError::new(StoreErrorKind::NotFound, format!("there is no store at {text}")));
    }
    sqlite(place)
}

#[cfg(feature = "postgres")]
async fn postgres(url: &str) -> Result<Box<dyn Opened>, StoreError> {
    Ok(Box::new(agent_postgres::PostgresStore::connect(url).await?))
}

#[cfg(not(feature = "postgres"))]
async fn postgres(_: &str) -> Result<Box<dyn Opened>, StoreError> {
    Err(needs("postgres"))
}

#[cfg(feature = "sqlite")]
fn sqlite(file: &Path) -> Result<Box<dyn Opened>, StoreError> {
    Ok(Box::new(agent_core::store::SqliteStore::open(file)?))
}

#[cfg(not(feature = "sqlite"))]
fn sqlite(_: &Path) -> Result<Box<dyn Opened>, StoreError> {
    Err(needs("sqlite"))
}

#[cfg(not(all(feature = "postgres", feature = "sqlite")))]
fn needs(feature: &str) -> StoreError {
    let message = format!("--store needs the `{feature}` feature of agent-tools: turn it on in Cargo.toml");
    StoreError::new(StoreErrorKind::Refused, message)
}
