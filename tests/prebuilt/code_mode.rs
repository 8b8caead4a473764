use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::agent::{Flow, Hook, Limits, RunInfo};
use agent_core::testing::ScriptedModel;
use agent_core::tool::PendingCall;
use agent_core::tool::ToolErrorKind::Failed;
use agent_core::{Agent, Catalog, tool, tools};
use agent_tools::code_mode::CodeMode;
use serde_json::{Value, json};

use crate::{ok, refused, text};

struct User(&'static str);

#[derive(Default)]
struct Bank(Mutex<Vec<u64>>);

#[tool]
impl Bank {
    /// Give a number back.
    #[tool(read_only)]
    fn echo(&self, #[arg(range(min = 1))] n: u64) -> u64 {
        n
    }

    /// Wait, and give a long text.
    #[tool(read_only)]
    async fn statement(&self, millis: u64) -> String {
        tokio::time::sleep(Duration::from_millis(millis)).await;
        "x".repeat(200_000)
    }

    /// Pay a sum.
    #[tool(after = Self::echo, confirmation = |sum| *sum > 100)]
    fn pay(&self, sum: u64) {
        self.0.lock().unwrap().push(sum);
    }
}

/// Name the user.
#[tool(read_only)]
fn who(#[context] user: &User) -> &'static str {
    user.0
}

fn bank(set: impl FnOnce(CodeMode) -> CodeMode) -> (Arc<Bank>, Catalog) {
    let bank = Arc::new(Bank::default());
    (bank.clone(), Catalog::new().merge(set(CodeMode::new(tools![Bank = bank]))).unwrap())
}

fn run(catalog: &Catalog, code: &str) -> Value {
    ok(catalog, "run_code", json!({"code": code}))
}

#[track_caller]
fn fails(catalog: &Catalog, code: &str, words: &str) {
    refused(catalog, "run_code", json!({"code": code}), Failed, words);
}

#[test]
fn a_script_calls_tools_and_returns_a_value() {
    let (_, catalog) = bank(|mode| mode);
    let many = "const all = await Promise.all(Array.from({length: 30}, (_, i) => tools.echo({n: i + 1})));
        return {sum: all.reduce((a, b) => a + b), length: (await tools.statement({millis: 0})).length} // done";
    assert_eq!(run(&catalog, many), json!({"sum": 465, "length": 200_000}));
    assert_eq!(run(&catalog, "return tools.echo({n: await tools.echo({n: 2n ** 64n - 1n})})"), u64::MAX);
    assert_eq!(
        run(&catalog, "try { await tools.echo({n: 0}) } catch (e) { return e.kind }"),
        "invalid_input"
    );
    assert_eq!(run(&catalog, "console.log('a', {b: new Set([1])}); return 2"), "a {\"b\":[1]}\nReturned: 2");
    let doors = "return [typeof require, typeof fetch, typeof process, typeof std, typeof os, typeof send]";
    assert_eq!(run(&catalog, doors), json!(vec!["undefined"; 6]));
    assert!(text(&run(&catalog, "for (let i = 0; i < 9999; i++) console.log('港湾')")).ends_with("log]"));
}

#[test]
fn a_fault_is_explained() {
    let (bank, catalog) = bank(|mode| mode);
    fails(&catalog, "1;\nreturn )", "(line 2)");
    fails(
        &catalog,
        "await tools.pay({sum: 1});\n\nawait tools.echo({n: 0})",
        "(line 3)\nThese calls had succeeded: 1 of pay",
    );
    fails(&catalog, "await tools.nope()", "no tool named nope");
    fails(&catalog, "await tools.echo({n: NaN})", "n is NaN");
    fails(&catalog, "return {a: tools.echo({n: 1})}", "await it");
    fails(&catalog, "tools.echo({n: 0}); return 1", "nothing awaited");
    fails(&catalog, "await new Promise(() => {})", "nothing will settle");
    fails(&catalog, "await import('os')", "os");
    fails(&catalog, "throw {code: 7}", "{\"code\":7}");
    run(&catalog, "[2].forEach(async (n) => tools.pay({sum: await tools.echo({n})}))");
    assert_eq!(*bank.0.lock().unwrap(), [1, 2]);
}

#[test]
fn a_runaway_script_is_stopped() {
    let (_, catalog) = bank(|mode| mode.timeout(Duration::from_millis(500)));
    for code in [
        "for (;;) try { for (;;); } catch {}",
        "for (;;) await null",
        "const again = () => { Promise.resolve().then(again).catch(again) }; again()",
        "/(a+)+$/.test('a'.repeat(60) + 'b')",
        "throw {toJSON() { for (;;); }, toString() { for (;;); }}",
    ] {
        fails(&catalog, code, "computing for 500ms");
    }
    assert_eq!(run(&catalog, "await tools.statement({millis: 800}); return 1"), 1);

    let (_, catalog) = bank(|mode| mode.max_memory(4 << 20).max_calls(3));
    fails(&catalog, "const all = []; for (;;) all.push('x'.repeat(1e5) + all.length)", "out of memory");
    fails(&catalog, "let all = null; for (;;) all = {all}", "out of memory");
    fails(&catalog, "const f = () => f() + 1; f()", "stack");
    fails(&catalog, "JSON.parse('['.repeat(1e6))", "");
    fails(&catalog, "for (;;) await tools.echo({n: 1})", "may make 3 calls");
}

#[test]
fn the_bounded_built_ins_give_what_they_should() {
    let (_, catalog) = bank(|mode| mode);
    let code = "return [[1, [2, [3, [4]]], , 5].flat(2), [1, 2].flatMap((n, i) => [n, [i]]), [3, 1, 2].sort().concat(4, [5]),
        [...[1, 2, 3].values().drop(2)], 'a-b'.split('-'), 'aXb'.replace(/x/i, '$&$&'), 'ab'.split(), 'a1'.indexOf(1),
        [].slice.call('ab'), (function () { return [].slice.call(arguments, 1) })(1, 2), String.raw`a\\n${1}`,
        ['b', 'a'].sort((a, b) => a.localeCompare(b)), JSON.stringify({a: 1, b: 2}, ['b']), Object.keys(Array.prototype)]";
    let expected = json!([
        [1, 2, 3, [4], 5],
        [1, [0], 2, [1]],
        [1, 2, 3, 4, 5],
        [3],
        ["a", "b"],
        "aXXb",
        ["ab"],
        1,
        ["a", "b"],
        [2],
        "a\\n1",
        ["a", "b"],
        "{\"b\":2}",
        []
    ]);
    assert_eq!(run(&catalog, code), expected);
    fails(&catalog, "1;\nnew Array(4e9).sort()", "at most 4194304 items (line 2)");
}

#[test]
fn approval_cannot_be_bypassed() {
    let (bank, catalog) = bank(|mode| mode);
    fails(&catalog, "await tools.pay({sum: 500})", "forbidden");
    let both = json!({"code": "await tools.pay({sum: 200}); await tools.pay({sum: 300})"}).to_string();
    let call = catalog.call("run_code", &both).approve(|call| async move { call.arguments.contains("200") });
    assert!(call.wait().unwrap_err().message().contains("forbidden"));
    assert_eq!(*bank.0.lock().unwrap(), [200]);
}

#[test]
fn a_runs_order_hooks_values_and_limits_apply_inside() {
    struct NotSeven;
    impl Hook for NotSeven {
        async fn before_tool(&self, call: &mut PendingCall, _: &RunInfo<'_>) -> Flow {
            if call.name == "pay" && call.arguments.contains('7') {
                Flow::Deny("Unlucky.".into())
            } else {
                Flow::Continue
            }
        }
    }
    let code = "const pay = (sum) => tools.pay({sum}).then(() => 'paid', (error) => 'refused');
        const all = [await tools.who(), await pay(1), await tools.echo({n: 1}), await pay(7), await pay(500)];
        for (let n = 0; n < 20; n++) all.push(await pay(2));
        return all.slice(0, 6)";
    let bank = Arc::new(Bank::default());
    let model = ScriptedModel::new().call("run_code", json!({"code": code})).text("");
    let agent = Agent::builder(model).tools(CodeMode::new(tools![who, Bank = bank.clone()])).hook(NotSeven);
    let agent = agent.limits(Limits::new().tool_calls(10)).build().unwrap();
    assert!(agent.run("No user").wait().is_err());
    let result = agent.run("Go").with(User("Ada")).wait().unwrap();
    let returned = result.tool_calls.iter().find(|call| call.name == "run_code").unwrap().outcome.clone();
    assert_eq!(returned.unwrap().as_str(), r#"["Ada","refused",1,"refused","refused","paid"]"#);
    let paid = bank.0.lock().unwrap();
    assert!(paid.len() < 10 && paid.iter().all(|&sum| sum == 2), "{paid:?}");
}
