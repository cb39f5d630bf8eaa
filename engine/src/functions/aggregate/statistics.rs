//! Variance and its relatives. The reference takes the means first, and the kernel makes one pass.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::datatypes::Float64Type;

use super::accumulator::{Function, accumulate};
use super::{Aggregate, Group, OnNoRows, Order};
use crate::doubt::{Doubt, Doubts, Hazard};
use crate::error::Result;
use crate::functions::Exception::{Holds, If};
use crate::functions::{Fails, Parameter, Portable, Signature};
use crate::types::{Type, Value};

const ONE: &[Signature] = &[Signature::new(&[Parameter::DOUBLE], Type::Double)];
const TWO: &[Signature] = &[Signature::new(&[Parameter::DOUBLE; 2], Type::Double)];

pub static ALL: &[&Aggregate] = &[
    &spread::<OfPopulation>(&["VAR_POP"], "The variance of the population", ONE),
    &spread::<OfSample>(&["VAR_SAMP", "VARIANCE"], "The variance of a sample", ONE),
    &spread::<Root<OfPopulation>>(&["STDDEV_POP"], "The deviation of the population", ONE),
    &spread::<Root<OfSample>>(&["STDDEV_SAMP", "STDDEV"], "The deviation of a sample", ONE),
    &spread::<OfPopulation>(&["COVAR_POP"], "The covariance of the population", TWO),
    &spread::<OfSample>(&["COVAR_SAMP"], "The covariance of a sample", TWO),
    &spread::<Correlation>(&["CORR"], "The correlation coefficient", TWO),
];

/// A result, from the moments of the first and the last argument.
trait Formula {
    /// Whether it divides by the spread, so that without any an engine may give NaN for our NULL.
    const IS_RATIO: bool = false;

    fn of(moments: &Moments) -> Option<f64>;
}

struct OfPopulation;
struct OfSample;
struct Correlation;
struct Root<F>(F);

impl Formula for OfPopulation {
    fn of(moments: &Moments) -> Option<f64> {
        moments.over(moments.count)
    }
}

impl Formula for OfSample {
    fn of(moments: &Moments) -> Option<f64> {
        moments.over(moments.count - 1.0)
    }
}

impl Formula for Correlation {
    const IS_RATIO: bool = true;

    fn of(moments: &Moments) -> Option<f64> {
        moments.over((moments.squares[0] * moments.squares[1]).sqrt())
    }
}

impl<F: Formula> Formula for Root<F> {
    fn of(moments: &Moments) -> Option<f64> {
        F::of(moments).map(f64::sqrt)
    }
}

const fn spread<F: Formula>(
    names: &'static [&'static str],
    summary: &'static str,
    signatures: &'static [Signature],
) -> Aggregate {
    Aggregate {
        names,
        summary,
        signatures,
        skips_nulls: true,
        on_no_rows: OnNoRows::Null,
        counts_duplicates: true,
        order: Order::Ignored,
        can_fail: Fails::Never,
        // Of one row, some engines give NaN or 0 where the standard has NULL.
        portable: Portable::Except(&[
            Holds(Hazard::RoundedTwice),
            If(|values| values.len() == 1, Doubt::LoneSample),
        ]),
        statistic: None,
        rows: |group, doubts| {
            let result = F::of(&two_passes(group, doubts));
            if F::IS_RATIO && result.is_none() {
                doubts.blame(Doubt::PostgresWay, "the correlation of a constant");
            }
            Ok(result.into())
        },
        batch: |_| accumulate(OnePass(F::of)),
    }
}

#[derive(Clone, Default)]
struct Moments {
    count: f64,
    means: [f64; 2],
    /// For each argument, the sum of the squared distances from its mean.
    squares: [f64; 2],
    /// The sum of the products of both distances.
    products: f64,
}

impl Moments {
    fn over(&self, divisor: f64) -> Option<f64> {
        (self.count > 0.0 && divisor != 0.0).then(|| self.products / divisor)
    }
}

fn two_passes(group: Group, doubts: &mut Doubts) -> Moments {
    let count = group.rows.len() as f64;
    let columns = [0, group.rows[0].len() - 1];
    let means = columns.map(|at| group.floats(at).sum::<f64>() / count);
    let distances = |side: usize| group.floats(columns[side]).map(move |x| x - means[side]);
    let products = |a, b| distances(a).zip(distances(b)).map(|(x, y)| x * y).sum::<f64>();
    let sizes = columns.map(|at| group.floats(at).map(|x| x * x).sum::<f64>());
    let (squares, products) = ([products(0, 0), products(1, 1)], products(0, 1));
    // Where the terms cancel, each method is left with errors of its own.
    let is_stable = products.abs() > 1e-5 * (sizes[0] * sizes[1]).sqrt()
        && (0..2).all(|side| squares[side] > 1e-5 * sizes[side]);
    let is_finite = products.is_finite();
    if !is_finite || count > 1.0 && !is_stable {
        doubts.blame(Doubt::FloatRounding, "the spread of values that are nearly equal");
    }
    doubts.computed(group.rows.iter().flatten(), &Value::Double(products));
    Moments { count, means, squares, products }
}

struct OnePass(fn(&Moments) -> Option<f64>);

impl Function for OnePass {
    type State = Moments;

    fn adder<'a>(&'a mut self, inputs: &'a [ArrayRef]) -> impl FnMut(&mut Moments, usize) + 'a {
        let sides = [&inputs[0], &inputs[inputs.len() - 1]];
        let sides = sides.map(|side| side.as_primitive::<Float64Type>().values());
        move |moments, row| {
            let means = sides.map(|values| values[row]);
            // Zero, unless a value is not finite.
            let squares = means.map(|value| value * 0.0);
            let products = squares[0] * squares[1];
            self.merge(moments, &Moments { count: 1.0, means, squares, products });
        }
    }

    fn merge(&mut self, moments: &mut Moments, later: &Moments) {
        let count = moments.count + later.count;
        if later.count == 0.0 {
            return;
        }
        let gaps = [0, 1].map(|side| later.means[side] - moments.means[side]);
        let weight = moments.count * later.count / count;
        for (side, gap) in gaps.into_iter().enumerate() {
            moments.means[side] += gap * later.count / count;
            moments.squares[side] += later.squares[side] + weight * gap * gap;
        }
        moments.products += later.products + weight * gaps[0] * gaps[1];
        moments.count = count;
    }

    fn finish(&self, states: Vec<Moments>) -> Result<ArrayRef> {
        Ok(Arc::new(states.iter().map(self.0).collect::<Float64Array>()))
    }
}
