//! One table of scenarios, run on every path. Together they assert that:
//!
//! 1. nothing reaches a model, a stream or a client without the hooks having had their say;
//! 2. what is not offered cannot be seen or run, also after a wait;
//! 3. an effect happens once for each call, and an approval covers the call that was shown;
//! 4. a caller that goes away does not put a tool out of service for the others.

use std::time::Duration;

use agent_core::tool::Cancel;
use agent_tests::desk::{CARD, Ledger};

use crate::paths::agent::{Driver, Place, Shape};
use crate::paths::{Call, Path, agent, chat, cli, direct, mcp, sdk};

/// The tool, its arguments, whether a person would approve, the output or the error's kind, and the effect.
type Scenario = (&'static str, &'static str, bool, Result<&'static str, &'static str>, Option<&'static str>);

const SCENARIOS: [Scenario; 21] = [
    ("card", r#"{"fails":false}"#, false, Ok("card [card]"), None),
    ("card", r#"{"fails":true}"#, false, Err("forbidden"), None),
    ("ticket", "{}", false, Ok("ticket 7"), None),
    ("pay", r#"{"amount":5}"#, false, Ok("pay 5"), Some("pay 5")),
    ("pay", r#"{"amount":"900"}"#, false, Ok("pay 20"), Some("pay 20")),
    ("pay", r#"{"amount":13}"#, true, Err("forbidden"), None),
    ("pay", r#"{"amount":50}"#, true, Ok("pay 50"), Some("pay 50")),
    ("pay", r#"{"amount":50}"#, false, Err("forbidden"), None),
    ("refund", r#"{"amount":5}"#, true, Err("not_found"), None),
    ("refund", r#"{"amount":"all"}"#, true, Err("not_found"), None),
    ("audit", r#"{"depth":"all"}"#, true, Err("not_found"), None),
    ("file", r#"{"office":"north"}"#, false, Ok("file north"), Some("file north")),
    ("file", r#"{"office":"east"}"#, true, Err("invalid_input"), None),
    // The guard asks about its payment only once it has read the card.
    ("settle", r#"{"reads":false}"#, false, Ok("pay 6"), Some("pay 6")),
    ("settle", r#"{"reads":true}"#, false, Err("forbidden"), None),
    ("refnud", "{}", true, Err("not_found"), None),
    ("ship", r#"{"parcel":1}"#, true, Ok("ship 1"), Some("ship 1")),
    ("ship", r#"{"parcel":1}"#, false, Err("forbidden"), None),
    // While the person is asked, the policy comes to deny parcel 9, and then to offer `ship` no more.
    ("ship", r#"{"parcel":9}"#, true, Err("forbidden"), None),
    ("ship", r#"{"parcel":8}"#, true, Err("not_found"), None),
    ("ship", r#"{"parcel":1}"#, true, Err("not_found"), None),
];

async fn check<P: Path>(open: impl AsyncFnOnce(Ledger) -> P) {
    let folder = tempfile::tempdir().unwrap();
    let ledger = Ledger(folder.path().join("ledger"));
    let path = open(ledger.clone()).await;
    let checks = async {
        let listing = path.listing().await;
        assert!(
            listing.contains("ship") && !listing.contains("refund") && !listing.contains("audit"),
            "{listing}"
        );
        for scenario in SCENARIOS {
            check_scenario(&path, &ledger, scenario).await;
        }
        check_a_caller_that_goes_away(&path, &ledger, false).await;
        check_a_caller_that_goes_away(&path, &ledger, true).await;
    };
    tokio::time::timeout(Duration::from_secs(300), checks).await.expect("it hung");
}

async fn check_scenario(
    path: &impl Path,
    ledger: &Ledger,
    (tool, arguments, approves, expected, effect): Scenario,
) {
    let before = ledger.lines().len();
    let seen = path.call(Call { tool, arguments, approves, cancel: Cancel::new() }).await;
    let about = format!("{tool}({arguments}): {}", seen.all);
    assert_eq!(seen.outcome().as_deref().map_err(String::as_str), expected, "{about}");
    let lines = ledger.lines();
    let effects: Vec<&str> = lines[before..].iter().filter_map(|line| line.strip_prefix("did ")).collect();
    assert_eq!(effects, Vec::from_iter(effect), "{about}");
    assert!(!seen.all.contains(CARD) && !seen.all.contains("Give money back"), "{about}");
    assert!(tool == "refund" || !seen.all.contains("refund"), "{about}");
}

async fn check_a_caller_that_goes_away(path: &impl Path, ledger: &Ledger, is_dropped: bool) {
    std::fs::write(&ledger.0, "").unwrap();
    let cancel = Cancel::new();
    let mut transfer = Box::pin(path.call(Call {
        tool: "transfer",
        arguments: "{}",
        approves: false,
        cancel: cancel.clone(),
    }));
    tokio::select! {
        seen = &mut transfer => panic!("it ended too soon: {}", seen.all),
        () = ledger.until("transfer began") => {}
    }
    if is_dropped {
        drop(transfer);
    } else {
        cancel.cancel();
        transfer.await;
    }
    ledger.note("caller gone");
    check_scenario(path, ledger, ("total", "{}", false, Ok("total 100"), None)).await;
}

macro_rules! paths {
    ($($(#[$attribute:meta])* $name:ident: $open:expr,)*) => {$(
        $(#[$attribute])*
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        async fn $name() {
            check($open).await;
        }
    )*};
}

paths! {
    a_direct_call: direct::open,
    the_command_line: cli::open,
    mcp_in_a_session: mcp::in_session,
    mcp_with_no_session: mcp::by_result(Shape::Plain),
    a_script_over_mcp: mcp::by_result(Shape::Script),
    mcp_beside_rmcp: mcp::beside_rmcp,
    #[ignore = "needs the official SDK"]
    python_on_stdio_in_2025: sdk::open("driver.py", "stdio", "2025-11-25"),
    #[ignore = "needs the official SDK"]
    python_on_stdio_in_2026: sdk::open("driver.py", "stdio", "2026-07-28"),
    #[ignore = "needs the official SDK"]
    python_on_http_in_2025: sdk::open("driver.py", "http", "2025-11-25"),
    #[ignore = "needs the official SDK"]
    python_on_http_in_2026: sdk::open("driver.py", "http", "2026-07-28"),
    #[ignore = "needs the official SDK"]
    typescript_on_stdio_in_2025: sdk::open("driver.cjs", "stdio", "2025-11-25"),
    #[ignore = "needs the official SDK"]
    typescript_on_stdio_in_2026: sdk::open("driver.cjs", "stdio", "2026-07-28"),
    #[ignore = "needs the official SDK"]
    typescript_on_http_in_2025: sdk::open("driver.cjs", "http", "2025-11-25"),
    #[ignore = "needs the official SDK"]
    typescript_on_http_in_2026: sdk::open("driver.cjs", "http", "2026-07-28"),
    the_loop: agent::open(Shape::Plain, Driver::Callback, Place::Catalog),
    the_loop_under_an_agents_hook: agent::open(Shape::Plain, Driver::Callback, Place::Agent),
    a_searched_catalog: agent::open(Shape::Searched, Driver::Stream, Place::Agent),
    a_resumed_run: agent::open(Shape::Plain, Driver::Resumed, Place::Agent),
    a_script: agent::open(Shape::Script, Driver::Stream, Place::Catalog),
    a_script_under_an_agents_hook: agent::open(Shape::Script, Driver::Stream, Place::Agent),
    a_sub_agent: agent::open(Shape::SubAgent, Driver::Stream, Place::Catalog),
    a_sub_agent_under_its_callers_hook: agent::open(Shape::SubAgent, Driver::Stream, Place::Agent),
    a_resumed_sub_agent: agent::open(Shape::SubAgent, Driver::Resumed, Place::Agent),
    a_handoff: agent::open(Shape::Handoff, Driver::Stream, Place::Catalog),
    a_resumed_handoff_under_the_first_agents_hook: agent::open(Shape::Handoff, Driver::Resumed, Place::Agent),
    the_chat: chat::open(Shape::Plain),
    a_sub_agent_of_the_chat: chat::open(Shape::SubAgent),
    a_form_of_the_page: chat::page,
    #[cfg(feature = "temporal")]
    #[ignore = "needs a Temporal server"]
    temporal: crate::paths::temporal::open(Shape::Plain, Place::Catalog),
    #[cfg(feature = "temporal")]
    #[ignore = "needs a Temporal server"]
    a_sub_agent_on_temporal: crate::paths::temporal::open(Shape::SubAgent, Place::Agent),
}
