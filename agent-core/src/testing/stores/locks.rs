//! What the locks of a store have to do.

use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::{join_all, try_join_all};

use super::{Checked, Finding, Subject, expect, lock_when_free};
use crate::store::StoreErrorKind;

pub(super) async fn excludes(it: &Subject<'_>) -> Checked {
    let key = it.key("log");
    let stores = [it.one, it.other].repeat(4);
    let tries = join_all(stores.iter().map(|store| store.lock(&key))).await;
    let refusals: Vec<_> = tries.iter().filter_map(|tried| Some(tried.as_ref().err()?.kind())).collect();
    expect("what eight tries at once are refused with", refusals, [StoreErrorKind::Busy; 7])?;
    for log in tries.into_iter().flatten() {
        log.append("1".into()).await?;
        expect("a log that is read while it is locked", it.other.read(&key).await?, ["1"])?;
        expect("the loss of a lock that is held", log.lost().now_or_never(), None)?;
        it.write(&it.key("log-2"), &["2"]).await?;
        log.release().await;
    }
    it.other.lock(&key).await?.release().await;
    Ok(())
}

pub(super) async fn frees_what_is_dropped(it: &Subject<'_>) -> Checked {
    let key = it.key("log");
    drop(it.one.lock(&key).await?);
    lock_when_free(it.other, &key).await?.release().await;
    // A run can also be dropped while it is taking its lock.
    drop(it.one.lock(&key).now_or_never());
    lock_when_free(it.other, &key).await?.release().await;
    Ok(())
}

pub(super) async fn takes_turns(it: &Subject<'_>) -> Checked {
    let key = it.key("log");
    let key = key.as_str();
    let mut writers = Vec::new();
    for store in [it.one, it.other].repeat(3) {
        writers.push(async move {
            for _ in 0..4 {
                let log = lock_when_free(store, key).await?;
                log.append(store.read(key).await?.len().to_string()).await?;
                log.release().await;
            }
            Checked::Ok(())
        });
    }
    try_join_all(writers).await?;
    expect("the log", it.other.read(key).await?, (0..24).map(|count| count.to_string()).collect::<Vec<_>>())
}

pub(super) async fn signals(it: &Subject<'_>) -> Checked {
    let key = it.key("log");
    expect("whether a free lock is signalled", it.other.signal(&key).await?, false)?;
    let log = it.one.lock(&key).await?;
    let bystander = it.one.lock(&it.key("log-2")).await?;
    expect("a signal from before the lock", log.signalled().now_or_never(), None)?;
    if !it.other.signal(&key).await? {
        return Err(Finding::Lacks("signal"));
    }
    log.signalled().await;
    log.append("still the holder".into()).await?;
    expect("the signal of another lock", bystander.signalled().now_or_never(), None)?;
    log.release().await;
    drop(log);
    let next = it.other.lock(&key).await?;
    expect("the signal of the next holder", next.signalled().now_or_never(), None)?;
    next.release().await;
    bystander.release().await;
    Ok(())
}

pub(super) async fn lists_what_is_due(it: &Subject<'_>) -> Checked {
    let time = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
    let due = |now, limit| async move {
        let logs = it.other.due(&it.key("a/"), time(now), limit).await?.ok_or(Finding::Lacks("due"))?;
        Checked::Ok(logs.iter().map(|log| log.last_record().to_owned()).collect::<Vec<_>>())
    };
    let times = [("a/late", Some(30)), ("a/early", Some(10)), ("a/never", None), ("b/other", Some(0))];
    for (name, at) in times {
        let log = it.one.lock(&it.key(name)).await?;
        log.set_due(at.map(time));
        log.append(name.into()).await?;
        log.release().await;
    }
    expect("what is due in the end", due(40, 10).await?, ["a/early", "a/late"])?;
    expect("the first that is due", due(40, 1).await?, ["a/early"])?;
    expect("what is due early", due(10, 10).await?, ["a/early"])?;

    let log = it.one.lock(&it.key("a/early")).await?;
    expect("what is due and not locked", due(40, 1).await?, ["a/late"])?;
    log.append("again".into()).await?;
    log.release().await;
    drop(log);
    expect("what is due after a record with no new time", due(10, 10).await?, ["again"])?;

    for (name, at) in [("a/early", None), ("a/never", Some(20))] {
        let log = it.one.lock(&it.key(name)).await?;
        log.set_due(at.map(time));
        log.release().await;
    }
    it.delete(&it.key("a/late")).await?;
    it.write(&it.key("a/late"), &["begun again"]).await?;
    expect("what is due after new times with no record", due(40, 10).await?, ["a/never"])
}
