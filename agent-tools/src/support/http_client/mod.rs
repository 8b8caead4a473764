//! Requests whose addresses, redirects, time and size are all held to limits.

mod credentials;
mod exchange;
mod policy;
mod text;

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, Url};

pub(crate) use self::credentials::Credentials;
pub(crate) use self::exchange::{Received, Request};
pub(crate) use self::policy::{Host, Policy};
pub(crate) use self::text::Text;

/// These would name another site on the same address, or change how the message is framed.
pub(crate) const RESERVED_HEADERS: [&str; 7] =
    ["host", "content-length", "transfer-encoding", "connection", "upgrade", "te", "expect"];

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
pub(crate) const LONGEST_TIMEOUT: Duration = Duration::from_secs(3600);
const DEFAULT_MAX_BODY: usize = 2 << 20;

#[derive(Clone)]
pub(crate) struct Transport {
    pub(crate) policy: Policy,
    /// The policy does not apply to the origin of this URL, which the host itself has named.
    pub(crate) exempt: Option<Url>,
    pub(crate) timeout: Duration,
    pub(crate) max_body: usize,
    /// For what the policy judges, and for what is exempt. A resolver sees no port, so one cannot serve both.
    clients: [OnceLock<Client>; 2],
}

impl Transport {
    pub(crate) fn new(hosts: Vec<Host>) -> Self {
        Self {
            policy: Policy::new(hosts),
            exempt: None,
            timeout: DEFAULT_TIMEOUT,
            max_body: DEFAULT_MAX_BODY,
            clients: Default::default(),
        }
    }

    /// A client has its own copy of the policy, so the clients are made anew after a change.
    pub(crate) fn policy_mut(&mut self) -> &mut Policy {
        self.clients = Default::default();
        &mut self.policy
    }
}
