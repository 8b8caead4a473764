use std::sync::Arc;
use std::sync::atomic::Ordering;

use agent_core::tool::ToolErrorKind;
use agent_core::{Shared, ToolError};
use agent_examples::incidents::{Caller, Desk, catalog};
use serde_json::{Value, json};

const RESPONDER: Caller = Caller { tenant: "north", may_apply: true };

async fn call(desk: &Shared<Desk>, caller: Caller, name: &str, arguments: Value) -> Result<Value, ToolError> {
    let output = catalog(desk.clone(), false).call(name, &arguments.to_string()).with(caller).await?;
    Ok(serde_json::from_str(output.as_str()).unwrap())
}

async fn read(desk: &Shared<Desk>, id: &str) -> Result<Value, ToolError> {
    call(desk, RESPONDER, "read_incident", json!({ "incident_id": id })).await
}

/// Gives the arguments that apply the proposal.
async fn propose(desk: &Shared<Desk>, text: &str) -> Value {
    let proposal = call(desk, RESPONDER, "propose_note", json!({ "incident_id": "INC-104", "text": text }))
        .await
        .unwrap();
    assert!(proposal["expected_revision"] == 7 && proposal["request_id"].is_string());
    json!({ "proposal_id": proposal["proposal_id"] })
}

async fn notes(desk: &Shared<Desk>) -> Vec<String> {
    desk.read().await.incidents["INC-104"].record.notes.clone()
}

#[tokio::test]
async fn a_read_gives_an_envelope_and_a_proposal_changes_nothing() {
    let desk = Desk::with_sample_data();
    propose(&desk, "first").await;
    let envelope = read(&desk, "INC-104").await.unwrap();
    assert!(envelope.as_object().unwrap().keys().eq([
        "outcome",
        "incident_id",
        "revision",
        "observed_at",
        "record",
        "source_ref"
    ]));
    assert_eq!((&envelope["revision"], &envelope["record"]["notes"]), (&json!(7), &json!([])));
}

#[tokio::test]
async fn a_stale_revision_is_a_conflict() {
    let desk = Desk::with_sample_data();
    let first = propose(&desk, "first").await;
    let second = propose(&desk, "second").await;
    call(&desk, RESPONDER, "apply_note", first).await.unwrap();
    assert_eq!(
        call(&desk, RESPONDER, "apply_note", second).await.unwrap_err().kind(),
        ToolErrorKind::Conflict
    );
    assert_eq!(notes(&desk).await, ["first"]);
}

#[tokio::test]
async fn a_repeated_request_writes_once() {
    let desk = Desk::with_sample_data();
    let proposal = propose(&desk, "once").await;
    for outcome in ["applied", "already_completed"] {
        let receipt = call(&desk, RESPONDER, "apply_note", proposal.clone()).await.unwrap();
        assert_eq!(receipt, json!({ "outcome": outcome, "incident_id": "INC-104", "revision": 8 }));
    }
    assert_eq!(notes(&desk).await, ["once"]);
}

#[tokio::test]
async fn applying_takes_the_role_and_the_tenant() {
    let desk = Desk::with_sample_data();
    let analyst = Caller { may_apply: false, ..RESPONDER };
    let stranger = Caller { tenant: "south", ..RESPONDER };
    for (caller, kind) in [(analyst, ToolErrorKind::Forbidden), (stranger, ToolErrorKind::NotFound)] {
        assert_eq!(
            call(&desk, caller, "apply_note", propose(&desk, "no").await).await.unwrap_err().kind(),
            kind
        );
    }
    assert!(notes(&desk).await.is_empty());
}

#[tokio::test]
async fn another_tenants_incident_is_not_found_and_the_log_has_the_reason() {
    let desk = Desk::with_sample_data();
    let log = tempfile::NamedTempFile::new().unwrap();
    tracing_subscriber::fmt().with_writer(Arc::new(log.reopen().unwrap())).init();
    let foreign = read(&desk, "INC-200").await.unwrap_err();
    let absent = read(&desk, "INC-999").await.unwrap_err();
    assert_eq!((foreign.kind(), foreign.to_model_json()), (ToolErrorKind::NotFound, absent.to_model_json()));
    let logged = std::fs::read_to_string(&log).unwrap();
    assert!(
        logged.lines().any(|line| line.contains("tenant south") && line.contains(foreign.reference())),
        "{logged}"
    );
}

#[tokio::test]
async fn a_flaky_backend_is_retried_and_then_not_available() {
    let desk = Desk::with_sample_data();
    desk.read().await.outages.store(5, Ordering::Relaxed);
    assert_eq!(read(&desk, "INC-104").await.unwrap_err().kind(), ToolErrorKind::NotAvailable);
    assert_eq!(read(&desk, "INC-104").await.unwrap()["outcome"], "found");
}

#[tokio::test]
async fn a_carrier_note_of_five_megabytes_arrives_cut_and_marked() {
    let envelope = read(&Desk::with_sample_data(), "INC-105").await.unwrap();
    assert!(
        envelope.to_string().len() <= 2048
            && envelope["record"]["carrier_note"].as_str().unwrap().contains("[cut: 539")
    );
    assert_eq!(
        (&envelope["revision"], &envelope["source_ref"]),
        (&json!(7), &json!("desk://incidents/INC-105@7"))
    );
}

#[test]
fn a_read_only_deployment_has_no_writer() {
    assert!(catalog(Desk::with_sample_data(), true).specs().map(|spec| spec.name()).eq(["read_incident"]));
}
