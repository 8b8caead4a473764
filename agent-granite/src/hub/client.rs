//! The two requests that a download takes.

use std::time::Duration;

use reqwest::blocking::Response;
use reqwest::header::{ACCEPT_ENCODING, CONTENT_LENGTH, ETAG, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Method, StatusCode, Url};

use super::failure::Failure;
use super::settings::Settings;
use crate::source::{Repository, is_commit, is_segment};

const MOST_REDIRECTS: usize = 10;
/// Before each new attempt at a request that may succeed later.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_millis(600), Duration::from_secs(2)];

pub(super) struct Client<'a> {
    http: reqwest::blocking::Client,
    endpoint: Url,
    token: Option<&'a str>,
    repository: &'a Repository,
}

/// What the Hub says of a file. The commit and the tag are safe as names of files.
pub(super) struct Metadata {
    pub(super) commit: String,
    pub(super) etag: String,
    pub(super) size: u64,
}

impl<'a> Client<'a> {
    pub(super) fn new(settings: &'a Settings, repository: &'a Repository) -> Result<Self, Failure> {
        let endpoint = Url::parse(&settings.endpoint).ok();
        let endpoint = endpoint.filter(|url| matches!(url.scheme(), "http" | "https"));
        let endpoint = endpoint.ok_or(Failure::Setting("HF_ENDPOINT is not an http:// or https:// URL"))?;
        let token = settings.token.as_deref();
        if token.is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Failure::Setting("HF_TOKEN, or the saved token, has characters that no token has"));
        }
        let http = reqwest::blocking::Client::builder()
            .user_agent(concat!("agent-core/", env!("CARGO_PKG_VERSION")))
            // The blocking client starts this anew for each read of a body.
            .timeout(settings.timeout)
            // A large file's metadata is on the redirect itself.
            .redirect(Policy::none())
            .build()
            .map_err(|error| Failure::network(&error))?;
        Ok(Self { http, endpoint, token, repository })
    }

    pub(super) fn metadata(&self, revision: &str, file: &str) -> Result<Metadata, Failure> {
        let is_enough = |response: &Response| Metadata::of(response).is_ok();
        let response = self.follow(Method::HEAD, self.url(revision, file), is_enough)?;
        match response.status() {
            StatusCode::NOT_FOUND => Err(Failure::NotFound),
            // The Hub also answers 401 for a repository that does not exist.
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(Failure::Refused),
            status if status.is_success() || status.is_redirection() => Metadata::of(&response),
            status => Err(Failure::status(status)),
        }
    }

    pub(super) fn body(&self, commit: &str, file: &str) -> Result<Response, Failure> {
        let response = self.follow(Method::GET, self.url(commit, file), |_| false)?;
        match response.status() {
            StatusCode::OK => Ok(response),
            status => Err(Failure::status(status)),
        }
    }

    fn url(&self, revision: &str, file: &str) -> Url {
        let Repository { owner, name, .. } = self.repository;
        let mut url = self.endpoint.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend([owner, name, "resolve", revision, file]);
        }
        url
    }

    /// Gives the first response that is no redirect, or that is enough.
    fn follow(
        &self,
        method: Method,
        mut url: Url,
        is_enough: impl Fn(&Response) -> bool,
    ) -> Result<Response, Failure> {
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send_with_retries(&method, &url)?;
            if !response.status().is_redirection() || is_enough(&response) {
                return Ok(response);
            }
            let next = header(&response, LOCATION.as_str()).and_then(|location| url.join(location).ok());
            url = next.ok_or(Failure::not_a_hub("a redirect has no target"))?;
        }
        Err(Failure::not_a_hub("its redirects do not end"))
    }

    fn send_with_retries(&self, method: &Method, url: &Url) -> Result<Response, Failure> {
        let mut outcome = self.send(method, url);
        for pause in PAUSES {
            if !may_pass(&outcome) {
                break;
            }
            std::thread::sleep(pause);
            outcome = self.send(method, url);
        }
        outcome.map_err(|error| Failure::network(&error))
    }

    fn send(&self, method: &Method, url: &Url) -> reqwest::Result<Response> {
        // Compression would change the length and the tag.
        let request = self.http.request(method.clone(), url.clone()).header(ACCEPT_ENCODING, "identity");
        // The token is the Hub's alone, and not for the server that it redirects to.
        match self.token.filter(|_| url.origin() == self.endpoint.origin()) {
            Some(token) => request.bearer_auth(token).send(),
            None => request.send(),
        }
    }
}

impl Metadata {
    fn of(response: &Response) -> Result<Self, Failure> {
        // A redirect's own tag and length are those of its little page.
        let own = |name: &str| header(response, name).filter(|_| response.status().is_success());
        let commit = header(response, "x-repo-commit").filter(|commit| is_commit(commit));
        let etag = header(response, "x-linked-etag").or_else(|| own(ETAG.as_str()));
        let etag = etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
        let size = header(response, "x-linked-size").or_else(|| own(CONTENT_LENGTH.as_str()));
        Ok(Self {
            commit: commit.ok_or(Failure::not_a_hub("it names no commit"))?.into(),
            etag: etag
                .filter(|etag| is_segment(etag))
                .ok_or(Failure::not_a_hub("it has no usable ETag"))?
                .into(),
            size: size.and_then(|size| size.parse().ok()).ok_or(Failure::not_a_hub("it gives no size"))?,
        })
    }
}

/// A timeout is final, since the user has said how long to wait.
fn may_pass(outcome: &reqwest::Result<Response>) -> bool {
    match outcome {
        Ok(response) => matches!(response.status().as_u16(), 408 | 429 | 500 | 502 | 503 | 504),
        Err(error) => error.is_request() && !error.is_timeout(),
    }
}

fn header<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}
