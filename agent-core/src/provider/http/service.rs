//! Where each provider is, and how it is told who is asking.

use reqwest::Url;

use crate::provider::api::Api;
use crate::provider::vertex::Vertex;

pub(super) struct Service {
    pub(super) prefix: &'static str,
    /// As OpenTelemetry's `gen_ai.provider.name` spells it.
    pub(super) provider: &'static str,
    pub(super) url_variable: &'static str,
    pub(super) default_url: &'static str,
    pub(super) key_variable: Option<&'static str>,
    /// The header that carries the key, and what goes before the key in it.
    pub(super) key_header: (&'static str, &'static str),
    /// Another variable that the maker's SDK reads, and the header for what is in it.
    pub(super) other_key: Option<(&'static str, (&'static str, &'static str))>,
    pub(super) headers: &'static [(&'static str, &'static str)],
    pub(super) api: fn(id: &str, host: &str, vertex: Option<&Vertex>) -> Box<dyn Api>,
}

pub(super) const BEARER: (&str, &str) = ("authorization", "Bearer ");

pub(super) const SERVICES: &[Service] = &[
    #[cfg(feature = "openai")]
    OPENAI_CHAT,
    #[cfg(feature = "openai")]
    Service {
        prefix: "ollama",
        provider: "ollama",
        url_variable: "OLLAMA_HOST",
        default_url: "127.0.0.1",
        key_variable: None,
        api: |id, _, _| Box::new(crate::provider::ollama::Ollama { model: id.into() }),
        ..OPENAI_CHAT
    },
    #[cfg(feature = "openai")]
    Service {
        prefix: "openai",
        api: |id, host, _| Box::new(crate::provider::responses::Responses::new(id, host)),
        ..OPENAI_CHAT
    },
    #[cfg(feature = "anthropic")]
    Service {
        prefix: "anthropic",
        provider: "anthropic",
        url_variable: "ANTHROPIC_BASE_URL",
        default_url: "https://api.anthropic.com",
        key_variable: Some("ANTHROPIC_API_KEY"),
        key_header: ("x-api-key", ""),
        other_key: Some(("ANTHROPIC_AUTH_TOKEN", BEARER)),
        headers: &[("anthropic-version", "2023-06-01")],
        api: |id, _, vertex| Box::new(crate::provider::anthropic::Anthropic::new(id, vertex)),
    },
    #[cfg(feature = "gemini")]
    Service {
        prefix: "gemini",
        provider: "gcp.gemini",
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        default_url: "https://generativelanguage.googleapis.com",
        key_variable: Some("GEMINI_API_KEY"),
        key_header: ("x-goog-api-key", ""),
        other_key: Some(("GOOGLE_API_KEY", ("x-goog-api-key", ""))),
        headers: &[],
        api: |id, _, vertex| Box::new(crate::provider::gemini::Gemini::new(id, vertex)),
    },
    #[cfg(feature = "bedrock")]
    Service {
        prefix: "bedrock",
        provider: "aws.bedrock",
        url_variable: "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        // Replaced by the region's own at each request, once the chain has found the region.
        default_url: "https://bedrock-runtime.invalid",
        key_variable: Some("AWS_BEARER_TOKEN_BEDROCK"),
        key_header: BEARER,
        other_key: None,
        headers: &[],
        api: |id, _, _| Box::new(crate::provider::bedrock::Bedrock::new(id)),
    },
];

#[cfg(feature = "openai")]
const OPENAI_CHAT: Service = Service {
    prefix: "openai-chat",
    provider: "openai",
    url_variable: "OPENAI_BASE_URL",
    default_url: "https://api.openai.com/v1",
    key_variable: Some("OPENAI_API_KEY"),
    key_header: BEARER,
    other_key: None,
    headers: &[],
    api: |id, host, _| Box::new(crate::provider::chat::Chat::new(id, host)),
};

impl Service {
    /// Whether requests without a key are signed with AWS credentials.
    pub(super) fn is_aws(&self) -> bool {
        self.prefix == "bedrock"
    }

    /// Reads a base URL as the maker's own SDK does.
    pub(super) fn base_url(&self, text: &str) -> Option<Url> {
        let url = if self.prefix == "ollama" { ollama_url(text)? } else { Url::parse(text).ok()? };
        (matches!(url.scheme(), "http" | "https") && url.has_host()).then_some(url)
    }
}

/// Ollama's address may leave out the scheme or the host, and without a scheme also the port.
fn ollama_url(text: &str) -> Option<Url> {
    let mut url = if text.contains("://") {
        Url::parse(text).ok()?
    } else {
        let (address, path) = text.split_once('/').unwrap_or((text, ""));
        let (host, port) =
            address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, "11434"));
        let host = if host.is_empty() { "127.0.0.1" } else { host };
        Url::parse(&format!("http://{host}:{port}/{path}")).ok()?
    };
    let root = url.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
    url.set_path(&root);
    Some(url)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ollama_host_takes_the_forms_that_ollama_does() {
        for (text, url) in [
            ("127.0.0.1", "http://127.0.0.1:11434/"),
            (":9", "http://127.0.0.1:9/"),
            ("box:9/", "http://box:9/"),
            ("[::1]", "http://[::1]:11434/"),
            ("https://box/llm", "https://box/llm"),
            ("http://box:9/v1/", "http://box:9/"),
        ] {
            assert_eq!(super::ollama_url(text).unwrap().as_str(), url);
        }
    }
}
