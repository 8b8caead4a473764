//! A real number, as two fractions that it lies between.

use dashu_int::ops::{Abs, BitTest};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::{Fault, invalid};

/// Of a numerator or a denominator: about 60,000 digits, which a result has room for.
pub(super) const MAX_BITS: usize = 200_000;

#[derive(Clone)]
pub(super) struct Number {
    pub(super) low: RBig,
    pub(super) high: RBig,
}

impl<T: Into<RBig>> From<T> for Number {
    fn from(value: T) -> Self {
        let value = value.into();
        Self { low: value.clone(), high: value }
    }
}

impl Number {
    pub(super) fn exact(&self) -> Option<&RBig> {
        (self.low == self.high).then_some(&self.low)
    }

    /// The value of an argument that has to be a whole number.
    pub(super) fn whole(&self, what: &str) -> Result<IBig, Fault> {
        match self.exact() {
            Some(value) if value.is_int() => Ok(value.numerator().clone()),
            None if self.low.ceil() <= self.high.floor() => Err(Fault::Unsure),
            _ => invalid(format!("{what} has to be a whole number")),
        }
    }

    pub(super) fn may_be_zero(&self) -> bool {
        self.low <= RBig::ZERO && self.high >= RBig::ZERO
    }

    pub(super) fn negated(&self) -> Self {
        Self { low: -&self.high, high: -&self.low }
    }

    pub(super) fn magnitude(&self) -> Self {
        let [a, b] = [&self.low, &self.high].map(|end| end.clone().abs());
        let low = if self.may_be_zero() { RBig::ZERO } else { (&a).min(&b).clone() };
        Self { low, high: a.max(b) }
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        match (self.exact(), other.exact()) {
            (Some(a), Some(b)) => (a + b).into(),
            _ => Self { low: &self.low + &other.low, high: &self.high + &other.high },
        }
    }

    pub(super) fn minus(&self, other: &Self) -> Self {
        self.plus(&other.negated())
    }

    pub(super) fn times(&self, other: &Self) -> Self {
        if let (Some(a), Some(b)) = (self.exact(), other.exact()) {
            return (a * b).into();
        }
        let mut products = [
            &self.low * &other.low,
            &self.low * &other.high,
            &self.high * &other.low,
            &self.high * &other.high,
        ];
        products.sort();
        let [low, _, _, high] = products;
        Self { low, high }
    }

    pub(super) fn over(&self, other: &Self) -> Result<Self, Fault> {
        match (other.may_be_zero(), other.exact()) {
            (true, Some(_)) => invalid("it divides by zero"),
            (true, None) => Err(Fault::Unsure),
            _ => Ok(self.times(&Self { low: RBig::ONE / &other.high, high: RBig::ONE / &other.low })),
        }
    }

    /// A whole number that both ends give.
    pub(super) fn stepped(&self, step: fn(&RBig) -> IBig) -> Result<IBig, Fault> {
        Some(step(&self.low)).filter(|low| *low == step(&self.high)).ok_or(Fault::Unsure)
    }

    /// With the ends of an inexact one moved apart to `bits` bits each, so that they do not grow without end.
    pub(super) fn settled(self, bits: usize) -> Result<Self, Fault> {
        let settled = match self.exact() {
            Some(_) => self,
            None => Self {
                low: shortened(&self.low, bits, RBig::floor),
                high: shortened(&self.high, bits, RBig::ceil),
            },
        };
        if size(&settled.low).max(size(&settled.high)) > MAX_BITS {
            Err(Fault::TooLarge)
        } else {
            Ok(settled)
        }
    }
}

/// The bits of its longer part.
pub(super) fn size(value: &RBig) -> usize {
    value.numerator().bit_len().max(value.denominator().bit_len())
}

/// Its logarithm to base 2, within one.
pub(super) fn order(value: &RBig) -> isize {
    value.numerator().bit_len() as isize - value.denominator().bit_len() as isize
}

pub(super) fn power(base: u8, exponent: isize) -> RBig {
    let whole = UBig::from(base).pow(exponent.unsigned_abs());
    if exponent < 0 { RBig::from_parts(IBig::ONE, whole) } else { whole.into() }
}

/// A whole number of about `bits` bits, and the power of 2 that brings it close to `value`.
pub(super) fn in_binary(value: &RBig, bits: usize, step: fn(&RBig) -> IBig) -> (IBig, isize) {
    let exponent = order(value) - bits as isize;
    (step(&(value * power(2, -exponent))), exponent)
}

fn shortened(value: &RBig, bits: usize, step: fn(&RBig) -> IBig) -> RBig {
    let (whole, exponent) = in_binary(value, bits, step);
    RBig::from(whole) * power(2, exponent)
}
