use agent_core::{Catalog, ToolError};
use serde_json::Value;

pub fn names(catalog: &Catalog) -> Vec<&str> {
    catalog.specs().map(|spec| spec.name()).collect()
}

/// The description of the catalog's first tool.
pub fn description(catalog: &Catalog) -> &str {
    catalog.specs().next().unwrap().description()
}

/// The input schema of the catalog's first tool.
pub fn schema(catalog: &Catalog) -> &Value {
    catalog.specs().next().unwrap().input_schema()
}

/// What the model is shown by a call that succeeds.
pub async fn shown(catalog: &Catalog, name: &str, arguments: Value) -> String {
    catalog.call(name, &arguments.to_string()).await.unwrap().to_string()
}

pub async fn refusal(catalog: &Catalog, name: &str, arguments: Value) -> ToolError {
    catalog.call(name, &arguments.to_string()).await.unwrap_err()
}

/// The same, for arguments whose spelling or order matters.
pub async fn call(catalog: &Catalog, name: &str, arguments: &str) -> String {
    catalog.call(name, arguments).await.unwrap().to_string()
}

/// The faults that a refusal of the arguments lists.
pub async fn fault(catalog: &Catalog, name: &str, arguments: &str) -> String {
    let error = catalog.call(name, arguments).await.unwrap_err();
    assert_eq!(error.kind().as_str(), "invalid_input");
    error.message().lines().skip(1).collect()
}
