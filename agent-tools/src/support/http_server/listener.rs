//! Accepts connections, and keeps those that do nothing from crowding out the others.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::tool::Cancel;
use axum::Router;
use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::stalling::Impatient;
use crate::support::lock;

const MOST_CONNECTIONS: usize = 16_384;
/// For the head of a request, and so also between two requests.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const LARGEST_BUFFER: usize = 64 << 10;
/// A connection that is younger may have a request that has not been read yet.
const SETTLING: Duration = Duration::from_secs(1);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(10);
const FULL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\r\n\
    The server has its most connections, and all are in use.";

struct Activity {
    /// `None` during a request.
    quiet_since: Option<Instant>,
    has_been_served: bool,
}

type Watched = Arc<Mutex<Activity>>;

/// Marks a connection as in use until its response has been written.
struct InUse(Watched);

impl Drop for InUse {
    fn drop(&mut self) {
        lock(&self.0).quiet_since = Some(Instant::now());
    }
}

/// Serves `app` until `stop`, and gives the connections that are still open. After `closing`, each ends with
/// its present response.
pub(crate) async fn accept(
    listener: TcpListener,
    app: Router,
    stop: &Cancel,
    closing: &Cancel,
) -> JoinSet<()> {
    let most = most_connections();
    let mut tasks = JoinSet::new();
    let mut open = HashMap::new();
    loop {
        let accepted = tokio::select! {
            biased;
            () = stop.cancelled() => break,
            Some(ended) = tasks.join_next_with_id() => {
                open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
                continue;
            }
            accepted = listener.accept() => accepted,
        };
        let has_room = (accepted.is_ok() && open.len() < most) || {
            let idlest = open.iter().filter_map(|(id, (activity, _))| Some((rank(activity)?, *id)));
            let idlest = idlest.min_by_key(|(rank, _)| *rank).and_then(|(_, id)| open.remove(&id));
            idlest.map(|(_, task): (_, tokio::task::AbortHandle)| task.abort()).is_some()
        };
        match accepted {
            Ok((stream, _)) if has_room => {
                let activity = Activity { quiet_since: Some(Instant::now()), has_been_served: false };
                let activity = Arc::new(Mutex::new(activity));
                let task = tasks.spawn(converse(stream, app.clone(), activity.clone(), closing.clone()));
                open.insert(task.id(), (activity, task));
                // A connection that was closed has to give up its descriptor, and this one to be read.
                tokio::task::yield_now().await;
            }
            Ok((stream, _)) => drop(stream.into_std().and_then(|mut stream| stream.write(FULL))),
            Err(_) => sleep(PAUSE_AFTER_ERROR).await,
        }
    }
    tasks
}

/// The least is closed first. `None` for a connection that is in use.
fn rank(activity: &Watched) -> Option<(bool, Instant)> {
    let activity = lock(activity);
    let since = activity.quiet_since?;
    Some((activity.has_been_served || since.elapsed() < SETTLING, since))
}

/// Leaves the tools a quarter of the process's file descriptors.
fn most_connections() -> usize {
    #[cfg(unix)]
    if let Some(files) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return usize::try_from(files / 4 * 3).unwrap_or(usize::MAX).min(MOST_CONNECTIONS);
    }
    MOST_CONNECTIONS
}

async fn converse(stream: TcpStream, app: Router, activity: Watched, closing: Cancel) {
    // A stream's events are small writes, each of which would wait for the last to be acknowledged.
    let _ = stream.set_nodelay(true);
    let app = TowerToHyperService::new(app);
    let service = service_fn(move |request: hyper::Request<hyper::body::Incoming>| {
        lock(&activity).quiet_since = None;
        let in_use = InUse(activity.clone());
        let response = app.call(request);
        async move {
            response.await.map(|response| {
                lock(&in_use.0).has_been_served |= response.status().is_success();
                response.map(|body| while_in_use(body, in_use))
            })
        }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(LONGEST_SILENCE).max_buf_size(LARGEST_BUFFER);
    let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(Impatient::new(stream)), service));
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = closing.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}

fn while_in_use(body: Body, in_use: InUse) -> Body {
    if body.size_hint().exact().is_some() {
        return body;
    }
    Body::from_stream(body.into_data_stream().inspect(move |_| {
        let _held = &in_use;
    }))
}
