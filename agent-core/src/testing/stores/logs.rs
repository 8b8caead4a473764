//! What a store has to keep, list and erase.

use std::time::{Duration, SystemTime};

use super::{Checked, Finding, Subject, expect};
use crate::id::Id;
use crate::store::LogSummary;

const NONE: [&str; 0] = [];

fn sorted_keys(logs: &[LogSummary]) -> Vec<&str> {
    let mut keys: Vec<_> = logs.iter().map(LogSummary::key).collect();
    keys.sort_unstable();
    keys
}

pub(super) async fn keeps_order(it: &Subject<'_>) -> Checked {
    let key = it.key("log");
    expect("an unknown log", it.other.read(&key).await?, NONE)?;
    let records = ["z", "a", "a", "m", "5", "6", "7", "8", "9", "10", "11"];
    it.write(&key, &records[..2]).await?;
    it.write(&key, &records[2..]).await?;
    expect("the log", it.other.read(&key).await?, records)?;
    for skipped in [0, 1, 10, 11, 12, usize::MAX] {
        let rest = records.get(skipped..).unwrap_or_default();
        expect(&format!("the log after {skipped}"), it.other.read_from(&key, skipped).await?, rest)?;
    }
    Ok(())
}

pub(super) async fn keeps_any_record(it: &Subject<'_>) -> Checked {
    let large = "large ".repeat(400_000);
    let json = r#"{"b": 1.0, "a": "\u0000", "a": 1e400}"#;
    let records = ["", "a\0b", "'); --\\x00 $1 %s", json, " \r\n", "é\u{10ffff}\u{feff}", &large, "\0"];
    let key = it.key("log");
    it.write(&key, &records).await?;
    expect("the log", it.other.read(&key).await?, records)?;
    let listed = it.other.list(&key).await?;
    expect("the last record", listed.first().map(LogSummary::last_record), Some("\0"))
}

pub(super) async fn tells_keys_apart(it: &Subject<'_>) -> Checked {
    // Random, so that no compression brings it under the limit of an index.
    let long: String = (0..300).map(|_| Id::random().to_string()).collect();
    let endings = ["a", "A", "a ", "a\0", "a\0b", "%", "_", "\\", "'\"", "é", "e\u{301}", "\u{10ffff}x"];
    let mut keys: Vec<String> = endings.iter().map(|ending| it.key(ending)).collect();
    keys.extend(["1", "2"].map(|ending| it.key(&format!("{long}{ending}"))));
    keys.sort_unstable();
    for key in &keys {
        it.write(key, &[key]).await?;
    }
    expect("the list of all", sorted_keys(&it.other.list(&it.prefix).await?), &keys[..])?;
    for key in &keys {
        expect("the log", it.other.read(key).await?, [key.as_str()])?;
        let longer: Vec<&str> = keys.iter().map(String::as_str).filter(|it| it.starts_with(key)).collect();
        expect("the list under one key", sorted_keys(&it.other.list(key).await?), longer)?;
    }
    Ok(())
}

pub(super) async fn lists(it: &Subject<'_>) -> Checked {
    let keys = ["a/1", "a/2", "a0", "b/1"].map(|name| it.key(name));
    for key in &keys {
        it.write(key, &["first", key]).await?;
    }
    it.write(&it.key("a/empty"), &[]).await?;
    let listed = it.other.list(&it.key("a/")).await?;
    expect("the list", sorted_keys(&listed), &keys[..2])?;
    for log in &listed {
        expect("the last record", log.last_record(), log.key())?;
        let apart = log.updated_at().elapsed().unwrap_or_else(|ahead| ahead.duration());
        expect("the hours between a log's time and now", apart.as_secs() / 3600, 0)?;
    }
    Ok(())
}

pub(super) async fn pages(it: &Subject<'_>) -> Checked {
    for name in ["a/3", "a/1", "b/1", "a/\"x/y\"", "a/x/y", "a/2", "a/3", "a/\"x/y\"/z"] {
        it.write(&it.key(name), &["record"]).await?;
    }
    for prefix in ["", "a/", "a/x", "a/\"x/"].map(|name| it.key(name)) {
        let mut all = it.other.list(&prefix).await?;
        all.sort_unstable_by(|a, b| (b.updated_at(), b.key()).cmp(&(a.updated_at(), a.key())));
        let mut after = None;
        for page in all.chunks(2).chain([&[][..]]) {
            expect("a page", it.other.list_page(&prefix, after, 2).await?, page)?;
            after = page.last().map(|log| (log.updated_at(), log.key()));
        }
    }
    Ok(())
}

pub(super) async fn deletes(it: &Subject<'_>) -> Checked {
    let [gone, kept] = ["log", "log-2"].map(|name| it.key(name));
    it.write(&gone, &["1", "2"]).await?;
    it.write(&kept, &["3"]).await?;
    it.delete(&gone).await?;
    it.delete(&it.key("unknown")).await?;
    expect("the deleted log", it.other.read(&gone).await?, NONE)?;
    expect("the list", sorted_keys(&it.other.list(&it.prefix).await?), [&kept])?;
    it.write(&gone, &["4"]).await?;
    expect("the log when it is begun again", it.other.read(&gone).await?, ["4"])
}

pub(super) async fn restores(it: &Subject<'_>) -> Checked {
    let key = it.key("log");
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    let log = it.one.lock(&key).await?;
    log.append("1".into()).await?;
    log.restore(vec!["2".into(), "3".into()], long_ago).await?;
    log.release().await;
    drop(log);
    expect("the log", it.other.read(&key).await?, ["1", "2", "3"])?;
    let has_its_time = it.other.list(&key).await?.iter().any(|log| log.updated_at() == long_ago);
    has_its_time.then_some(()).ok_or(Finding::Lacks("restore"))
}
