//! A session, a question and a result belong to one owner.

use agent_core::tool::Values;
use agent_core::{Catalog, ToolContext, tool, tools};
use agent_tools::code_mode::CodeMode;
use agent_tools::mcp::Server;
use axum::extract::Request;
use axum::middleware;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use crate::support::{app, mount, text};
use crate::visitor::{Events, Visitor};

/// Say whose the call is.
#[tool(read_only)]
fn owner(ctx: &ToolContext) -> String {
    ctx.owner().unwrap_or("nobody").to_owned()
}

/// Pay.
#[tool(confirmation)]
fn pay() -> &'static str {
    "paid"
}

/// Read the terms.
#[tool(read_only)]
fn terms(page: u8) -> u8 {
    page
}

/// Sign.
#[tool(after = terms)]
fn sign() -> &'static str {
    "signed"
}

fn catalog() -> Catalog {
    let tools = tools![owner, pay, terms, sign];
    tools.merge(CodeMode::new(tools.clone())).unwrap()
}

/// Ada and Bo, for each way in which a layer can tell them apart.
async fn pairs() -> [[Visitor; 2]; 3] {
    let sign_in = async |mut request: Request| {
        let named = request.headers().get("x-user").map(|user| user.to_str().unwrap().to_owned());
        request.extensions_mut().insert(named.into_iter().fold(Values::new().with(7_u8), Values::owned_by));
        request
    };
    let url = mount(app(Server::new(catalog())).layer(middleware::map_request(sign_in))).await;
    ["x-user", "authorization", "cookie"]
        .map(|header| ["ada_marker", "bo_marker"].map(|user| Visitor::new(&url).with(header, user)))
}

#[tokio::test]
async fn another_user_can_do_nothing_with_a_session() {
    for [ada, mut bo] in pairs().await {
        let ada = ada.in_session().await;
        bo.session = ada.session.clone();
        let mut payment = ada.begin(json!({ "name": "pay" })).await;
        let question = payment.next().await;
        let answer = |action| json!({ "id": question["id"], "result": { "action": action } });
        let resume = |who: &Visitor| who.request(Method::GET).header("last-event-id", &payment.ids[0]);
        let (by_ada, by_bo) = (resume(&ada), resume(&bo));

        assert_eq!(bo.post(answer("accept")).await.status(), StatusCode::NOT_FOUND);
        assert_eq!(ada.post(answer("decline")).await.status(), StatusCode::ACCEPTED);
        assert!(text(&payment.next().await).contains("declined"));
        for request in [by_bo, bo.request(Method::GET), bo.request(Method::DELETE)] {
            assert_eq!(request.send().await.unwrap().status(), StatusCode::NOT_FOUND);
        }
        let mut replay = Events::of(by_ada.send().await.unwrap());
        assert_eq!(replay.next().await, question);
        assert!(text(&replay.next().await).contains("declined"));
    }
}

#[tokio::test]
async fn another_user_can_neither_answer_a_question_nor_use_it_up() {
    let script = json!({ "code": "return await tools.pay({})" });
    for [ada, bo] in pairs().await {
        for (tool, arguments) in [("pay", json!({})), ("run_code", script.clone())] {
            let asked = ada.call(tool, arguments.clone()).await;
            let again = json!({ "name": tool, "arguments": arguments, "requestState": asked["result"]["requestState"],
                "inputResponses": { "decision": { "action": "accept" } } });
            assert_eq!(bo.begin(again.clone()).await.next().await["error"]["code"], -32602);
            assert_eq!(text(&ada.begin(again).await.next().await), "paid");
        }
    }
}

#[tokio::test]
async fn a_tool_is_told_an_owner_that_holds_no_credential() {
    let owner_of = async |visitor: &Visitor| text(&visitor.call("owner", json!({})).await).to_owned();
    let [[named, _], signed_in @ ..] = pairs().await;
    assert_eq!(owner_of(&named).await, "ada_marker");
    for [ada, bo] in signed_in {
        let owner = owner_of(&ada).await;
        assert!(owner != owner_of(&bo).await && !owner.contains("_marker"), "{owner}");
        assert_eq!(owner_of(&ada.in_session().await).await, owner);
    }
    let guest = Visitor::new(&mount(app(Server::new(catalog()))).await);
    assert_eq!(owner_of(&guest).await, "nobody");
    assert_ne!(owner_of(&guest.clone().in_session().await).await, owner_of(&guest.in_session().await).await);
}

#[tokio::test]
async fn a_tool_is_locked_until_its_caller_has_succeeded_with_the_one_before_it() {
    let guest = Visitor::new(&mount(app(Server::new(catalog()))).await);
    let sessions = [guest.clone().in_session().await, guest.in_session().await];
    let script = json!({ "code": "return await tools.sign({})" });
    let is_locked = |answer: Value| text(&answer).contains("Call terms first");
    for [ada, bo] in pairs().await.into_iter().chain([sessions]) {
        ada.call("terms", json!({ "page": "none" })).await;
        assert!(is_locked(ada.call("sign", json!({})).await));
        ada.call("terms", json!({ "page": 1 })).await;
        assert_eq!(text(&ada.call("sign", json!({})).await), "signed");
        assert_eq!(text(&ada.call("run_code", script.clone()).await), "signed");
        assert!(is_locked(bo.call("sign", json!({})).await));
        assert!(is_locked(bo.call("run_code", script.clone()).await));
    }
}
