//! What the host adds to the requests for one origin, and a model never sees.

use reqwest::Url;
use reqwest::header::{COOKIE, HeaderMap, HeaderName, HeaderValue};

#[derive(Clone, Default)]
pub(crate) struct Credentials {
    headers: Vec<(Url, HeaderName, HeaderValue)>,
    /// Each is an origin, a parameter's name and its value.
    pub(crate) in_query: Vec<(Url, String, String)>,
    pub(crate) secrets: Vec<String>,
}

impl Credentials {
    /// Gives `None` if the three are not a URL, a header's name and a header's value.
    pub(crate) fn insert(&mut self, origin: &str, name: &str, value: &str) -> Option<()> {
        // A key that was read from a file ends in a line break.
        let value = value.trim();
        let origin = Url::parse(origin).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        let mut header: HeaderValue = value.parse().ok().filter(|_| !value.is_empty())?;
        header.set_sensitive(true);
        let name: HeaderName = name.parse().ok()?;
        // What follows a scheme such as `Bearer` is the secret, as is the value of each cookie.
        let secrets: Vec<&str> = match name.as_str() {
            "cookie" => value.split(';').filter_map(|pair| Some(pair.split_once('=')?.1)).collect(),
            _ => vec![value.split_once(' ').map_or(value, |(_, token)| token.trim())],
        };
        self.secrets.extend(secrets.into_iter().map(Into::into));
        self.headers.push((origin, name, header));
        Some(())
    }

    /// Each takes the place of whatever else has its name.
    pub(super) fn add(&self, url: &mut Url, headers: &mut HeaderMap) {
        for (_, name, value) in self.headers.iter().filter(|(origin, ..)| origin.origin() == url.origin()) {
            let joined =
                headers.get(name).filter(|_| name == COOKIE).and_then(|own| with_cookies(own, value));
            headers.insert(name, joined.unwrap_or_else(|| value.clone()));
        }
        for (origin, name, secret) in &self.in_query {
            if origin.origin() == url.origin() {
                remove_pairs(url, |key, _| key.eq_ignore_ascii_case(name));
                url.query_pairs_mut().append_pair(name, secret);
            }
        }
    }

    /// A redirect often repeats the query that it was sent.
    pub(super) fn remove_from(&self, url: &mut Url) {
        for (_, name, secret) in &self.in_query {
            remove_pairs(url, |key, value| key == name && value == secret);
        }
    }

    /// Takes out the secrets that a server has echoed.
    pub(crate) fn hidden_in(&self, text: impl Into<String>) -> String {
        agent_text::secrets::hide(text, &self.secrets)
    }
}

/// The cookies of `own` that `added` does not name, and then those of `added`.
fn with_cookies(own: &HeaderValue, added: &HeaderValue) -> Option<HeaderValue> {
    fn name(cookie: &str) -> &str {
        cookie.split_once('=').map_or(cookie, |(name, _)| name).trim()
    }
    let added = added.to_str().ok()?;
    let is_replaced = |cookie: &str| added.split(';').any(|other| name(other) == name(cookie));
    let kept = own.to_str().ok()?.split(';').map(str::trim).filter(|cookie| !is_replaced(cookie));
    let mut joined: HeaderValue = kept.chain([added]).collect::<Vec<_>>().join("; ").parse().ok()?;
    joined.set_sensitive(true);
    Some(joined)
}

/// The other pairs keep their spelling, in which `,` and `%2C` are not the same.
fn remove_pairs(url: &mut Url, is_unwanted: impl Fn(&str, &str) -> bool) {
    let written = url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
    let kept = written.zip(url.query_pairs()).filter(|(_, (key, value))| !is_unwanted(key, value));
    let query = kept.map(|(pair, _)| pair).collect::<Vec<_>>().join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
}
