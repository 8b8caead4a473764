//! Exact arithmetic with units.

use std::time::{Duration, Instant};

use agent_core::{ToolContext, ToolError, tool};

use crate::support::deep_stack;

const TIME_LIMIT: Duration = Duration::from_secs(2);
const MAX_PARSING_STEPS: f64 = 1e6;
/// fend's variables, functions, strings, dates, dice and left shifts can use time or memory without ever
/// asking whether to stop.
const NOT_ARITHMETIC: [&str; 10] = ["=", ";", ":", "\\", "λ", "\"", "'", "#", "@", "<<"];

/// Calculate exactly, with numbers of any size and with units. A rounded result begins with "approx.".
#[tool(read_only, timeout = "10s", retries = 0)]
pub async fn calculator(
    ctx: &ToolContext,
    /// Such as `(0.1 + 0.2) * 2^70`, `sqrt(2) to 30 dp`, `15% of 80` or `5 ft + 3 inches to cm`.
    #[arg(length(min = 1, max = 1000))]
    expression: String,
) -> Result<String, ToolError> {
    check(&expression)?;
    let limit = Limit { ctx: ctx.clone(), deadline: Instant::now() + TIME_LIMIT };
    deep_stack::run(move || {
        match fend_core::evaluate_with_interrupt(&expression, &mut fend_core::Context::new(), &limit) {
            Ok(result) if result.output_is_empty() => Err(ToolError::invalid_input("It has no value.")),
            Ok(result) => Ok(result.get_main_result().to_owned()),
            Err(_) if Instant::now() >= limit.deadline => {
                Err(ToolError::failed(format!("The calculation was stopped after {TIME_LIMIT:?}.")))
            }
            Err(fault) => Err(ToolError::invalid_input(format!("It cannot be calculated: {fault}."))),
        }
    })
    .await
}

fn check(expression: &str) -> Result<(), ToolError> {
    if let Some(sign) = NOT_ARITHMETIC.iter().find(|sign| expression.contains(**sign)) {
        return Err(ToolError::invalid_input(format!(
            "Give one expression of numbers and units, without {sign}"
        )));
    }
    let is_dice =
        |word: &str| word.as_bytes().windows(2).any(|two| two[0] == b'd' && two[1].is_ascii_digit());
    let mut words = expression.split(|character: char| !character.is_ascii_alphanumeric());
    if words.any(|word| is_dice(word) && !word.starts_with("0x")) {
        return Err(ToolError::invalid_input("Dice, such as 2d6, cannot be calculated."));
    }
    if parsing_steps(expression) > MAX_PARSING_STEPS {
        return Err(ToolError::invalid_input("Its brackets nest too deeply. Calculate it in parts."));
    }
    Ok(())
}

/// How often fend's parser may read one part of an expression.
#[derive(Clone, Copy)]
struct Readings {
    of_the_bracket: f64,
    /// It reads the rest once more at each sign, and wherever two operands stand side by side.
    restarts: f64,
    /// Those are tried as a remainder, a mixed fraction and a product.
    side_by_side: bool,
}

impl Readings {
    fn within(of_the_bracket: f64) -> Self {
        Self { of_the_bracket, restarts: 0.0, side_by_side: false }
    }

    fn count(self) -> f64 {
        self.of_the_bracket * (1.0 + self.restarts) * if self.side_by_side { 3.0 } else { 1.0 }
    }
}

/// A generous estimate. The parser backtracks, so its time is exponential in the nesting, and it cannot be
/// interrupted.
fn parsing_steps(expression: &str) -> f64 {
    let mut here = Readings::within(1.0);
    let mut outer = Vec::new();
    let mut steps = 0.0;
    let mut previous = ' ';
    let mut after_operand = false;
    for character in expression.chars() {
        let goes_on = [char::is_ascii_digit, char::is_ascii_alphabetic]
            .iter()
            .any(|is_kind| is_kind(&previous) && is_kind(&character));
        previous = character;
        if goes_on || character.is_whitespace() {
            continue;
        }
        match character {
            '*' | '^' | '!' => {}
            '+' | '-' | '/' | '.' | ',' => here.restarts += 1.0,
            ')' => here = outer.pop().unwrap_or(here),
            _ if after_operand => {
                here = Readings { restarts: here.restarts + 1.0, side_by_side: true, ..here }
            }
            _ => {}
        }
        steps += here.count();
        if character == '(' {
            outer.push(here);
            here = Readings::within(here.count());
        }
        after_operand = !"*^+-/.,(".contains(character);
    }
    steps
}

struct Limit {
    ctx: ToolContext,
    deadline: Instant,
}

impl fend_core::Interrupt for Limit {
    fn should_interrupt(&self) -> bool {
        Instant::now() >= self.deadline || self.ctx.is_cancelled()
    }
}
