//! What a program does with serde_json and no framework. It checks nothing.

use serde::{Deserialize, Serialize};

use crate::calls::{self, Order, Shape};
use crate::other_calls::{self, Edit, Reading, Step};

macro_rules! serve {
    ($arguments:ident, |$($name:ident: $kind:ty),*| $body:expr) => {{
        #[derive(Deserialize)]
        struct Arguments {
            $($name: $kind),*
        }
        serve($arguments, |Arguments { $($name),* }| $body)
    }};
}

pub fn by_hand(tool: &str, arguments: &str) -> String {
    match tool {
        "add" => serve!(arguments, |a: i64, b: i64| a + b),
        "quote" => serve!(arguments, |order: Order| calls::quote(&order)),
        "area" => serve!(arguments, |shapes: Vec<Shape>| calls::area(&shapes)),
        "edit" => serve!(arguments, |edits: Vec<Edit>| other_calls::edit(&edits)),
        "tally" => serve!(arguments, |readings: Vec<Reading>| other_calls::tally(&readings)),
        "walk" => serve!(arguments, |steps: Vec<Step>| other_calls::walk(&steps)),
        unknown => panic!("there is no tool {unknown}"),
    }
}

pub fn serve<'a, A: Deserialize<'a>, R: Serialize>(arguments: &'a str, body: impl FnOnce(A) -> R) -> String {
    let result = body(serde_json::from_str(arguments).expect("the arguments are valid"));
    serde_json::to_string(&result).expect("the result serialises")
}
