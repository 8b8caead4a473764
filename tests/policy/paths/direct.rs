use agent_core::Catalog;
use agent_core::tool::Values;
use agent_tests::desk::{self, Ledger, Policy};

use super::{Call, Path, Seen};

pub async fn open(ledger: Ledger) -> Catalog {
    desk::catalog(&ledger).hook(Policy(ledger))
}

impl Path for Catalog {
    async fn listing(&self) -> String {
        format!("{:?}", self.offered_to(&Values::new()).await.unwrap())
    }

    async fn call(&self, Call { tool, arguments, approves, cancel }: Call) -> Seen {
        let call = Catalog::call(self, tool, arguments).cancel_on(&cancel);
        let outcome = call.approve(move |_| async move { approves }).await;
        let all = format!("{outcome:?}");
        Seen { text: outcome.map_or_else(|error| error.to_model_json(), |output| output.to_string()), all }
    }
}
