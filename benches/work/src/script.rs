//! What the model says in every run: it counts with the tool `add`, one call a cycle, and then answers.
//!
//! Each reply depends on the last result alone, so the model needs no memory, and the answer is only
//! right if every result came back to it.

use std::time::Duration;

use serde_json::{Value, json};

pub const SYSTEM: &str = "Use the tools. Never calculate yourself.";
pub const PROMPT: &str = "Count up from zero.";
pub const SPARE_DESCRIPTION: &str = "Search the records of one department, newest first.";

#[derive(Clone, Copy)]
pub struct Script {
    pub cycles: usize,
    pub tools: usize,
    pub latency: Duration,
}

pub enum Say {
    /// Call `add` with this for `a`, and 1 for `b`.
    Add {
        id: String,
        a: usize,
    },
    Answer(String),
}

impl Script {
    pub const USUAL: Self = Self { cycles: 10, tools: 20, latency: Duration::ZERO };

    /// `count` is the last result, or 0 before the first.
    pub fn after(self, count: usize) -> Say {
        if count + 1 < self.cycles {
            Say::Add { id: format!("call_{count}"), a: count }
        } else {
            Say::Answer(format!("I counted to {count}."))
        }
    }

    /// The names and schemas of the tools beside `add`, which are offered and never called.
    pub fn spare_tools(self) -> impl Iterator<Item = (String, Value)> {
        let schema = json!({
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "The words to look for."},
                "limit": {"type": "integer", "description": "The most records to give."},
            },
            "required": ["query", "limit"],
            "additionalProperties": false,
        });
        (1..self.tools).map(move |n| (format!("search_{n}"), schema.clone()))
    }
}

pub fn arguments(a: usize) -> String {
    format!(r#"{{"a":{a},"b":1}}"#)
}
