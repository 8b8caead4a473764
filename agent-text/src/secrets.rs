//! Takes secrets out of text that a server or a library may have echoed them in.

use std::fmt::Write;

/// `text` with `[hidden]` for each secret: as it is, in lower case as a URL's host has it, and escaped
/// for JSON or a URL.
pub fn hide<S: AsRef<str>>(text: impl Into<String>, secrets: impl IntoIterator<Item = S>) -> String {
    let mut all: Vec<String> = secrets.into_iter().flat_map(|secret| spellings(secret.as_ref())).collect();
    // The longest first, since one may hold another.
    all.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
    all.dedup();
    all.iter()
        .filter(|secret| !secret.is_empty())
        .fold(text.into(), |text, secret| text.replace(secret, "[hidden]"))
}

fn spellings(secret: &str) -> Vec<String> {
    let in_json = secret.replace('\\', "\\\\").replace('"', "\\\"").replace('\t', "\\t").replace('\n', "\\n");
    let in_url = percent_encoded(secret);
    let written =
        [secret.to_owned(), in_json.replace('/', "\\/"), in_json, in_url.replace("%20", "+"), in_url];
    written.into_iter().flat_map(|spelling| [spelling.to_ascii_lowercase(), spelling]).collect()
}

fn percent_encoded(secret: &str) -> String {
    let mut encoded = String::new();
    for byte in secret.bytes() {
        if byte.is_ascii_alphanumeric() || b"*-._".contains(&byte) {
            encoded.push(byte.into());
        } else {
            let _ = write!(encoded, "%{byte:02X}");
        }
    }
    encoded
}

#[cfg(test)]
mod tests {
    use super::hide;

    #[test]
    fn a_secret_is_hidden_in_each_of_its_spellings() {
        for echoed in
            [r#"aB/c "d"#, r#"ab/c "d"#, r#"aB/c \"d"#, r#"aB\/c \"d"#, "aB%2Fc+%22d", "aB%2Fc%20%22d"]
        {
            assert_eq!(hide(format!("bad key {echoed}."), [r#"aB/c "d"#]), "bad key [hidden].");
        }
    }

    #[test]
    fn a_secret_that_holds_another_is_hidden_whole_and_an_empty_one_hides_nothing() {
        assert_eq!(hide("key-1234 and key", ["key", "", "key-1234"]), "[hidden] and [hidden]");
    }
}
