//! The `coder` example, with a scripted model, a real repository and real commands.

use std::sync::Arc;

use agent_core::Agent;
use agent_core::testing::ScriptedModel;
use agent_examples::coder::{self, Console};
use serde_json::{Value, json};

#[tokio::test]
#[ignore = "needs Python and git"]
async fn it_finds_the_one_failing_test_and_listens_while_it_works() {
    let folder = coder::create().unwrap();
    let edit = |path, old, new| json!({"path": path, "old": old, "new": new});
    let slow_check = "echo begun; until [ -e .git/go ]; do sleep 0.02; done; python3 -B check.py";
    let model = ScriptedModel::new()
        .call("shell", json!({"command": slow_check}))
        .call("shell_output", json!({"pattern": "FAILED"}))
        .call("file_edit", edit("missing.py", "a", "b"))
        .call("file_edit", edit("shipping.py", "return 2", "return 1"))
        .call("file_edit", edit("shipping.py", "grams < 2500", "grams <= 2500"))
        .call("shell", json!({"command": "python3 -B check.py"}))
        .text("Fixed.")
        .call("shell", json!({"command": "git diff --numstat"}))
        .text("One line.");
    let agent =
        Agent::builder(model.clone()).system(coder::SYSTEM).tools(coder::tools(folder.path()).unwrap());
    let agent = agent.build().unwrap();
    let (screen, mut shown) = tokio::sync::mpsc::unbounded_channel();
    let console = Arc::new(Console::new(move |text| drop(screen.send(text.to_owned()))));

    let mut questions = Vec::new();
    let person = async {
        let mut answers = ["a", "That breaks large orders.", "y"].into_iter();
        while let Some(text) = shown.recv().await {
            match text.as_str() {
                "  begun" => {
                    console.enter("Leave check.py alone.".into());
                    std::fs::write(folder.path().join(".git/go"), "").unwrap();
                }
                "Fixed." => console.enter("What changed?".into()),
                question if question.contains("\nAllow ") => {
                    console.enter(answers.next().expect(question).into());
                    questions.push(text);
                }
                line if line == "One line." || line.contains("script") => return console.close(),
                _ => {}
            }
        }
    };
    tokio::join!(console.chat(&agent, coder::TASK), person);

    // Nobody is asked about the missing file, nor about a command after "always", even in the next turn.
    assert_eq!(questions.len(), 3);
    assert!(
        questions[2].starts_with("--- shipping.py\n+++ shipping.py\n@@ -1,5 +1,5 @@\n"),
        "{}",
        questions[2]
    );
    assert!(questions[2].contains("\n-    if grams < 2500:\n+    if grams <= 2500:\n"));
    let requests = model.requests();
    let result = |call: usize| requests[call + 1].results()[0].text.clone();
    let decoded = |call| serde_json::from_str::<Value>(&result(call)).unwrap();
    let after_the_first = format!("{:?}", requests[1].messages);
    assert!(after_the_first.contains("Leave check.py alone.") && after_the_first.contains("[cut: "));
    assert!(!after_the_first.contains("FAILED"));
    let found = decoded(1);
    let (_, line) = crate::text(&found["stdout"]["text"]).split_once(": ").unwrap();
    assert_eq!((line, &found["exit_code"]), ("test_order_of_2500_grams ... FAILED: expected 1\n", &json!(1)));
    assert_eq!(decoded(2)["kind"], "not_found");
    assert!(result(3).contains("That breaks large orders."));
    assert_eq!(decoded(5)["exit_code"], 0);
    assert_eq!(decoded(7)["stdout"], "1\t1\tshipping.py\n");
}
