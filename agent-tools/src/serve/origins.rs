//! Keeps a page of another site from acting with its visitor's cookies, or on their loopback.

use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};

pub(crate) const FOREIGN: &str = "This server takes no requests from pages of that origin.";

pub(crate) fn is_allowed(headers: &HeaderMap, allowed: &[String]) -> bool {
    let origin = headers.get(ORIGIN).and_then(|origin| origin.to_str().ok());
    origin
        .is_some_and(|origin| allowed.iter().any(|it| it.trim_end_matches('/').eq_ignore_ascii_case(origin)))
}

pub(crate) fn is_foreign(headers: &HeaderMap, allowed: &[String]) -> bool {
    if is_allowed(headers, allowed) {
        return false;
    }
    // The browser's own word holds behind a proxy too, where `Host` may have been rewritten.
    if let Some(site) = headers.get("sec-fetch-site") {
        return site != "same-origin" && site != "none";
    }
    // Only a browser has ambient rights, and it names the origin of whatever could change something.
    let Some(origin) = headers.get(ORIGIN) else { return false };
    let origin_host = origin.to_str().ok().and_then(|origin| origin.split_once("://")).map(|(_, host)| host);
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    !origin_host.zip(host).is_some_and(|(origin_host, host)| origin_host.eq_ignore_ascii_case(host))
}
