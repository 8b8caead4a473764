//! Whose a request is.

use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, Once};

use agent_core::tool::Values;
use axum::http::header::{AUTHORIZATION, COOKIE};
use axum::http::request::Parts;
use rmcp::transport::common::http_header::HEADER_SESSION_ID;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    /// A layer said so.
    Named(String),
    /// A layer supplied values for the credentials that have this digest.
    Credentials(u128),
    Session(u128),
    Connection(u128),
    /// All who have neither a session nor a sign-in.
    Anonymous,
}

impl Owner {
    /// Who has signed in, which is also whom a session is bound to.
    pub(super) fn signed_in(request: &Parts) -> Self {
        let Some(values) = request.extensions.get::<Values>() else { return Self::Anonymous };
        if let Some(name) = values.owner() {
            return Self::Named(name.to_owned());
        }
        let credentials = [AUTHORIZATION, COOKIE].map(|name| Vec::from_iter(request.headers.get_all(name)));
        if credentials.iter().all(Vec::is_empty) {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| {
                tracing::warn!(
                    "a request has `Values`, but no owner, `Authorization` or `Cookie`: use `Values::owned_by`"
                );
            });
            return Self::Anonymous;
        }
        Self::Credentials(digest(&credentials))
    }

    /// A session that has an owner counts only once its id has been checked against that owner.
    pub(super) fn of(request: &Parts, has_session: bool) -> Self {
        match (Self::signed_in(request), request.headers.get(HEADER_SESSION_ID)) {
            (Self::Anonymous, Some(session)) if has_session => Self::Session(digest(session)),
            (owner, _) => owner,
        }
    }

    /// `values`, with the owner that tools are told. One that the host named for the whole server gives
    /// way only to a sign-in.
    pub(super) fn label(&self, values: Values) -> Values {
        match (self, values.owner()) {
            (Self::Credentials(digest), _) => values.owned_by(format!("credentials:{digest:032x}")),
            (Self::Session(digest), None) => values.owned_by(format!("session:{digest:032x}")),
            (Self::Connection(id), None) => values.owned_by(format!("connection:{id:032x}")),
            _ => values,
        }
    }
}

/// Keyed, so that an owner in a log is of no use for guessing a password.
fn digest(secret: &impl std::hash::Hash) -> u128 {
    static KEYS: LazyLock<[RandomState; 2]> = LazyLock::new(Default::default);
    KEYS.iter().fold(0, |digest, key| digest << 64 | u128::from(key.hash_one(secret)))
}
