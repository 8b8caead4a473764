//! The reader has to take the same texts as serde_json, and give the same values.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Pass;
use crate::schema::{Origin, prepare};

/// By their `Debug`, which tells every float from every other.
#[track_caller]
fn assert_agrees<T: DeserializeOwned + Debug>(text: &str) -> bool {
    let ours = Pass::trusting().decode(text, PhantomData::<T>).ok();
    let theirs = serde_json::from_str::<T>(text).ok();
    assert_eq!(format!("{ours:?}"), format!("{theirs:?}"), "{text:?} as {}", std::any::type_name::<T>());
    ours.is_some()
}

fn pieces(random: &mut fastrand::Rng, most: usize, choices: &[&str]) -> String {
    (0..random.usize(..=most)).map(|_| choices[random.usize(..choices.len())]).collect()
}

#[test]
fn numbers_have_the_same_bits() {
    let mut random = fastrand::Rng::with_seed(1);
    let digits = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"];
    let edges = [
        "-0",
        "-0.0",
        "0e0",
        "1e308",
        "1e309",
        "5e-324",
        "1e-400",
        "-9223372036854775808",
        "18446744073709551615",
    ];
    let mut texts: Vec<String> = edges.map(String::from).into();
    for _ in 0..20_000 {
        let mut text = pieces(&mut random, 1, &["-"]) + &pieces(&mut random, 22, &digits);
        for (starts, most) in [(&["."][..], 18), (&["e", "E", "e+", "e-", "e+-"], 3)] {
            if random.bool() {
                text += starts[random.usize(..starts.len())];
                text += &pieces(&mut random, most, &digits);
            }
        }
        texts.push(text);
    }
    let mut taken = 0;
    for text in &texts {
        taken += usize::from(assert_agrees::<f64>(text));
        assert_agrees::<i64>(text);
        assert_agrees::<u64>(text);
        assert_agrees::<i128>(text);
        assert_agrees::<u128>(text);
    }
    assert!((10_000..19_000).contains(&taken), "{taken}");
}

#[test]
fn strings_have_the_same_characters() {
    let mut random = fastrand::Rng::with_seed(2);
    let long = "Twenty-three characters".repeat(3);
    let sound = [
        "a", "é", "😀", "\u{7f}", &long, r"\n", r"\t", r"\r", r"\b", r"\f", r"\/", r"\\", r#"\""#, r"\u00E9",
    ];
    let doubtful = [
        r"\ud83d\ude00",
        r"\u0000",
        r"\ud83d",
        r"\ude00",
        r"\u+123",
        r"\u12",
        r"\x",
        r"\é",
        "\\",
        "\"",
        "\n",
        "\0",
    ];
    let choices = [&sound[..], &sound, &sound, &doubtful].concat();
    let texts = (0..10_000).map(|_| format!("\"{}\"", pieces(&mut random, 8, &choices)));
    let taken = texts.filter(|text| assert_agrees::<String>(text)).count();
    assert!((3_000..9_000).contains(&taken), "{taken}");
}

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "they are compared by their `Debug`")]
enum Variant {
    Unit,
    Newtype(Option<u8>),
    Tuple(bool, char),
    Struct { x: f64 },
}

#[derive(Debug, Deserialize)]
#[expect(dead_code, reason = "they are compared by their `Debug`")]
struct Mixed {
    variants: Vec<Variant>,
    map: BTreeMap<i8, ()>,
    raw: Box<RawValue>,
    any: Value,
}

#[test]
fn a_text_with_any_one_change_gets_the_same_verdict() {
    let text = r#"{"variants": ["Unit", {"Unit": null}, {"Newtype": 7}, {"Tuple": [true, "é"]}, {"Struct": {"x": -1.5}}],
        "map": {"-1": null, "2": null}, "raw": [1, {"a": "]"}], "any": {"b": [[], {}, false, 1e2]}, "unknown": [0]}"#;
    assert!(assert_agrees::<Mixed>(text));
    let additions =
        ["", ",", ":", "[", "]", "{", "}", "\"", "\\", "0", "-", ".", "n", " ", "\t", "\0", "\u{c}", "é"];
    for (at, character) in text.char_indices() {
        assert_agrees::<Mixed>(&text[..at]);
        for addition in additions {
            for rest in [at, at + character.len_utf8()] {
                let changed = format!("{}{addition}{}", &text[..at], &text[rest..]);
                assert_agrees::<Mixed>(&changed);
                assert_agrees::<Value>(&changed);
            }
        }
    }
}

#[test]
fn an_enum_is_checked_in_passing_wherever_its_name_stands() {
    let object = |properties: Value, required: &str| json!({ "type": "object", "properties": properties, "required": [required] });
    let small = json!({ "type": "integer", "maximum": 9 });
    let tagged = ["x", "y"]
        .map(|tag| object(json!({ "kind": { "type": "string", "const": tag }, "n": small }), "kind"));
    let named = json!([{ "type": "string", "const": "unit" }, object(json!({ "n": small }), "n")]);
    let tagged = tagged.map(|mut branch| {
        branch["additionalProperties"] = true.into();
        branch
    });
    let root = json!({ "properties": { "a": { "oneOf": tagged }, "b": { "oneOf": named } } });
    let (_, schema) = prepare(root, Origin::RunTime).unwrap();
    let passes = |text: &str| Pass::checking(&schema).decode(text, PhantomData::<Value>).is_ok();
    for text in [r#"{"a":{"kind":"y","n":9},"b":"unit"}"#, r#"{"a":{"n":9,"kind":"y"}}"#, r#"{"b":{"n":9}}"#]
    {
        assert!(passes(text), "{text}");
        assert!(!passes(&text.replace('9', "10")), "{text}");
    }
    // What looks like a tag in a string or in an inner object is not this object's.
    let decoys =
        [r#""a,\"kind\":\"x\"""#, r#""}, [""#, r#"{"n":1,"kind":"z"}"#, r#"[1,"kind",{"kind":"z"}]"#];
    for decoy in decoys {
        let text = format!(r#"{{"a":{{ "note" : {decoy} , "n":9, "kind" : "y"}}}}"#);
        assert!(passes(&text) && !passes(&text.replace('9', "10")), "{text}");
    }
    for text in
        [r#"{"a":{"n":1}}"#, r#"{"a":{"kind":"x","kind":"y"}}"#, r#"{"b":"n"}"#, r#"{"b":{"unit":1}}"#]
    {
        assert!(!passes(text), "{text}");
    }
}

#[test]
fn a_key_that_needs_an_escape_is_not_taken_for_its_spelling() {
    let (_, schema) = prepare(json!({ "properties": { "a\\n": {} } }), Origin::RunTime).unwrap();
    let passes = |text: &str| Pass::checking(&schema).decode(text, PhantomData::<Value>).is_ok();
    assert!(passes(r#"{"a\\n":1}"#) && !passes(r#"{"a\n":1}"#));
}
