//! A file with one case on each line.

use std::path::Path;

use super::case::Case;
use super::checking::checked;
use super::error::EvalError;
use super::tools::Tools;
use crate::files;

pub(super) fn read_cases(path: &Path, tools: &Tools) -> Result<Vec<Case>, EvalError> {
    let text = files::read_text(path).map_err(|error| EvalError::about(path, error))?;
    let found = agent_text::json_lines(&text)
        .map(|(number, line)| (format!("{}, line {number}", path.display()), parse(line)));
    let cases = checked(tools, found).map_err(EvalError::new)?;
    if cases.is_empty() { Err(EvalError::about(path, "there are no cases in it")) } else { Ok(cases) }
}

fn parse(line: &str) -> Result<Case, String> {
    const SHAPE: &str = "a case is one JSON object, all on one line";
    // serde would take an array for the fields in order.
    if !line.trim_start().starts_with('{') {
        return Err(SHAPE.into());
    }
    serde_json::from_str(line).map_err(|error| {
        if error.is_eof() {
            return format!("the line ends too soon: {SHAPE}");
        }
        // To serde_json every case is line 1.
        let column = error.column();
        error.to_string().replace(&format!(" at line 1 column {column}"), &format!(" (column {column})"))
    })
}
