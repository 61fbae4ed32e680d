//! Compares two listings' model numbers.

use super::Profile;
use crate::text::Token;

/// A code that is this long counts in full. Shorter ones turn up by chance.
const TELLING_BYTES: f32 = 8.0;
/// Below this weight a code is the name of a series or a standard, such as `USB3`.
const RARE: f32 = 0.6;
const SAME_BUT_FOR_A_SUFFIX: f32 = 0.8;

/// How one side's codes fare in the other's listing.
#[derive(Clone, Copy, Default)]
pub struct Side {
    /// The most telling one that the other has as a word of its own, anywhere, and in its description.
    pub equal: f32,
    pub contained: f32,
    pub in_text: f32,
    /// The most telling one that the other lacks, and that is no longer form of one of the other's.
    pub missing: f32,
    /// The largest share of a missing code that it has in common with one of the other's, at its start and end.
    pub near: f32,
    /// Whether a missing code has other digits than the one that it is nearest to.
    pub near_in_other_digits: bool,
    /// The other has a shorter form of one: `FS3` for `FS3S`.
    pub extended: bool,
}

pub struct Codes(pub [Side; 2]);

impl Codes {
    pub fn compare(a: &Profile, b: &Profile) -> Self {
        Self([side(a, b), side(b, a)])
    }

    pub fn larger(&self, part: impl Fn(&Side) -> f32) -> f32 {
        part(&self.0[0]).max(part(&self.0[1]))
    }

    pub fn smaller(&self, part: impl Fn(&Side) -> f32) -> f32 {
        part(&self.0[0]).min(part(&self.0[1]))
    }

    /// Whether they share one that is long and rare enough to name a single article.
    pub fn share_one(&self) -> bool {
        self.larger(|side| side.contained) >= RARE
    }

    pub fn share_any(&self) -> bool {
        self.larger(|side| side.contained.max(side.in_text)) > 0.0
    }

    /// Whether the nearest two have the same digits, and most of their letters.
    pub fn differ_only_in_suffix(&self) -> bool {
        self.0.iter().all(|side| side.near >= SAME_BUT_FOR_A_SUFFIX && !side.near_in_other_digits)
    }

    /// Each has a model number that the other lacks, and they share none that is more telling.
    pub fn differ(&self) -> bool {
        let missing = self.smaller(|side| side.missing);
        missing > 0.0 && missing >= self.larger(|side| side.contained)
    }
}

fn side(of: &Profile, other: &Profile) -> Side {
    let mut side = Side::default();
    for code in &of.wording.codes {
        let (text, strength) = (code.text.as_str(), code.weight * (code.text.len() as f32 / TELLING_BYTES).min(1.0));
        let theirs = || other.wording.codes.iter();
        if theirs().any(|it| it.term == code.term) {
            (side.equal, side.contained) = (side.equal.max(strength), side.contained.max(strength));
        } else if other.wording.squashed.contains(text) || theirs().any(|it| it.text.contains(text)) {
            side.contained = side.contained.max(strength);
        } else if other.text.contains(text) {
            side.in_text = side.in_text.max(strength);
        } else if theirs().any(|it| text.contains(it.text.as_str())) {
            side.extended = true;
        } else {
            side.missing = side.missing.max(if code.weight >= RARE { strength } else { 0.0 });
            for their in theirs() {
                let near = likeness(code, their);
                if near > side.near {
                    let digits = |it: &Token| it.text.bytes().filter(u8::is_ascii_digit).collect::<Vec<_>>();
                    (side.near, side.near_in_other_digits) = (near, near > 0.4 && digits(code) != digits(their));
                }
            }
        }
    }
    side
}

fn likeness(a: &Token, b: &Token) -> f32 {
    let (a, b) = (a.text.as_bytes(), b.text.as_bytes());
    let start = a.iter().zip(b).take_while(|(x, y)| x == y).count();
    let end = a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(x, y)| x == y).count();
    (2 * (start + end)) as f32 / (a.len() + b.len()) as f32
}
