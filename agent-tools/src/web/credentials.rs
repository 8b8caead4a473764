//! Headers that the host supplies for one origin, and that a model never sees.

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

#[derive(Clone, Default)]
pub(super) struct Credentials {
    headers: Vec<(Url, HeaderName, HeaderValue)>,
    /// The longest first, since one may hold another.
    spellings: Vec<String>,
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
        for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
            let in_json = serde_json::Value::from(secret).to_string();
            let in_json = &in_json[1..in_json.len() - 1];
            let mut in_url = origin.clone();
            in_url.query_pairs_mut().clear().append_key_only(secret);
            self.spellings
                .extend([secret, in_json, &in_json.replace('/', "\\/"), in_url.query()?].map(Into::into));
        }
        self.spellings.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        self.spellings.dedup();
        self.headers.push((origin, name, header));
        Some(())
    }

    pub(super) fn add(&self, url: &Url, headers: &mut HeaderMap) {
        for (_, name, value) in self.headers.iter().filter(|(origin, ..)| origin.origin() == url.origin()) {
            headers.insert(name, value.clone());
        }
    }

    /// Takes out the secrets that a server has echoed. A URL holds its host in lower case.
    pub(super) fn hidden_in(&self, text: impl Into<String>) -> String {
        self.spellings.iter().fold(text.into(), |text, secret| {
            text.replace(secret, "[hidden]").replace(&secret.to_ascii_lowercase(), "[hidden]")
        })
    }
}
