//! Finds out who is asking, and in which headers to say so.

use std::error::Error;
use std::sync::Arc;

use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};

use super::service::{BEARER, Service};
use crate::BoxFuture;
use crate::model::{ModelError, ModelErrorKind};
use crate::provider::wire::{Failure, is_azure};

pub(super) type TokenSource =
    Arc<dyn Fn() -> BoxFuture<'static, Result<String, Box<dyn Error + Send + Sync>>> + Send + Sync>;

pub(super) struct Key {
    pub(super) text: String,
    /// The header that carries it, and what goes before it there.
    header: (&'static str, &'static str),
    /// The headers that say which of its accounts pays.
    accounts: Vec<(&'static str, String)>,
}

impl Key {
    pub(super) fn new(text: String, service: &Service, base: &Url) -> Self {
        // At Azure a bearer is a token of Entra's, which is a JWT.
        let is_azures =
            service.provider == "openai" && base.host_str().is_some_and(is_azure) && !text.starts_with("eyJ");
        Self {
            text,
            header: if is_azures { ("api-key", "") } else { service.key_header },
            accounts: Vec::new(),
        }
    }

    /// The key in the service's own variable, or else in the one that its maker's SDK also reads.
    pub(super) fn from_variables(
        service: &Service,
        base: &Url,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Option<Self> {
        let Some(text) = variable(service.key_variable?) else {
            let (name, header) = service.other_key?;
            return Some(Self { text: variable(name)?, header, accounts: Vec::new() });
        };
        let mut key = Self::new(text, service, base);
        if service.provider == "openai" && base.host_str().is_some_and(|host| host.ends_with(".openai.com")) {
            let ids = [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")];
            key.accounts.extend(ids.into_iter().filter_map(|(header, name)| Some((header, variable(name)?))));
        }
        Some(key)
    }

    pub(super) fn add_to(&self, headers: &mut HeaderMap) -> Result<(), ModelError> {
        let (name, scheme) = self.header;
        let own = secret_header(&format!("{scheme}{}", self.text)).ok_or_else(|| {
            let message = "the API key has a line break or another control character in it: copy it again";
            ModelError::new(ModelErrorKind::Authentication, message)
        })?;
        headers.insert(name, own);
        for (name, id) in &self.accounts {
            let fault =
                || ModelError::configuration(format!("the id for {name} has a control character in it"));
            headers.insert(*name, secret_header(id).ok_or_else(fault)?);
        }
        Ok(())
    }
}

/// Asks for a token and puts it in `headers`. Returns it, since no error may show it.
pub(super) async fn add_token(source: &TokenSource, headers: &mut HeaderMap) -> Result<String, Failure> {
    let refuse = |fault: String| Failure::new(ModelErrorKind::Authentication, fault);
    let token = source().await.map_err(|error| refuse(format!("no token could be had: {error}")))?;
    let token = token.trim();
    let value = secret_header(&format!("{}{token}", BEARER.1)).filter(|_| !token.is_empty());
    let value = value.ok_or_else(|| refuse("the token is empty, or has a control character in it".into()))?;
    headers.insert(AUTHORIZATION, value);
    Ok(token.into())
}

pub(super) fn secret_header(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

// These depend on the host's name, which a loopback server cannot have.
#[cfg(all(test, feature = "openai"))]
mod tests {
    use super::super::service::SERVICES;
    use super::*;

    fn header_names(base: &str, key: &str) -> Vec<String> {
        let service = SERVICES.iter().find(|service| service.prefix == "openai").unwrap();
        let mut headers = HeaderMap::new();
        let found = Key::from_variables(service, &base.parse().unwrap(), |_| Some(key.into()));
        found.unwrap().add_to(&mut headers).unwrap();
        headers.keys().map(ToString::to_string).collect()
    }

    #[test]
    fn openais_ids_go_to_openai_alone() {
        let names = header_names("https://api.openai.com/v1", "k");
        assert_eq!(names, ["authorization", "openai-organization", "openai-project"]);
        assert_eq!(header_names("https://api.openai.com.example/v1", "k"), ["authorization"]);
    }

    #[test]
    fn azure_gets_a_key_in_its_own_header_and_a_token_as_a_bearer() {
        for base in
            ["https://desk.openai.azure.com/openai/v1", "https://desk.services.ai.azure.com/openai/v1"]
        {
            assert_eq!(header_names(base, "k"), ["api-key"]);
            assert_eq!(header_names(base, "eyJhbGci.e30.c2ln"), ["authorization"]);
        }
    }
}
