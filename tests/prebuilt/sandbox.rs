//! Isolation is tried only against files and listeners that the test made.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::testing::ScriptedModel;
use agent_core::tool::ToolErrorKind::{Failed, Forbidden, InvalidInput, NotFound};
use agent_core::{Agent, BoxFuture, Catalog, ToolError, tools};
use agent_tools::sandbox::{Backend, Job, Output, Sandbox};
use serde_json::{Value, json};

use crate::{call_as, eventually, ok, paths, put, refused, text};

fn real(set: impl FnOnce(Sandbox) -> Sandbox) -> Catalog {
    tools![Sandbox = set(Sandbox::new().unwrap())]
}

fn run(sandbox: &Catalog, language: &str, code: &str) -> Value {
    ok(sandbox, "sandbox_execute_code", json!({"language": language, "code": code}))
}

/// Notes each workspace, and runs no code.
#[derive(Default)]
pub(crate) struct Watched(Arc<Mutex<Vec<PathBuf>>>);

impl Backend for Watched {
    fn execute<'a>(&'a self, job: Job<'a>) -> BoxFuture<'a, Result<Output, ToolError>> {
        self.0.lock().unwrap().push(job.workspace.to_owned());
        Box::pin(async { Ok(Output::default()) })
    }
}

#[test]
fn the_direct_calls_of_each_owner_have_their_own_workspace() {
    let sandbox = || Sandbox::with_backend(Watched(Arc::default()));
    for (sandbox, read_by_bo) in [(sandbox(), Err(NotFound)), (sandbox().shared(), Ok(json!("x")))] {
        let sandbox = tools![Sandbox = sandbox];
        call_as("ada", &sandbox, "sandbox_write_file", &json!({"path": "a", "content": "x"})).unwrap();
        assert_eq!(call_as("ada", &sandbox, "sandbox_read_file", &json!({"path": "a"})), Ok(json!("x")));
        assert_eq!(call_as("bo", &sandbox, "sandbox_read_file", &json!({"path": "a"})), read_by_bo);
    }
}

#[test]
fn a_large_workspace_is_not_removed_on_the_runtime() {
    let seen = Arc::<Mutex<Vec<PathBuf>>>::default();
    let sandbox = Sandbox::with_backend(Watched(seen.clone())).with_file("large", vec![0; 17 << 20]);
    let model =
        ScriptedModel::new().call("sandbox_execute_code", json!({"language": "bash", "code": ""})).text("");
    let agent = Agent::builder(model).tools(tools![Sandbox = sandbox]).build().unwrap();
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(1).build().unwrap();
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = Mutex::new(Some(released));
    // Once the call is over, the one blocking thread is kept busy.
    let run = agent.run("Go").on_event(move |event| {
        if matches!(event, agent_core::agent::Event::CallFinished(_)) {
            let released = released.lock().unwrap().take().unwrap();
            tokio::task::spawn_blocking(move || released.recv());
        }
    });
    runtime.block_on(async { drop(run.await.unwrap()) });
    let workspace = seen.lock().unwrap()[0].clone();
    assert!(workspace.exists());
    drop(release);
    eventually(|| !workspace.exists());
}

#[test]
fn each_run_has_a_workspace_that_is_removed_afterwards() {
    let seen = Arc::<Mutex<Vec<PathBuf>>>::default();
    let sandbox = tools![Sandbox = Sandbox::with_backend(Watched(seen.clone())).with_file("given", "1")];
    let code = json!({"language": "bash", "code": ""});
    for file in ["a/b", "c"] {
        let model = ScriptedModel::new()
            .call("sandbox_write_file", json!({"path": file, "content": "x"}))
            .call("sandbox_execute_code", &code)
            .call("sandbox_list_files", json!({"recursive": true}))
            .text("Done.");
        let result = Agent::builder(model).tools(&sandbox).build().unwrap().run("Go").wait().unwrap();
        let listing: Value = result.tool_calls[2].outcome.as_ref().unwrap().decode().unwrap();
        assert_eq!(paths(&listing["entries"]).join(" "), if file == "c" { "c given" } else { "a a/b given" });
    }
    ok(&sandbox, "sandbox_execute_code", code);
    let seen = seen.lock().unwrap();
    eventually(|| !seen[0].exists() && !seen[1].exists());
    assert!(seen[2].join("given").exists());
    drop(sandbox);
    eventually(|| !seen[2].exists());
}

#[test]
#[ignore = "needs bubblewrap and node"]
fn three_languages_share_the_workspace_with_the_file_tools() {
    let sandbox = real(|sandbox| sandbox);
    ok(&sandbox, "sandbox_write_file", json!({"path": "lib/m.py", "content": "N = 6"}));
    let python =
        "from lib.m import N\nopen('lib/n.json', 'w').write(str(N))\nopen('lib/m.py', 'a').write('!')";
    assert_eq!(run(&sandbox, "python", python), json!({"stdout": "", "stderr": "", "exit_code": 0}));
    assert_eq!(run(&sandbox, "javascript", "console.log(require('./lib/n.json') * 7)")["stdout"], "42\n");
    let bash = run(&sandbox, "bash", "cat\necho 港 | awk '{print}'; echo bad >&2; exit 3");
    assert_eq!(bash, json!({"stdout": "港\n", "stderr": "bad\n", "exit_code": 3}));
    assert_eq!(ok(&sandbox, "sandbox_read_file", json!({"path": "/workspace/lib/m.py"})), "N = 6!");
    assert_eq!(paths(&ok(&sandbox, "sandbox_list_files", json!({}))["entries"]), ["lib"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_of_the_host_is_in_reach() {
    let sandbox = real(|sandbox| sandbox);
    let outside = tempfile::tempdir().unwrap();
    put(outside.path(), "note", "secret");
    let note = outside.path().join("note").display().to_string();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    for (code, complaint) in [
        (format!("cat {note}"), "No such file"),
        (format!("echo x >/dev/tcp/127.0.0.1/{port}"), "refused"),
        ("touch /made".into(), "Read-only"),
    ] {
        assert!(text(&run(&sandbox, "bash", &code)["stderr"]).contains(complaint), "{code}");
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());

    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    let seen =
        run(&sandbox, "bash", "env; cat /proc/1/environ /proc/self/status; grep ' /usr ' /proc/mounts");
    let seen = text(&seen["stdout"]);
    assert!(
        !seen.contains("CARGO") && seen.contains("CapEff:\t0000000000000000") && seen.contains(" ro,"),
        "{seen}"
    );
    assert_eq!(run(&sandbox, "bash", "ls /proc/self/fd")["stdout"], "0\n1\n2\n3\n");

    run(&sandbox, "bash", &format!("ln -s {note} link; mkfifo pipe"));
    refused(&sandbox, "sandbox_read_file", json!({"path": "link"}), Forbidden, "outside");
    refused(&sandbox, "sandbox_write_file", json!({"path": "link", "content": ""}), Forbidden, "outside");
    refused(&sandbox, "sandbox_read_file", json!({"path": "pipe"}), InvalidInput, "pipe");
    assert_eq!(std::fs::read(note).unwrap(), b"secret");
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_limits_hold() {
    let sandbox = real(|it| it.max_memory(64 << 20).max_processes(10).max_file_size(4096).max_output(500));
    assert!(text(&run(&sandbox, "python", "bytearray(100 << 20)")["stderr"]).contains("MemoryError"));
    let shared = "import mmap, time\nm = mmap.mmap(-1, 100 << 20)\nfor _ in range(100): m.write(bytes(1 << 20))\ntime.sleep(20)";
    let several = "import os, time\nos.fork(); os.fork()\nkept = b'x' * (30 << 20)\ntime.sleep(20)";
    for code in [shared, several] {
        assert_eq!(run(&sandbox, "python", code)["stopped"], "It used more than 64 MiB of memory.");
    }
    let many = "import subprocess\nfor n in range(30):\n  subprocess.Popen(['sleep', '20']); print(n)";
    let many = run(&sandbox, "python", many);
    assert!(
        text(&many["stdout"]).ends_with("\n7\n") && text(&many["stderr"]).contains("unavailable"),
        "{many}"
    );
    assert_eq!(run(&sandbox, "bash", "head -c 9999 /dev/zero >big; wc -c <big")["stdout"], "4096\n");
    let long = run(&sandbox, "bash", "seq 100000");
    assert!(text(&long["stdout"]).len() <= 500 && text(&long["stdout"]).ends_with("\n100000\n"));
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_outlives_a_call() {
    let sandbox = real(|sandbox| sandbox.timeout(Duration::from_secs(2)));
    let holder = "exec 9>lock; flock -n 9 && echo free; setsid sleep 60 &";
    let slow = run(&sandbox, "bash", &format!("{holder} sleep 60"));
    assert_eq!((text(&slow["stdout"]), text(&slow["stopped"])), ("free\n", "It timed out after 2s."));
    for _ in 0..2 {
        assert_eq!(run(&sandbox, "bash", holder)["stdout"], "free\n");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_outlives_a_host_that_is_killed() {
    if std::env::var_os("IS_THE_HOST").is_some() {
        run(&real(|sandbox| sandbox), "bash", "exec 9>taking; flock 9; mv taking held; sleep 60");
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut host = std::process::Command::new(std::env::current_exe().unwrap());
    host.args(["--ignored", "a_host_that_is_killed"]).env("IS_THE_HOST", "1").env("TMPDIR", folder.path());
    let mut host = host.stdout(std::process::Stdio::null()).spawn().unwrap();
    let held = || {
        let mut made = std::fs::read_dir(&folder).unwrap().flatten();
        made.find_map(|sandbox| std::fs::File::open(sandbox.path().join("workspace/held")).ok())
    };
    eventually(|| held().is_some_and(|file| file.try_lock().is_err()));
    host.kill().unwrap();
    host.wait().unwrap();
    eventually(|| held().unwrap().try_lock().is_ok());
}

#[test]
#[ignore = "needs bubblewrap"]
fn code_cannot_make_its_workspace_stay() {
    let seen = Arc::<Mutex<Option<PathBuf>>>::default();
    let noted = seen.clone();
    let spec = agent_core::tool::ToolSpec::new("note", "Note the run's folder.", json!({"properties": {}}));
    let note = agent_core::tool::DynamicTool::new(spec, move |_: Value, ctx| {
        *noted.lock().unwrap() = ctx.run_folder().unwrap();
        async { Ok("".into()) }
    });
    let code = "import os\nfor _ in range(3000):\n  os.mkdir('d'); os.chdir('d'); os.chmod('..', 0)";
    let model = ScriptedModel::new()
        .call("sandbox_execute_code", json!({"language": "python", "code": code}))
        .call("note", "{}")
        .text("");
    let agent = Agent::builder(model).tools(real(|sandbox| sandbox)).tools(note).build().unwrap();
    let result = agent.run("Go").wait().unwrap();
    assert_eq!(result.tool_calls[0].outcome.as_ref().unwrap().decode::<Output>().unwrap().exit_code, Some(0));
    eventually(|| !seen.lock().unwrap().as_ref().unwrap().exists());
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_workspace_cannot_grow_without_end() {
    let sandbox = real(|sandbox| sandbox.max_workspace(1 << 20).max_memory(64 << 20));
    let fill = |name| format!("for ((n = 0; ; n++)); do : >{name}$n; done");
    assert!(text(&run(&sandbox, "bash", &fill("a"))["stopped"]).contains("Delete files"));
    refused(&sandbox, "sandbox_write_file", json!({"path": "more", "content": ""}), Failed, "full");
    assert_eq!(run(&sandbox, "bash", "rm a0")["exit_code"], 0);
    assert!(text(&run(&sandbox, "bash", &fill("b"))["stopped"]).contains("emptied"));
    assert_eq!(run(&sandbox, "bash", "ls"), json!({"stdout": "", "stderr": "", "exit_code": 0}));
    for file in ["os.memfd_create('m')", "os.open('.', os.O_TMPFILE | os.O_RDWR)"] {
        let code =
            format!("import os, time\nfor _ in range(100): os.write({file}, bytes(1 << 20))\ntime.sleep(20)");
        assert_eq!(run(&sandbox, "python", &code)["stopped"], "It used more than 64 MiB of memory.");
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_output_is_lost() {
    let sandbox = real(|sandbox| sandbox);
    for _ in 0..20 {
        assert_eq!(
            run(&sandbox, "bash", "exec > >(tee log) 2>&1; echo one; echo two")["stdout"],
            "one\ntwo\n"
        );
    }
    let query = json!({"id": run(&sandbox, "bash", "seq 10000 30000")["id"], "pattern": "^20000$"});
    assert_eq!(ok(&sandbox, "sandbox_output", query.clone())["stdout"]["text"], "60000: 20000\n");
    assert_eq!(call_as("bo", &sandbox, "sandbox_output", &query), Err(NotFound));
}

#[test]
#[ignore = "needs bubblewrap"]
fn code_outlives_the_thread_that_began_its_call() {
    let sandbox = real(|sandbox| sandbox);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let code =
        json!({"language": "bash", "code": ": >begun; until [ -e go ]; do sleep 0.02; done"}).to_string();
    let mut call = Box::pin(sandbox.call("sandbox_execute_code", &code).into_future());
    let has_begun =
        async { while sandbox.call("sandbox_read_file", r#"{"path": "begun"}"#).await.is_err() {} };
    std::thread::scope(|threads| {
        let begin = async {
            tokio::select! {
                outcome = &mut call => panic!("{outcome:?}"),
                () = has_begun => {}
            }
        };
        threads.spawn(|| runtime.block_on(begin)).join().unwrap();
    });
    ok(&sandbox, "sandbox_write_file", json!({"path": "go", "content": ""}));
    assert_eq!(runtime.block_on(call).unwrap().decode::<Output>().unwrap().exit_code, Some(0));
}
