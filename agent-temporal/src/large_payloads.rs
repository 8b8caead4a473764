//! Keeps the payloads that are too large for Temporal in a store, and sends Temporal a list of their pieces.
//!
//! Every request of a run carries its whole history. So a payload is cut where its content says, and each piece is
//! stored under its digest: the next payload then has mostly the same pieces, and costs only what is new.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use agent_core::BoxFuture;
use agent_core::store::{Log, Store, StoreError, StoreErrorKind};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use fastcdc::v2020::FastCDC;
use sha2::{Digest, Sha256};
use temporalio_client::Client;
use temporalio_common::data_converters::{
    DataConverter, FailureConverter, PayloadCodec, PayloadConversionError, PayloadConverter,
    SerializationContextData,
};
use temporalio_common::error::{IncomingError, OutgoingError};
use temporalio_common::protos::temporal::api::common::v1::Payload;
use temporalio_common::protos::temporal::api::failure::v1::Failure;

/// Above anything that a run without a store sends, and below the 2 MiB that Temporal refuses.
const MOST_SENT: usize = 1_600_000;
/// The encoding of a list of pieces. Its number is the version of the list and of the pieces.
const POINTER: &str = "agent-store/1";
const ENCODING: &str = "encoding";
const OWN_ENCODING: &str = "stored-encoding";
const PREFIX: &str = "payload/";
/// A piece is its bytes in base64, and then this once for each time that it was found to be still in use.
const IN_USE: &str = "used";
/// A use is recorded at most this often.
const RENEWAL: Duration = Duration::from_hours(1);

type Fault = Box<dyn Error + Send + Sync>;

/// The client's own converter, with the store after it. So the store gets what Temporal would, encrypted if that is.
#[derive(Clone)]
struct WithStore {
    own: DataConverter,
    pieces: Pieces,
}

#[derive(Clone)]
pub(crate) struct Pieces(pub(crate) Arc<dyn Store>);

impl Pieces {
    pub(crate) fn attach_to(&self, client: &mut Client) {
        let converter = &mut client.options_mut().data_converter;
        let with_store = WithStore { own: converter.clone(), pieces: self.clone() };
        *converter =
            DataConverter::new(converter.payload_converter().clone(), with_store.clone(), with_store);
    }

    pub(crate) async fn put_away(&self, mut payload: Payload) -> Result<Payload, Fault> {
        if payload.data.len() <= MOST_SENT {
            return Ok(payload);
        }
        let mut digests = Vec::new();
        let cuts: Vec<_> = FastCDC::new(&payload.data, 16 << 10, 64 << 10, 256 << 10).collect();
        for piece in cuts.iter().map(|cut| &payload.data[cut.offset..][..cut.length]) {
            let digest = digest_of(piece);
            self.keep(&format!("{PREFIX}{digest}"), piece).await?;
            digests.push(digest);
        }
        payload.data = digests.join("\n").into();
        let own = payload.metadata.insert(ENCODING.into(), POINTER.into());
        payload.metadata.extend(own.map(|encoding| (OWN_ENCODING.into(), encoding)));
        Ok(payload)
    }

    pub(crate) async fn fetch(&self, mut payload: Payload) -> Result<Payload, Fault> {
        match payload.metadata.get(ENCODING) {
            Some(encoding) if encoding == POINTER.as_bytes() => {}
            Some(encoding) if encoding.starts_with(b"agent-store/") => {
                return Err("a newer release stored this payload".into());
            }
            _ => return Ok(payload),
        }
        for digest in String::from_utf8(std::mem::take(&mut payload.data))?.lines() {
            let records = self.0.read(&format!("{PREFIX}{digest}")).await?;
            let missing =
                "the store lacks part of a payload: it is not the one that the run began with, or was pruned";
            let piece = BASE64_STANDARD.decode(records.first().ok_or(missing)?)?;
            if digest_of(&piece) != digest {
                return Err("part of a payload is damaged in the store".into());
            }
            payload.data.extend(piece);
        }
        payload.metadata.remove(ENCODING);
        let own = payload.metadata.remove(OWN_ENCODING);
        payload.metadata.extend(own.map(|encoding| (ENCODING.into(), encoding)));
        Ok(payload)
    }

    /// How long ago the piece was last in use, if it is there.
    async fn idle_time(&self, key: &str) -> Result<Option<Duration>, StoreError> {
        Ok(self.0.list(key).await?.first().map(|log| log.updated_at().elapsed().unwrap_or_default()))
    }

    async fn keep(&self, key: &str, piece: &[u8]) -> Result<(), StoreError> {
        if self.idle_time(key).await?.is_some_and(|idle| idle < RENEWAL) {
            return Ok(());
        }
        let log = self.lock(key).await?;
        let written = async {
            if self.idle_time(key).await?.is_none() {
                log.append(BASE64_STANDARD.encode(piece)).await?;
            }
            log.append(IN_USE.into()).await
        };
        let outcome = written.await;
        log.release().await;
        outcome
    }

    /// Another worker may be writing the same piece.
    async fn lock(&self, key: &str) -> Result<Box<dyn Log>, StoreError> {
        for _ in 0..600 {
            match self.0.lock(key).await {
                Err(error) if error.kind() == StoreErrorKind::Busy => {}
                taken => return taken,
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        self.0.lock(key).await
    }

    /// Gives the number of pieces that were erased.
    pub(crate) async fn prune(&self, age: Duration) -> Result<usize, StoreError> {
        let longest = age.saturating_add(RENEWAL);
        let mut logs = Vec::new();
        let mut keys = Vec::new();
        let pruned = async {
            for listed in self.0.list(PREFIX).await? {
                if listed.updated_at().elapsed().is_ok_and(|idle| idle > longest) {
                    logs.push(self.lock(listed.key()).await?);
                    // It may have been used since it was listed.
                    let is_idle = self.idle_time(listed.key()).await?.is_some_and(|idle| idle > longest);
                    keys.extend(is_idle.then(|| listed.key().to_owned()));
                }
            }
            self.0.delete(&keys).await
        };
        let outcome = pruned.await;
        futures::future::join_all(logs.iter().map(|log| log.release())).await;
        outcome.map(|()| keys.len())
    }
}

fn digest_of(piece: &[u8]) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(piece))
}

impl PayloadCodec for WithStore {
    fn encode(
        &self,
        context: &SerializationContextData,
        payloads: Vec<Payload>,
    ) -> BoxFuture<'static, Result<Vec<Payload>, PayloadConversionError>> {
        let encoding = self.own.codec().encode(context, payloads);
        let pieces = self.pieces.clone();
        Box::pin(async move {
            let stored = encoding.await?.into_iter().map(|payload| pieces.put_away(payload));
            futures::future::try_join_all(stored).await.map_err(PayloadConversionError::EncodingError)
        })
    }

    fn decode(
        &self,
        context: &SerializationContextData,
        payloads: Vec<Payload>,
    ) -> BoxFuture<'static, Result<Vec<Payload>, PayloadConversionError>> {
        let Self { own, pieces } = self.clone();
        let context = context.clone();
        Box::pin(async move {
            let fetched =
                futures::future::try_join_all(payloads.into_iter().map(|payload| pieces.fetch(payload)));
            own.codec().decode(&context, fetched.await.map_err(PayloadConversionError::EncodingError)?).await
        })
    }
}

impl FailureConverter for WithStore {
    fn to_failure(
        &self,
        error: OutgoingError,
        converter: &PayloadConverter,
        context: &SerializationContextData,
    ) -> Failure {
        self.own.failure_converter().to_failure(error, converter, context)
    }

    fn to_error(
        &self,
        failure: Failure,
        converter: &PayloadConverter,
        context: &SerializationContextData,
    ) -> Result<IncomingError, PayloadConversionError> {
        self.own.failure_converter().to_error(failure, converter, context)
    }
}

#[cfg(test)]
mod tests {
    use agent_core::store::MemoryStore;

    use super::*;

    fn payload(numbers: std::ops::Range<u32>) -> Payload {
        let data = numbers.flat_map(|number| format!("{number},").into_bytes()).collect();
        Payload { data, metadata: [(ENCODING.into(), "json/plain".into())].into(), ..Payload::default() }
    }

    #[tokio::test]
    async fn a_payload_comes_back_whole_and_the_next_stores_only_what_is_new() {
        let pieces = Pieces(Arc::new(MemoryStore::new()));
        assert_eq!(pieces.put_away(payload(0..100)).await.unwrap(), payload(0..100));
        let pointer = pieces.put_away(payload(1..400_000)).await.unwrap();
        assert!(pointer.data.len() < 10_000);
        let first = pieces.0.list(PREFIX).await.unwrap().len();

        pieces.put_away(payload(0..401_000)).await.unwrap();
        assert!(pieces.0.list(PREFIX).await.unwrap().len() <= first + 4 && first > 20);
        assert_eq!(pieces.prune(Duration::ZERO).await, Ok(0));
        assert!(pieces.fetch(pointer.clone()).await.unwrap() == payload(1..400_000));
        let elsewhere = Pieces(Arc::new(MemoryStore::new())).fetch(pointer).await;
        assert!(elsewhere.unwrap_err().to_string().contains("lacks part"));
    }

    #[tokio::test]
    async fn version_1_of_a_stored_payload_opens() {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/stored/pieces-v1.json");
        let saved: serde_json::Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
        let pieces = Pieces(Arc::new(MemoryStore::new()));
        for (key, records) in saved["logs"].as_object().unwrap() {
            let log = pieces.lock(key).await.unwrap();
            for record in records.as_array().unwrap() {
                log.append(text(record)).await.unwrap();
            }
        }
        let metadata = saved["metadata"].as_object().unwrap().iter();
        let metadata = metadata.map(|(key, value)| (key.clone(), text(value).into())).collect();
        let pointer = Payload { data: text(&saved["data"]).into(), metadata, ..Payload::default() };
        assert_eq!(pieces.fetch(pointer).await.unwrap(), payload(0..6));
    }
}
