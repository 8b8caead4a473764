//! A transfer that fails halfway is rolled back by the catalog's hook. It needs no model.

use agent_examples::transaction::bank;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let catalog = bank(&folder.path().join("bank.db"))?;
    // The second transfer takes the money from ada, and then finds no account to put it in.
    for to in ["bo", "cy"] {
        let arguments = serde_json::json!({ "from": "ada", "to": to, "euros": 30 }).to_string();
        match catalog.call("transfer", &arguments).await {
            Ok(output) => println!("committed: {output}"),
            Err(error) => println!("rolled back: {error}"),
        }
        println!("balances: {}", catalog.call("balances", "{}").await?);
    }
    Ok(())
}
