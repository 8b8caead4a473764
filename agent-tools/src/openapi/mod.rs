//! The operations of an OpenAPI document, as a catalog of tools.
//!
//! ```no_run
//! use agent_tools::openapi::{Credential, OpenApi};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let api = OpenApi::load("github.json")?.credential(Credential::bearer(std::env::var("GITHUB_TOKEN")?));
//! let catalog = api.base_url("https://api.github.com").tags(["issues"]).catalog()?;
//! # Ok(()) }
//! ```

mod assembly;
mod body;
mod credential;
mod cycles;
mod datum;
mod definitions;
mod document;
mod error;
mod names;
mod operation;
mod parameter;
mod payload;
mod plan;
mod reply;
mod request;
mod schema;
mod selection;
mod servers;
mod style;
mod syntax;
mod template;
mod tool;
mod tree;

use std::any::type_name;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use agent_core::{Catalog, ToolError};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::to_raw_value;

pub use self::credential::Credential;
use self::document::Document;
pub use self::error::{Error, Skipped};
use self::parameter::HostValue;
use self::selection::{By, Selection};
use self::tool::OwnerLookup;
use crate::support::http_client::{Host, LONGEST_TIMEOUT, Transport};

/// A document of version 2.0, 3.0 or 3.1, and how to call its API. Clones share the document.
///
/// A mistake in a setting is reported by [`catalog`](Self::catalog).
///
/// ```
/// use agent_tools::openapi::OpenApi;
///
/// let document = "
/// openapi: 3.1.0
/// paths:
///   /ships:
///     get: {operationId: list_ships, summary: List the ships.}
///     post: {operationId: add_ship, summary: Add a ship.}
/// ";
/// let api = OpenApi::parse(document)?.base_url("https://harbour.example/v1");
/// let catalog = api.names(["list_*"]).catalog()?;
/// assert_eq!(catalog.len(), 1);
/// assert!(catalog.get("list_ships").is_some_and(|tool| tool.is_read_only()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct OpenApi {
    document: Arc<Document>,
    base_url: Option<String>,
    selection: Selection,
    fixed: Vec<(String, HostValue)>,
    headers: Vec<(String, String)>,
    credentials: Vec<Credential>,
    of_owners: Option<OwnerLookup>,
    networks: Vec<String>,
    transport: Transport,
}

impl OpenApi {
    /// Reads a file of JSON or YAML, with the files in and below its folder that it refers to.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is too large or too deep, is neither JSON nor YAML, or is not an OpenAPI
    /// document of a supported version. A fault in one operation is reported later, by
    /// [`catalog`](Self::catalog).
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Document::load(path.as_ref()).map(Self::of)
    }

    /// Reads JSON or YAML that refers to no other file.
    ///
    /// # Errors
    ///
    /// If the text is too large or too deep, is neither JSON nor YAML, or is not an OpenAPI document of a
    /// supported version.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Document::parse(text).map(Self::of)
    }

    fn of(document: Document) -> Self {
        Self {
            document: Arc::new(document),
            base_url: None,
            selection: Selection::default(),
            fixed: Vec::new(),
            headers: Vec::new(),
            credentials: Vec::new(),
            of_owners: None,
            networks: Vec::new(),
            transport: Transport::new(Vec::from_iter(Host::parse("*"))),
        }
    }

    /// Sends every request here, in place of the document's servers. It may be a private address.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.base_url = Some(url.into());
        self
    }

    /// Keeps only the operations with one of these tags. A `*` stands for any characters, and a `?` for one.
    pub fn tags(mut self, patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.selection.add(By::Tag, patterns);
        self
    }

    /// Keeps only the operations at one of these paths, such as `/repos/*/issues*`.
    pub fn paths(mut self, patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.selection.add(By::Path, patterns);
        self
    }

    /// Keeps only the operations with one of these as their tool's name or their `operationId`.
    pub fn names(mut self, patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.selection.add(By::Name, patterns);
        self
    }

    /// Gives every parameter of this name a value, and hides it from the model. With `null` it is not sent.
    pub fn fix(mut self, parameter: impl Into<String>, value: impl Into<Value>) -> Self {
        let value = value.into();
        self.fixed
            .push((parameter.into(), Arc::new(move |_| to_raw_value(&value).map_err(ToolError::internal))));
        self
    }

    /// As [`fix`](Self::fix), from the `T` that a run or a call was given `with`. A call that has none fails.
    pub fn fix_from<T: 'static, V: Serialize>(
        mut self,
        parameter: impl Into<String>,
        value: impl Fn(&T) -> V + Send + Sync + 'static,
    ) -> Self {
        let make: HostValue = Arc::new(move |ctx| {
            let missing = || {
                ToolError::internal(format!("the call has no `{}`: give one with `with`", type_name::<T>()))
            };
            to_raw_value(&value(ctx.get().ok_or_else(missing)?)).map_err(ToolError::internal)
        });
        self.fixed.push((parameter.into(), make));
        self
    }

    /// Sends a header that is no secret with every request, whether or not the document lists it.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends a credential to the origin of the `base_url`, or else to that of the document's own server.
    pub fn credential(mut self, credential: Credential) -> Self {
        self.credentials.push(credential);
        self
    }

    /// Also sends the credential that `lookup` gives for the owner of each call. A call with no owner, or whose
    /// owner has no credential, is `forbidden`.
    pub fn owner_credential<F>(mut self, lookup: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Option<Credential>, ToolError>> + Send + 'static,
    {
        self.of_owners = Some(Arc::new(move |owner| Box::pin(lookup(owner))));
        self
    }

    /// Lets the document's servers and redirects lead into a network that is not public, such as `10.20.0.0/16`.
    pub fn allow_network(mut self, network: impl Into<String>) -> Self {
        self.networks.push(network.into());
        self
    }

    /// Sets how long a request may take with its redirects and its body, up to an hour. The default is 30 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.transport.timeout = timeout.min(LONGEST_TIMEOUT);
        self
    }

    /// Sets how many bytes of a reply are read, before and after decompression. The default is 2 MiB. A call's
    /// arguments may be as long.
    pub fn max_body(mut self, bytes: usize) -> Self {
        self.transport.max_body = bytes;
        self
    }

    /// One tool for each chosen operation. One that cannot be served is left out with a warning in the log,
    /// or on stderr if the program has no log yet.
    ///
    /// # Errors
    ///
    /// - A setting is not valid: the base URL, a network, a header or a credential.
    /// - A pattern or a fixed parameter fits no operation, or no operation fits all the patterns together.
    /// - An operation that cannot be served was chosen by its exact name, or no other is left.
    /// - The document has too many operations, or the tools' schemas come to more than 256 MiB.
    pub fn catalog(&self) -> Result<Catalog, Error> {
        let (catalog, skipped) = self.catalog_and_skipped()?;
        skipped.iter().for_each(assembly::warn_of);
        Ok(catalog)
    }

    /// The [`catalog`](Self::catalog), and the operations that it leaves out, in place of the warnings.
    ///
    /// # Errors
    ///
    /// The same as [`catalog`](Self::catalog).
    pub fn catalog_and_skipped(&self) -> Result<(Catalog, Vec<Skipped>), Error> {
        assembly::assemble(self)
    }
}

impl fmt::Debug for OpenApi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = self.document.root().value["info"]["title"].as_str();
        f.debug_struct("OpenApi").field("title", &title).finish_non_exhaustive()
    }
}
