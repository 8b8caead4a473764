//! The arguments and bodies of the tools that are called directly.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Order {
    pub customer: Customer,
    #[schemars(length(min = 1, max = 10_000))]
    pub lines: Vec<Line>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Customer {
    #[schemars(length(min = 1, max = 100))]
    pub name: String,
    pub tier: Tier,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Standard,
    Gold,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Line {
    #[schemars(length(min = 1, max = 32))]
    pub sku: String,
    #[schemars(range(min = 1, max = 1000))]
    pub quantity: u32,
    #[schemars(range(min = 0.0))]
    pub price: f64,
    #[schemars(length(max = 200))]
    pub note: Option<String>,
    #[schemars(length(max = 8))]
    pub tags: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Quote {
    pub lines: usize,
    pub total: f64,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Shape {
    Circle {
        #[schemars(range(min = 0.0))]
        radius: f64,
    },
    Rectangle {
        width: f64,
        height: f64,
    },
    Point,
}

pub const CODE_PATTERN: &str = "^[A-Z]{3}-[0-9]{4}$";

pub fn quote(order: &Order) -> Quote {
    let total = order.lines.iter().map(|line| f64::from(line.quantity) * line.price).sum();
    Quote { lines: order.lines.len(), total }
}

pub fn area(shapes: &[Shape]) -> f64 {
    let areas = shapes.iter().map(|shape| match shape {
        Shape::Circle { radius } => std::f64::consts::PI * radius * radius,
        Shape::Rectangle { width, height } => width * height,
        Shape::Point => 0.0,
    });
    areas.sum()
}

/// A call as a model would make it.
#[derive(Clone, Copy)]
pub struct Call {
    pub tool: &'static str,
    pub arguments: &'static str,
}

impl Call {
    pub const SCALARS: Self = Self { tool: "add", arguments: r#"{"a":1200,"b":34}"# };
    pub const PATTERN: Self = Self { tool: "measure_code", arguments: r#"{"code":"ABC-1234"}"# };

    /// An order of a little over `bytes` bytes.
    pub fn order(bytes: usize) -> Self {
        let line = |n: usize| {
            json!({
                "sku": format!("SKU-{n:05}"),
                "quantity": n % 9 + 1,
                "price": (n % 400) as f64 + 0.25,
                "note": "Leave it at the side door.",
                "tags": ["fragile", "gift"],
            })
        };
        let lines: Vec<_> = (0..bytes.div_ceil(line(0).to_string().len() + 1)).map(line).collect();
        let order =
            json!({"order": {"customer": {"name": "Harbour Stores", "tier": "gold"}, "lines": lines}});
        Self { tool: "quote", arguments: order.to_string().leak() }
    }

    /// Nine values of an internally tagged enum.
    pub fn shapes() -> Self {
        let three = [
            json!({"kind": "circle", "radius": 1.5}),
            json!({"kind": "rectangle", "width": 2.5, "height": 4.5}),
            json!({"kind": "point"}),
        ];
        let shapes: Vec<_> = three.iter().cycle().take(9).collect();
        Self { tool: "area", arguments: json!({ "shapes": shapes }).to_string().leak() }
    }
}
