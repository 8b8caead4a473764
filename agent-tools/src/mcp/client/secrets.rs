//! What a server was given that no error or log may quote.

use reqwest::Url;
use rmcp::ErrorData;

use super::remote::{Place, Remote};

/// Shorter values are settings such as `1` or `debug`, and hiding them would garble a message.
const SHORTEST_UNNAMED: usize = 8;
const SECRET_PARTS: [&str; 7] =
    ["pass", "secret", "token", "credential", "cookie", "authorization", "private"];
const SECRET_ENDINGS: [&str; 7] = ["key", "pwd", "pw", "pin", "auth", "sig", "pat"];

#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

impl Secrets {
    /// For a server's stderr, where any long variable is taken for a secret.
    pub(super) fn with_variables(remote: &Remote) -> Self {
        let mut secrets = Self::of(remote);
        remote.env.iter().for_each(|(_, value)| secrets.add("", &value.to_string_lossy()));
        secrets
    }

    /// A variable counts only by its name, since a model needs the paths that an error gives.
    pub(super) fn of(remote: &Remote) -> Self {
        let mut secrets = Self::default();
        for (name, value) in &remote.env {
            let value = value.to_string_lossy();
            secrets.add_url(&value);
            secrets.0.extend(is_secret_name(&name.to_string_lossy()).then(|| value.into()));
        }
        for (name, value) in &remote.headers {
            secrets.add(name, value.trim().split(' ').next_back().unwrap_or_default());
        }
        let mut flag = String::new();
        for argument in remote.args.iter().map(|argument| argument.to_string_lossy()) {
            let (name, value) = argument
                .split_once(['=', ' '])
                .filter(|(name, _)| !name.contains('/'))
                .unwrap_or((&flag, &argument));
            // Other arguments are paths and names, which an error is of little use without.
            if is_secret_name(name) {
                secrets.add(name, value.split(' ').next_back().unwrap_or_default());
            }
            secrets.add_url(value);
            flag = if argument.starts_with('-') && !argument.contains('=') {
                argument.into()
            } else {
                String::new()
            };
        }
        if let Place::Url(url) = &remote.place {
            secrets.add_url(url);
        }
        secrets
    }

    fn add(&mut self, name: &str, value: &str) {
        if value.len() >= SHORTEST_UNNAMED || is_secret_name(name) {
            self.0.push(value.to_owned());
        }
        self.add_url(value);
    }

    fn add_url(&mut self, text: &str) {
        let Some(url) = Url::parse(text).ok().filter(Url::has_host) else { return };
        self.0.extend(url.password().map(str::to_owned));
        let segments = url.path_segments().into_iter().flatten();
        let parts = segments.chain([url.username(), url.path(), url.query().unwrap_or_default()]);
        self.0.extend(parts.filter(|part| part.len() >= SHORTEST_UNNAMED).map(str::to_owned));
        url.query_pairs().for_each(|(name, value)| self.add(&name, &value));
    }

    pub(super) fn hidden_in(&self, text: &str) -> String {
        agent_text::secrets::hide(text, &self.0)
    }

    pub(super) fn hide_in_error(&self, error: &mut ErrorData) {
        error.message = self.hidden_in(&error.message).into();
        error.data.take_if(|data| {
            let text = data.to_string();
            self.hidden_in(&text) != text
        });
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    SECRET_PARTS.iter().any(|part| name.contains(part))
        || words.any(|word| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending)))
}
