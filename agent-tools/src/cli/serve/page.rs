//! The page's files, which are in the binary.

use axum::Router;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::routing::get;

/// Nothing comes from elsewhere, no text can become markup, and no other page can frame the approvals.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// The path, the type and the content of each.
const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/page/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("/page/api.js", SCRIPT, include_str!("page/api.js")),
    ("/page/chat.js", SCRIPT, include_str!("page/chat.js")),
    ("/page/conversations.js", SCRIPT, include_str!("page/conversations.js")),
    ("/page/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/page/form.js", SCRIPT, include_str!("page/form.js")),
    ("/page/main.js", SCRIPT, include_str!("page/main.js")),
    ("/page/message.js", SCRIPT, include_str!("page/message.js")),
    ("/page/request.js", SCRIPT, include_str!("page/request.js")),
    ("/page/stream.js", SCRIPT, include_str!("page/stream.js")),
    ("/page/tools.js", SCRIPT, include_str!("page/tools.js")),
];

pub(super) fn has(path: &str) -> bool {
    FILES.iter().any(|(own, ..)| *own == path)
}

pub(super) fn router() -> Router {
    FILES.iter().fold(Router::new(), |router, &(path, media_type, content)| {
        let headers = [
            (CONTENT_TYPE, media_type),
            (CONTENT_SECURITY_POLICY, POLICY),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (REFERRER_POLICY, "same-origin"),
            (CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get((headers, content)))
    })
}
