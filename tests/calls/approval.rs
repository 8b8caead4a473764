use std::sync::{Arc, Mutex};

use agent_core::tool::{Decision, PendingCall, ToolErrorKind};
use agent_core::{Catalog, Shared, ToolError, tool, tools};

struct Clerk(&'static str);

struct Bank {
    balance: f64,
}

#[tool]
impl Bank {
    /// Pay out.
    #[tool(confirmation = |amount| *amount > 100.0, validate = Self::is_covered)]
    fn pay(
        &mut self,
        #[context] clerk: &Clerk,
        #[arg(range(min = 1))] amount: f64,
        #[arg(default = "EUR")] unit: String,
    ) -> String {
        self.balance -= amount;
        format!("{} paid {amount} {unit}", clerk.0)
    }

    async fn is_covered(&self, _: &Clerk, amount: &f64, _: &str) -> Result<(), ToolError> {
        if *amount > self.balance { Err(ToolError::conflict("not covered")) } else { Ok(()) }
    }
}

async fn pay(
    catalog: &Catalog,
    arguments: &str,
    decision: Decision,
) -> (Result<String, ToolErrorKind>, Vec<String>) {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let approver = move |call: PendingCall| {
        log.lock().unwrap().push(call.arguments);
        std::future::ready(decision.clone())
    };
    let outcome = catalog.call("pay", arguments).with(Clerk("ann")).approve(approver).await;
    (outcome.map(|output| output.to_string()).map_err(|error| error.kind()), asked.lock().unwrap().clone())
}

#[tokio::test]
async fn a_person_is_asked_only_about_calls_that_could_run_and_sees_what_will() {
    let bank = Shared::new(Bank { balance: 1000.0 });
    let catalog = tools![Bank = bank.clone()];
    let shown = || vec![r#"{"amount":200,"unit":"EUR"}"#.to_owned()];
    let large = r#"{"amount": "200"}"#;
    assert_eq!(
        pay(&catalog, r#"{"amount": 50}"#, false.into()).await,
        (Ok("ann paid 50 EUR".into()), vec![])
    );
    assert_eq!(
        pay(&catalog, r#"{"amount": 0}"#, true.into()).await,
        (Err(ToolErrorKind::InvalidInput), vec![])
    );
    assert_eq!(
        pay(&catalog, r#"{"amount": 5000}"#, true.into()).await,
        (Err(ToolErrorKind::Conflict), vec![])
    );
    assert_eq!(pay(&catalog, large, false.into()).await, (Err(ToolErrorKind::Forbidden), shown()));
    assert_eq!(pay(&catalog, large, true.into()).await, (Ok("ann paid 200 EUR".into()), shown()));
    assert_eq!(
        pay(&catalog, large, Decision::edit(r#"{"amount": 150}"#)).await.0,
        Ok("ann paid 150 EUR".into())
    );
    assert_eq!(
        pay(&catalog, large, Decision::edit(r#"{"amount": -1}"#)).await.0,
        Err(ToolErrorKind::InvalidInput)
    );
    assert_eq!(
        pay(&catalog, large, Decision::edit(r#"{"amount": 5000}"#)).await.0,
        Err(ToolErrorKind::Conflict)
    );
    assert_eq!(
        catalog.call("pay", large).with(Clerk("ann")).await.unwrap_err().kind(),
        ToolErrorKind::Forbidden
    );
    assert_eq!(bank.read().await.balance, 600.0);
}

#[tokio::test]
async fn escapes_hide_nothing_from_whoever_decides() {
    let catalog = tools![Bank = Bank { balance: 1000.0 }];
    let (_, shown) = pay(&catalog, r#"{"\u0061mount": 2e2, "unit": "\/\u0065tc"}"#, false.into()).await;
    assert_eq!(shown, [r#"{"amount":2e2,"unit":"/etc"}"#]);
}

#[tokio::test]
async fn the_business_check_runs_again_after_the_wait_which_holds_no_lock() {
    let bank = Shared::new(Bank { balance: 300.0 });
    let catalog = tools![Bank = bank.clone()];
    let host = bank.clone();
    let drain_then_approve = move |_| {
        let bank = host.clone();
        async move {
            bank.write().await.balance = 10.0;
            true
        }
    };
    let outcome =
        catalog.call("pay", r#"{"amount": 200}"#).with(Clerk("ann")).approve(drain_then_approve).await;
    assert_eq!((outcome.unwrap_err().kind(), bank.read().await.balance), (ToolErrorKind::Conflict, 10.0));
}

#[tokio::test]
async fn a_missing_trusted_value_is_named_to_the_host() {
    let error = tools![Bank = Bank { balance: 9.0 }].call("pay", r#"{"amount": 2}"#).await.unwrap_err();
    assert!(error.cause().unwrap().contains("Clerk"), "{error:?}");
}
