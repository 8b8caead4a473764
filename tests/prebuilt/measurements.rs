//! Prints the table of costs in `docs/prebuilt-costs.md`. Each cell is a process of its own, under a cap of
//! 1 GB and 30 s, in which every call has to succeed.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Instant;

use agent_core::{Catalog, tools};
use agent_tools::aws::Aws;
use agent_tools::calculator::calculator;
use agent_tools::code_mode::CodeMode;
use agent_tools::files::Files;
use agent_tools::memory::Memory;
use agent_tools::sandbox::Sandbox;
use agent_tools::shell::Shell;
use agent_tools::time::current_time;
use agent_tools::web::Web;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::hosts::host;
use crate::web::Server;
use crate::{eventually, ok, put};

const TOOLS: [(&str, &str); 23] = [
    ("file_read", "A file of 100 KB"),
    ("file_write", "90 KB"),
    ("file_edit", "A word in a file of 1.6 MB"),
    ("file_list", "100 files"),
    ("file_search", "100 files of 4 KB"),
    ("shell", "5,000 lines of output"),
    ("shell_output", "A search of 5,000 lines"),
    ("shell_stop", "A command that has 2 children"),
    ("web_fetch", "A page of 20 KB"),
    ("http_request", "A body of 200 KB"),
    ("sandbox_execute_code", "5,000 lines of output"),
    ("sandbox_output", "A search of 5,000 lines"),
    ("sandbox_write_file", "90 KB"),
    ("sandbox_read_file", "90 KB"),
    ("sandbox_list_files", "100 files"),
    ("calculator", "A logarithm and a sine to 100 places"),
    ("current_time", "It has one size"),
    ("memory_set", "1,600 characters"),
    ("memory_get", "1,600 characters"),
    ("memory_list", "100 keys"),
    ("memory_delete", "1,600 characters"),
    ("aws_call", "A reply of 100 KB, from a script in place of the CLI"),
    ("run_code", "A sort of 2,000 numbers"),
];

/// The catalog, and the arguments of its nth call.
fn prepare(tool: &str, scale: usize, calls: usize) -> (Catalog, Box<dyn Fn(usize) -> Value>) {
    let root = Path::new(".");
    let lines = move |bytes: usize| "let total = price * quantity + postage;\n".repeat(bytes * scale / 40);
    let print = format!("seq -f 'test_case_%g ... ok' {}", 5000 * scale);
    let same = |arguments: Value| Box::new(move |_| arguments.clone()) as Box<dyn Fn(usize) -> Value>;
    let page = "<h2>Tides</h2><p>High water is at <a href=/noon>noon</a>, and <b>low</b> at six.<table><tr><td>1<td>2</table>";
    let server = match tool {
        "web_fetch" => {
            Server::answering("200 OK\r\ncontent-type: text/html", page.repeat(20_000 * scale / page.len()))
        }
        _ => Server::answering("200 OK", lines(200_000)),
    };
    let catalog = match tool.split('_').next() {
        Some("file") => tools![Files = Files::new(root).unwrap()],
        Some("shell") => tools![Shell::{unattended} = Shell::new(root).max_background(calls)],
        Some("web" | "http") => tools![Web = Web::allow([&server.host])],
        Some("sandbox") => tools![Sandbox = Sandbox::new().unwrap()],
        Some("aws") => tools![Aws = Aws::allow(["s3:ListBuckets"]).unwrap().program("./aws")],
        Some("run") => Catalog::new().merge(CodeMode::new(Catalog::new())).unwrap(),
        _ => tools![calculator, current_time, Memory = Memory::new()],
    };
    let bash = |code: &str| json!({"language": "bash", "code": code});
    let arguments = match tool {
        "file_read" => {
            put(root, "f", lines(100_000));
            same(json!({"path": "f"}))
        }
        "file_write" | "sandbox_write_file" => {
            Box::new(move |n: usize| json!({"path": n.to_string(), "content": lines(90_000)}))
        }
        "file_edit" => {
            (0..calls).for_each(|n| put(root, &n.to_string(), lines(1_600_000) + "word"));
            Box::new(|n: usize| json!({"path": n.to_string(), "old": "word", "new": "other"}))
        }
        "file_list" | "file_search" => {
            (0..100 * scale).for_each(|n| put(root, &format!("{}/{n}", n / 20), lines(4000 / scale)));
            same(if tool == "file_list" { json!({"recursive": true}) } else { json!({"pattern": r"fn \w+"}) })
        }
        "shell" => same(json!({"command": print})),
        "shell_output" | "sandbox_output" => {
            match tool {
                "shell_output" => ok(&catalog, "shell", json!({"command": print})),
                _ => ok(&catalog, "sandbox_execute_code", bash(&print)),
            };
            same(json!({"pattern": "FAILED"}))
        }
        "shell_stop" => {
            let start = |n: usize| {
                let command = format!("for _ in $(seq {}); do sleep 300 & done; : >{n}; wait", 2 * scale);
                let begun = ok(&catalog, "shell", json!({"command": command, "background": true}));
                eventually(|| root.join(n.to_string()).exists());
                json!({"id": begun["id"]})
            };
            let ids: Vec<Value> = (0..calls).map(start).collect();
            Box::new(move |n: usize| ids[n].clone())
        }
        "web_fetch" | "http_request" => same(json!({"url": server.url})),
        "sandbox_execute_code" => same(bash(&print)),
        "sandbox_read_file" => {
            ok(&catalog, "sandbox_write_file", json!({"path": "f", "content": lines(90_000)}));
            same(json!({"path": "f"}))
        }
        "sandbox_list_files" => {
            ok(&catalog, "sandbox_execute_code", bash(&format!("touch $(seq {})", 100 * scale)));
            same(json!({}))
        }
        "calculator" => same(json!({"expression": format!("ln(3) + sin(2) to {} dp", 100 * scale)})),
        "current_time" => same(json!({"timezone": "Asia/Tokyo"})),
        "memory_set" => Box::new(move |n: usize| json!({"key": n.to_string(), "value": lines(1600)})),
        "memory_get" | "memory_delete" => {
            for n in 0..calls {
                ok(&catalog, "memory_set", json!({"key": n.to_string(), "value": lines(1600)}));
            }
            Box::new(|n: usize| json!({"key": n.to_string()}))
        }
        "memory_list" => {
            for n in 0..100 * scale {
                ok(&catalog, "memory_set", json!({"key": n.to_string(), "value": ""}));
            }
            same(json!({}))
        }
        "aws_call" => {
            put(
                root,
                "reply",
                json!({"Buckets": vec![json!({"Name": "a".repeat(38)}); 2000 * scale]}).to_string(),
            );
            put(root, "aws", "#!/bin/sh\ncat reply");
            std::fs::set_permissions("aws", PermissionsExt::from_mode(0o755)).unwrap();
            same(json!({"service": "s3", "operation": "ListBuckets"}))
        }
        _ => same(
            json!({"code": format!("return Array.from({{length: {}}}, Math.random).sort((a, b) => a - b)[0]", 2000 * scale)}),
        ),
    };
    (catalog, arguments)
}

fn measure(tool: &str, scale: usize, calls: usize) {
    let (catalog, arguments) = prepare(tool, scale, calls);
    let arguments: Vec<String> = (0..calls).map(|n| arguments(n).to_string()).collect();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let began = Instant::now();
    let outcomes =
        runtime.block_on(join_all(arguments.iter().map(|given| catalog.call(tool, given).into_future())));
    let millis = began.elapsed().as_millis();
    outcomes.into_iter().for_each(|outcome| drop(outcome.unwrap()));
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse::<u64>().ok());
    std::fs::write("measured", format!("{millis} ms, {} MB", peak.unwrap() / 1000)).unwrap();
}

#[test]
#[ignore = "a measurement, which needs bubblewrap"]
fn each_tool_alone_and_forty_at_once() {
    if let Ok(case) = std::env::var("CASE") {
        let (tool, scale, calls): (String, _, _) = serde_json::from_str(&case).unwrap();
        return measure(&tool, scale, calls);
    }
    for (tool, size) in TOOLS {
        let cells = [(1, 1), (10, 1), (1, 40), (10, 40)].map(|(scale, calls)| {
            let folder = tempfile::tempdir().unwrap();
            let mut host = host(&["timeout", "30", "prlimit", "--data=1000000000"], folder.path());
            let output = host.env("CASE", json!([tool, scale, calls]).to_string()).output().unwrap();
            std::fs::read_to_string(folder.path().join("measured"))
                .unwrap_or_else(|_| panic!("{tool}: {output:?}"))
        });
        println!("| `{tool}` | {size} | {} |", cells.join(" | "));
    }
}
