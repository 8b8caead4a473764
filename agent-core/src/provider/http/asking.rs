//! Asks until there is a reply: with a cure after a refusal that names one, and again after a passing failure.

use std::sync::atomic::Ordering;

use bytes::Bytes;
use reqwest::Method;

use super::report::Failed;
use super::{HttpModel, credentials, receive, retry};
use crate::model::dialect::Wire;
use crate::model::{DeltaSink, ModelError, ModelErrorKind, Reply, Request};
use crate::provider::cures::Treatment;
use crate::provider::fallback::Watched;
use crate::provider::wire::{Failure, Json, restore_names};

/// A request as it goes on the wire.
struct Encoded<'a> {
    treatment: Treatment<'a>,
    wires: Vec<&'a Wire>,
    body: Bytes,
}

impl HttpModel {
    pub(super) async fn ask(&self, request: Request<'_>) -> Result<Reply, ModelError> {
        let treatment = self.memory.treatment(request, self.api.foresee(request.settings));
        let mut encoded = self.encode(&request, treatment)?;
        let sink = request.deltas.map(Watched::new);
        let mut retries = 0;
        loop {
            let mut post =
                reqwest::Request::new(Method::POST, self.urls[usize::from(sink.is_some())].clone());
            *post.headers_mut() = self.headers_with(request.settings)?;
            *post.body_mut() = Some(encoded.body.clone().into());
            let watched = Request { deltas: sink.as_ref().map(|sink| sink as &dyn DeltaSink), ..request };
            let mut failed = match self.attempt(post, &watched).await {
                Ok(mut reply) => {
                    self.memory.keep(&encoded.treatment);
                    restore_names(&mut reply, request.tools, &encoded.wires);
                    return Ok(reply);
                }
                Err(failed) => failed,
            };
            if Watched::has_sent(&sink) {
                return Err(self.report(failed, request.settings));
            }
            if let Some((cured, cure)) = self.cure(&request, &encoded, &failed.failure) {
                let error = self.report(failed, request.settings);
                tracing::warn!(%error, cure, "asking again, with the change that the refusal calls for");
                encoded = cured;
                continue;
            }
            failed.needs_responses = encoded.treatment.needs_responses(&failed.failure);
            let wait = retry::wait(&failed.failure, retries, &self.limits);
            let error = self.report(failed, request.settings);
            let Some(wait) = wait else { return Err(error) };
            tracing::info!(%error, ?wait, "retrying a model request");
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    fn encode<'a>(&self, request: &Request<'a>, treatment: Treatment<'a>) -> Result<Encoded<'a>, ModelError> {
        let treated = treatment.apply(self.api.media_limits());
        let wires = self.api.dialect().wires(request.tools, self.is_strict(&treated.settings))?;
        let sent = Request {
            messages: &treated.messages,
            settings: &treated.settings,
            tool_choice: treated.tool_choice,
            ..*request
        };
        let capacity = self.body_size.load(Ordering::Relaxed).min(1 << 20) + 1024;
        let write = |body: &mut Json| self.api.encode(&sent, &wires, treated.cures, body);
        let body = Json::body(capacity, &request.settings.extras.body, write)?;
        self.body_size.store(body.len(), Ordering::Relaxed);
        Ok(Encoded { treatment, wires, body: body.into() })
    }

    /// The first cure that `failure` asks for and that changes the request, and what it does.
    fn cure<'a>(
        &self,
        request: &Request<'a>,
        refused: &Encoded<'a>,
        failure: &Failure,
    ) -> Option<(Encoded<'a>, &'static str)> {
        refused.treatment.next(failure).find_map(|(treatment, cure)| {
            let cured = self.encode(request, treatment).ok()?;
            (cured.body != refused.body).then_some((cured, cure))
        })
    }

    async fn attempt(&self, mut post: reqwest::Request, request: &Request<'_>) -> Result<Reply, Failed> {
        let mut secrets = Vec::new();
        if let Some(source) = &self.token {
            let limit = self.limits.response_timeout;
            let late = format!("timed out: no token came in {limit:?} (the response_timeout)");
            let added = tokio::time::timeout(limit, credentials::add_token(source, post.headers_mut())).await;
            secrets.push(added.map_err(|_| Failure::new(ModelErrorKind::Timeout, late))??);
        }
        #[cfg(feature = "bedrock")]
        if let Some(aws) = &self.aws {
            secrets.extend(Box::pin(aws.prepare(&mut post)).await?);
        }
        receive::exchange(self, post, request).await.map_err(|failed| Failed { secrets, ..failed })
    }
}
