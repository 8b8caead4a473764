//! `allow_if`, `one_of`, and the tools, model and settings of one run.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use agent_core::agent::{Flow, RunErrorKind};
use agent_core::model::{Model, ModelError, Reply, Request, Settings};
use agent_core::store::{MemoryStore, Runs};
use agent_core::testing::ScriptedModel;
use agent_core::tool::{DynamicTool, ToolErrorKind, Values};
use agent_core::{Agent, BoxFuture, Catalog, Shared, ToolContext, ToolError, tool, tools};
use agent_tools::code_mode::CodeMode;
use serde_json::{Value, json};

use crate::support::{before, call, code, making, outcomes};

#[derive(Clone)]
struct User {
    is_clerk: bool,
    projects: Vec<String>,
}

/// Only a clerk's run has one.
struct Till;

fn user(is_clerk: bool, projects: &[&str]) -> Values {
    Values::new().with(User { is_clerk, projects: projects.iter().copied().map(Into::into).collect() })
}

/// Give money back.
#[tool(allow_if = |user: &User| user.is_clerk)]
fn refund(#[context] _till: &Till, euros: u32) -> u32 {
    euros
}

/// File a ticket.
#[tool]
async fn file(
    #[arg(one_of = |user: &User| user.projects.clone(), example = "demo")] project: &str,
) -> String {
    project.to_owned()
}

/// Close the ticket.
#[tool(after = file)]
async fn close() {}

/// Check the till.
#[tool(after = open, allow_if = |user: &User| user.is_clerk)]
async fn audit() {}

/// Open up.
#[tool]
async fn open() -> &'static str {
    "Open."
}

fn desk() -> Catalog {
    tools![refund, file, close, audit, open]
}

/// Records the declarations and the settings of each request.
#[derive(Clone)]
struct Watched(ScriptedModel, Arc<Mutex<Vec<Value>>>);

impl Watched {
    fn new(model: ScriptedModel) -> Self {
        Self(model, Arc::default())
    }

    fn first(&self) -> Value {
        self.1.lock().unwrap()[0].clone()
    }
}

impl Model for Watched {
    fn name(&self) -> &str {
        "watched"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let tools = request
            .tools
            .iter()
            .map(|it| (it.name().to_owned(), json!([it.description(), it.input_schema()])));
        let mut seen = Value::Object(tools.collect());
        seen["settings"] = format!("{:?}", request.settings.temperature).into();
        self.1.lock().unwrap().push(seen);
        self.0.respond(request)
    }
}

async fn schema_for(catalog: &Catalog, values: &Values, tool: &str) -> Value {
    catalog
        .offered_to(values)
        .await
        .unwrap()
        .get(tool)
        .map(|it| it.input_schema().clone())
        .unwrap_or_default()
}

async fn refusal(catalog: &Catalog, values: &Values, tool: &str, arguments: Value) -> ToolError {
    catalog.call(tool, &arguments.to_string()).with_values(values).await.unwrap_err()
}

#[tokio::test]
async fn a_tool_that_is_not_allowed_does_not_exist_and_needs_no_values() {
    let guest = user(false, &["web"]);
    let model = ScriptedModel::new().call("refund", "{}").call("open", "{}").text("Done.");
    let agent = Agent::builder(model.clone()).tools(desk()).build().unwrap();
    let result = agent.run("Go.").with_values(&guest).await.unwrap();
    assert_eq!(model.requests()[0].tools, ["file", "close", "open"]);
    // The result of `open` would name the tool that it unlocks.
    assert_eq!(
        (outcomes(&result)[0].as_str(), model.requests()[2].results()[0].text.as_str()),
        ("not_found", "Open.")
    );

    let hidden = refusal(&desk(), &guest, "refund", json!({"euros": "all"})).await;
    let absent = refusal(&tools![file, close, open], &guest, "refund", json!({})).await;
    assert_eq!((hidden.kind(), hidden.message()), (absent.kind(), absent.message()));
    assert!(!refusal(&desk(), &guest, "refnud", json!({})).await.message().contains("refund"));
    let clerk = user(true, &[]).with(Till);
    assert_eq!(desk().call("refund", r#"{"euros":5}"#).with_values(&clerk).await.unwrap().as_str(), "5");
}

#[tokio::test]
async fn a_missing_value_or_a_panic_is_an_error_and_never_a_pass() {
    /// Fail.
    #[tool(allow_if = |user: &User| user.projects[9].is_empty())]
    fn broken() {}

    let cases = [
        (desk(), Values::new(), "User"),
        (desk(), user(true, &[]), "Till"),
        (tools![broken], user(true, &[]), "`broken`: the tool panicked"),
    ];
    for (catalog, values, words) in cases {
        let model = making([]);
        let agent = Agent::builder(model.clone()).tools(catalog).build().unwrap();
        let error = agent.run("Go.").with_values(&values).await.unwrap_err();
        assert!(*error.kind() == RunErrorKind::Setup && error.to_string().contains(words), "{error}");
        assert!(model.requests().is_empty());
    }
    let direct = refusal(&desk(), &Values::new(), "audit", json!({})).await;
    assert!(direct.kind() == ToolErrorKind::Internal && direct.cause().unwrap().contains("User"));
    assert!(desk().offered_to(&Values::new()).await.is_err());
}

#[tokio::test]
async fn each_caller_is_shown_their_own_list_and_held_to_it() {
    let model =
        Watched::new(making([call("file", r#"{"project":"ios"}"#), call("file", r#"{"project":"web"}"#)]));
    let agent =
        Agent::builder(model.clone()).tools(desk().prefixed("eu").unwrap()).tools(desk()).build().unwrap();
    let result = agent.run("Go.").with_values(&user(false, &["web", "api", "web"])).await.unwrap();
    for name in ["file", "eu_file"] {
        assert_eq!(
            model.first()[name][1]["properties"]["project"],
            json!({"type": "string", "enum": ["web", "api"]})
        );
    }
    assert_eq!(outcomes(&result), ["invalid_input", "web"]);
    let message = result.tool_calls[0].outcome.as_ref().unwrap_err().message();
    assert!(message.ends_with(r#"project: got "ios", expected one of "web", "api""#), "{message}");

    let other = Watched::new(making([]));
    agent.run("Go.").model(other.clone()).with_values(&user(false, &["ios"])).await.unwrap();
    assert_eq!(other.first()["file"][1]["properties"]["project"]["enum"], json!(["ios"]));
}

#[tokio::test]
async fn an_empty_list_withdraws_the_tool_and_what_comes_after_it_stays_locked() {
    let model = making([call("file", r#"{"project":"web"}"#), call("close", "{}")]);
    let agent = Agent::builder(model.clone()).tools(desk()).build().unwrap();
    let result = agent.run("Go.").with_values(&user(false, &[])).await.unwrap();
    assert_eq!(model.requests()[0].tools, ["close", "open"]);
    assert_eq!(outcomes(&result), ["not_found", "not_available"]);
}

#[tokio::test]
async fn a_list_too_long_to_show_is_enforced_and_its_refusal_names_the_nearest() {
    let projects = (0..20_000).map(|n| format!("project-{n}")).chain(["harbour".into()]).collect();
    let values = Values::new().with(User { is_clerk: false, projects });
    assert_eq!(schema_for(&desk(), &values, "file").await, *desk().get("file").unwrap().input_schema());
    desk().call("file", r#"{"project":"project-19999"}"#).with_values(&values).await.unwrap();
    let refused = refusal(&desk(), &values, "file", json!({"project": "harbor"})).await;
    assert!(refused.message().contains(r#"20001 choices. The nearest are "harbour", "#), "{refused}");
    assert!(refused.message().len() < 400);
}

#[derive(Clone, Copy, serde::Deserialize, schemars::JsonSchema, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum Speed {
    /// In a week.
    Slow,
    /// Tomorrow.
    Fast,
}

/// Ship.
#[tool]
fn ship(
    #[arg(one_of = |user: &User| &user.projects)] _tags: &[String],
    #[arg(one_of = |user: &User| user.projects.iter().map(String::as_str))] _owner: Option<&str>,
    #[arg(one_of = || 1..=3, default = 5)] _dock: u8,
    #[arg(one_of = || [Speed::Fast])] _speed: Option<Speed>,
    #[arg(one_of = || ["a/b"])] _path: Option<&Path>,
    #[arg(from_str, one_of = || [IpAddr::from([10, 0, 0, 1])])] _host: Option<IpAddr>,
    #[arg(one_of = || Vec::<u8>::new(), default)] _gates: BTreeSet<u8>,
) {
}

#[tokio::test]
async fn a_list_fits_options_items_enums_defaults_and_other_crates_types() {
    let values = user(false, &["web"]);
    let catalog = tools![ship];
    let schema = schema_for(&catalog, &values, "ship").await;
    let shown = &schema["properties"];
    assert_eq!(shown["_tags"]["items"]["enum"], json!(["web"]));
    assert_eq!(shown["_owner"]["enum"], json!(["web", null]));
    assert_eq!((&shown["_dock"]["enum"], &shown["_dock"]["default"]), (&json!([1, 2, 3]), &Value::Null));
    assert_eq!(schema["required"], json!(["_tags", "_dock"]));
    let text = shown.to_string();
    assert!(
        text.contains("fast")
            && !text.contains("slow")
            && !text.contains("_gates")
            && text.contains("10.0.0.1"),
        "{text}"
    );

    let good = json!({"_tags": ["web"], "_dock": 2, "_speed": "fast", "_path": "a/b", "_host": "10.0.0.1"});
    catalog.call("ship", &good.to_string()).with_values(&values).await.unwrap();
    let bad = json!({
        "_tags": ["web", "ios"], "_owner": "ios", "_dock": 5, "_speed": "slow", "_path": "a", "_host": "::1", "_gates": [1],
    });
    for (key, value) in bad.as_object().unwrap() {
        let mut given = good.clone();
        given[key] = value.clone();
        assert!(
            refusal(&catalog, &values, "ship", given).await.message().contains(&format!("- {key}")),
            "{key}"
        );
    }
}

#[tokio::test]
async fn neither_a_schema_nor_a_refusal_names_a_value_that_is_not_for_the_caller() {
    #[derive(serde::Deserialize, schemars::JsonSchema, serde::Serialize)]
    enum Plan {
        /// Costs nothing.
        Free,
        /// Secret.
        Secret,
        /// Secret too.
        SecretSeats(u8),
    }

    /// Subscribe.
    #[tool]
    fn subscribe(
        #[arg(one_of = || [Plan::Free])] _plan: Plan,
        #[arg(one_of = || ["open"], default = "Secret")] _queue: Option<String>,
        #[arg(one_of = || [0.1_f32])] _rate: Option<f32>,
    ) {
    }

    let plain = tools![subscribe];
    let shown = schema_for(&plain, &Values::new(), "subscribe").await;
    assert!(!shown.to_string().contains("Secret"), "{shown}");
    assert_eq!(shown["properties"]["_queue"]["enum"], json!(["open"]));
    assert_eq!(shown["properties"]["_rate"]["enum"], json!([0.1, null]));
    for catalog in [plain.hook(before(|_, _| Flow::Continue)), plain] {
        for (given, words) in
            [(json!({"_plan": "Fre", "_queue": "open"}), "Free"), (json!({"_plan": "Free"}), "_queue")]
        {
            let refused = refusal(&catalog, &Values::new(), "subscribe", given).await;
            assert!(refused.message().contains(words) && !refused.message().contains("Secret"), "{refused}");
        }
    }
}

struct Shelf(Vec<String>);

struct Cart(Vec<u32>);

trait Licence: Send + Sync {
    fn is_valid(&self) -> bool;
}

impl Licence for AtomicBool {
    fn is_valid(&self) -> bool {
        self.load(Ordering::SeqCst)
    }
}

#[tool(allow_if = |licence: &dyn Licence, ctx: &ToolContext| licence.is_valid() && ctx.owner() != Some("eve"))]
impl Shelf {
    /// Take a book.
    #[tool(confirmation, allow_if = |user: Option<&User>| user.is_none_or(|user| user.is_clerk))]
    async fn take(&mut self, #[arg(one_of = || &self.0)] book: &str) {
        self.0.retain(|other| other != book);
    }

    /// Take an item out of the cart.
    #[tool]
    fn drop_item(#[context] cart: &mut Cart, #[arg(one_of = |cart: &Cart| cart.0.clone())] item: u32) {
        cart.0.retain(|other| *other != item);
    }
}

fn library() -> (Catalog, Shared<Shelf>, Values, Arc<AtomicBool>) {
    let shelf = Shared::new(Shelf(vec!["Emma".into(), "Ulysses".into()]));
    let licence = Arc::new(AtomicBool::new(true));
    let values = Values::new().with(licence.clone() as Arc<dyn Licence>).with(Shared::new(Cart(vec![1, 2])));
    (tools![Shelf = shelf.clone()], shelf, values, licence)
}

#[tokio::test]
async fn a_closure_takes_every_form_of_value_and_a_blocks_covers_its_methods() {
    let (catalog, _, values, licence) = library();
    let names = async |values: &Values| format!("{:?}", catalog.offered_to(values).await.unwrap());
    assert_eq!(names(&values).await, r#"["take", "drop_item"]"#);
    assert_eq!(names(&values.clone().with_values(&user(false, &[]))).await, r#"["drop_item"]"#);
    assert_eq!(names(&values.clone().owned_by("eve")).await, "[]");
    catalog.call("drop_item", r#"{"item":1}"#).with_values(&values).await.unwrap();
    assert_eq!(schema_for(&catalog, &values, "drop_item").await["properties"]["item"]["enum"], json!([2]));
    licence.store(false, Ordering::SeqCst);
    assert_eq!(names(&values).await, "[]");
}

#[tokio::test]
async fn a_call_is_checked_again_when_its_body_starts_and_nobody_is_asked_about_a_wrong_one() {
    let (catalog, _, values, licence) = library();
    let take = |book: &str| call("take", &json!({ "book": book }).to_string());
    let agent =
        Agent::builder(making([take("Emma"), take("Emma"), take("Kim")])).tools(&catalog).build().unwrap();
    let result = agent.run("Go.").with_values(&values).approve(|_| async { true }).await.unwrap();
    assert_eq!(outcomes(&result), ["null", "invalid_input", "invalid_input"]);
    assert!(result.tool_calls[2].decided.is_none());

    let revoke = move |_| {
        licence.store(false, Ordering::SeqCst);
        std::future::ready(true)
    };
    let late = catalog.call("take", r#"{"book":"Ulysses"}"#).with_values(&values).approve(revoke).await;
    assert_eq!(late.unwrap_err().kind(), ToolErrorKind::NotFound);
}

#[tokio::test]
async fn a_shorter_list_does_not_keep_a_run_from_being_resumed() {
    let (catalog, shelf, values, _) = library();
    let runs = Runs::new(MemoryStore::new());
    let agent = Agent::builder(making([call("take", r#"{"book":"Emma"}"#)])).tools(catalog).build().unwrap();
    let waiting = agent.run("Go.").with_values(&values).saved_in(&runs).await.unwrap();
    shelf.write().await.0.pop();
    let resumed = agent.resume(&runs, &waiting.run_id).with_values(&values).approve(|_| async { true });
    assert_eq!(outcomes(&resumed.await.unwrap()), ["null"]);
}

#[tokio::test(start_paused = true)]
async fn the_wait_for_locked_state_is_bounded() {
    let (catalog, shelf, values, _) = library();
    let _held = shelf.write().await;
    let model = making([]);
    Agent::builder(model.clone())
        .tools(&catalog)
        .build()
        .unwrap()
        .run("Go.")
        .with_values(&values)
        .await
        .unwrap();
    assert_eq!(model.requests()[0].tools, ["drop_item"]);
    let refused = refusal(&catalog, &values, "take", json!({"book": "Emma"})).await;
    assert_eq!(refused.kind(), ToolErrorKind::NotAvailable);
}

#[tokio::test]
async fn a_script_a_search_and_a_wrapper_show_only_what_is_for_the_caller() {
    let guest = user(false, &["web"]);
    let model = Watched::new(making([code("return Object.keys(tools).join()")]));
    let agent = Agent::builder(model.clone()).tools(CodeMode::new(desk())).build().unwrap();
    assert_eq!(outcomes(&agent.run("Go.").with_values(&guest).await.unwrap()), ["file,close,open"]);
    let described = model.first()["run_code"][0].to_string();
    assert!(described.contains(r#"project: \"web\""#) && !described.contains("refund"), "{described}");

    let searching = making([call("search_tools", r#"{"query":"refund money ticket"}"#)]);
    let agent = Agent::builder(searching).tools(desk()).search_above(1).build().unwrap();
    let found = outcomes(&agent.run("Go.").with_values(&guest).await.unwrap()).concat();
    assert!(found.contains("file") && !found.contains("refund"), "{found}");

    let wrap = |name| {
        let spec = desk().get(name).unwrap().clone().calling(&desk());
        DynamicTool::new(spec, |_: Value, _| async { Ok("wrapped".into()) })
    };
    let wrappers = Catalog::new().merge(vec![wrap("refund"), wrap("file")]).unwrap();
    assert_eq!(schema_for(&wrappers, &guest, "file").await["properties"]["project"]["enum"], json!(["web"]));
    assert_eq!(
        refusal(&wrappers, &guest, "refund", json!({"euros": 1})).await.kind(),
        ToolErrorKind::NotFound
    );
}

#[tool(allow_if = |user: &User| user.is_clerk)]
trait Registry: Send + Sync {
    fn names(&self) -> Vec<String>;

    /// Look a name up.
    #[tool(read_only)]
    fn look_up(&self, #[arg(one_of = || self.names())] name: String) -> String {
        name
    }
}

impl Registry for Shelf {
    fn names(&self) -> Vec<String> {
        self.0.clone()
    }
}

#[tokio::test]
async fn a_trait_can_have_both() {
    let catalog = tools![dyn Registry = Arc::new(Shelf(vec!["Emma".into()])) as Arc<dyn Registry>];
    assert_eq!(
        schema_for(&catalog, &user(true, &[]), "look_up").await["properties"]["name"]["enum"],
        json!(["Emma"])
    );
    assert!(catalog.offered_to(&user(false, &[])).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_run_has_its_own_tools_model_and_settings_under_the_agents_hooks_and_checks() {
    let usual = Watched::new(ScriptedModel::new().text("Usual."));
    let refuse =
        before(|call, _| if call.name == "eu_open" { Flow::Deny("No.".into()) } else { Flow::Continue });
    let agent = Agent::builder(usual.clone()).tools(tools![open]).hook(refuse).build().unwrap();
    let own = Watched::new(making([call("eu_open", "{}"), call("us_open", "{}"), call("open", "{}")]));
    let run = agent.run("Go.").tools(tools![open as eu]).tools(tools![open as us]);
    let result = run.model(own.clone()).settings(Settings::new().temperature(0.5)).await.unwrap();
    assert_eq!(outcomes(&result), ["forbidden", "Open.", "Open."]);
    assert_eq!(own.first()["settings"], "Some(0.5)");

    assert_eq!(agent.run("Go.").await.unwrap().output, "Usual.");
    assert_eq!((usual.0.requests()[0].tools.len(), &usual.first()["settings"]), (1, &json!("None")));
    for (run, words) in [
        (agent.run("Go.").tools(tools![open]), "two tools are named"),
        (agent.run("Go.").model("nobody/nothing"), "nobody"),
        (agent.run("Go.").tools(tools![file]), "User"),
    ] {
        let error = run.await.unwrap_err();
        assert!(*error.kind() == RunErrorKind::Setup && error.to_string().contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_run_that_waits_for_one_of_its_own_tools_needs_it_again() {
    let runs = Runs::new(MemoryStore::new());
    let own = tools![open].with_confirmation(|_| true).unwrap();
    let agent = Agent::builder(making([call("open", "{}")])).build().unwrap();
    let waiting = agent.run("Go.").tools(&own).saved_in(&runs).await.unwrap();
    let resume = || agent.resume(&runs, &waiting.run_id).approve(|_| async { true });
    assert!(resume().await.unwrap_err().to_string().contains("`open`"));
    assert_eq!(outcomes(&resume().tools(&own).await.unwrap()), ["Open."]);
}

#[cfg(feature = "temporal")]
#[tokio::test]
#[ignore = "needs a Temporal server"]
async fn a_worker_on_temporal_derives_the_tools_the_model_and_the_guard_from_the_owner() {
    let adas = making([call("open", "{}")]);
    let usual = Agent::builder(ScriptedModel::new().text("Usual.")).build().unwrap();
    let worker = agent_temporal::Worker::new(usual).agent_for(move |owner, agent| {
        let is_ada = owner.as_deref() == Some("ada");
        std::future::ready(Ok(if is_ada {
            agent.tools(tools![guarded; open]).model(adas.clone())
        } else {
            agent
        }))
    });
    let served = crate::paths::temporal::Served::by(worker).await;
    let [ada, bo] = ["ada", "bo"].map(|owner| served.runs.owned_by(owner));
    assert_eq!(bo.wait(&bo.start("Go.").await.unwrap()).await.unwrap().output, "Usual.");

    let run = ada.start("Open up.").untrusted_prompt().await.unwrap();
    let waiting = ada.wait(&run).await.unwrap().pending.remove(0);
    assert!(waiting.reason.unwrap().contains("follows the prompt"));
    ada.decide(&run, &waiting.id, true).await.unwrap();
    assert_eq!(outcomes(&ada.wait(&run).await.unwrap()), ["Open."]);
}
