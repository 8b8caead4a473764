#![no_main]

use std::collections::BTreeMap;
use std::sync::LazyLock;

use agent_core::tool::{DynamicTool, ToolErrorKind, ToolOutput, ToolSpec};
use agent_core::{Catalog, tool, tools};
use serde_json::{Value, json};

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(tag = "t")]
enum Tree {
    Leaf { n: i8, set: Option<std::collections::BTreeSet<u8>> },
    Fork { all: Vec<Tree> },
}

/// Repeat the arguments, cut short.
#[tool(inline, max_result = "100B")]
fn typed(
    #[arg(default = 5, range(min = 1, max = 50))] n: u64,
    #[arg(pattern = "^[a-z]*$", length(max = 9))] s: Option<&str>,
    tree: Option<Tree>,
    map: Option<BTreeMap<String, (f32, bool)>>,
    any: Option<Value>,
) -> Value {
    assert!(
        (1..=50).contains(&n) && s.is_none_or(|s| s.len() <= 9 && s.bytes().all(|b| b.is_ascii_lowercase()))
    );
    json!([n, s, tree, map, any])
}

static TYPED: LazyLock<Catalog> = LazyLock::new(|| tools![typed]);

/// A panic inside the call path aborts the fuzzer before anything can catch it.
fn call(catalog: &Catalog, name: &str, arguments: &str) {
    match catalog.call(name, arguments).wait() {
        Ok(output) => assert!(
            !output.is_json() || serde_json::from_str::<serde::de::IgnoredAny>(output.as_str()).is_ok()
        ),
        Err(error) => assert_eq!(error.kind(), ToolErrorKind::InvalidInput),
    }
}

// A first line that is JSON is the schema of a tool defined at run time.
libfuzzer_sys::fuzz_target!(|text: &str| {
    call(&TYPED, "typed", text);
    let Some((Ok(schema), arguments)) =
        text.split_once('\n').map(|(first, rest)| (serde_json::from_str(first), rest))
    else {
        return;
    };
    let echo = |arguments: Value, _| async move { ToolOutput::json(&arguments) };
    if let Ok(catalog) = Catalog::new().merge(DynamicTool::new(ToolSpec::new("echo", "Echo.", schema), echo))
    {
        call(&catalog, "echo", arguments);
    }
});
