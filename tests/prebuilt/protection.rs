//! What the file tools keep from a model, and what a write leaves as it was.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use agent_core::tool::ToolErrorKind::{Conflict, Failed, Forbidden, InvalidInput, NotFound};
use agent_core::tools;
use agent_tools::files::Files;
use serde_json::{Value, json};

use crate::files::{utf16, with};
use crate::{ok, paths, put, refused, text};

fn write(path: &str, content: &str) -> Value {
    json!({"path": path, "content": content})
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({"path": path, "old": old, "new": new})
}

#[test]
fn secrets_are_refused_by_name_until_the_host_allows_them() {
    let secrets = [
        ".env",
        "app/.ENV.local",
        "prod.env",
        "tls/site.key",
        "site:443.pem",
        ".ssh/work",
        "id_ed25519",
        ".aws/credentials",
    ];
    let harmless =
        [".env.example", "app/.env.local.sample", "id_ed25519.pub", "src/env.rs", "py/.env/lib.py"];
    let (root, files) = with(&[]);
    secrets.iter().chain(&harmless).for_each(|path| put(root.path(), path, "KEY=1"));
    put(root.path(), "settings", "OTHER=2");
    symlink(".env", root.path().join("notes")).unwrap();
    symlink("settings", root.path().join(".envrc")).unwrap();
    for path in secrets.into_iter().chain(["notes", ".envrc", "src/../.env"]) {
        refused(&files, "file_read", json!({"path": path}), Forbidden, "secrets");
        refused(&files, "file_search", json!({"path": path, "pattern": "="}), Forbidden, "secrets");
        refused(&files, "file_edit", edit(path, "=", ":"), Forbidden, "secrets");
        refused(&files, "file_write", write(path, ""), Forbidden, "secrets");
    }
    harmless.iter().for_each(|path| assert_eq!(ok(&files, "file_read", json!({"path": path})), "KEY=1"));
    let found = ok(&files, "file_search", json!({"pattern": "KEY"}));
    assert_eq!(paths(&found["matches"]).len(), harmless.len());
    assert_eq!(found["notes"].as_array().unwrap().len(), secrets.len());

    let allowing = |glob| tools![Files = Files::new(&root).unwrap().allow_secrets([glob]).unwrap()];
    assert_eq!(ok(&allowing("tls/*.key"), "file_read", json!({"path": "tls/site.key"})), "KEY=1");
    refused(&allowing("tls/*.key"), "file_read", json!({"path": ".env"}), Forbidden, "secrets");
    secrets
        .iter()
        .for_each(|path| assert_eq!(ok(&allowing("*"), "file_read", json!({"path": path})), "KEY=1"));
}

#[test]
fn nothing_of_git_is_written() {
    let (root, files) =
        with(&[(".git/config", b"a"), (".git/hooks/x", b""), ("tools/push", b"a"), ("sub/.git", b"a")]);
    ["bare/HEAD", "bare/objects/x", "bare/refs/x"].iter().for_each(|path| put(root.path(), path, "a"));
    symlink(".git/hooks", root.path().join("hooks")).unwrap();
    symlink("../../tools/push", root.path().join(".git/hooks/pre-push")).unwrap();
    let spellings = ".git/hooks/pre-commit .GIT/config .git./config git~1/config .g\u{200C}it/config \
        .git::$INDEX_ALLOCATION/config tools/../.git/config hooks/pre-commit sub/.git new/.git/config bare/config \
        tools/push .git/hooks/pre-push";
    for path in spellings.split(' ') {
        refused(&files, "file_write", write(path, "b"), Forbidden, ".git");
        refused(&files, "file_edit", edit(path, "a", "b"), Forbidden, ".git");
    }
    assert_eq!(ok(&files, "file_read", json!({"path": ".git/config"})), "a");
    for path in [".gitignore", ".github/ci.yml", "tools/other"] {
        ok(&files, "file_write", write(path, "b"));
    }
}

#[test]
fn a_replaced_file_is_saved_as_it_was() {
    let cases: [(&[u8], &str, &[u8]); 9] = [
        (b"\xef\xbb\xbfa\r\nb\r\n", "a\nx\nb\n", b"\xef\xbb\xbfa\r\nx\r\nb\r\n"),
        (b"\xef\xbb\xbfa\r\n", "\u{FEFF}b\r\nc\n", b"\xef\xbb\xbfb\r\nc\n"),
        (b"a\n", "b\r\n", b"b\r\n"),
        (b"a\rb\r", "b\nc\n", b"b\rc\r"),
        (b"a\r\nb\nc\r\nd", "a\nb\nx\nc\nd\ne", b"a\r\nb\nx\nc\r\nd\r\ne"),
        (b"a\r\r\nb\n", "a\r\nb\n", b"a\r\r\nb\n"),
        (&utf16("\u{FEFF}a\r\n"), "é\n", &utf16("\u{FEFF}é\r\n")),
        (b"\0\xff\r\n", "é\n", "é\n".as_bytes()),
        (b"caf\xe9\r\n", "tea\n", b"tea\r\n"),
    ];
    for (before, content, after) in cases {
        let (root, files) = with(&[("f", before)]);
        ok(&files, "file_write", write("f", content));
        assert_eq!(fs::read(root.path().join("f")).unwrap(), after, "{content:?}");
    }
    let (root, files) = with(&[("f", b"caf\xe9")]);
    refused(&files, "file_write", write("f", "thé"), InvalidInput, "`encoding`");
    ok(&files, "file_write", json!({"path": "f", "content": "thé", "encoding": "latin1"}));
    assert_eq!(fs::read(root.path().join("f")).unwrap(), b"th\xe9");
}

#[test]
fn a_lone_cr_is_no_line_ending_among_others() {
    for ending in ["\n", "\r\n"] {
        let (root, files) = with(&[("f", "a\nprint('x\ry')\n".replace('\n', ending).as_bytes())]);
        assert_eq!(ok(&files, "file_read", json!({"path": "f", "start_line": 2})), "print('x\ry')\n");
        ok(&files, "file_edit", edit("f", "print(", "# note\nprint("));
        ok(&files, "file_edit", edit("f", "x\ry", "x\rz"));
        let after = fs::read_to_string(root.path().join("f")).unwrap();
        assert_eq!(after, "a\n# note\nprint('x\rz')\n".replace('\n', ending));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_is_reached_as_it_is_listed() {
    let (root, files) = with(&[]);
    let named =
        |bytes| root.path().join(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes));
    fs::write(named(b"caf\xe9"), "a").unwrap();
    assert_eq!(paths(&ok(&files, "file_list", json!({}))["entries"]), ["caf\u{FFFD}"]);
    assert_eq!(ok(&files, "file_read", json!({"path": "caf\u{FFFD}"})), "a");
    ok(&files, "file_write", write("caf\u{FFFD}", "b"));
    assert_eq!(
        (fs::read(named(b"caf\xe9")).unwrap(), fs::read_dir(&root).unwrap().count()),
        (b"b".into(), 1)
    );
    fs::write(named(b"caf\xe8"), "c").unwrap();
    refused(&files, "file_write", write("caf\u{FFFD}", "d"), InvalidInput, "Several");
}

#[test]
fn a_protected_or_linked_file_is_refused_and_growth_is_bounded() {
    let (root, files) = with(&[("locked", b"a"), ("linked", b"a")]);
    fs::set_permissions(root.path().join("locked"), fs::Permissions::from_mode(0o444)).unwrap();
    fs::hard_link(root.path().join("linked"), root.path().join("twin")).unwrap();
    for (path, cause) in [("locked", "write-protected"), ("linked", "hard link")] {
        refused(&files, "file_write", write(path, "b"), Forbidden, cause);
        refused(&files, "file_edit", edit(path, "a", "b"), Forbidden, cause);
        assert_eq!(fs::read(root.path().join(path)).unwrap(), b"a");
    }
    let files = tools![Files = Files::new(&root).unwrap().max_growth(10_000)];
    ok(&files, "file_write", write("a", &"x".repeat(9000)));
    refused(&files, "file_write", write("b", "x"), Failed, "10000 bytes");
    ok(&files, "file_write", write("a", ""));
    ok(&files, "file_write", write("b", "x"));
}

#[test]
#[ignore = "needs setfacl and setfattr"]
fn a_write_keeps_the_acl_and_the_attributes_and_gains_none() {
    let (root, files) = with(&[("own", b"a"), ("plain", b"a")]);
    let shell = |script| {
        let output = Command::new("sh").args(["-ec", script]).current_dir(&root).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    shell(
        "setfacl -m g:4242:--- own; setfattr -n user.tag -v x own; chmod 640 plain; setfacl -dm u:4243:rw .",
    );
    let described = || shell("getfacl -n own plain; getfattr -d own plain");
    let before = described();
    assert!(before.contains("group:4242:---") && before.contains("user.tag"));
    for path in ["own", "plain"] {
        ok(&files, "file_edit", edit(path, "a", "b"));
        ok(&files, "file_write", write(path, "c"));
    }
    assert_eq!(described(), before);
}

#[test]
fn the_approver_sees_a_diff_and_approves_only_that() {
    let lines: String = (1..=40).map(|n| format!("{n}{}\n", if n % 20 == 5 { "!" } else { "" })).collect();
    let (root, files) = with(&[("f", lines.as_bytes())]);
    let files = files.with_confirmation(|_| true).unwrap();
    let shown = Arc::new(Mutex::new(Vec::new()));
    let call = |name, arguments: Value, meanwhile: Option<&'static str>| {
        let shown = shown.clone();
        let root = root.path().to_owned();
        let approve = move |call: agent_core::tool::PendingCall| {
            shown.lock().unwrap().push(call.preview.unwrap());
            meanwhile.inspect(|content| put(&root, "f", content));
            async { true }
        };
        files.call(name, &arguments.to_string()).approve(approve).wait().map_err(|error| error.kind())
    };
    assert_eq!(call("file_edit", edit("none", "a", "b"), None).unwrap_err(), NotFound);
    assert_eq!(call("file_edit", edit("f", "none", "b"), None).unwrap_err(), InvalidInput);
    let diff =
        call("file_edit", json!({"path": "f", "old": "!", "new": "\n+", "replace_all": true}), None).unwrap();
    call("file_write", write("g", "new"), None).unwrap();
    let both = "--- f\n+++ f\n@@ -2,7 +2,8 @@\n 2\n 3\n 4\n-5!\n+5\n++\n 6\n 7\n 8\n\
        @@ -22,7 +23,8 @@\n 22\n 23\n 24\n-25!\n+25\n++\n 26\n 27\n 28\n";
    assert_eq!(diff.as_str(), both);
    assert_eq!(
        *shown.lock().unwrap(),
        [both, "--- g\n+++ g\n@@ -0,0 +1 @@\n+new\n\\ No newline at end of file\n"]
    );

    assert_eq!(call("file_edit", edit("f", "40", "x"), Some("40 and more")).unwrap_err(), Conflict);
    assert_eq!(call("file_write", write("f", "x"), Some("theirs")).unwrap_err(), Conflict);
    assert_eq!(fs::read(root.path().join("f")).unwrap(), b"theirs");
}

#[test]
fn an_edit_does_not_undo_what_another_writer_did_meanwhile() {
    let (root, files) = with(&[("f", ("old\n".to_owned() + &"filler\n".repeat(300_000)).as_bytes())]);
    let is_done = AtomicBool::new(false);
    let path = root.path().join("f");
    std::thread::scope(|threads| {
        threads.spawn(|| {
            while !is_done.load(Ordering::SeqCst) {
                fs::OpenOptions::new().append(true).open(&path).unwrap().write_all(b"x").unwrap();
            }
        });
        // A busy machine can hold the writer up for a whole edit, so there are several.
        let conflict = (0..20).find_map(|n| {
            let outcome = files.call("file_edit", &edit("f", "old", &format!("old{n}")).to_string()).wait();
            outcome.err()
        });
        is_done.store(true, Ordering::SeqCst);
        assert_eq!(conflict.map(|error| error.kind()), Some(Conflict));
    });
}

#[test]
fn a_search_names_what_it_could_not_read() {
    let long = format!("{} needle é", "a".repeat(600_000));
    let (_root, files) = with(&[
        ("bare", &utf16("needle")),
        ("long", long.as_bytes()),
        ("nul", b"needle\0"),
        ("wide", &utf16("\u{FEFF}needle")),
    ]);
    let found = ok(&files, "file_search", json!({"pattern": "ne+dle"}));
    assert_eq!(paths(&found["matches"]), ["long", "wide"]);
    assert!(text(&found["matches"][0]["text"]).ends_with("aa needle é"));
    assert!(
        text(&found["notes"][0]).starts_with("Skipped bare:")
            && text(&found["notes"][1]).starts_with("Skipped nul:")
    );
    let in_long = |pattern| ok(&files, "file_search", json!({"pattern": pattern, "path": "long"}));
    assert_eq!(paths(&in_long("needle é$")["matches"]), ["long"]);
    assert_eq!(in_long("^needle"), json!({"matches": []}));
    assert!(text(&in_long(r"\bthread\b")["notes"][0]).contains("(?-u:"));
}
