//! What proves to an API who is calling.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Url;

use super::parameter::Place;
use crate::support::http_client::Credentials;

/// A secret that goes with each request to the API's origin, and to no other. A model never sees it.
#[derive(Clone)]
pub struct Credential {
    place: Place,
    name: String,
    value: String,
    /// What a server could echo in another form than it was sent in.
    inner_secrets: Vec<String>,
}

impl Credential {
    /// `Authorization: Bearer ..`, as for OAuth 2.
    pub fn bearer(token: impl AsRef<str>) -> Self {
        let token = token.as_ref().trim();
        Self::header(
            "Authorization",
            if token.is_empty() { String::new() } else { format!("Bearer {token}") },
        )
    }

    /// HTTP's basic authentication.
    pub fn basic(user: impl AsRef<str>, password: impl AsRef<str>) -> Self {
        let user = user.as_ref();
        let password = password.as_ref();
        let value = format!("Basic {}", STANDARD.encode(format!("{user}:{password}")));
        // Some APIs take their key as the user's name, with a password such as `X` that would be found in any text.
        let is_key = user.len() >= 16 && !user.contains('@') || password.is_empty();
        let secrets = [is_key.then_some(user), (password.len() > 3).then_some(password)];
        let inner_secrets = secrets.into_iter().flatten().map(str::to_owned).collect();
        Self { inner_secrets, ..Self::header("Authorization", value) }
    }

    /// A key in a header, such as `X-Api-Key`.
    pub fn header(name: impl Into<String>, value: impl AsRef<str>) -> Self {
        Self::at(Place::Header, name.into(), value.as_ref())
    }

    /// A key in the query.
    pub fn query(name: impl Into<String>, value: impl AsRef<str>) -> Self {
        Self::at(Place::Query, name.into(), value.as_ref())
    }

    /// A key in a cookie.
    pub fn cookie(name: impl Into<String>, value: impl AsRef<str>) -> Self {
        Self::at(Place::Cookie, name.into(), value.as_ref())
    }

    fn at(place: Place, name: String, value: &str) -> Self {
        // A key that was read from a file ends in a line break.
        Self { place, name, value: value.trim().to_owned(), inner_secrets: Vec::new() }
    }

    pub(super) fn place_and_name(&self) -> (Place, &str) {
        (self.place, &self.name)
    }

    pub(super) fn add_to(&self, credentials: &mut Credentials, origin: &Url) -> Result<(), String> {
        let Self { place, name, value, inner_secrets } = self;
        credentials.secrets.extend_from_slice(inner_secrets);
        let added = match place {
            _ if value.is_empty() => return Err(format!("the credential for {name:?} is empty")),
            Place::Query => {
                credentials.secrets.push(value.clone());
                credentials.in_query.push((origin.clone(), name.clone(), value.clone()));
                Some(())
            }
            Place::Cookie => credentials.insert(origin.as_str(), "cookie", &format!("{name}={value}")),
            _ => credentials.insert(origin.as_str(), name, value),
        };
        added.ok_or_else(|| format!("the credential for {name:?} needs a header's name, and one line"))
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credential").field("name", &self.name).finish_non_exhaustive()
    }
}
