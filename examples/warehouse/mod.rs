//! A service with two implementations, whose trait is also a catalog of twelve tools.

pub mod domain;
mod memory;
mod service;
mod sqlite;

use agent_core::{Catalog, ToolError, tools};

use self::domain::{Error, NewItem, Sku, Staff};
pub use self::memory::InMemory;
pub use self::service::Warehouse;
pub use self::sqlite::Sqlite;

pub fn catalog(warehouse: Box<dyn Warehouse>) -> Catalog {
    tools![dyn Warehouse = warehouse]
}

/// What a model reads of each error. That of the database may quote a query, so only the host sees it.
fn explain(error: Error) -> ToolError {
    match error {
        Error::BadBin => ToolError::invalid_input(error.to_string()),
        Error::NoItem(_) | Error::NoOrder(_) => ToolError::not_found(error.to_string()),
        Error::Duplicate(_) | Error::Stock { .. } => ToolError::conflict(error.to_string()),
        Error::Database(_) => ToolError::internal(error),
    }
}

/// Stocks an empty warehouse. These are plain calls of the methods that a model calls as tools.
pub fn add_sample_data(warehouse: &mut dyn Warehouse) -> domain::Result<()> {
    for (sku, name, bin, crates) in [("ROP-1", "Rope", "A1", 40), ("TAR-2", "Tar", "A2", 7)] {
        let item = warehouse.add_item(NewItem { sku: Sku(sku.into()), name: name.into() }, bin.parse()?)?;
        warehouse.adjust_stock(&Staff("bo".into()), &item.sku, crates)?;
    }
    Ok(())
}
