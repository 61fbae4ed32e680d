//! Trains the shipped scorer, and measures it on rows that it has not seen. See `docs/matching.md`.
//!
//! Catalogues go through the matcher's own [`Batch`](offerline_matching::Batch), so the features are the ones that the
//! pipeline computes. Each set is matched in both orders.

mod boosting;
mod data;
mod measuring;
mod training;

use std::path::PathBuf;

use anyhow::{Result, bail};
use offerline_matching::Brands;

use crate::data::Set;
use crate::measuring::Outcome;
use crate::training::{Trial, train};

const FOLDS: u64 = 5;

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [data, weights] = &arguments[..] else { bail!("usage: train DATA_FOLDER WEIGHTS_FILE") };
    let (sets, brands) = (Set::read_all(data)?, Brands::default());
    let firsts: Vec<_> = sets.iter().flat_map(|set| [(set, false), (set, true)]).map(Trial::load_first).collect();
    let trials: Vec<Trial<'_>> = firsts.iter().map(|first| Trial::new(first, &brands)).collect();

    let shipped = train(&trials, |_, _| true);
    std::fs::write(weights, serde_json::to_string(&shipped)? + "\n")?;
    let mut outcomes = vec![Outcome::default(); trials.len()];
    outcomes.iter_mut().zip(&trials).for_each(|(outcome, trial)| outcome.add(trial, &shipped, |_| true));
    measuring::print("On the training rows", &trials, &outcomes);

    let mut outcomes = vec![Outcome::default(); trials.len()];
    for fold in 0..FOLDS {
        let is_held_out = |left: usize| xxhash_rust::xxh3::xxh3_64(&(left as u64).to_le_bytes()) % FOLDS == fold;
        let model = train(&trials, |_, left| !is_held_out(left));
        outcomes.iter_mut().zip(&trials).for_each(|(outcome, trial)| outcome.add(trial, &model, is_held_out));
    }
    measuring::print(&format!("{FOLDS}-fold, by rows of the left table"), &trials, &outcomes);
    measuring::print_calibration(&outcomes);

    if sets.len() > 1 {
        let mut outcomes = vec![Outcome::default(); trials.len()];
        for (outcomes, own) in outcomes.chunks_mut(2).zip(trials.chunks(2)) {
            let model = train(&trials, |set, _| set.name != own[0].set.name);
            outcomes.iter_mut().zip(own).for_each(|(outcome, trial)| outcome.add(trial, &model, |_| true));
        }
        measuring::print("Trained on the other sets only", &trials, &outcomes);
    }
    Ok(())
}
