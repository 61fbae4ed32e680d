//! Small trees that correct what the linear fit leaves, each feature held to its trend.

use offerline_matching::{Example, FEATURES, Tree, Trend, probability};

const TREES: usize = 100;
const DEPTH: u32 = 4;
const RATE: f32 = 0.06;
const BINS: usize = 32;
const STIFFNESS: f32 = 5.0;
/// A leaf needs this much curvature, which a handful of doubtful pairs give.
const MIN_BEND: f32 = 1.5;

#[derive(Clone, Copy, Default)]
struct Sums {
    slope: f32,
    bend: f32,
}

impl Sums {
    fn plus(self, other: Self, sign: f32) -> Self {
        Self { slope: self.slope + sign * other.slope, bend: self.bend + sign * other.bend }
    }

    fn value(self, (low, high): (f32, f32)) -> f32 {
        (-self.slope / (self.bend + STIFFNESS)).clamp(low, high)
    }

    fn gain(self, value: f32) -> f32 {
        -(2.0 * self.slope * value + (self.bend + STIFFNESS) * value * value)
    }
}

struct Node {
    rows: Vec<usize>,
    /// What the trends of the splits above leave for its value.
    bounds: (f32, f32),
}

struct Grower {
    /// For each feature, the values that it may be split at.
    limits: Vec<Vec<f32>>,
    /// For each row and feature, how many limits lie below its value.
    bins: Vec<Vec<u8>>,
    sums: Vec<Sums>,
}

/// Each example's offset moves on with the fit.
pub fn fit(examples: &mut [Example<'_>]) -> Vec<Tree> {
    let limits: Vec<Vec<f32>> = (0..FEATURES.len()).map(|feature| limits(examples, feature)).collect();
    let bin = |(value, limits): (&f32, &Vec<f32>)| limits.partition_point(|limit| limit < value) as u8;
    let bins = examples.iter().map(|it| it.evidence.0.iter().zip(&limits).map(bin).collect()).collect();
    let mut grower = Grower { limits, bins, sums: Vec::new() };
    let next_tree = |_| {
        let sums = |it: &Example<'_>| {
            let likely = probability(it.offset);
            Sums { slope: it.weight * (likely - f32::from(it.is_same)), bend: it.weight * likely * (1.0 - likely) }
        };
        grower.sums = examples.iter().map(sums).collect();
        let tree = grower.grow();
        examples.iter_mut().for_each(|example| example.offset += tree.log_odds(example.evidence));
        tree
    };
    (0..TREES).map(next_tree).collect()
}

fn rounded(value: f32) -> f32 {
    (value * 10_000.0).round() / 10_000.0
}

fn limits(examples: &[Example<'_>], feature: usize) -> Vec<f32> {
    let mut values: Vec<f32> = examples.iter().map(|example| example.evidence.0[feature]).collect();
    values.sort_unstable_by(f32::total_cmp);
    // The quantiles of distinct values, since most features are zero in most rows.
    values.dedup();
    let limits = values.windows(2).step_by(values.len().div_ceil(BINS - 1).max(1));
    limits
        .filter(|_| FEATURES[feature].1 != Trend::NotForTrees)
        .map(|pair| rounded(pair[0].midpoint(pair[1])))
        .collect()
}

impl Grower {
    fn total(&self, node: &Node) -> Sums {
        node.rows.iter().fold(Sums::default(), |total, &row| total.plus(self.sums[row], 1.0))
    }

    fn grow(&self) -> Tree {
        let mut level = vec![Node { rows: (0..self.sums.len()).collect(), bounds: (f32::MIN, f32::MAX) }];
        let mut splits = Vec::new();
        for _ in 0..DEPTH {
            let (level_splits, children): (Vec<_>, Vec<_>) = level.into_iter().map(|node| self.split(node)).unzip();
            splits.extend(level_splits);
            level = children.into_iter().flatten().collect();
        }
        Tree { splits, leaves: level.iter().map(|node| rounded(RATE * self.total(node).value(node.bounds))).collect() }
    }

    fn split(&self, node: Node) -> ((u8, f32), [Node; 2]) {
        let mut histograms = vec![[Sums::default(); BINS]; FEATURES.len()];
        for &row in &node.rows {
            for (histogram, &bin) in histograms.iter_mut().zip(&self.bins[row]) {
                histogram[usize::from(bin)] = histogram[usize::from(bin)].plus(self.sums[row], 1.0);
            }
        }
        let (total, bounds @ (low, high)) = (self.total(&node), node.bounds);
        let (mut best_gain, mut best) = (total.gain(total.value(bounds)), None);
        for (feature, histogram) in histograms.iter().enumerate() {
            let mut below = Sums::default();
            for (bin, sums) in histogram.iter().enumerate().take(self.limits[feature].len()) {
                below = below.plus(*sums, 1.0);
                let above = total.plus(below, -1.0);
                let (first, second) = (below.value(bounds), above.value(bounds));
                let middle = first.midpoint(second);
                let children = match FEATURES[feature].1 {
                    Trend::Up if first <= second => [(low, middle), (middle, high)],
                    Trend::Down if first >= second => [(middle, high), (low, middle)],
                    Trend::Either => [bounds; 2],
                    _ => continue,
                };
                let gain = below.gain(first) + above.gain(second);
                if gain > best_gain && below.bend.min(above.bend) >= MIN_BEND {
                    (best_gain, best) = (gain, Some((feature, bin, children)));
                }
            }
        }
        // With no split worth making, every row goes to the first child: no feature comes near this limit.
        let Some((feature, bin, [first, second])) = best else {
            return ((0, 99.0), [node, Node { rows: Vec::new(), bounds }]);
        };
        let (below, above) = node.rows.into_iter().partition(|&row| usize::from(self.bins[row][feature]) <= bin);
        (
            (feature as u8, self.limits[feature][bin]),
            [Node { rows: below, bounds: first }, Node { rows: above, bounds: second }],
        )
    }
}
