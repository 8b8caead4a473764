//! The regular expressions of `pattern` and `patternProperties`, matched in time that is linear in the text.

mod positions;
mod translate;

use std::sync::OnceLock;

use regex_automata::meta;
use regex_syntax::hir::Hir;

use self::translate::{Syntax, Target, translate};
use super::Origin;

const LONGEST_PATTERN: usize = 64 << 10;
/// Each takes some KiB while the pattern is parsed.
const MOST_UNICODE_CLASSES: usize = 256;
/// A counted repetition of a Unicode class makes an automaton of megabytes.
const LARGEST_AUTOMATON: usize = 128 << 10;
/// No method is linear for a back-reference, so both its text and its steps are limited.
const LONGEST_BACKTRACKED_TEXT: usize = 1 << 10;
const MOST_BACKTRACKING: usize = 100_000;

#[derive(Debug)]
pub(crate) struct Pattern {
    pub(crate) source: String,
    syntax: Syntax,
    /// Built when first needed, since a server can list many tools that are never called.
    matcher: OnceLock<Option<Matcher>>,
}

#[derive(Debug)]
enum Matcher {
    Automaton(meta::Regex),
    /// For look-around, and for what is too large for an automaton.
    Positions(Hir),
    Backtracking(fancy_regex::Regex),
}

impl Pattern {
    /// A pattern that is not valid in the syntax of its origin is read in the other.
    pub(super) fn new(source: &str, origin: Origin) -> Result<Self, String> {
        let unicode_classes = source.matches("\\p").count() + source.matches("\\P").count();
        if source.len() > LONGEST_PATTERN || unicode_classes > MOST_UNICODE_CLASSES {
            return Err(format!(
                "a pattern may have {LONGEST_PATTERN} bytes, and {MOST_UNICODE_CLASSES} Unicode classes"
            ));
        }
        let [own, other] = match origin {
            Origin::RunTime => [Syntax::JavaScript, Syntax::Rust],
            Origin::Rust => [Syntax::Rust, Syntax::JavaScript],
        };
        let syntax = match parse(source, own) {
            Ok(_) => own,
            Err(_) if parse(source, other).is_ok() => other,
            Err(error) => {
                return Err(format!("the pattern {source:?} is not a valid regular expression ({error})"));
            }
        };
        Ok(Self { source: source.to_owned(), syntax, matcher: OnceLock::new() })
    }

    /// `None` if finding out would take too long.
    pub(crate) fn judge(&self, text: &str) -> Option<bool> {
        match self.matcher.get_or_init(|| self.build()).as_ref()? {
            Matcher::Automaton(regex) => Some(regex.is_match(text)),
            Matcher::Positions(hir) => positions::is_match(hir, text),
            Matcher::Backtracking(regex) if text.len() <= LONGEST_BACKTRACKED_TEXT => {
                regex.is_match(text).ok()
            }
            Matcher::Backtracking(_) => None,
        }
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        self.judge(text) == Some(true)
    }

    /// Its syntax tree, in which a group with a name is a look-around or a back-reference.
    pub(crate) fn tree(&self) -> Option<Hir> {
        parse(&self.source, self.syntax).ok()
    }

    fn build(&self) -> Option<Matcher> {
        let translated = translate(&self.source, self.syntax, Target::Tree);
        if translated.has_back_references {
            let text = translate(&self.source, self.syntax, Target::Backtracker).text;
            let regex = fancy_regex::RegexBuilder::new(&text).backtrack_limit(MOST_BACKTRACKING).build();
            return regex.ok().map(Matcher::Backtracking);
        }
        let hir = self.tree()?;
        let config = meta::Config::new().nfa_size_limit(Some(LARGEST_AUTOMATON));
        let automaton = (!translated.has_look_around)
            .then(|| meta::Builder::new().configure(config).build_from_hir(&hir).ok());
        Some(automaton.flatten().map_or(Matcher::Positions(hir), Matcher::Automaton))
    }
}

fn parse(source: &str, syntax: Syntax) -> Result<Hir, String> {
    regex_syntax::parse(&translate(source, syntax, Target::Tree).text).map_err(|error| match error {
        // The error's own text would quote the translation.
        regex_syntax::Error::Parse(error) => error.kind().to_string(),
        regex_syntax::Error::Translate(error) => error.kind().to_string(),
        error => error.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, origin: Origin, text: &str) -> Option<bool> {
        Pattern::new(pattern, origin).unwrap().judge(text)
    }

    #[test]
    fn a_run_time_pattern_means_what_it_does_in_javascript() {
        let cases = [
            (r"^[a-z[\]]+$", "a[b]", "a{"),
            (r"^[a-z]+-?[a-z]+$", "ab", "a"),
            (r"^(x)\1a+b?a+$", "xxaa", "xxa"),
            (r"^[\w-.]+$", "a-.", "é"),
            (r"^[+--]$", ",", "."),
            (r"^[a&&b~~]+$", "&~a", "c"),
            (r"^[^]$", "\n", ""),
            (r"^a[]|^b", "b", "a"),
            (r"^.$", "⚓", "\r"),
            (r"^\s$", "\u{feff}", "\u{85}"),
            (r"^[\S]$", "\u{85}", " "),
            (r"a\b", "aé", "ab"),
            (r"a\B", "ab", "aé"),
            (r"^\<\/\>\-$", "</>-", "/"),
            (r"^a{,2}$", "a{,2}", "a"),
            (r"^{x}]$", "{x}]", "x"),
            (r"^\cJ\0[\b]\x41\u0042\u{43}$", "\n\0\u{8}ABC", ""),
            (r"^\ud83d\udea2$", "🚢", "?"),
            (r"^[\u0020-\ud7ff\ud800-\udfff]+$", "港", "\t"),
            (r"^\p{Script=Greek}\P{L}$", "α1", "a1"),
            (r#"^(?<quote>['"]).*\k<quote>$"#, "'a'", "'a\""),
            (r"^(a)?\1b$", "b", "ab"),
            (r"^(?=.*[A-Z])(?!.*x).{3,}(?<!\d)$", "aBc", "aB1"),
            (r"(?<=^a+)b", "aab", "cab"),
            (r"^[\p{L}\p{N} _-]{1,256}$", "Søren 7", "a!"),
            // JavaScript has neither, and servers in other languages send them.
            (r"(?i)\Aab\z", "AB", "abc"),
        ];
        for (pattern, fitting, other) in cases {
            let verdicts = [fitting, other].map(|text| matches(pattern, Origin::RunTime, text));
            assert_eq!(verdicts, [Some(true), Some(false)], "{pattern}");
        }
    }

    #[test]
    fn a_pattern_in_rust_has_the_syntax_of_the_regex_crate_with_ascii_classes() {
        for (pattern, fitting, other) in
            [(r"^[a-z&&[^b]]$", "a", "b"), (r"^[[:alpha:](?=]\d$", "(1", "a٣"), (r"^(?=a)\w+$", "ab", "aé")]
        {
            let verdicts = [fitting, other].map(|text| matches(pattern, Origin::Rust, text));
            assert_eq!(verdicts, [Some(true), Some(false)], "{pattern}");
        }
    }

    /// `Some` shows that the steps, which are limited for each byte, were enough.
    #[test]
    fn look_around_and_nested_repetition_take_linear_time() {
        let text = "a".repeat(90_000);
        for pattern in [r"(?=.*[A-Z])(?=.*\d).{8,}", r"^(?!b)(\w+\s?)*!$", r"(?<!b)(a|aa)+c"] {
            assert_eq!(matches(pattern, Origin::RunTime, &text), Some(false), "{pattern}");
        }
        assert_eq!(matches(r"(a*)*\1b", Origin::RunTime, &text), None);
    }

    #[test]
    fn the_matcher_for_look_around_agrees_with_the_automaton() {
        fn piece(random: &mut fastrand::Rng, depth: usize) -> String {
            let inner = |random: &mut fastrand::Rng| piece(random, depth.saturating_sub(1));
            match random.u8(..if depth == 0 { 1 } else { 5 }) {
                0 => random.choice(["a", "b", "é", "[ab]", ".", "^", "$", r"\b", ""]).unwrap().to_owned(),
                1 | 2 => inner(random) + &inner(random),
                3 => format!("({}|{})", inner(random), inner(random)),
                _ => format!(
                    "({}){}",
                    inner(random),
                    random.choice(["*", "+", "?", "{2}", "{1,3}", "{2,}"]).unwrap()
                ),
            }
        }
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..400 {
            let pattern = piece(random, 4);
            let automaton = Pattern::new(&pattern, Origin::Rust).unwrap();
            let ahead = Pattern::new(&format!("(?={pattern})"), Origin::Rust).unwrap();
            let behind = Pattern::new(&format!("(?<={pattern})"), Origin::Rust).unwrap();
            for _ in 0..20 {
                let text: String =
                    (0..random.usize(..6)).filter_map(|_| random.choice(['a', 'b', 'é', ' '])).collect();
                assert_eq!(
                    [ahead.judge(&text), behind.judge(&text)],
                    [automaton.judge(&text); 2],
                    "{pattern} on {text:?}"
                );
            }
        }
    }
}
