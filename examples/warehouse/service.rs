//! The service. Its attributes and doc comments make the tools, and its signatures owe nothing to them.

use agent_core::tool;
use jiff::civil::Date;

use super::domain::{Bin, Item, Movement, NewItem, Order, OrderId, Result, Sku, Staff};

#[tool(map_err = super::explain)]
pub trait Warehouse: Send + Sync {
    /// List every item with its stock.
    #[tool(read_only)]
    fn list_items(&self) -> Result<Vec<Item>>;

    /// Look up the stock and the bin of one item.
    #[tool(read_only, title = "Stock of an item")]
    fn find_item(&self, sku: &Sku) -> Result<Item>;

    /// List the items in a bin.
    #[tool(read_only)]
    fn items_in(&self, #[arg(from_str, example = "B2")] bin: &Bin) -> Result<Vec<Item>> {
        Ok(self.list_items()?.into_iter().filter(|item| item.bin == *bin).collect())
    }

    /// List the changes to an item's stock, oldest first.
    #[tool(read_only)]
    fn history(&self, sku: &Sku) -> Result<Vec<Movement>>;

    /// List the orders that have not been shipped.
    #[tool(read_only)]
    fn open_orders(&self) -> Result<Vec<Order>>;

    /// List the open orders that are due on or before a day.
    #[tool(read_only)]
    fn orders_due(&self, #[arg(schema = String, example = "2030-05-17")] day: Date) -> Result<Vec<Order>> {
        Ok(self.open_orders()?.into_iter().filter(|order| order.due <= day).collect())
    }

    /// Add a new kind of item, with no stock.
    #[tool]
    fn add_item(
        &mut self,
        #[arg(flatten)] item: NewItem,
        #[arg(from_str, example = "B2")] bin: Bin,
    ) -> Result<Item>;

    /// Move an item to another bin.
    #[tool(idempotent)]
    fn move_item(&mut self, sku: &Sku, #[arg(from_str, example = "B2")] bin: Bin) -> Result<Item>;

    /// Record a delivery or a loss.
    ///
    /// # Arguments
    ///
    /// * `change` - The crates that arrived, or a negative number for those that were lost.
    #[tool(title = "Delivery or loss", confirmation = |change| *change < -10)]
    fn adjust_stock(&mut self, #[context] staff: &Staff, sku: &Sku, change: i32) -> Result<Item>;

    /// Take a customer's order. The stock changes only when it is shipped.
    #[tool]
    fn place_order(
        &mut self,
        sku: &Sku,
        #[arg(range(min = 1))] crates: u16,
        #[arg(schema = String, example = "2030-05-17")] due: Date,
    ) -> Result<Order>;

    /// Ship an open order, and give the stock that is left.
    #[tool(after = Self::open_orders)]
    fn ship_order(&mut self, #[context] staff: &Staff, order: OrderId) -> Result<Item>;

    /// Cancel an open order.
    #[tool(destructive, confirmation)]
    fn cancel_order(&mut self, order: OrderId) -> Result<Order>;
}
