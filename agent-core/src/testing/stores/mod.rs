//! Holds any [`Store`] to the promises of that trait.

mod locks;
mod logs;

use std::fmt::{self, Debug};
use std::time::Duration;

use futures_util::FutureExt;

use crate::BoxFuture;
use crate::id::Id;
use crate::store::{Log, Store, StoreError, StoreErrorKind};

/// How long one check may take, so that a store which hangs fails.
const PATIENCE: Duration = Duration::from_secs(60);

/// What [`check_store`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoreReport {
    /// Each promise that the store broke, and how.
    pub failures: Vec<String>,
    /// The optional methods that it leaves out, of `signal`, `due` and `restore`.
    pub lacks: Vec<&'static str>,
}

/// Tests a store. `one` and `other` are two handles on the same data, made as two processes would make them.
///
/// It writes under keys that begin with `check-` and a random id, and deletes them. It cannot kill a process, so
/// test for yourself that the lock of a dead one comes free.
///
/// ```
/// use agent_core::store::MemoryStore;
/// # #[tokio::main] async fn main() {
///
/// let store = MemoryStore::new();
/// let report = agent_core::testing::check_store(&store, &store.clone()).await;
/// assert!(report.failures.is_empty(), "{report}");
/// # }
/// ```
pub async fn check_store(one: &dyn Store, other: &dyn Store) -> StoreReport {
    let checks: [(&str, Check); 12] = [
        ("records are read back in order", |it| logs::keeps_order(it).boxed()),
        ("any text can be a record", |it| logs::keeps_any_record(it).boxed()),
        ("any text can be a key", |it| logs::tells_keys_apart(it).boxed()),
        ("a list has the logs with its prefix", |it| logs::lists(it).boxed()),
        ("pages have each log once, the latest first", |it| logs::pages(it).boxed()),
        ("a deleted log is gone", |it| logs::deletes(it).boxed()),
        ("a restored log has its records and its time", |it| logs::restores(it).boxed()),
        ("a lock has one holder", |it| locks::excludes(it).boxed()),
        ("a lock that is dropped comes free", |it| locks::frees_what_is_dropped(it).boxed()),
        ("writers that take turns lose nothing", |it| locks::takes_turns(it).boxed()),
        ("a signal reaches the holder alone", |it| locks::signals(it).boxed()),
        ("the logs that are due are listed", |it| locks::lists_what_is_due(it).boxed()),
    ];
    let mut report = StoreReport::default();
    for (promise, check) in checks {
        let subject = Subject { one, other, prefix: format!("check-{}/", Id::random()) };
        let checked = async { check(&subject).await.and(subject.clear_up().await) };
        match tokio::time::timeout(PATIENCE, checked).await {
            Ok(Ok(())) => {}
            Ok(Err(Finding::Lacks(method))) => report.lacks.push(method),
            Ok(Err(Finding::Broken(how))) => report.failures.push(format!("{promise}: {how}")),
            Err(_) => report.failures.push(format!("{promise}: it did not end within {PATIENCE:?}")),
        }
    }
    report
}

type Checked<T = ()> = Result<T, Finding>;
type Check = for<'a> fn(&'a Subject<'a>) -> BoxFuture<'a, Checked>;

enum Finding {
    Broken(String),
    Lacks(&'static str),
}

impl From<StoreError> for Finding {
    fn from(error: StoreError) -> Self {
        Self::Broken(error.to_string())
    }
}

/// The store, and the keys that one check has to itself.
struct Subject<'a> {
    one: &'a dyn Store,
    other: &'a dyn Store,
    prefix: String,
}

impl Subject<'_> {
    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    async fn write(&self, key: &str, records: &[&str]) -> Checked {
        let log = self.one.lock(key).await?;
        for record in records {
            log.append((*record).to_owned()).await?;
        }
        log.release().await;
        Ok(())
    }

    async fn delete(&self, key: &str) -> Checked {
        let log = lock_when_free(self.one, key).await?;
        self.one.delete(&[key.to_owned()]).await?;
        log.release().await;
        Ok(())
    }

    async fn clear_up(&self) -> Checked {
        for log in self.one.list(&self.prefix).await? {
            self.delete(log.key()).await?;
        }
        Ok(())
    }
}

async fn lock_when_free(store: &dyn Store, key: &str) -> Checked<Box<dyn Log>> {
    loop {
        match store.lock(key).await {
            Err(error) if error.kind() == StoreErrorKind::Busy => {}
            locked => return Ok(locked?),
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

fn expect<A: PartialEq<B> + Debug, B: Debug>(what: &str, found: A, expected: B) -> Checked {
    if found == expected {
        return Ok(());
    }
    let short = |value: &dyn Debug| format!("{value:?}").chars().take(200).collect::<String>();
    Err(Finding::Broken(format!("{what} is {}, and should be {}", short(&found), short(&expected))))
}

/// One line for each failure.
impl fmt::Display for StoreReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.failures.join("\n"))
    }
}
