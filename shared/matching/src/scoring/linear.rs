//! Logistic regression.

use serde::{Deserialize, Serialize};

use super::{Evidence, FEATURES};

/// The features and a constant.
const WIDTH: usize = FEATURES.len() + 1;
const MAX_STEPS: usize = 40;
/// A Newton step from far away overshoots, so it is halved up to this often until it helps.
const MAX_HALVINGS: i32 = 12;
const SETTLED: f64 = 1e-2;
/// A row that the fit is this sure of hardly bends it, and most rows are such.
const FLAT: f32 = 1e-4;

pub fn probability(log_odds: f32) -> f32 {
    1.0 / (1.0 + (-log_odds).exp())
}

#[derive(Clone, Copy)]
pub struct Example<'a> {
    pub evidence: &'a Evidence,
    /// The log-odds that the fit adds to.
    pub offset: f32,
    pub is_same: bool,
    pub weight: f32,
}

/// A weight for each feature. With none, it adds nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Linear {
    pub bias: f32,
    pub weights: Vec<f32>,
}

impl Linear {
    pub fn log_odds(&self, evidence: &Evidence) -> f32 {
        self.bias + self.weights.iter().zip(&evidence.0).map(|(weight, value)| weight * value).sum::<f32>()
    }

    /// By Newton's method. `stiffness` pulls each weight to zero, so few examples move it little.
    pub fn fit(examples: &[Example<'_>], stiffness: f64) -> Self {
        let mut fit = Self { bias: 0.0, weights: vec![0.0; FEATURES.len()] };
        let mut loss = fit.loss(examples, stiffness);
        for _ in 0..MAX_STEPS {
            let step = fit.newton_step(examples, stiffness);
            let tries = (0..MAX_HALVINGS).map(|halvings| fit.moved(step, 0.5_f64.powi(halvings)));
            let Some(better) = tries.map(|it| (it.loss(examples, stiffness), it)).find(|it| it.0 < loss) else { break };
            (loss, fit) = better;
            if step.iter().all(|it| it.abs() < SETTLED) {
                break;
            }
        }
        fit
    }

    fn moved(&self, step: [f64; WIDTH], share: f64) -> Self {
        let mut moved = self.clone();
        moved.weights.iter_mut().chain([&mut moved.bias]).zip(step).for_each(|(it, by)| *it -= (by * share) as f32);
        moved
    }

    fn loss(&self, examples: &[Example<'_>], stiffness: f64) -> f64 {
        let surprise = |example: &Example<'_>| {
            let log_odds = f64::from(example.offset + self.log_odds(example.evidence));
            let against = if example.is_same { -log_odds } else { log_odds };
            f64::from(example.weight) * (against.max(0.0) + (-against.abs()).exp().ln_1p())
        };
        let squares: f32 = self.weights.iter().chain([&self.bias]).map(|it| it * it).sum();
        examples.iter().map(surprise).sum::<f64>() + stiffness * f64::from(squares) / 2.0
    }

    fn newton_step(&self, examples: &[Example<'_>], stiffness: f64) -> [f64; WIDTH] {
        let (mut slope, mut bend) = ([0.0; WIDTH], vec![[0.0; WIDTH]; WIDTH]);
        for (at, weight) in self.weights.iter().chain([&self.bias]).enumerate() {
            (slope[at], bend[at][at]) = (stiffness * f64::from(*weight), stiffness);
        }
        for example in examples {
            let row: [f64; WIDTH] = std::array::from_fn(|at| example.evidence.0.get(at).map_or(1.0, |&it| it.into()));
            let likely = probability(example.offset + self.log_odds(example.evidence));
            let error = f64::from(example.weight * (likely - f32::from(example.is_same)));
            slope.iter_mut().zip(row).for_each(|(sum, value)| *sum += error * value);
            let doubt = likely * (1.0 - likely);
            for (at, line) in bend.iter_mut().enumerate().filter(|(at, _)| doubt > FLAT && row[*at] != 0.0) {
                let factor = f64::from(example.weight * doubt) * row[at];
                line.iter_mut().zip(&row).for_each(|(sum, value)| *sum += factor * value);
            }
        }
        solve(&mut bend, slope)
    }
}

/// Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting.
fn solve(matrix: &mut [[f64; WIDTH]], mut right: [f64; WIDTH]) -> [f64; WIDTH] {
    for pivot in 0..WIDTH {
        let line = matrix[pivot];
        for other in (0..WIDTH).filter(|&other| other != pivot) {
            let factor = matrix[other][pivot] / line[pivot];
            matrix[other].iter_mut().zip(line).for_each(|(it, value)| *it -= factor * value);
            right[other] -= factor * right[pivot];
        }
    }
    std::array::from_fn(|at| right[at] / matrix[at][at])
}
