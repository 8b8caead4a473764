//! A warehouse in memory.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::Warehouse;
use super::domain::{Bin, Error, Item, Movement, NewItem, Order, OrderId, Result, Sku, Staff};

#[derive(Default)]
pub struct InMemory {
    items: BTreeMap<Sku, Item>,
    movements: BTreeMap<Sku, Vec<Movement>>,
    orders: BTreeMap<OrderId, Order>,
    last_order: u32,
}

impl InMemory {
    fn item_mut(&mut self, sku: &Sku) -> Result<&mut Item> {
        self.items.get_mut(sku).ok_or_else(|| Error::NoItem(sku.clone()))
    }
}

impl Warehouse for InMemory {
    fn list_items(&self) -> Result<Vec<Item>> {
        Ok(self.items.values().cloned().collect())
    }

    fn find_item(&self, sku: &Sku) -> Result<Item> {
        self.items.get(sku).cloned().ok_or_else(|| Error::NoItem(sku.clone()))
    }

    fn history(&self, sku: &Sku) -> Result<Vec<Movement>> {
        self.find_item(sku)?;
        Ok(self.movements.get(sku).cloned().unwrap_or_default())
    }

    fn open_orders(&self) -> Result<Vec<Order>> {
        Ok(self.orders.values().cloned().collect())
    }

    fn add_item(&mut self, NewItem { sku, name }: NewItem, bin: Bin) -> Result<Item> {
        if self.items.contains_key(&sku) {
            return Err(Error::Duplicate(sku));
        }
        let item = Item { sku, name, bin, crates: 0 };
        self.items.insert(item.sku.clone(), item.clone());
        Ok(item)
    }

    fn move_item(&mut self, sku: &Sku, bin: Bin) -> Result<Item> {
        self.item_mut(sku)?.bin = bin;
        self.find_item(sku)
    }

    fn adjust_stock(&mut self, staff: &Staff, sku: &Sku, change: i32) -> Result<Item> {
        let item = self.item_mut(sku)?;
        item.crates = item.crates_after(change)?;
        self.movements.entry(sku.clone()).or_default().push(Movement { change, by: staff.0.clone() });
        self.find_item(sku)
    }

    fn place_order(&mut self, sku: &Sku, crates: u16, due: Date) -> Result<Order> {
        self.find_item(sku)?;
        self.last_order += 1;
        let order = Order { id: OrderId(self.last_order), sku: sku.clone(), crates, due };
        self.orders.insert(order.id, order.clone());
        Ok(order)
    }

    fn ship_order(&mut self, staff: &Staff, id: OrderId) -> Result<Item> {
        let order = self.orders.get(&id).cloned().ok_or(Error::NoOrder(id))?;
        let item = self.adjust_stock(staff, &order.sku, -i32::from(order.crates))?;
        self.orders.remove(&id);
        Ok(item)
    }

    fn cancel_order(&mut self, id: OrderId) -> Result<Order> {
        self.orders.remove(&id).ok_or(Error::NoOrder(id))
    }
}
