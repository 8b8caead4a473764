//! Works out an expression's number and its unit.

use dashu_ratio::RBig;

use super::functions::Precision;
use super::number::Number;
use super::parse::Expression;
use super::units::{Unit, Units};
use super::{Fault, invalid};

const MAX_UNIT_POWER: i32 = 100;
/// These give a result in the unit of their first argument.
const KEEP_THE_UNIT: [&str; 7] = ["abs", "average", "max", "mean", "measures", "min", "sum"];
const ROUNDINGS: [&str; 4] = ["ceil", "floor", "round", "trunc"];

#[derive(Clone)]
struct Quantity {
    number: Number,
    unit: Unit,
}

fn plain(number: impl Into<Number>) -> Quantity {
    Quantity { number: number.into(), unit: Unit::default() }
}

pub(super) struct Evaluator<'a> {
    precision: Precision<'a>,
    units: Units,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(must_stop: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self { precision: Precision { bits: 0, must_stop }, units: Units::default() }
    }

    /// The number, and the unit as it follows that.
    pub(super) fn result(
        &mut self,
        expression: &Expression<'_>,
        bits: usize,
    ) -> Result<(Number, String), Fault> {
        self.precision.bits = bits;
        if let Expression::Conversion(parts, written) = expression {
            let (number, _) = self.converted(parts)?;
            return Ok((number, if *written == "%" { "%".into() } else { format!(" {written}") }));
        }
        let Quantity { number, unit } = self.value(expression)?;
        if unit.0.len() > 1
            && !unit.has_angle()
            && let Some(factor) = self.units.factor(&unit, &Unit::default(), self.precision)?
        {
            return Ok((number.times(&factor), String::new()));
        }
        Ok((number, unit.written()))
    }

    fn value(&mut self, expression: &Expression<'_>) -> Result<Quantity, Fault> {
        self.precision.go_on()?;
        let Quantity { number, unit } = match expression {
            Expression::Number(value) => Ok(plain(value.clone())),
            Expression::Name(name) => self.named(name),
            Expression::Call(name, arguments) => self.call(name, arguments),
            Expression::Operation(sign, operands) => {
                let left = self.value(&operands[0])?;
                let right = self.value(&operands[1])?;
                self.operate(*sign, left, right)
            }
            Expression::Row(row) => self.row(row),
            Expression::OverRow(left, row, is_tight) => self.over_row(left, row, *is_tight),
            Expression::Conversion(parts, _) => self.converted(parts).and_then(|(number, target)| {
                // `round(0.256 to %)` would round 0.256.
                if target.unit.is_plain() {
                    return invalid("a conversion to a plain number has to come last");
                }
                Ok(Quantity { number: number.times(&target.number), unit: target.unit })
            }),
        }?;
        Ok(Quantity { number: number.settled(self.precision.bits)?, unit })
    }

    fn named(&mut self, name: &str) -> Result<Quantity, Fault> {
        let precision = self.precision;
        match name.to_lowercase().as_str() {
            "pi" | "π" => return Ok(plain(precision.pi())),
            "tau" | "τ" => return Ok(plain(precision.pi().times(&2.into()))),
            "phi" => {
                return Ok(plain(precision.apply("sqrt", &[5.into()])?.plus(&1.into()).over(&2.into())?));
            }
            "e" => return precision.exp(&1.into()).map(plain),
            _ => {}
        }
        // As in `m2` and `cm3`.
        for (digit, power) in [('2', 2), ('3', 3)] {
            if let Some(unit) = name
                .strip_suffix(digit)
                .filter(|unit| unit.ends_with(['m', 't', 'n', 'd', 'i']) && *unit != "d")
                && self.units.look_up(unit, precision)?.is_none()
            {
                return Ok(Quantity { number: 1.into(), unit: Unit(vec![(unit.to_owned(), power)]) });
            }
        }
        let value = self.units.look_up(name, precision)?;
        Ok(value.map_or_else(|| Quantity { number: 1.into(), unit: Unit::named(name) }, plain))
    }

    fn call(&mut self, name: &str, arguments: &[Expression<'_>]) -> Result<Quantity, Fault> {
        let values = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>, _>>()?;
        let root = |degree: u8| plain(RBig::ONE / RBig::from(degree));
        match (name, values.as_slice()) {
            ("sqrt", [x]) => return self.operate('^', x.clone(), root(2)),
            ("cbrt", [x]) => return self.operate('^', x.clone(), root(3)),
            ("pow", [x, y]) => return self.operate('^', x.clone(), y.clone()),
            ("measures", _) if values.iter().any(|value| value.unit.is_plain()) => {
                return invalid("put a sign between two numbers");
            }
            _ => {}
        }
        let none = Unit::default();
        let is_rounding = ROUNDINGS.contains(&name);
        let keeps_unit = is_rounding || KEEP_THE_UNIT.contains(&name);
        let unit = values.first().filter(|_| keeps_unit).map_or(&none, |first| &first.unit);
        let mut numbers = Vec::new();
        for (nth, value) in values.iter().enumerate() {
            numbers.push(self.beside(value, if is_rounding && nth > 0 { &none } else { unit })?);
        }
        let number = self.precision.apply(if name == "measures" { "sum" } else { name }, &numbers)?;
        Ok(Quantity { number, unit: unit.clone() })
    }

    fn operate(&mut self, sign: char, left: Quantity, right: Quantity) -> Result<Quantity, Fault> {
        let number = match sign {
            '*' => return self.multiply(left, right),
            '/' => {
                let unit = Unit(right.unit.0.into_iter().map(|(name, power)| (name, -power)).collect());
                return self.multiply(left, Quantity { number: Number::from(1).over(&right.number)?, unit });
            }
            '^' => return self.raise(left, &right),
            _ => self.beside(&right, &left.unit)?,
        };
        let number = match sign {
            '+' => left.number.plus(&number),
            '-' => left.number.minus(&number),
            _ => left.number.minus(&number.times(&left.number.over(&number)?.stepped(RBig::floor)?.into())),
        };
        Ok(Quantity { number, unit: left.unit })
    }

    fn multiply(&mut self, left: Quantity, right: Quantity) -> Result<Quantity, Fault> {
        let mut number = left.number.times(&right.number);
        let mut unit = left.unit;
        'names: for (name, power) in right.unit.0 {
            for (own, own_power) in &mut unit.0 {
                if let Some(factor) =
                    self.units.factor(&Unit::named(&name), &Unit::named(own), self.precision)?
                {
                    number = number.times(&self.precision.raise(&factor, &power.into())?);
                    *own_power = unit_power(&(*own_power + power).into())?;
                    continue 'names;
                }
            }
            unit.0.push((name, power));
        }
        unit.0.retain(|(_, power)| *power != 0);
        Ok(Quantity { number, unit })
    }

    fn raise(&mut self, base: Quantity, exponent: &Quantity) -> Result<Quantity, Fault> {
        let exponent = self.in_unit(exponent, &Unit::default())?;
        let mut unit = base.unit;
        for (_, power) in &mut unit.0 {
            *power = unit_power(&exponent.times(&(*power).into()))?;
        }
        unit.0.retain(|(_, power)| *power != 0);
        Ok(Quantity { number: self.precision.raise(&base.number, &exponent)?, unit })
    }

    fn row(&mut self, row: &[Expression<'_>]) -> Result<Quantity, Fault> {
        let mut product = plain(1);
        for factor in row {
            let factor = self.value(factor)?;
            if product.unit.has_angle() && factor.unit.offset().is_some() {
                return invalid("write a temperature as 20 °C or 20 celsius");
            }
            product = self.multiply(product, factor)?;
            product.number = product.number.settled(self.precision.bits)?;
        }
        Ok(product)
    }

    /// `100 km / 2 hours` divides by both and `1/2 cup` by the first. `6 / 2(1 + 2)` can mean either.
    fn over_row(
        &mut self,
        left: &Expression<'_>,
        row: &[Expression<'_>],
        is_tight: bool,
    ) -> Result<Quantity, Fault> {
        let left = self.value(left)?;
        let first = self.row(&row[..1])?;
        let rest = self.row(&row[1..])?;
        let is_unit = !rest.unit.is_plain() && rest.number.exact().is_some_and(RBig::is_one);
        if is_unit && !(left.unit.is_plain() && first.unit.is_plain()) {
            let divisor = self.multiply(first, rest)?;
            return self.operate('/', left, divisor);
        }
        if is_unit && is_tight && left.number.high < first.number.low {
            let fraction = self.operate('/', left, first)?;
            return self.multiply(fraction, rest);
        }
        invalid("it is not clear how much comes under the `/`. Write a / (b c), or (a / b) c")
    }

    /// How many of the target the value is, and the target.
    fn converted(&mut self, [value, target]: &[Expression<'_>; 2]) -> Result<(Number, Quantity), Fault> {
        let mut value = self.value(value)?;
        let target = self.value(target)?;
        let offset = |unit: &Unit| unit.offset().unwrap_or_else(|| 0.into());
        value.number = value.number.plus(&offset(&value.unit));
        let number = self.in_unit(&value, &target.unit)?.minus(&offset(&target.unit));
        Ok((number.over(&target.number)?, target))
    }

    /// To add it to a value in `unit`, or to compare the two.
    fn beside(&mut self, value: &Quantity, unit: &Unit) -> Result<Number, Fault> {
        // 5 °F can be a temperature, or a difference of two.
        if value.unit != *unit && value.unit.offset().or(unit.offset()).is_some() {
            return invalid("write both temperatures in the same unit");
        }
        self.in_unit(value, unit)
    }

    fn in_unit(&mut self, value: &Quantity, unit: &Unit) -> Result<Number, Fault> {
        let Some(factor) = self.units.factor(&value.unit, unit, self.precision)? else {
            let [from, to] =
                [&value.unit, unit].map(|it| if it.is_plain() { " a number".into() } else { it.written() });
            return invalid(format!("there is no exact way from{from} to{to}"));
        };
        Ok(value.number.times(&factor))
    }
}

fn unit_power(power: &Number) -> Result<i32, Fault> {
    match i32::try_from(power.whole("the power of a unit")?) {
        Ok(power) if (-MAX_UNIT_POWER..=MAX_UNIT_POWER).contains(&power) => Ok(power),
        _ => invalid(format!("the power of a unit is at most {MAX_UNIT_POWER}")),
    }
}
