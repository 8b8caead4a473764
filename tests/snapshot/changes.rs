//! One edit to a tool, and the lines that report it.
#![allow(dead_code, unused_variables, reason = "only the schemas matter")]

use std::collections::BTreeMap;

use agent_core::{Catalog, tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A catalog of one tool, `t`, and the types that it uses.
macro_rules! t {
    ($([$($options:tt)*])? ($($parameters:tt)*) $(-> $output:ty)? $(where $($types:item)*)?) => {{
        $($(#[derive(Serialize, Deserialize, JsonSchema)] $types)*)?
        /// A tool.
        #[tool($($($options)*)?)]
        fn t($($parameters)*) $(-> $output)? {
            unreachable!()
        }
        tools![t]
    }};
}

#[track_caller]
fn reports(old: Catalog, new: Catalog, expected: &[&str]) {
    let report = new.snapshot().changes_since(&old.snapshot());
    let lines: Vec<_> =
        report.changes().iter().map(|change| format!("{}: {}", change.impact, change.what)).collect();
    assert_eq!(lines, expected);
    assert_eq!(report.is_breaking(), expected.iter().any(|line| line.starts_with("breaking")));
}

#[test]
fn tools_and_their_promises() {
    reports(t!((a: u8)), t!((a: u8)), &[]);
    reports(t!(()), tools![], &["breaking: the tool was removed or renamed"]);
    reports(
        t!(()),
        t!([name = "u"]()),
        &["breaking: the tool was renamed to `u`", "compatible: the tool was added"],
    );
    reports(t!(()), t!([description = "Other."]()), &["prompt: the description changed"]);
    reports(t!([read_only]()), t!([idempotent]()), &["breaking: the tool is no longer `read_only`"]);
    reports(t!([idempotent]()), t!([read_only]()), &["compatible: the tool is now `read_only`"]);
    reports(t!([idempotent]()), t!(()), &["breaking: the tool is no longer `idempotent`"]);
    reports(t!(()), t!([destructive]()), &["breaking: the tool is now `destructive`"]);
    let approval = "breaking: approval was needed for no call, and is now needed for every call";
    reports(t!(()), t!([confirmation]()), &[approval]);
    reports(t!(()), t!([max_input = "1KB"]()), &["breaking: `max_input` changed from 1048576 to 1000 bytes"]);
}

#[test]
fn an_order_that_is_added_breaks() {
    /// Goes first.
    #[tool]
    fn first() {}

    /// A tool.
    #[tool(after = first)]
    fn t() {}

    let free = tools![first].merge(t!(())).unwrap();
    let prompt = "prompt: the description changed";
    reports(free.clone(), tools![first, t], &["breaking: the tool now comes after `first`", prompt]);
    reports(tools![t, first], free, &["compatible: the tool no longer comes after `first`", prompt]);
}

#[test]
fn parameters() {
    reports(t!((a: Option<u8>)), t!(()), &["breaking: `a` was removed or renamed"]);
    reports(t!(()), t!((a: u8)), &["breaking: `a` was added, and is required"]);
    reports(t!(()), t!((a: Option<u8>)), &["compatible: `a` was added, and is optional"]);
    reports(
        t!((a: Option<u8>)),
        t!((a: u8)),
        &["breaking: `a` is now required", "breaking: `a` can no longer be null"],
    );
    let optional = ["compatible: `a` gained the default 1", "compatible: `a` is now optional"];
    reports(t!((a: u8)), t!((#[arg(default = 1)] a: u8)), &optional);
    reports(
        t!((a: u8)),
        t!((#[arg(description = "A count.")] a: u8)),
        &["prompt: `a` changed its description"],
    );
    let reordered = "prompt: the input is described differently, and allows the same values";
    reports(t!((a: u8, b: u8)), t!((b: u8, a: u8)), &[reordered]);
}

#[test]
fn types_and_constraints() {
    reports(t!((a: u16)), t!((a: u8)), &["breaking: `a` changed its maximum from 65535 to 255"]);
    reports(t!((a: u8)), t!((a: u16)), &["compatible: `a` changed its maximum from 255 to 65535"]);
    reports(
        t!((a: f64)),
        t!((a: bool)),
        &["breaking: `a` can no longer be a number", "compatible: `a` can now be a boolean"],
    );
    let whole = [
        "breaking: `a` gained the minimum 0",
        "breaking: `a` gained the maximum 255",
        "breaking: `a` can no longer be a fraction",
    ];
    reports(t!((a: f64)), t!((a: u8)), &whole);
    let exclusive = "breaking: `a` changed its minimum from 0 to 0 (exclusive)";
    reports(t!((#[arg(range(min = 0))] a: f64)), t!((#[arg(range(exclusive_min = 0))] a: f64)), &[exclusive]);
    let same = "prompt: the input is described differently, and allows the same values";
    reports(t!((#[arg(range(min = 1))] a: u8)), t!((#[arg(range(exclusive_min = 0))] a: u8)), &[same]);
    reports(
        t!((a: &str)),
        t!((#[arg(length(max = 3))] a: &str)),
        &["breaking: `a` gained the maximum length 3"],
    );
    reports(
        t!((#[arg(pattern = "^a")] a: &str)),
        t!((a: &str)),
        &["compatible: `a` lost its `pattern` \"^a\""],
    );
    reports(t!((a: &str)), t!((a: std::net::Ipv4Addr)), &["breaking: `a` gained the `format` \"ipv4\""]);
    reports(
        t!((a: Vec<u8>)),
        t!((a: std::collections::BTreeSet<u8>)),
        &["breaking: `a` gained the `uniqueItems` true"],
    );
}

#[test]
fn changes_are_found_at_any_depth() {
    reports(
        t!((a: Vec<Option<Leg>>) where struct Leg { stops: BTreeMap<String, (bool, u16)> }),
        t!((a: Vec<Option<Renamed>>) where struct Renamed { stops: BTreeMap<String, (bool, u8)> }),
        &["breaking: `a[].stops.*[1]` changed its maximum from 65535 to 255"],
    );
    reports(
        t!((a: Bin) where struct Bin { size: u16, inner: Vec<Bin> }),
        t!((a: Crate) where struct Crate { size: u16, inner: Vec<Crate>, #[doc = "New."] tag: Option<bool> }),
        &[
            "compatible: `a.inner[].inner[].tag` was added, and is optional",
            "compatible: `a.inner[].tag` was added, and is optional",
            "compatible: `a.tag` was added, and is optional",
        ],
    );
    reports(
        t!((a: BTreeMap<u8, u8>)),
        t!((a: BTreeMap<String, u8>)),
        &["compatible: `a` can now be an object with other keys"],
    );
}

#[test]
fn variants() {
    reports(
        t!((a: Unit) where enum Unit { Metres, Feet }),
        t!((a: Unit) where enum Unit { #[doc = "SI."] Metres, Fathoms }),
        &["breaking: `a` can no longer be \"Feet\"", "compatible: `a` can now be \"Fathoms\""],
    );
    reports(
        t!((a: &str)),
        t!((a: Unit) where enum Unit { Feet }),
        &["breaking: `a` gained the choices \"Feet\""],
    );
    reports(
        t!((a: Cargo) where #[serde(tag = "kind")] enum Cargo { Bulk { n: u16 }, Boxed { n: u16 }, Gas }),
        t!((a: Cargo) where #[serde(tag = "kind")] enum Cargo { Oil, Boxed { n: u16 }, Bulk { n: u8 } }),
        &[
            "breaking: `a(Bulk).n` changed its maximum from 65535 to 255",
            "breaking: `a` can no longer be the variant `Gas`",
            "compatible: `a` can now be the variant `Oil`",
        ],
    );
    reports(
        t!((a: Cargo) where enum Cargo { Bulk { n: u8 }, Boxed(u8) }),
        t!((a: Cargo) where enum Cargo { Bulk { n: u8, m: u8 } }),
        &[
            "breaking: `a.Bulk.m` was added, and is required",
            "breaking: `a` can no longer be the variant `Boxed`",
        ],
    );
}

#[test]
fn a_result_may_narrow_but_not_widen() {
    reports(t!(() -> u16), t!(() -> u8), &["compatible: the result changed its maximum from 65535 to 255"]);
    reports(t!(() -> u8), t!(() -> Option<u8>), &["breaking: the result can now be null"]);
    reports(
        t!(() -> Fix where struct Fix { lat: f64, lon: f64 }),
        t!(() -> Fix where struct Fix { lat: f64, depth: f64 }),
        &[
            "breaking: `lon` in the result was removed or renamed",
            "compatible: `depth` in the result was added, and is required",
        ],
    );
}
