//! Arguments of other kinds, of a little over 2 KB each, so that no one kind is tuned for.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::calls::Call;

#[derive(Deserialize, JsonSchema)]
pub struct Edit {
    pub path: String,
    pub old: String,
    pub new: String,
    #[serde(default)]
    pub everywhere: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct Reading {
    pub sensor: u16,
    pub offset: Option<i64>,
    pub values: Vec<f64>,
}

/// serde's default form, in which a variant's name is the key of its content.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Wait,
    Say(String),
    Move { x: i32, y: i32 },
}

pub fn edit(edits: &[Edit]) -> usize {
    edits
        .iter()
        .map(|edit| edit.path.len() + edit.old.len() + edit.new.len() + usize::from(edit.everywhere))
        .sum()
}

pub fn tally(readings: &[Reading]) -> f64 {
    readings.iter().flat_map(|reading| &reading.values).sum()
}

pub fn walk(steps: &[Step]) -> i32 {
    steps.iter().map(|step| if let Step::Move { x, y } = step { x + y } else { 1 }).sum()
}

/// Each with the title of its row.
pub fn all() -> [(&'static str, Call); 6] {
    let code = "    if name == \"é\" {\n        return Err(format!(\"no such name: {name}\"));\n    }\n";
    let edit = json!({"path": "src/names.rs", "old": code, "new": code.repeat(2), "everywhere": true});
    let reading = json!({"sensor": 512, "offset": -40, "values": [21.5, 0.30000000000000004, 1e-7, 1013.25]});
    let shuffled = json!({"values": [21.5, 3], "sensor": 512});
    let steps = [json!("wait"), json!({"say": "Ahoy"}), json!({"move": {"x": 3, "y": -4}})];
    let tag_first = json!({"kind": "rectangle", "width": 2.5, "height": 4.5});
    let tag_last = json!({"width": 2.5, "height": 4.5, "kind": "rectangle"});
    [
        ("Text with escapes", repeated("edit", "edits", &[edit])),
        ("Long and short floats", repeated("tally", "readings", &[reading])),
        ("Keys out of order", repeated("tally", "readings", &[shuffled])),
        ("Enums with no `tag`", repeated("walk", "steps", &steps)),
        ("Enums with their `tag` first", repeated("area", "shapes", &[tag_first])),
        ("Enums with their `tag` last", repeated("area", "shapes", &[tag_last])),
    ]
}

fn repeated(tool: &'static str, parameter: &str, items: &[Value]) -> Call {
    let times = 2000usize.div_ceil(json!(items).to_string().len());
    let items: Vec<_> = items.iter().cycle().take(times * items.len()).collect();
    Call { tool, arguments: json!({ parameter: items }).to_string().leak() }
}
