use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use agent_core::tool::ToolErrorKind::{Forbidden, InvalidInput, NotFound};
use agent_core::{Catalog, tools};
use agent_tools::files::Files;
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::{ok, paths, put, refused, text};

pub(crate) fn with(files: &[(&str, &[u8])]) -> (TempDir, Catalog) {
    let root = tempdir().unwrap();
    files.iter().for_each(|(path, content)| put(root.path(), path, content));
    let catalog = tools![Files = Files::new(&root).unwrap()];
    (root, catalog)
}

pub(crate) fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn no_path_or_link_leads_out_and_links_inside_work() {
    let top = tempdir().unwrap();
    let root = top.path().join("root");
    let outside = top.path().join("outside");
    put(&outside, "note.txt", "secret");
    put(&root, "real/a.txt", "inside");
    symlink(&outside, root.join("link")).unwrap();
    symlink("../outside", root.join("up")).unwrap();
    symlink("../outside/new.txt", root.join("dangling")).unwrap();
    symlink(root.join("real"), root.join("absolute")).unwrap();
    symlink("real/a.txt", root.join("alias")).unwrap();
    symlink("loop", root.join("loop")).unwrap();
    let files = tools![Files = Files::new(&root).unwrap()];

    let absolute = outside.join("note.txt");
    for path in [
        "link/note.txt",
        "link/new.txt",
        "up/note.txt",
        "dangling",
        "../outside/note.txt",
        absolute.to_str().unwrap(),
    ] {
        refused(&files, "file_read", json!({"path": path}), Forbidden, "outside");
        refused(&files, "file_write", json!({"path": path, "content": "x"}), Forbidden, "outside");
        refused(&files, "file_edit", json!({"path": path, "old": "s", "new": "x"}), Forbidden, "outside");
        refused(&files, "file_list", json!({"path": path}), Forbidden, "outside");
    }
    assert_eq!(ok(&files, "file_search", json!({"pattern": "secret"})), json!({"matches": []}));
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert_eq!(fs::read(absolute).unwrap(), b"secret");

    for path in ["absolute/a.txt", "alias", "real/../alias", root.join("alias").to_str().unwrap()] {
        assert_eq!(ok(&files, "file_read", json!({"path": path})), "inside");
    }
    ok(&files, "file_write", json!({"path": "alias", "content": "changed"}));
    assert!(root.join("alias").is_symlink());
    assert_eq!(fs::read(root.join("real/a.txt")).unwrap(), b"changed");
    refused(&files, "file_read", json!({"path": "loop"}), InvalidInput, "loop of links");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let wide = utf16("\u{FEFF}a\r\nbé\r\nc");
    for saved in ["a\nbé\nc".as_bytes(), "\u{FEFF}a\r\nbé\r\nc".as_bytes(), "a\rbé\rc".as_bytes(), &wide] {
        let (_root, files) = with(&[("f", saved)]);
        assert_eq!(ok(&files, "file_read", json!({"path": "f"})), "a\nbé\nc");
        assert_eq!(ok(&files, "file_read", json!({"path": "f", "start_line": 2, "end_line": 2})), "bé\n");
        let found = ok(&files, "file_search", json!({"pattern": "^a$|é$"}));
        assert_eq!(found["matches"][1], json!({"path": "f", "line": 2, "text": "bé"}));
        refused(&files, "file_read", json!({"path": "f", "start_line": 4}), InvalidInput, "3 lines");
    }
}

#[test]
fn what_is_not_plain_text_gets_a_clear_answer() {
    let (root, files) =
        with(&[("bin", b"\x7fELF\0"), ("old", b"a\ncaf\xe9"), ("pic", b"\x89PNG\r\n\x1a\n\0")]);
    assert!(std::process::Command::new("mkfifo").arg(root.path().join("pipe")).status().unwrap().success());
    for (path, words) in
        [("bin", "binary"), ("old", "line 2 is not UTF-8"), ("pipe", "a pipe"), (".", "a folder")]
    {
        refused(&files, "file_read", json!({"path": path}), InvalidInput, words);
        refused(&files, "file_edit", json!({"path": path, "old": "a", "new": "b"}), InvalidInput, words);
    }
    refused(&files, "file_write", json!({"path": "pipe", "content": ""}), InvalidInput, "a pipe");
    refused(&files, "file_read", json!({"path": "none"}), NotFound, "none");
    assert_eq!(ok(&files, "file_read", json!({"path": "old", "encoding": "latin1"})), "a\ncafé");
    let edit = |new| json!({"path": "old", "old": "é", "new": new, "encoding": "latin1"});
    refused(&files, "file_edit", edit("港"), InvalidInput, "lacks");
    ok(&files, "file_edit", edit("è"));
    assert_eq!(fs::read(root.path().join("old")).unwrap(), b"a\ncaf\xe8");
    let image = files.call("file_read", r#"{"path": "pic"}"#).wait().unwrap();
    assert_eq!(image.media()[0].media_type(), "image/png");
}

#[test]
fn a_huge_file_is_read_in_ranges() {
    let root = tempdir().unwrap();
    put(root.path(), "log", (1..=1000).map(|n| format!("line {n}\r\n")).collect::<String>());
    let files = tools![Files = Files::new(&root).unwrap().max_file_size(100)];
    refused(&files, "file_read", json!({"path": "log"}), InvalidInput, "start_line");
    refused(&files, "file_read", json!({"path": "log", "start_line": 2}), InvalidInput, "too large");
    assert_eq!(ok(&files, "file_read", json!({"path": "log", "start_line": 999})), "line 999\nline 1000\n");
    assert_eq!(ok(&files, "file_read", json!({"path": "log", "end_line": 1})), "line 1\n");
    assert!(text(&ok(&files, "file_search", json!({"pattern": "line"}))["notes"][0]).contains("too large"));
}

#[test]
fn a_long_result_is_cut_between_characters() {
    let (_root, files) = with(&[("f", "港湾\n".repeat(20_000).as_bytes())]);
    let output = files.call("file_read", r#"{"path": "f"}"#).wait().unwrap();
    assert!(output.as_str().len() <= 64 << 10 && output.as_str().contains("[cut"));
    assert!(!output.as_str().contains('\u{FFFD}'));
}

#[test]
fn an_edit_changes_no_other_byte() {
    let cases = [
        ("\u{FEFF}a\r\nb\r\nc\r\n", "\u{FEFF}x\r\ny\r\nz\r\nc\r\n"),
        ("0\na\r\nb\nc", "0\nx\r\ny\r\nz\nc"),
        ("0\r\na\nb\r\n", "0\r\nx\ny\nz\r\n"),
        ("a\rb\r", "x\ry\rz\r"),
    ];
    let wide = (utf16(cases[0].0), utf16(cases[0].1));
    for (before, after) in
        cases.map(|(before, after)| (before.into(), after.into())).into_iter().chain([wide])
    {
        let (root, files) = with(&[("f", &before)]);
        let diff = ok(&files, "file_edit", json!({"path": "f", "old": "a\nb", "new": "x\ny\nz"}));
        assert!(text(&diff).contains("-a\n-b\n+x\n+y\n+z\n"), "{diff}");
        assert_eq!(fs::read(root.path().join("f")).unwrap(), after);
    }
}

#[test]
fn an_edit_needs_one_match() {
    let (root, files) = with(&[("f", b"x\r\naaa\r\nx")]);
    for (old, words) in [("x", "lines 1 and 3"), ("aa", "2 times"), ("y", "not in it")] {
        refused(&files, "file_edit", json!({"path": "f", "old": old, "new": "z"}), InvalidInput, words);
    }
    ok(&files, "file_edit", json!({"path": "f", "old": "x", "new": "1\n2", "replace_all": true}));
    assert_eq!(fs::read(root.path().join("f")).unwrap(), b"1\r\n2\r\naaa\r\n1\r\n2");
}

#[test]
fn writes_are_atomic_keep_permissions_and_lose_no_edit() {
    let (root, files) = with(&[("f", b"0 1 2 3 4 5 6 7")]);
    let path = root.path().join("f");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();
    let opened_before = fs::File::open(&path).unwrap();
    std::thread::scope(|threads| {
        for n in 0..8 {
            let files = &files;
            threads.spawn(move || {
                ok(files, "file_edit", json!({"path": "f", "old": n.to_string(), "new": "x"}))
            });
        }
    });
    assert_eq!(fs::read(&path).unwrap(), b"x x x x x x x x");
    ok(&files, "file_write", json!({"path": "f", "content": "new"}));
    ok(&files, "file_write", json!({"path": "a/b/c", "content": "new"}));
    assert_eq!(std::io::read_to_string(opened_before).unwrap(), "0 1 2 3 4 5 6 7");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(
        paths(&ok(&files, "file_list", json!({"recursive": true}))["entries"]),
        ["a", "a/b", "a/b/c", "f"]
    );
}

#[test]
fn a_search_honours_ignore_files() {
    let (root, _) = with(&[
        (".gitignore", b"\xef\xbb\xbf*.log\r\n/target/\r\n"),
        ("src/.gitignore", b"!keep.log\n/made.rs"),
    ]);
    for path in [
        "a.rs",
        "a.log",
        ".git/a",
        "target/a.rs",
        "src/keep.log",
        "src/b.log",
        "src/made.rs",
        "src/x/made.rs",
    ] {
        put(root.path(), path, "needle");
    }
    let files = tools![read_only; Files::{file_read, file_list, file_search} = Files::new(&root).unwrap()];
    let found = |arguments| paths(&ok(&files, "file_search", arguments)["matches"]).join(" ");
    assert_eq!(found(json!({"pattern": "ne+dle"})), "a.rs src/keep.log src/x/made.rs");
    assert_eq!(found(json!({"pattern": "needle", "path": "src"})), "src/keep.log src/x/made.rs");
    assert_eq!(found(json!({"glob": "*.rs"})), "a.rs src/x/made.rs");
    assert_eq!(found(json!({"glob": "src/*.log"})), "src/keep.log");
    refused(&files, "file_search", json!({"pattern": "("}), InvalidInput, "unclosed");

    put(root.path(), "many", format!("{}needle\n", "港".repeat(500)).repeat(300));
    let many = ok(&files, "file_search", json!({"pattern": "needle", "path": "many"}));
    assert_eq!(many["notes"], json!(["Cut at 200 matches."]));
    assert_eq!(many["matches"][199]["text"], format!("…{}needle", "港".repeat(20)));
}

#[test]
fn arguments_made_from_the_schemas_break_nothing() {
    let (_root, files) = with(&[("a", b"a")]);
    for spec in files.specs() {
        // A made-up path seldom names a file, so a tool that needs one may never succeed.
        if let Err(error) = agent_core::testing::probe(&files, spec.name()).run() {
            assert!(error.to_string().starts_with("no call of"), "{error}");
        }
    }
}
