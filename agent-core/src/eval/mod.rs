//! Measures how well a model uses your tools.
//!
//! An [`Evaluation`] gives an agent each [`Case`], and scores the calls and the answer. A tool that may
//! write does not run unless you allow it. The manual's `docs/evaluation.md` has the format of a file of
//! cases, and the `eval` command.
//!
//! ```
//! use agent_core::eval::{Case, Evaluation, Expected};
//! use agent_core::{Agent, tool, tools};
//! use serde_json::json;
//!
//! /// Weigh a lot.
//! #[tool(read_only)]
//! fn weigh(lot: u32) -> String {
//!     format!("{} t", lot + 5)
//! }
//!
//! # let model = agent_core::testing::ScriptedModel::new().call("weigh", r#"{"lot": 4}"#).text("It is 9 t.");
//! let agent = Agent::builder(model).tools(tools![weigh]).build()?;
//! let weighing = Expected::call("weigh").arguments(json!({"lot": 4}));
//! let case = Case::new("Weigh lot 4").expect(weighing).answer_contains("9 t");
//! Evaluation::new(&agent, [case])?.wait()?.assert_passed();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod baseline;
mod case;
mod checking;
mod error;
mod evaluation;
mod file;
mod progress;
mod report;
mod runner;
mod score;
mod share;
mod stand_in;
mod text;
mod tools;
mod trial;

pub use self::case::{Case, Expected};
pub use self::error::EvalError;
pub use self::evaluation::Evaluation;
pub use self::report::Report;
pub use self::score::Call;
pub use self::share::Share;
