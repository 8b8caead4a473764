//! The examples' tools, and the examples themselves on real models.

mod events;
mod helpdesk;
mod incidents;
mod on_models;
#[cfg(feature = "candle")]
mod shop;
mod transaction;
mod warehouse;
mod weather;

/// Serves `router` on loopback for as long as the test's runtime lives, and gives its URL.
async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}
