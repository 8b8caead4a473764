//! Tools that a provider runs on its own machines.

/// A tool that the provider runs, within one turn. Its calls never reach a catalog, and an agent
/// whose provider lacks it is refused when it is built.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HostedTool {
    /// Searches the web.
    WebSearch(WebAccess),
    /// Reads a page whose address is in the conversation.
    WebFetch(WebAccess),
    /// Runs code in the provider's sandbox.
    CodeInterpreter,
    /// Searches the OpenAI vector stores with these ids.
    FileSearch(Vec<String>),
}

impl HostedTool {
    /// Web search with no limits but the provider's.
    pub fn web_search() -> Self {
        Self::WebSearch(WebAccess::new())
    }

    /// Web fetch with no limits but the provider's.
    pub fn web_fetch() -> Self {
        Self::WebFetch(WebAccess::new())
    }

    /// File search over the vector stores with these ids.
    pub fn file_search(vector_stores: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::FileSearch(vector_stores.into_iter().map(Into::into).collect())
    }
}

/// Limits on a hosted web tool. One that the provider cannot apply is refused, never dropped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WebAccess {
    /// The only domains that may be reached.
    pub allowed_domains: Option<Vec<String>>,
    /// The most uses in one request.
    pub max_uses: Option<u32>,
}

impl WebAccess {
    /// No limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the tool to these domains.
    #[must_use]
    pub fn allowed_domains(mut self, domains: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allowed_domains = Some(domains.into_iter().map(Into::into).collect());
        self
    }

    /// The most times that one request may use the tool.
    #[must_use]
    pub fn max_uses(mut self, max_uses: u32) -> Self {
        self.max_uses = Some(max_uses);
        self
    }
}
