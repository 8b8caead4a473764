//! The expressions whose value a macro can know.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Expr, Lit, UnOp};

/// Sees through the invisible group that `macro_rules!` puts around a fragment.
pub(in crate::tool) fn literal(expression: &Expr) -> Option<&Lit> {
    match expression {
        Expr::Lit(literal) => Some(&literal.lit),
        Expr::Group(group) => literal(&group.expr),
        _ => None,
    }
}

#[derive(Clone, Copy)]
pub(in crate::tool) enum Number {
    Integer(i128),
    Float(f64),
}

/// With a suffix, without which an integer would be an `i32`.
impl ToTokens for Number {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Integer(n) => n.to_tokens(tokens),
            Self::Float(n) => n.to_tokens(tokens),
        }
    }
}

impl Number {
    pub(in crate::tool) fn of(expression: &Expr) -> Option<Self> {
        match expression {
            Expr::Group(group) => Self::of(&group.expr),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => Some(match Self::of(&unary.expr)? {
                Self::Integer(n) => Self::Integer(-n),
                Self::Float(n) => Self::Float(-n),
            }),
            _ => match literal(expression)? {
                Lit::Int(n) => n.base10_parse().ok().map(Self::Integer),
                Lit::Float(n) => n.base10_parse().ok().filter(|n: &f64| n.is_finite()).map(Self::Float),
                _ => None,
            },
        }
    }

    /// Whether `self < other`, or `self <= other` if `or_equal`.
    pub(super) fn is_below(self, other: Self, or_equal: bool) -> bool {
        let float = |number| match number {
            Self::Integer(n) => n as f64,
            Self::Float(n) => n,
        };
        let order = match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(&b),
            // Adding zero turns -0.0 into 0.0.
            _ => (float(self) + 0.0).total_cmp(&(float(other) + 0.0)),
        };
        order.is_lt() || (or_equal && order.is_eq())
    }
}
