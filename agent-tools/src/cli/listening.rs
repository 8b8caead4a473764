//! What the commands that serve have in common.

use std::io;
use std::net::Ipv4Addr;

use agent_core::tool::Cancel;
use tokio::net::TcpListener;

/// `address` is HOST:PORT, or a port of loopback.
pub(super) async fn bind(address: &str) -> io::Result<TcpListener> {
    let bound = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await,
        Err(_) => TcpListener::bind(address).await,
    };
    bound.map_err(|error| io::Error::other(format!("cannot listen on {address}: {error}")))
}

/// SIGTERM is how clients and service managers ask a server to end.
#[cfg(unix)]
pub(super) fn stop_on_termination(stop: &Cancel) {
    use tokio::signal::unix::{SignalKind, signal};
    if let Ok(mut terminations) = signal(SignalKind::terminate()) {
        let stop = stop.clone();
        tokio::spawn(async move {
            terminations.recv().await;
            stop.cancel();
        });
    }
}

#[cfg(not(unix))]
pub(super) fn stop_on_termination(_: &Cancel) {}
