//! Addresses and signs a request for Bedrock, with AWS's own chain of credentials.

use std::time::{Duration, SystemTime};

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4;
use reqwest::header::HeaderName;
use reqwest::{Request, Url};
use tokio::sync::{Mutex, OnceCell};

use super::credentials::secret_header;
use super::report::root_cause;
use crate::model::ModelErrorKind::{Authentication, Configuration};
use crate::provider::wire::Failure;

/// How long before they expire credentials are fetched again.
const RENEWAL_MARGIN: Duration = Duration::from_secs(300);

/// How long credentials that never expire are used, before a rotated profile is noticed.
const LONGEST_USE: Duration = Duration::from_secs(900);

/// What is set in code, in place of what the chain would find.
#[derive(Clone, Default)]
pub(super) struct AwsOptions {
    pub(super) region: Option<String>,
    pub(super) credentials: Option<Credentials>,
}

pub(super) struct Aws {
    options: AwsOptions,
    /// Whether the address is still to be worked out from the region.
    needs_endpoint: bool,
    /// False when a Bedrock API key is sent instead.
    signs: bool,
    /// Loaded at the first request, since the chain reads files and may ask servers.
    config: OnceCell<SdkConfig>,
    /// The credentials in use, and when to fetch them again.
    cached: Mutex<Option<(Credentials, SystemTime)>>,
}

impl Aws {
    pub(super) fn new(options: AwsOptions, needs_endpoint: bool, signs: bool) -> Self {
        Self { options, needs_endpoint, signs, config: OnceCell::new(), cached: Mutex::new(None) }
    }

    /// Returns the credentials that were used, which no error may show.
    pub(super) async fn prepare(&self, request: &mut Request) -> Result<Vec<String>, Failure> {
        if self.needs_endpoint {
            let base = match self.config().await.endpoint_url() {
                Some(url) => url.trim_end_matches('/').to_owned(),
                None => format!("https://bedrock-runtime.{}.amazonaws.com", self.region().await?),
            };
            *request.url_mut() = Url::parse(&format!("{base}{}", request.url().path())).map_err(|_| {
                Failure::new(Configuration, "the AWS endpoint is not a valid URL: check AWS_ENDPOINT_URL")
            })?;
        }
        if !self.signs {
            return Ok(Vec::new());
        }
        let region = self.region().await?;
        let credentials = self.credentials().await?;
        let secrets = [Some(credentials.secret_access_key()), credentials.session_token()];
        let secrets = secrets.into_iter().flatten().map(Into::into).collect();
        add_signature(request, region, credentials).map_err(|error| {
            Failure::new(Authentication, format!("the request could not be signed: {error}"))
        })?;
        Ok(secrets)
    }

    async fn config(&self) -> &SdkConfig {
        let load = || {
            let loader = aws_config::defaults(BehaviorVersion::latest());
            // The loader's future is several kilobytes, which every request would otherwise carry.
            Box::pin(match self.options.region.clone() {
                Some(region) => loader.region(Region::new(region)).load(),
                None => loader.load(),
            })
        };
        self.config.get_or_init(load).await
    }

    async fn region(&self) -> Result<&str, Failure> {
        let region = match &self.options.region {
            Some(region) => region,
            None => self.config().await.region().map_or("", AsRef::as_ref),
        };
        // It becomes part of a host's name.
        let is_valid =
            !region.is_empty() && region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_valid.then_some(region).ok_or_else(|| {
            Failure::new(
                Configuration,
                "no valid AWS region is set: set AWS_REGION, for example to us-east-1",
            )
        })
    }

    async fn credentials(&self) -> Result<Credentials, Failure> {
        if let Some(credentials) = &self.options.credentials {
            return Ok(credentials.clone());
        }
        let mut cached = self.cached.lock().await;
        let now = SystemTime::now();
        if let Some((credentials, _)) = cached.as_ref().filter(|(_, renewal)| now < *renewal) {
            return Ok(credentials.clone());
        }
        let missing = |cause: &str| {
            let fix =
                "set AWS_PROFILE, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_BEARER_TOKEN_BEDROCK";
            Failure::new(Authentication, format!("no AWS credentials were found{cause}: {fix}"))
        };
        let chain = self.config().await.credentials_provider().ok_or_else(|| missing(""))?;
        let credentials = chain.provide_credentials().await.map_err(|error| match error {
            CredentialsError::CredentialsNotLoaded(_) => missing(""),
            other => missing(&format!(" ({})", root_cause(&other))),
        })?;
        let renewal = credentials.expiry().and_then(|expiry| expiry.checked_sub(RENEWAL_MARGIN));
        *cached = Some((credentials.clone(), renewal.unwrap_or(now + LONGEST_USE)));
        Ok(credentials)
    }
}

fn add_signature(
    request: &mut Request,
    region: &str,
    credentials: Credentials,
) -> Result<(), Box<dyn std::error::Error>> {
    let identity = credentials.into();
    let parameters = v4::SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name("bedrock")
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let headers =
        request.headers().iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    let body = SignableBody::Bytes(request.body().and_then(|body| body.as_bytes()).unwrap_or_default());
    let signable = SignableRequest::new("POST", request.url().as_str(), headers, body)?;
    let (instructions, _) = sign(signable, &parameters.into())?.into_parts();
    for (name, value) in instructions.headers() {
        let value = secret_header(value).ok_or("the credentials have a control character in them")?;
        request.headers_mut().insert(HeaderName::try_from(name)?, value);
    }
    Ok(())
}
