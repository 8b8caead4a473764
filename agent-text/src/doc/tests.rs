use super::*;

fn entries(raw: &str) -> Vec<(String, String)> {
    of_tool(raw).entries.into_iter().map(|entry| (entry.name, entry.text)).collect()
}

fn pairs(expected: &[(&str, &str)]) -> Vec<(String, String)> {
    expected.iter().map(|(name, text)| ((*name).to_owned(), (*text).to_owned())).collect()
}

#[test]
fn markdown_is_kept_intact() {
    let raw = "Title line\nwrapped.\n\n* one\n  * nested\n\n    more\n\n| a | b |\n|---|---|\n\n## Notes\n\n\
               ```json\n{\n\n\n  \"a\": \"[`x`]\"\n}\n# Errors\n```";
    assert_eq!(of_tool(raw).description, raw);
}

#[test]
fn doctests_and_rust_only_sections_are_left_out() {
    let raw = "One.\n\n```\n# hidden();\nrun();\n```\n\n    indented();\n\nTwo.\n\n~~~rust,no_run\nx\n~~~\n\n\
               # Errors\n\nBad.\n\n## Detail\n\nWorse.\n\n# Returns\n\nA rate.\n\nPanics\n------\nNever.";
    assert_eq!(of_tool(raw).description, "One.\n\nTwo.\n\n# Returns\n\nA rate.");
}

#[test]
fn arguments_are_read_in_their_usual_spellings() {
    for list in [
        "# Arguments\n\n* `a` - First.\n* `b` - Second.",
        "## Parameters\n- `a`: First.\n\n- `r#b`: Second.",
        "# arguments:\n+ a – First.\n+ b — Second.",
        "**Arguments:**\n1. **a**: First.\n2. **`b`** Second.",
        "# Args\n`a: u32` - First.\n`b` (text) - Second.",
        "Args:\n    a: First.\n    b (str): Second.",
        "Args:\n\n    a:\n        First.\n    b: Second.",
        "Arguments\n---------\na -- First.\nb -- Second.",
    ] {
        for raw in [format!("Adds.\n\n{list}"), format!("\u{feff}Adds.\n\n{list}\n").replace('\n', "\r\n")] {
            assert_eq!(entries(&raw), pairs(&[("a", "First."), ("b", "Second.")]), "{raw}");
            assert_eq!(of_tool(&raw).description, "Adds.", "{raw}");
        }
    }
}

#[test]
fn a_wrapped_line_stays_in_its_entry() {
    for list in [
        "# Arguments\n* `depth` - How deep,\nunit: metres\n* `port` - Where.",
        "# Arguments\n* `depth` - How deep,\n  unit: metres\n* `port` - Where.",
        "# Arguments\n`depth`: How deep,\nunit: metres\n`port`: Where.",
        "Args:\n    depth: How deep,\n        unit: metres\n    port: Where.",
    ] {
        assert_eq!(
            entries(list),
            pairs(&[("depth", "How deep, unit: metres"), ("port", "Where.")]),
            "{list}"
        );
    }
}

#[test]
fn what_follows_the_list_is_description_again() {
    for (rest, expected) in [
        ("Returns:\n    The sum.", "Adds.\n\nReturns:\n    The sum."),
        ("Returns: the sum.", "Adds.\n\nReturns: the sum."),
        ("\nUse it often.", "Adds.\n\nUse it often."),
    ] {
        let raw = format!("Adds.\n\nArgs:\n    a: First.\n{rest}");
        assert_eq!(of_tool(&raw).description, expected);
        assert_eq!(entries(&raw), pairs(&[("a", "First.")]));
    }
}

#[test]
fn links_to_items_become_their_text() {
    let raw = "[`Port`], [Berth], [the log](crate::log), [it][`Self::x`], [`fn@f`], [tide], [`Vec<T>`], [g](g()).\n\n\
               [tide]: super::Tide";
    assert_eq!(of_value(raw), "`Port`, Berth, the log, it, `f`, tide, `Vec<T>`, g.");
    let kept = "[a](https://a.example/b), [Docs], rows[Index], `[Port]`, [0, 1], [optional], [USD], \\[Port]\n\n\
                [Docs]: https://a.example";
    assert_eq!(of_value(kept), kept);
}

#[test]
fn block_comments_lose_their_stars() {
    assert_eq!(of_value("\n * One.\n *\n * * item\n "), "One.\n\n* item");
    assert_eq!(of_value(" One.\n     * Two. "), "One.\nTwo.");
    assert_eq!(of_value("\n    One.\n\n    Two.\n"), "One.\n\nTwo.");
    assert_eq!(of_value("List:\n* a\n* b"), "List:\n* a\n* b");
}
