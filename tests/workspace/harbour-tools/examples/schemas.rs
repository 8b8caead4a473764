//! What works on `wasm32-unknown-unknown`, which has no clock: making a catalog, and reading it.

fn main() {
    let catalog = harbour_tools::catalog();
    let tide = catalog.get("tide").expect("the catalog has this tool");
    assert_eq!(tide.input_schema()["properties"]["hour"]["maximum"], 23);
}
