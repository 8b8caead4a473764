//! The functions of plain numbers, each with bounds that are sure to hold its value.

use dashu_float::round::mode::HalfEven;
use dashu_float::{Context, FBig, FpResult, Repr};
use dashu_int::ops::{Abs, BitTest, NthRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::number::{MAX_BITS, Number, in_binary, order, power, size};
use super::{Fault, invalid};

pub(super) const NAMES: &str = "abs acos acosh asin asinh atan atanh average cbrt ceil cos cosh exp factorial fib \
    floor ln log log10 log2 max mean min ncr npr pow round sin sinh sqrt sum tan tanh trunc";
/// The work for one value cannot be interrupted, and grows with the argument's distance from 1.
const MAX_ORDER: isize = 10_000;
/// Beyond it, a power of e has too many digits.
const MAX_EXPONENT: u32 = 130_000;

type Float = FBig<HalfEven, 2>;
type Function = fn(&Context<HalfEven>, &Repr<2>) -> FpResult<Float>;

/// Works with so many bits, until it is told to stop.
#[derive(Clone, Copy)]
pub(super) struct Precision<'a> {
    pub(super) bits: usize,
    pub(super) must_stop: &'a (dyn Fn() -> bool + Sync),
}

impl Precision<'_> {
    pub(super) fn go_on(self) -> Result<(), Fault> {
        if (self.must_stop)() { Err(Fault::OutOfTime) } else { Ok(()) }
    }

    pub(super) fn pi(self) -> Number {
        self.around(&Context::<HalfEven>::new(self.bits).pi::<2>(None).value())
    }

    pub(super) fn apply(self, name: &str, arguments: &[Number]) -> Result<Number, Fault> {
        let fraction = |n: u8| Number::from(RBig::ONE / RBig::from(n));
        match (name, arguments) {
            ("sqrt", [x]) => self.raise(x, &fraction(2)),
            ("cbrt", [x]) => self.raise(x, &fraction(3)),
            ("pow", [x, y]) => self.raise(x, y),
            ("abs", [x]) => Ok(x.magnitude()),
            ("floor", [x]) => Ok(x.stepped(RBig::floor)?.into()),
            ("ceil", [x]) => Ok(x.stepped(RBig::ceil)?.into()),
            ("trunc", [x]) => Ok(x.stepped(RBig::trunc)?.into()),
            ("round", [x]) => Ok(x.stepped(RBig::round)?.into()),
            ("round", [x, places]) => {
                let scale = self.raise(&10.into(), &places.whole("the number of places")?.into())?;
                Number::from(x.times(&scale).stepped(RBig::round)?).over(&scale)
            }
            ("exp", [x]) => self.exp(x),
            ("ln", [x]) => self.ln(x),
            ("log" | "log10", [x]) => self.log(x, &10.into()),
            ("log2", [x]) => self.log(x, &2.into()),
            ("log", [x, base]) => self.log(x, base),
            ("sin", [x]) => self.wave(x, |with, x| with.sin(x, None)),
            ("cos", [x]) => self.wave(x, |with, x| with.cos(x, None)),
            ("tan", [_]) => self.apply("sin", arguments)?.over(&self.apply("cos", arguments)?),
            ("asin", [x]) => self.steady(name, near_one(x)?, |with, x| with.asin(x, None)),
            ("acos", [x]) => self.steady(name, near_one(x)?, |with, x| with.acos(x, None)),
            ("atan", [x]) => self.steady(name, near_one(x)?, |with, x| with.atan(x, None)),
            ("sinh", [x]) => self.exp(x)?.minus(&self.exp(&x.negated())?).over(&2.into()),
            ("cosh", [x]) => self.exp(x)?.plus(&self.exp(&x.negated())?).over(&2.into()),
            ("tanh", [_]) => self.apply("sinh", arguments)?.over(&self.apply("cosh", arguments)?),
            ("asinh", [x]) => self.steady(name, near_one(x)?, |with, x| with.asinh(x, None)),
            ("acosh", [x]) => self.steady(name, near_one(x)?, |with, x| with.acosh(x, None)),
            ("atanh", [x]) => self.ln(&x.plus(&1.into()).over(&Number::from(1).minus(x))?)?.over(&2.into()),
            ("factorial", [n]) => self.choices(n, n, true),
            ("npr", [n, r]) => self.choices(n, r, true),
            ("ncr", [n, r]) => self.choices(n, r, false),
            ("fib", [n]) => self.fibonacci(n),
            ("min", [first, rest @ ..]) => Ok(extreme(first, rest, RBig::min)),
            ("max", [first, rest @ ..]) => Ok(extreme(first, rest, RBig::max)),
            ("sum", _) => {
                arguments.iter().try_fold(0.into(), |sum: Number, x| sum.plus(x).settled(self.bits))
            }
            ("mean" | "average", _) => self.apply("sum", arguments)?.over(&arguments.len().into()),
            _ => invalid(format!("{name} does not take {} arguments", arguments.len())),
        }
    }

    pub(super) fn raise(self, base: &Number, exponent: &Number) -> Result<Number, Fault> {
        if let Some(exact) = base.exact().zip(exponent.exact()).and_then(|(x, y)| exact_power(x, y)) {
            return Ok(exact.into());
        }
        if exponent.high < RBig::ZERO && base.may_be_zero() {
            return Number::from(1).over(base).and(Err(Fault::Unsure));
        }
        let fraction = exponent.exact();
        let is_odd = |whole: UBig| whole % 2u8 == 1;
        // A negative number has a real power only if that is a whole power of an odd root.
        let has_negatives = fraction.is_some_and(|y| is_odd(y.denominator().clone()));
        let keeps_sign = fraction.is_some_and(|y| is_odd(y.numerator().unsigned_abs()));
        let of_magnitude = |x: &Number| self.exp(&self.ln(&x.magnitude())?.times(exponent));
        if base.low > RBig::ZERO {
            of_magnitude(base)
        } else if base.high < RBig::ZERO && has_negatives {
            of_magnitude(base).map(|result| if keeps_sign { result.negated() } else { result })
        } else if base.high < RBig::ZERO {
            invalid("that power of a negative number is not a real number")
        } else if exponent.low > RBig::ZERO && base.exact().is_some() {
            Ok(0.into())
        } else if exponent.low > RBig::ZERO && (has_negatives || base.low == RBig::ZERO) {
            let high = of_magnitude(&base.magnitude().high.into())?.high;
            Ok(Number { low: if keeps_sign && base.low < RBig::ZERO { -&high } else { RBig::ZERO }, high })
        } else {
            Err(Fault::Unsure)
        }
    }

    pub(super) fn exp(self, x: &Number) -> Result<Number, Fault> {
        let magnitude = x.magnitude();
        if magnitude.high > RBig::from(MAX_EXPONENT) {
            return Err(if magnitude.low > RBig::from(MAX_EXPONENT) {
                Fault::TooLarge
            } else {
                Fault::Unsure
            });
        }
        self.steady("exp", near_one(x)?, |with, x| with.exp(x, None))
    }

    fn ln(self, x: &Number) -> Result<Number, Fault> {
        if x.high <= RBig::ZERO {
            return invalid("only a positive number has a logarithm");
        }
        if x.low <= RBig::ZERO {
            return Err(Fault::Unsure);
        }
        self.steady("ln", x, |with, x| with.ln(x, None))
    }

    fn log(self, x: &Number, base: &Number) -> Result<Number, Fault> {
        let log = self.ln(x)?.over(&self.ln(base)?)?;
        // Exact where it is whole, so that it can be rounded down.
        let nearest = RBig::from(log.low.round());
        let is_whole = base
            .exact()
            .and_then(|base| exact_power(base, &nearest))
            .is_some_and(|it| x.exact() == Some(&it));
        Ok(if is_whole { nearest.into() } else { log })
    }

    /// For a function that only rises or only falls.
    fn steady(self, name: &str, x: &Number, function: Function) -> Result<Number, Fault> {
        let low = in_binary(&x.low, self.bits, RBig::floor);
        let high = in_binary(&x.high, self.bits, RBig::ceil);
        match (self.at(low, function)?, self.at(high, function)?) {
            (Some(a), Some(b)) => Ok(Number { low: a.low.min(b.low), high: a.high.max(b.high) }),
            (None, None) if !x.may_be_zero() || name == "acosh" => {
                invalid(format!("{name} has no real value there"))
            }
            _ => Err(Fault::Unsure),
        }
    }

    /// For a function whose slope is at most 1.
    fn wave(self, x: &Number, function: Function) -> Result<Number, Fault> {
        let (whole, exponent) = in_binary(&near_one(x)?.low, self.bits, RBig::floor);
        let reach = &x.high - RBig::from(whole.clone()) * power(2, exponent);
        let value = self.at((whole, exponent), function)?.ok_or(Fault::Unsure)?;
        Ok(Number { low: (value.low - &reach).max(RBig::NEG_ONE), high: (value.high + reach).min(RBig::ONE) })
    }

    /// `None` where the function has no value.
    fn at(self, (whole, exponent): (IBig, isize), function: Function) -> Result<Option<Number>, Fault> {
        self.go_on()?;
        let x = Repr::new(whole, exponent);
        // At 0 and at 1, each of these functions is either a whole number, or far from one.
        let is_plain = x.significand().is_zero() || x.significand().is_one() && x.exponent() == 0;
        let value = function(&Context::new(self.bits), &x).ok().map(|rounded| rounded.value());
        Ok(value.filter(|value| !value.repr().is_infinite()).map(|value| match fraction_of(&value) {
            whole if is_plain && whole.is_int() => whole.into(),
            _ => self.around(&value),
        }))
    }

    /// The library rounds correctly. This allows it to be off by 100 units in the last place.
    fn around(self, value: &Float) -> Number {
        let value = fraction_of(value);
        let error = value.clone().abs() * power(2, 8 - self.bits as isize);
        Number { low: &value - &error, high: value + error }
    }

    fn choices(self, n: &Number, r: &Number, is_ordered: bool) -> Result<Number, Fault> {
        let n = count(n)?;
        let r = count(r)?;
        if r > n {
            return Ok(0.into());
        }
        let steps = if is_ordered { r } else { (&n - &r).min(r) };
        let mut ways = UBig::ONE;
        for step in 0..usize::try_from(steps).map_err(|_| Fault::TooLarge)? {
            self.go_on()?;
            ways = ways * (&n - step) / if is_ordered { 1 } else { step + 1 };
            if ways.bit_len() > MAX_BITS {
                return Err(Fault::TooLarge);
            }
        }
        Ok(ways.into())
    }

    fn fibonacci(self, n: &Number) -> Result<Number, Fault> {
        let n = usize::try_from(count(n)?).ok().filter(|&n| n <= MAX_BITS).ok_or(Fault::TooLarge)?;
        let mut pair = (UBig::ZERO, UBig::ONE);
        for _ in 0..n {
            self.go_on()?;
            let next = pair.0 + &pair.1;
            pair = (pair.1, next);
        }
        Ok(pair.0.into())
    }
}

fn count(n: &Number) -> Result<UBig, Fault> {
    UBig::try_from(n.whole("a count")?).or_else(|_| invalid("a count cannot be negative"))
}

fn extreme(first: &Number, rest: &[Number], choose: fn(RBig, RBig) -> RBig) -> Number {
    rest.iter()
        .cloned()
        .fold(first.clone(), |a, b| Number { low: choose(a.low, b.low), high: choose(a.high, b.high) })
}

fn near_one(x: &Number) -> Result<&Number, Fault> {
    if order(&x.low).abs().max(order(&x.high).abs()) > MAX_ORDER { Err(Fault::TooLarge) } else { Ok(x) }
}

fn fraction_of(value: &Float) -> RBig {
    RBig::from(value.repr().significand().clone()) * power(2, value.repr().exponent())
}

/// `None` if it is not a fraction, or too long a one.
fn exact_power(base: &RBig, exponent: &RBig) -> Option<RBig> {
    if base.is_one() || exponent.is_zero() {
        return Some(RBig::ONE);
    }
    let is_negative = *base < RBig::ZERO;
    let degree = usize::try_from(exponent.denominator()).ok().filter(|&degree| degree <= 1000)?;
    if is_negative && degree % 2 == 0 || base.is_zero() {
        return None;
    }
    let root =
        |whole: &UBig| Some(NthRoot::nth_root(whole, degree)).filter(|root| root.pow(degree) == *whole);
    let top = root(&base.numerator().unsigned_abs())?;
    let bottom = root(base.denominator())?;
    let root = RBig::from_parts(if is_negative { -top } else { top.into() }, bottom);
    let times = isize::try_from(exponent.numerator()).ok()?;
    // A number of n bits is at least 2^(n-1).
    ((size(&root) - 1).checked_mul(times.unsigned_abs())? <= MAX_BITS).then(|| root.pow(times))
}
