//! One agent serves many users over server-sent events, each with their own trusted identity.
//!
//! ```sh
//! cargo run --features server --example server 127.0.0.1:3000
//! curl -N -H 'Authorization: Bearer demo-1' -d 'What is my balance?' http://127.0.0.1:3000/chat
//! ```

use agent_examples::{model, server};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    let app = server::router(model())?;
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
