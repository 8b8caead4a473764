//! Headers that the host supplies for one origin, and that a model never sees.

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

#[derive(Clone, Default)]
pub(super) struct Credentials {
    headers: Vec<(Url, HeaderName, HeaderValue)>,
    secrets: Vec<String>,
}

impl Credentials {
    /// Gives `None` if the three are not a URL, a header's name and a header's value.
    pub(super) fn insert(&mut self, origin: &str, name: &str, value: &str) -> Option<()> {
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

    pub(super) fn add(&self, url: &Url, headers: &mut HeaderMap) {
        for (_, name, value) in self.headers.iter().filter(|(origin, ..)| origin.origin() == url.origin()) {
            headers.insert(name, value.clone());
        }
    }

    /// Takes out the secrets that a server has echoed.
    pub(super) fn hidden_in(&self, text: impl Into<String>) -> String {
        agent_text::secrets::hide(text, &self.secrets)
    }
}
