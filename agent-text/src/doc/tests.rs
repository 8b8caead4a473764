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
    let raw = "[`Port`], [berth](Berth), [the log](crate::log), [it][`Self::x`], [`fn@f`], [tide], [`Vec<T>`], [g](g()).\n\n\
               [tide]: super::Tide";
    assert_eq!(of_value(raw), "`Port`, berth, the log, it, `f`, tide, `Vec<T>`, g.");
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

#[test]
fn brackets_that_may_be_prose_stay() {
    for raw in [
        "Write a link as [text](url), or as [text](image_url).",
        "In [Hz] or [MiB]. Begin with Dear [Name] or [first_name], and shout [Stop!].",
        "Such as [user@host], [me](mailto:bo@harbour) or [fe80::abcd].",
        "Where.\n\n[Default]: Oslo\n[note]: important",
    ] {
        assert_eq!(of_value(raw), raw);
        assert_eq!(of_tool(raw).description, raw);
    }
}

#[test]
fn indented_text_stays_unless_it_is_plainly_rust() {
    for raw in [
        "Adds.\n\nReturns:\n    The sum.\n\n    It is never rounded;\n    nor is it cut.",
        "Adds.\n\nReturns:\n\n    The sum.",
        "Such as:\n\n    INSERT INTO ships VALUES (1);\n\nor:\n\n    {\"ship\": 1}",
    ] {
        assert_eq!(of_tool(raw).description, raw);
        assert_eq!(of_value(raw), raw);
    }
    assert_eq!(
        of_value("Adds.\n\n    let sum = add(1);\n    assert_eq!(sum, 1);\n\nOften."),
        "Adds.\n\nOften."
    );
}

#[test]
fn an_indented_list_keeps_its_bullets() {
    for raw in ["Pick a mode.\n * fast\n * slow", "Modes:\n\n  * fast\n  * slow", "* fast\n  * very"] {
        assert_eq!(of_tool(raw).description, raw);
        assert_eq!(of_value(raw), raw);
    }
    assert_eq!(of_value("* One.\n     * Two."), "One.\nTwo.");
}

#[test]
fn a_type_of_any_shape_is_left_out_of_an_entry() {
    for second in [
        "at (Option<(f64, f64)>): Where.",
        "at (&'a [(u8, Vec<T>); 2]) - Where.",
        "at (dict[str, tuple(int, int)], optional): Where.",
        "at (list of str or None): Where.",
        "at [geo::Point]: Where.",
        "at <string>: Where.",
        "at (str)\n        Where.",
        "at : tuple of float\n        Where.",
        "at\n        Where.",
        "[`at`]: Where, then.",
    ] {
        let raw = format!("Args:\n    ship: Which.\n    {second}");
        let text = if second.ends_with("then.") { "Where, then." } else { "Where." };
        assert_eq!(entries(&raw), pairs(&[("ship", "Which."), ("at", text)]), "{raw}");
    }
}

#[test]
fn a_remark_beside_a_name_stays_in_its_entry() {
    for (entry, text) in [
        ("depth (in metres): How deep.", "(in metres) How deep."),
        ("`depth` (f64, default: 5) - How deep.", "(f64, default: 5) How deep."),
        ("**depth (ft)**: How deep.", "(ft) How deep."),
        ("`depth` [0, 1]: How deep.", "[0, 1] How deep."),
    ] {
        assert_eq!(entries(&format!("# Arguments\n* {entry}")), pairs(&[("depth", text)]));
    }
}

#[test]
fn parameters_can_share_an_entry() {
    for list in [
        "* `x`, `y` - The place,\n  in metres.",
        "* `x` and `y`: The place, in metres.",
        "x, y: The place, in metres.",
    ] {
        let text = "The place, in metres.";
        assert_eq!(entries(&format!("# Arguments\n{list}")), pairs(&[("x", text), ("y", text)]), "{list}");
    }
}

#[test]
fn an_entry_keeps_its_paragraphs_and_samples() {
    let raw = "Args:\n    a: First.\n\n        More.\n        ```json\n        {\n\n          \"b\": \"[`x`]\"\n        }\n        \
               ```\n        Last.\n    b: Second.";
    let first = "First.\n\nMore.\n```json\n{\n\n  \"b\": \"[`x`]\"\n}\n```\nLast.";
    assert_eq!(entries(raw), pairs(&[("a", first), ("b", "Second.")]));
}

#[test]
fn what_is_about_no_one_parameter_stays_in_the_description() {
    let raw = "Adds.\n\n# Arguments\n\nGive both.\n\nOr neither.\n\n* `a` - First.\n* All are whole\n  numbers.\n* `b` - Second.";
    assert_eq!(entries(raw), pairs(&[("a", "First."), ("b", "Second.")]));
    assert_eq!(of_tool(raw).description, "Adds.\n\nGive both.\n\nOr neither.\n\n* All are whole\n  numbers.");
}
