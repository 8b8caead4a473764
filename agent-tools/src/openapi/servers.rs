//! Where an operation's requests go.

use reqwest::Url;
use serde_json::Value;

use super::Error;
use super::document::{Node, Version};
use super::operation::Operation;

pub(super) struct Servers<'a> {
    root: Node<'a>,
    /// The host's, which stands for every server of the document.
    pub(super) given: Option<Url>,
}

impl<'a> Servers<'a> {
    pub(super) fn new(root: Node<'a>, base_url: Option<&str>) -> Result<Self, Error> {
        // The URL is not quoted, since it may hold a password.
        let refuse = |reason| Error::new(format!("the `base_url` {reason}"));
        let given = base_url.map(|text| absolute(text).map_err(refuse)).transpose()?;
        Ok(Self { root, given })
    }

    /// The server of the document as a whole, which is the one that credentials go to.
    pub(super) fn main(&self) -> Result<Url, Error> {
        self.first_of(&[&self.root])
    }

    pub(super) fn of(&self, operation: &Operation<'a>) -> Result<Url, Error> {
        self.first_of(&operation.levels().chain([&self.root]).collect::<Vec<_>>())
    }

    fn first_of(&self, levels: &[&Node<'a>]) -> Result<Url, Error> {
        let stated = match self.root.version() {
            Version::V2 => Some((&self.root, self.host_and_path(levels))),
            _ => levels.iter().find_map(|level| Some((*level, listed(level)?))),
        };
        let (node, text) = stated.unwrap_or((&self.root, "/".into()));
        let is_path = text.starts_with('/') && !text.starts_with("//");
        let within = |mut url: Url| {
            url.set_path(&text);
            url
        };
        match &self.given {
            Some(given) if is_path && given.path() == "/" => Ok(within(given.clone())),
            Some(given) => Ok(given.clone()),
            None if is_path && !node.pointer.is_empty() => self.main().map(within),
            None => {
                let whole = if text.starts_with("//") { format!("https:{text}") } else { text.clone() };
                absolute(&whole)
                    .map_err(|reason| node.fault(format!("its server {reason}, so give a `base_url`")))
            }
        }
    }

    fn host_and_path(&self, levels: &[&Node<'a>]) -> String {
        let path = format!("/{}", self.root.text("basePath").unwrap_or_default().trim_start_matches('/'));
        let Some(host) = self.root.text("host").filter(|host| !host.is_empty()) else { return path };
        let schemes = levels.iter().find_map(|level| level.value["schemes"].as_array());
        let has = |scheme: &str| schemes.is_some_and(|schemes| schemes.iter().any(|it| it == scheme));
        format!("{}://{host}{path}", if has("http") && !has("https") { "http" } else { "https" })
    }
}

/// The first of the `servers`, with encryption if it is listed both with and without.
fn listed(level: &Node<'_>) -> Option<String> {
    let mut urls = level.value["servers"].as_array()?.iter().take(32).filter_map(with_defaults);
    let first = urls.next()?;
    let encrypted = first.replacen("http://", "https://", 1);
    Some(urls.find(|url| *url == encrypted).unwrap_or(first))
}

fn with_defaults(server: &Value) -> Option<String> {
    let mut pieces = server["url"].as_str()?.trim().split('{');
    let mut url = pieces.next()?.to_owned();
    for piece in pieces.take(32) {
        let (name, rest) = piece.split_once('}').unwrap_or(("", piece));
        match &server["variables"][name]["default"] {
            Value::String(text) => url += text,
            Value::Number(number) => url += &number.to_string(),
            _ => url += "{}",
        }
        url += rest;
    }
    Some(url)
}

fn absolute(text: &str) -> Result<Url, &'static str> {
    if text.contains('{') {
        return Err("has a variable without a value");
    }
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("is not a whole http or https URL")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("has a user name or a password, which belong in a `Credential`");
    }
    Ok(url)
}
