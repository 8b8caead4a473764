//! A shop's tools, on a SQLite database.

mod embedder;

use std::sync::{Mutex, MutexGuard, PoisonError};

use agent_core::{ToolError, tool};
use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, Params};
use serde_json::{Value, json};

use self::embedder::Embedder;

/// The id of whoever is signed in.
pub struct Customer(pub u32);

pub struct Shop {
    database: Mutex<Connection>,
    embedder: Embedder,
}

struct Order {
    refundable_cents: u32,
    status: String,
}

#[tool]
impl Shop {
    /// Ranks every row, which is fine for a few thousand products.
    #[tool(
        read_only,
        name = "semantic_search",
        description = "Search the products by meaning, not by keyword."
    )]
    fn search(
        &self,
        /// What the customer is looking for.
        #[arg(length(min = 1, max = 300))]
        query: &str,
        /// How many products to return.
        #[arg(default = 5, range(min = 1, max = 20))]
        limit: usize,
    ) -> Result<Vec<Value>> {
        let sql = "SELECT embedding, json_object('product_id', id, 'name', name, 'price', price_cents / 100.0) FROM products";
        self.nearest(query, limit, sql, [])
    }

    /// Check how many of a product are in stock.
    #[tool(read_only)]
    fn check_stock(&self, product_id: u32) -> Result<Value> {
        let sql = "SELECT name, stock FROM products WHERE id = ?";
        let found =
            self.database().query_row(sql, [product_id], |row| <(String, u32)>::try_from(row)).optional()?;
        let (name, stock) = found.ok_or_else(|| ToolError::not_found("No such product."))?;
        Ok(json!({ "name": name, "in_stock": stock }))
    }

    /// Remember something about the customer, such as a size or a taste.
    #[tool(idempotent)]
    fn store_memory(
        &self,
        #[context] customer: &Customer,
        #[arg(length(min = 1, max = 300))] text: &str,
    ) -> Result<&'static str> {
        let embedding = json!(self.embedder.embed(text)?).to_string();
        self.database()
            .execute("INSERT OR IGNORE INTO memories VALUES (?, ?, ?)", (customer.0, text, embedding))?;
        Ok("Remembered.")
    }

    /// Recall what is known about the customer on a topic.
    #[tool(read_only)]
    fn recall_memories(
        &self,
        #[context] customer: &Customer,
        #[arg(length(min = 1, max = 300))] query: &str,
    ) -> Result<Vec<Value>> {
        self.nearest(
            query,
            3,
            "SELECT embedding, json_quote(text) FROM memories WHERE customer = ?",
            [customer.0],
        )
    }

    /// Cancel an order that has not been shipped.
    #[tool(destructive, validate = Self::can_cancel)]
    fn cancel_order(&mut self, #[context] customer: &Customer, order_id: u32) -> Result<&'static str> {
        let sql = "UPDATE orders SET status = 'cancelled' WHERE id = ? AND customer = ?";
        self.database().execute(sql, [order_id, customer.0])?;
        Ok("The order is cancelled.")
    }

    /// Refund all or part of an order.
    #[tool(validate = Self::can_refund)]
    fn process_refund(
        &mut self,
        #[context] customer: &Customer,
        order_id: u32,
        /// The amount in euros.
        #[arg(range(min = 0.01))]
        amount: f64,
    ) -> Result<String> {
        let sql = "UPDATE orders SET refunded_cents = refunded_cents + ? WHERE id = ? AND customer = ?";
        self.database().execute(sql, [cents(amount), order_id, customer.0])?;
        Ok(format!("Refunded {amount:.2} EUR."))
    }

    // The tools take `&mut self`, so no other call comes between a check and its write.
    fn can_cancel(&self, customer: &Customer, order_id: &u32) -> Result<(), ToolError> {
        match self.order(customer, *order_id)?.status.as_str() {
            "placed" => Ok(()),
            status => Err(ToolError::conflict(format!("The order is already {status}."))),
        }
    }

    fn can_refund(&self, customer: &Customer, order_id: &u32, amount: &f64) -> Result<(), ToolError> {
        let most = self.order(customer, *order_id)?.refundable_cents;
        if cents(*amount) > most {
            return Err(ToolError::invalid_input(format!(
                "At most {:.2} EUR can be refunded.",
                f64::from(most) / 100.0
            )));
        }
        Ok(())
    }

    fn order(&self, customer: &Customer, id: u32) -> Result<Order, ToolError> {
        let sql = "SELECT total_cents - refunded_cents, status FROM orders WHERE id = ? AND customer = ?";
        let read = |row: &rusqlite::Row<'_>| Ok(Order { refundable_cents: row.get(0)?, status: row.get(1)? });
        let found =
            self.database().query_row(sql, [id, customer.0], read).optional().map_err(ToolError::internal)?;
        found.ok_or_else(|| ToolError::not_found("No such order."))
    }

    /// `sql` selects an embedding and the JSON to return for it.
    fn nearest(&self, query: &str, limit: usize, sql: &str, parameters: impl Params) -> Result<Vec<Value>> {
        let wanted = self.embedder.embed(query)?;
        let mut scored = Vec::new();
        for row in
            self.database().prepare(sql)?.query_map(parameters, |row| <(String, String)>::try_from(row))?
        {
            let (embedding, item) = row?;
            let cosine: f32 =
                serde_json::from_str::<Vec<f32>>(&embedding)?.iter().zip(&wanted).map(|(a, b)| a * b).sum();
            scored.push((cosine, serde_json::from_str(&item)?));
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(scored.into_iter().take(limit).map(|(_, item)| item).collect())
    }

    fn database(&self) -> MutexGuard<'_, Connection> {
        self.database.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn with_sample_data() -> Result<Self> {
        let embedder = Embedder::load().await?;
        let database = Connection::open_in_memory()?;
        database.execute_batch(include_str!("shop.sql"))?;
        let mut select = database.prepare("SELECT id, name || '. ' || description FROM products")?;
        let products: Vec<(u32, String)> =
            select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        drop(select);
        for (id, text) in products {
            let embedding = json!(embedder.embed(&text)?).to_string();
            database.execute("UPDATE products SET embedding = ? WHERE id = ?", (embedding, id))?;
        }
        Ok(Self { database: Mutex::new(database), embedder })
    }
}

fn cents(euros: f64) -> u32 {
    (euros * 100.0).round() as u32
}
