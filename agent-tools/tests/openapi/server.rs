//! A server that records what it is sent, and small documents for it.

use std::sync::{Arc, Mutex};

use agent_core::{Catalog, ToolError};
use agent_tools::openapi::OpenApi;
use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Response, Uri};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) method: Method,
    /// The path and the query, as they were sent.
    pub(crate) target: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Seen {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub(crate) fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

pub(crate) type Answer = Response<axum::body::Body>;

pub(crate) fn answer(status: u16, headers: &[(&str, &str)], body: impl Into<axum::body::Body>) -> Answer {
    let start = Response::builder().status(status);
    headers
        .iter()
        .fold(start, |answer, (name, value)| answer.header(*name, *value))
        .body(body.into())
        .unwrap()
}

pub(crate) struct Server {
    pub(crate) url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    pub(crate) async fn start() -> Self {
        Self::answering(|_| answer(204, &[], "")).await
    }

    pub(crate) async fn answering(respond: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::new((seen.clone(), respond));
        let handle = move |method, uri: Uri, headers, body| async move {
            let request = Seen { method, target: uri.to_string(), headers, body };
            shared.0.lock().unwrap().push(request.clone());
            shared.1(&request)
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(handle)).into_future());
        Self { url, seen }
    }

    /// The requests since this was last called.
    pub(crate) fn take(&self) -> Vec<Seen> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    pub(crate) fn catalog(&self, api: OpenApi) -> Catalog {
        api.base_url(&self.url).catalog().unwrap()
    }

    /// The one request that a call of the tool `op` makes.
    pub(crate) async fn sent(&self, catalog: &Catalog, arguments: Value) -> Seen {
        call(catalog, arguments).await.unwrap();
        let [seen] = self.take().try_into().unwrap();
        seen
    }

    /// The message of a call that is refused before anything is sent.
    pub(crate) async fn refusal(&self, catalog: &Catalog, arguments: Value) -> String {
        let error = call(catalog, arguments.clone()).await.expect_err(&arguments.to_string());
        assert_eq!((error.kind().as_str(), self.take().len()), ("invalid_input", 0), "{error}");
        error.to_string()
    }
}

pub(crate) async fn call(catalog: &Catalog, arguments: Value) -> Result<Value, ToolError> {
    Ok(catalog.call("op", &arguments.to_string()).await?.decode().unwrap())
}

/// A document of version 3.0 with the one operation `op`.
pub(crate) fn document(method: &str, path: &str, mut operation: Value) -> Value {
    operation["operationId"] = "op".into();
    json!({ "openapi": "3.0.3", "paths": { path: { method: operation } } })
}

pub(crate) fn swagger(method: &str, path: &str, operation: Value) -> Value {
    json!({ "swagger": "2.0", "paths": document(method, path, operation)["paths"] })
}

pub(crate) fn parse(document: &Value) -> OpenApi {
    OpenApi::parse(&document.to_string()).unwrap()
}

pub(crate) fn api(method: &str, path: &str, operation: Value) -> OpenApi {
    parse(&document(method, path, operation))
}

pub(crate) fn with_body(media_type: &str, content: Value) -> Value {
    json!({ "requestBody": { "content": { media_type: content } } })
}

/// For a catalog that is never called.
pub(crate) const NOWHERE: &str = "http://127.0.0.1:9";

pub(crate) fn names(catalog: &Catalog) -> Vec<&str> {
    catalog.specs().map(|spec| spec.name()).collect()
}

pub(crate) fn arguments_of(catalog: &Catalog) -> Vec<&str> {
    let properties = catalog.get("op").unwrap().input_schema()["properties"].as_object().unwrap();
    properties.keys().map(String::as_str).collect()
}
