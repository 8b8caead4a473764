//! A warehouse in SQLite.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::civil::Date;
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Params, Row, TransactionBehavior};

use super::Warehouse;
use super::domain::{Bin, Error, Item, Movement, NewItem, Order, OrderId, Result, Sku, Staff};

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS items (sku TEXT PRIMARY KEY, name TEXT, bin TEXT, crates INTEGER);
    CREATE TABLE IF NOT EXISTS movements (id INTEGER PRIMARY KEY, sku TEXT, change INTEGER, staff TEXT);
    CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY AUTOINCREMENT, sku TEXT, crates INTEGER, due TEXT);";

/// A connection is not `Sync`, so it is in a `Mutex`.
pub struct Sqlite(Mutex<Connection>);

impl Sqlite {
    pub fn open(file: impl AsRef<Path>) -> Result<Self> {
        let connection = Connection::open(file)?;
        connection.execute_batch(TABLES)?;
        Ok(Self(Mutex::new(connection)))
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn rows<T>(&self, query: &str, values: impl Params, read: Read<T>) -> Result<Vec<T>> {
        Ok(self.connection().prepare(query)?.query_map(values, read)?.collect::<rusqlite::Result<_>>()?)
    }

    fn in_transaction<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = work(&transaction)?;
        transaction.commit()?;
        Ok(value)
    }
}

impl Warehouse for Sqlite {
    fn list_items(&self) -> Result<Vec<Item>> {
        self.rows("SELECT * FROM items ORDER BY sku", (), read_item)
    }

    fn find_item(&self, sku: &Sku) -> Result<Item> {
        find(&self.connection(), sku)
    }

    fn history(&self, sku: &Sku) -> Result<Vec<Movement>> {
        self.find_item(sku)?;
        let query = "SELECT change, staff FROM movements WHERE sku = ?1 ORDER BY id";
        self.rows(query, [&sku.0], |row| Ok(Movement { change: row.get(0)?, by: row.get(1)? }))
    }

    fn open_orders(&self) -> Result<Vec<Order>> {
        self.rows("SELECT * FROM orders ORDER BY id", (), read_order)
    }

    fn add_item(&mut self, NewItem { sku, name }: NewItem, bin: Bin) -> Result<Item> {
        let insert = "INSERT INTO items VALUES (?1, ?2, ?3, 0) ON CONFLICT DO NOTHING RETURNING *";
        self.rows(insert, (&sku.0, name, bin.0), read_item)?.pop().ok_or(Error::Duplicate(sku))
    }

    fn move_item(&mut self, sku: &Sku, bin: Bin) -> Result<Item> {
        self.connection().execute("UPDATE items SET bin = ?2 WHERE sku = ?1", (&sku.0, bin.0))?;
        self.find_item(sku)
    }

    fn adjust_stock(&mut self, staff: &Staff, sku: &Sku, change: i32) -> Result<Item> {
        self.in_transaction(|connection| adjust(connection, staff, sku, change))
    }

    fn place_order(&mut self, sku: &Sku, crates: u16, due: Date) -> Result<Order> {
        self.in_transaction(|connection| {
            find(connection, sku)?;
            let insert = "INSERT INTO orders VALUES (NULL, ?1, ?2, ?3) RETURNING *";
            Ok(connection.query_row(insert, (&sku.0, crates, due.to_string()), read_order)?)
        })
    }

    fn ship_order(&mut self, staff: &Staff, id: OrderId) -> Result<Item> {
        self.in_transaction(|connection| {
            let order = close(connection, id)?;
            adjust(connection, staff, &order.sku, -i32::from(order.crates))
        })
    }

    fn cancel_order(&mut self, id: OrderId) -> Result<Order> {
        self.in_transaction(|connection| close(connection, id))
    }
}

fn find(connection: &Connection, sku: &Sku) -> Result<Item> {
    let found = connection.query_row("SELECT * FROM items WHERE sku = ?1", [&sku.0], read_item);
    found.optional()?.ok_or_else(|| Error::NoItem(sku.clone()))
}

fn adjust(connection: &Connection, staff: &Staff, sku: &Sku, change: i32) -> Result<Item> {
    let crates = find(connection, sku)?.crates_after(change)?;
    connection.execute("UPDATE items SET crates = ?2 WHERE sku = ?1", (&sku.0, crates))?;
    connection.execute("INSERT INTO movements VALUES (NULL, ?1, ?2, ?3)", (&sku.0, change, &staff.0))?;
    find(connection, sku)
}

fn close(connection: &Connection, id: OrderId) -> Result<Order> {
    let deleted = connection.query_row("DELETE FROM orders WHERE id = ?1 RETURNING *", [id.0], read_order);
    deleted.optional()?.ok_or(Error::NoOrder(id))
}

type Read<T> = fn(&Row<'_>) -> rusqlite::Result<T>;

fn read_item(row: &Row<'_>) -> rusqlite::Result<Item> {
    Ok(Item { sku: Sku(row.get(0)?), name: row.get(1)?, bin: Bin(row.get(2)?), crates: row.get(3)? })
}

fn read_order(row: &Row<'_>) -> rusqlite::Result<Order> {
    let due = row.get::<_, String>(3)?.parse::<Date>();
    let due = due.map_err(|error| rusqlite::Error::FromSqlConversionFailure(3, Type::Text, error.into()))?;
    Ok(Order { id: OrderId(row.get(0)?), sku: Sku(row.get(1)?), crates: row.get(2)?, due })
}
