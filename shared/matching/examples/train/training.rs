//! Fits both stages of the scorer.

use offerline_matching::{
    Batch, Brands, Census, Draft, Evidence, Example, FEATURES, Feature, Linear, MemoryIndex, Model, Restated, Scorer,
    Serial,
};

use crate::boosting;
use crate::data::{Row, Set};

const AFFINITY_STIFFNESS: f64 = 3.0;
const BASE_STIFFNESS: f64 = 10.0;
/// The share of matchable offers has one value for each set, which is too few to fit its weight to. Bayes' rule gives 2,
/// as the feature is half of the log-odds. A little more makes up for the estimate being drawn towards a half.
const OVERLAP_WEIGHT: f32 = 2.5;

/// An index that holds one table of a set.
pub struct First<'a> {
    set: &'a Set,
    is_reversed: bool,
    index: MemoryIndex,
    census: Census,
}

/// The set's other table, weighed against the first.
pub struct Trial<'a> {
    pub set: &'a Set,
    /// Whether the right table came first.
    pub is_reversed: bool,
    pub index: &'a MemoryIndex,
    pub batch: Batch<'a, &'a MemoryIndex>,
}

fn open<'a>(draft: Draft<'a, &'a MemoryIndex>, supplier: &str, rows: &[Row]) -> Batch<'a, &'a MemoryIndex> {
    let offers = rows.iter().map(|row| Restated { serial: None, sku: (&row.sku).into(), listing: row.listing() });
    let Ok(batch) = Batch::open(draft, &supplier.parse().expect("a valid name"), offers.collect());
    batch
}

impl<'a> Trial<'a> {
    pub fn load_first((set, is_reversed): (&'a Set, bool)) -> First<'a> {
        let (mut index, brands) = (MemoryIndex::default(), Brands::default());
        let rows = if is_reversed { &set.right } else { &set.left };
        let batch = open(Draft::new(&index, Census::default(), &brands), "first", rows);
        let Ok(changes) = batch.settle(|| -> Scorer<'_> { unreachable!("a first supplier is not matched by text") });
        let census = changes.census.clone();
        index.apply(changes);
        First { set, is_reversed, index, census }
    }

    pub fn new(First { set, is_reversed, index, census }: &'a First<'a>, brands: &'a Brands) -> Self {
        let rows = if *is_reversed { &set.left } else { &set.right };
        let batch = open(Draft::new(index, census.clone(), brands), "second", rows);
        Self { set, is_reversed: *is_reversed, index, batch }
    }

    /// The positions in the left and right table. Serials count through the first table, and then the second.
    pub fn rows(&self, second: Serial, first: Serial) -> (usize, usize) {
        let (first, second) = (first as usize, second as usize - self.index.members.len());
        if self.is_reversed { (second, first) } else { (first, second) }
    }
}

/// Learns from the pairs whose left row `may_see` admits.
pub fn train(trials: &[Trial<'_>], may_see: impl Fn(&Set, usize) -> bool) -> Model {
    fn example<'e>(trial: &Trial<'_>, rows: (usize, usize), evidence: &'e Evidence) -> Example<'e> {
        // Each pair is met in both orders.
        Example { evidence, offset: 0.0, is_same: trial.set.gold.contains(&rows), weight: 0.5 }
    }
    let mut examples = Vec::new();
    for trial in trials {
        let pairs = trial.batch.pairs.iter().map(|it| (trial.rows(it.offer, it.candidate), &it.evidence));
        examples
            .extend(pairs.filter(|(rows, _)| may_see(trial.set, rows.0)).map(|(rows, it)| example(trial, rows, it)));
    }
    let features = FEATURES.iter().map(|(feature, _)| format!("{feature:?}")).collect();
    let mut model = Model { features, affinity: Linear::fit(&examples, AFFINITY_STIFFNESS), ..Model::default() };

    let Ok(contenders): Result<Vec<_>, _> = trials.iter().map(|trial| trial.batch.clone().contenders(&model)).collect();
    let mut examples = Vec::new();
    for (trial, contenders) in trials.iter().zip(&contenders) {
        let pairs = contenders.iter().map(|it| (trial.rows(it.offer, it.candidate), &it.evidence));
        examples
            .extend(pairs.filter(|(rows, _)| may_see(trial.set, rows.0)).map(|(rows, it)| example(trial, rows, it)));
    }
    model.base = fit_base(&examples);
    examples.iter_mut().for_each(|example| example.offset = model.base.log_odds(example.evidence));
    model.trees = boosting::fit(&mut examples);
    model
}

fn fit_base(examples: &[Example<'_>]) -> Linear {
    let mut rest: Vec<Evidence> = examples.iter().map(|example| *example.evidence).collect();
    rest.iter_mut().for_each(|evidence| evidence[Feature::Overlap] = 0.0);
    let offset = |example: &Example<'_>| OVERLAP_WEIGHT * example.evidence[Feature::Overlap];
    let examples: Vec<_> =
        examples.iter().zip(&rest).map(|(it, evidence)| Example { evidence, offset: offset(it), ..*it }).collect();
    let mut base = Linear::fit(&examples, BASE_STIFFNESS);
    base.weights[Feature::Overlap as usize] = OVERLAP_WEIGHT;
    base
}
