//! Arithmetic with units, which gives no digit that it cannot vouch for.
//!
//! A number is a fraction, or else two fractions that it lies between. An expression is worked out with more
//! and more precision, until both ends of its result are written alike.
//!
//! ```
//! use agent_core::{testing::call, tools};
//! use agent_tools::calculator::calculator;
//!
//! let result = call(&tools![calculator], "calculator", r#"{"expression": "5 ft + 3 inches to cm"}"#)?;
//! assert_eq!(result, "160.02 cm");
//! # Ok::<(), agent_core::ToolError>(())
//! ```

#![expect(clippy::missing_errors_doc, reason = "a tool's doc comment is written for the model")]

mod evaluate;
mod functions;
mod number;
mod parse;
mod show;
mod tokens;
mod units;

use std::time::{Duration, Instant};

use agent_core::{ToolContext, ToolError, tool};
use tokio::sync::Semaphore;

use self::evaluate::Evaluator;
use crate::support::{deep_stack, still_wanted};

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// The bits that are tried in turn, beyond those of the digits that are shown.
const SPARE_BITS: [usize; 4] = [64, 320, 1400, 4000];

static CALCULATIONS: Semaphore = Semaphore::const_new(4);

/// Calculate exactly, with large numbers and with units. A rounded result begins with "approx.". It has
/// sqrt, exp, ln, log10, log(x, base), sin and the like, round(x, places), floor, abs, min, max, mod and nCr.
#[tool(read_only, trusted_output, retries = 0)]
pub async fn calculator(
    ctx: &ToolContext,
    /// Such as `(0.1 + 0.2) * 2^70`, `sqrt(2) to 30 dp`, `15% of 80` or `5 ft + 3 inches to cm`.
    #[arg(length(min = 1, max = 1000))]
    expression: String,
) -> Result<String, ToolError> {
    let ctx = ctx.clone();
    deep_stack::run_in_turn(&CALCULATIONS, move || {
        let deadline = Instant::now() + TIME_LIMIT;
        let outcome = calculate(&expression, &|| Instant::now() >= deadline || ctx.is_cancelled());
        still_wanted(&ctx)?;
        outcome.map_err(Fault::into_error)
    })
    .await
}

fn calculate(expression: &str, must_stop: &(dyn Fn() -> bool + Sync)) -> Result<String, Fault> {
    let (expression, format) = parse::parse(expression)?;
    let mut evaluator = Evaluator::new(must_stop);
    for spare in SPARE_BITS {
        let result = evaluator.result(&expression, format.bits() + spare);
        match result.and_then(|(number, unit)| Ok(show::written(&number, format)? + &unit)) {
            Err(Fault::Unsure) => {}
            shown => return shown,
        }
    }
    Err(Fault::Unsure)
}

enum Fault {
    Invalid(String),
    /// More precision may settle it.
    Unsure,
    TooLarge,
    OutOfTime,
}

fn invalid<T>(cause: impl Into<String>) -> Result<T, Fault> {
    Err(Fault::Invalid(cause.into()))
}

impl Fault {
    fn into_error(self) -> ToolError {
        match self {
            Self::Invalid(cause) => ToolError::invalid_input(format!("It cannot be calculated: {cause}.")),
            Self::Unsure => ToolError::failed(
                "Its digits cannot be vouched for. A rounded part of it is too close to a point where the \
                 result jumps or has no value, as in floor(sqrt(2)^2) or tan(90 degrees).",
            ),
            Self::TooLarge => ToolError::failed(
                "The calculation was stopped, since it needs a number with too many digits.",
            ),
            Self::OutOfTime => {
                ToolError::failed(format!("The calculation was stopped after {TIME_LIMIT:?}."))
            }
        }
    }
}
