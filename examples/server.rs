//! The chat backend in your own router, where each user has their own conversations and trusted identity.
//!
//! ```sh
//! cargo run --features server --example server
//! curl -N http://127.0.0.1:3000/api/chat -H 'Authorization: Bearer demo-1' --json \
//!   '{"id": "1", "message": {"role": "user", "parts": [{"type": "text", "text": "What is my balance?"}]}}'
//! ```

use agent_core::{Agent, store::MemoryStore, store::Runs, tool, tool::Values, tools};
use axum::{extract::Request, http::StatusCode, middleware::map_request};

struct Customer(u32);

/// Get the balance of the customer's account.
#[tool(read_only)]
fn get_balance(#[context] customer: &Customer) -> String {
    // The model cannot ask about another account: the parameter is not in the schema.
    format!("{} EUR", if customer.0 == 1 { 120 } else { 75 })
}

/// Stands in for your own sign-in.
async fn sign_in(mut request: Request) -> Result<Request, StatusCode> {
    let token = request.headers().get("authorization").and_then(|value| value.to_str().ok());
    let id = token.and_then(|it| it.strip_prefix("Bearer demo-")?.parse().ok());
    let id: u32 = id.ok_or(StatusCode::UNAUTHORIZED)?;
    request.extensions_mut().insert(Values::new().owned_by(id.to_string()).with(Customer(id)));
    Ok(request)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let agent = Agent::builder(agent_examples::model()).tools(tools![get_balance]).build()?;
    let chat = agent_tools::serve::Chat::new(agent, &Runs::new(MemoryStore::new()));
    let app = axum::Router::new().merge(chat.router()).layer(map_request(sign_in));
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    let listener = tokio::net::TcpListener::bind(address).await?;
    println!("Listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app).await?)
}
