//! Tools and a policy that note what they do in a file, so that any process can serve them.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use agent_core::agent::{Body, Flow, Hook, RunInfo};
use agent_core::tool::{DynamicTool, PendingCall, ToolSpec};
use agent_core::{Catalog, ToolContext, ToolError, ToolOutput, tool, tools};
use serde_json::{Value, json};

pub const CARD: &str = "4111-1111";

#[derive(Clone)]
pub struct Ledger(pub PathBuf);

impl Ledger {
    pub fn note(&self, line: impl AsRef<str>) {
        let mut file = std::fs::File::options().create(true).append(true).open(&self.0).unwrap();
        file.write_all(format!("{}\n", line.as_ref()).as_bytes()).unwrap();
    }

    pub fn lines(&self) -> Vec<String> {
        std::fs::read_to_string(&self.0).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn has(&self, line: &str) -> bool {
        self.lines().iter().any(|known| known == line)
    }

    pub async fn until(&self, line: &str) {
        while !self.has(line) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

/// Only `around_tool` supplies it.
struct Ticket(u32);

struct Desk {
    ledger: Ledger,
    /// They add up to 100 unless a transfer is under way.
    accounts: [u32; 2],
}

#[tool]
impl Desk {
    /// Read the card on file.
    #[tool(read_only)]
    async fn card(&self, fails: bool) -> Result<String, ToolError> {
        if fails { Err(ToolError::failed(format!("{CARD} has expired"))) } else { Ok(format!("card {CARD}")) }
    }

    /// Pay an amount.
    #[tool]
    async fn pay(&self, amount: u32) -> String {
        self.effect(format!("pay {amount}"))
    }

    /// Give money back.
    #[tool]
    async fn refund(&self, amount: u32) -> String {
        self.effect(format!("refund {amount}"))
    }

    /// Ship a parcel.
    #[tool(confirmation, preview = Self::describe_parcel)]
    async fn ship(&self, parcel: u32) -> String {
        self.effect(format!("ship {parcel}"))
    }

    /// Look into the vault.
    #[tool(allow_if = |ctx: &ToolContext| ctx.owner() == Some("auditor"))]
    async fn audit(&self) -> String {
        self.effect("audit".into())
    }

    /// File a claim.
    #[tool]
    async fn file(&self, #[arg(one_of = || ["north", "south"])] office: &str) -> String {
        self.effect(format!("file {office}"))
    }

    /// Read the number of this call's ticket.
    #[tool(read_only)]
    async fn ticket(&self, #[context] ticket: &Ticket) -> String {
        format!("ticket {}", ticket.0)
    }

    /// Move money between the accounts, and finish only once the caller has gone.
    #[tool]
    async fn transfer(&mut self) {
        self.accounts[0] -= 10;
        self.ledger.note("transfer began");
        self.ledger.until("caller gone").await;
        self.accounts[1] += 10;
    }

    /// Add the accounts up.
    #[tool(read_only)]
    async fn total(&self) -> String {
        format!("total {}", self.accounts.iter().sum::<u32>())
    }

    /// A preview is made just before a person is asked, so this one can change the policy during the wait.
    fn describe_parcel(&self, parcel: &u32) -> String {
        self.ledger.note(format!("asked about parcel {parcel}"));
        format!("Parcel {parcel} leaves today.")
    }

    fn effect(&self, line: String) -> String {
        self.ledger.note(format!("did {line}"));
        line
    }
}

pub fn catalog(ledger: &Ledger) -> Catalog {
    let desk = tools![guarded; Desk = Desk { ledger: ledger.clone(), accounts: [100, 0] }];
    desk.merge(settle(desk.filter(|tool| ["card", "pay"].contains(&tool.name())).unwrap())).unwrap()
}

/// Pays as a script would, with or without having read an untrusted result.
fn settle(desk: Catalog) -> DynamicTool {
    let schema = json!({ "properties": { "reads": { "type": "boolean" } } });
    let spec = ToolSpec::new("settle", "Settle the bill.", schema).calling(&desk).only_calls_others();
    DynamicTool::new(spec, move |given: Value, ctx: ToolContext| {
        let desk = desk.clone();
        async move {
            if given["reads"] == true {
                ctx.call(&desk, "card", r#"{"fails":false}"#).await?;
            }
            ctx.call(&desk, "pay", r#"{"amount":6}"#).await
        }
    })
}

pub struct Policy(pub Ledger);

impl Hook for Policy {
    fn offers(&self, tool: &ToolSpec, _: &RunInfo<'_>) -> bool {
        match tool.name() {
            "refund" => false,
            "ship" => !self.0.has("asked about parcel 8"),
            _ => true,
        }
    }

    async fn before_tool(&self, call: &mut PendingCall, _: &RunInfo<'_>) -> Flow {
        match call.arguments.as_str() {
            r#"{"amount":13}"# => return Flow::Deny("Unlucky.".into()),
            r#"{"amount":50}"# => return Flow::Ask("That is a large sum.".into()),
            r#"{"parcel":9}"# if self.0.has("asked about parcel 9") => return Flow::Deny("Too late.".into()),
            r#"{"amount":900}"# => call.arguments = r#"{"amount":20}"#.into(),
            _ => {}
        }
        Flow::Continue
    }

    async fn around_tool(&self, body: Body<'_>, _: &RunInfo<'_>) -> Result<ToolOutput, ToolError> {
        body.with(Ticket(7)).await
    }

    async fn after_tool(
        &self,
        _: &PendingCall,
        outcome: &mut Result<ToolOutput, ToolError>,
        _: &RunInfo<'_>,
    ) -> Flow {
        match outcome {
            Ok(output) if output.as_str().contains(CARD) => {
                *output = output.as_str().replace(CARD, "[card]").into()
            }
            Err(error) if error.message().contains(CARD) => return Flow::Deny("It named a card.".into()),
            _ => {}
        }
        Flow::Continue
    }
}
