use std::collections::BTreeMap;

use agent_core::tool::Tool;
use agent_core::{tool, tools};
use agent_tools::code_mode::CodeMode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Cargo {
    Bulk { tonnes: f64 },
    Boxed { inside: Vec<Cargo> },
}

/// Stow cargo, */ carefully.
#[tool(name = "stow-it", read_only)]
fn stow(
    /// What to stow.
    cargo: Cargo,
    #[arg(default = 1, range(min = 1, max = 9))] hold: u8,
    note: Option<String>,
) -> BTreeMap<String, (u8, bool)> {
    [(note.unwrap_or_default(), (hold, matches!(cargo, Cargo::Bulk { .. })))].into()
}

#[test]
fn the_schemas_become_typescript() {
    let spec = CodeMode::new(tools![stow]).spec();
    assert!(spec.is_read_only());
    let expected = r#"
type Cargo = {kind: "bulk"; tonnes: number} | {kind: "boxed"; inside: Array<Cargo>};
declare const tools: {
/** Stow cargo, *\/ carefully. */ "stow-it"(args: {/** What to stow. */ cargo: {kind: "bulk"; tonnes: number} | {kind: "boxed"; inside: Array<Cargo>}; /** @default 1 @minimum 1 @maximum 9 */ hold?: number; note?: string | null}): Promise<{[key: string]: [number, boolean]}>;
};
"#;
    assert_eq!(spec.description().split("```").nth(1).unwrap().trim_start_matches("ts"), expected);
}
