//! Scores the links that a model makes against the labelled pairs.

use std::collections::HashMap;

use offerline_matching::{Linear, LinkStatus, Model, Scorer, Thresholds};

use crate::training::Trial;

#[derive(Clone, Copy)]
struct Linked {
    score: f32,
    is_automatic: bool,
    is_right: bool,
}

#[derive(Clone, Default)]
pub struct Outcome {
    links: Vec<Linked>,
}

impl Outcome {
    /// Matches the whole trial, and counts the pairs whose left row `counts` admits.
    pub fn add(&mut self, trial: &Trial<'_>, model: &Model, counts: impl Fn(usize) -> bool) {
        let adjustment = &Linear::default();
        let Ok(changes) =
            trial.batch.clone().settle(|| Scorer { model, adjustment, thresholds: Thresholds::default() });
        let mut firsts = HashMap::<_, Vec<_>>::new();
        trial.index.members.iter().for_each(|(serial, it)| firsts.entry(it.link.product).or_default().push(*serial));
        for (serial, member) in &changes.members {
            let (link, is_automatic) = (&member.link, member.link.status != LinkStatus::Review);
            let others = firsts.get(&link.candidate.unwrap_or(link.product)).into_iter().flatten();
            for rows in others.map(|&first| trial.rows(*serial, first)).filter(|rows| counts(rows.0)) {
                self.links.push(Linked { score: link.score, is_automatic, is_right: trial.set.gold.contains(&rows) });
            }
        }
    }
}

/// How many links there are, and how many of them are right.
fn count<'a>(links: impl Iterator<Item = &'a Linked>) -> (f32, f32) {
    links.fold((0.0, 0.0), |(all, right), link| (all + 1.0, right + f32::from(link.is_right)))
}

pub fn print(title: &str, trials: &[Trial<'_>], outcomes: &[Outcome]) {
    println!("\n## {title}\n\n| Set | First | F1 | Automatic: precision | Automatic: recall |\n|---|---|--:|--:|--:|");
    for (trial, outcome) in trials.iter().zip(outcomes) {
        let gold = trial.set.gold.len() as f32;
        let (likely, right) = count(outcome.links.iter().filter(|link| link.score >= 0.5));
        let (automatic, sure) = count(outcome.links.iter().filter(|link| link.is_automatic));
        let [f1, precision, recall] =
            [2.0 * right / (likely + gold), sure / automatic, sure / gold].map(|it| 100.0 * it);
        let first = if trial.is_reversed { "right" } else { "left" };
        println!("| {} | {first} | {f1:.1} | {precision:.1} | {recall:.1} |", trial.set.name);
    }
}

pub fn print_calibration(outcomes: &[Outcome]) {
    println!("\n| Score | Links | Right |\n|---|--:|--:|");
    for range in [0.3..0.5, 0.5..0.7, 0.7..0.85, 0.85..0.98, 0.98..1.0] {
        let (all, right) = count(outcomes.iter().flat_map(|it| &it.links).filter(|link| range.contains(&link.score)));
        println!("| {} to {} | {all} | {:.0}% |", range.start, range.end, 100.0 * right / all);
    }
}
