//! The warehouse's records and errors.

use std::str::FromStr;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An item's code, such as ROP-1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Sku(#[schemars(pattern("^[A-Z]{3}-[0-9]+$"))] pub String);

/// An order's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct OrderId(pub u32);

/// A place on the shelves. It is only ever parsed, so that it is always valid.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bin(pub(super) String);

impl FromStr for Bin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.as_bytes() {
            [b'A'..=b'F', b'1'..=b'9'] => Ok(Self(text.to_owned())),
            _ => Err(Error::BadBin),
        }
    }
}

/// Who is signed in.
pub struct Staff(pub String);

#[derive(Clone, Serialize)]
pub struct Item {
    pub sku: Sku,
    pub name: String,
    pub bin: Bin,
    pub crates: u32,
}

impl Item {
    pub(super) fn crates_after(&self, change: i32) -> Result<u32> {
        self.crates.checked_add_signed(change).ok_or(Error::Stock { crates: self.crates, change })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct NewItem {
    pub sku: Sku,
    /// What people call it.
    #[schemars(length(min = 1, max = 80))]
    pub name: String,
}

#[derive(Clone, Serialize)]
pub struct Order {
    pub id: OrderId,
    pub sku: Sku,
    pub crates: u16,
    pub due: Date,
}

#[derive(Clone, Serialize)]
pub struct Movement {
    pub change: i32,
    pub by: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("A bin is an aisle from A to F and a shelf from 1 to 9, such as B2.")]
    BadBin,
    #[error("There is no item {}.", .0.0)]
    NoItem(Sku),
    #[error("There is no open order {}.", .0.0)]
    NoOrder(OrderId),
    #[error("There is an item {} already.", .0.0)]
    Duplicate(Sku),
    #[error("A stock of {crates} crates cannot change by {change}.")]
    Stock { crates: u32, change: i32 },
    #[error("The database failed: {0}")]
    Database(#[from] rusqlite::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
