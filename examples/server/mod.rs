//! The routes, and the tool that acts for whoever is signed in.

use agent_core::agent::BuildError;
use agent_core::provider::IntoModel;
use agent_core::{Agent, tool, tools};
use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Sse, sse};
use axum::routing::post;
use futures_util::StreamExt;

struct Customer {
    account: u32,
}

/// Get the balance of the customer's account.
#[tool(read_only)]
fn get_balance(#[context] customer: &Customer) -> String {
    // The model cannot ask about another account: the parameter is not in the schema.
    format!("{} EUR", if customer.account == 1 { 120 } else { 75 })
}

/// Stands in for your own authentication.
fn sign_in(headers: &HeaderMap) -> Option<Customer> {
    match headers.get(header::AUTHORIZATION)?.as_bytes() {
        b"Bearer demo-1" => Some(Customer { account: 1 }),
        b"Bearer demo-2" => Some(Customer { account: 2 }),
        _ => None,
    }
}

async fn chat(
    State(agent): State<Agent>,
    headers: HeaderMap,
    prompt: String,
) -> Result<impl IntoResponse, StatusCode> {
    let customer = sign_in(&headers).ok_or(StatusCode::UNAUTHORIZED)?;
    // When the client goes away axum drops the stream, and that cancels the run and its tools.
    let events = agent.run(prompt).with(customer).stream();
    Ok(Sse::new(events.map(|event| sse::Event::default().json_data(event))).keep_alive(sse::KeepAlive::new()))
}

pub fn router(model: impl IntoModel) -> Result<Router, BuildError> {
    let agent =
        Agent::builder(model).system("You are a bank's assistant.").tools(tools![get_balance]).build()?;
    Ok(Router::new().route("/chat", post(chat)).with_state(agent))
}
