//! A name's words and marks in their order, for a close look at two names that are already thought alike.

use offerline_domain::Text;

use super::atoms::Gap;
use super::lexicon::{self, Meaning, Role};
use super::wording::{Reading, plain_number};

const MAX_MARK_CHARS: usize = 2;

#[derive(Clone, Debug)]
pub struct Piece {
    /// The same for all of its forms and synonyms.
    pub text: Text,
    pub written: Text,
    pub role: Role,
    pub is_cyrillic: bool,
    /// Whether its word has both letters and digits.
    pub is_in_a_code: bool,
}

impl Piece {
    pub fn is_a_number(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_digit())
    }
}

/// Leaves out measures, which are compared by their values, and fillers.
pub fn outline(name: &str) -> Vec<Piece> {
    let Reading { atoms, measured, entries } = Reading::of(name);
    let (mut pieces, mut start) = (Vec::with_capacity(atoms.list.len()), 0);
    for word in atoms.list.chunk_by(|_, next| next.gap != Gap::Space) {
        // The `B` of `Typ B` is a mark, even if it was read as a tripping curve.
        let is_labelled = |at: usize| at > 0 && lexicon::role(atoms.text(at - 1), true) == Some(Role::Label);
        let free = || (start..).zip(word).filter(|&(at, it)| !measured.is_used[at] || !it.is_number && is_labelled(at));
        let is_in_a_code = free().any(|(_, it)| it.is_number) && free().any(|(_, it)| !it.is_number);
        for (at, atom) in free() {
            let (written, chars) = (atoms.text(at), atoms.text(at).chars().count());
            let is_joined = atom.gap == Gap::None || atoms.gap(at + 1) == Gap::None;
            let entry = entries[at].filter(|_| !is_joined);
            let text = match entry {
                _ if atom.is_number => plain_number(written),
                Some(entry) if entry.meaning != Meaning::Filler => &entry.canonical,
                _ => lexicon::stem(written, atom.is_cyrillic),
            };
            // `a`, `в` and `с` are fillers before a word, and elsewhere a type or a class.
            let leads_a_word = word.len() == 1
                && atoms.list.get(at + 1).is_some_and(|it| !it.is_number && it.is_cyrillic == atom.is_cyrillic)
                && !is_labelled(at);
            let role = match (lexicon::role(written, atom.is_cyrillic), entry.map(|it| it.meaning)) {
                (Some(role), _) if !is_joined => role,
                (_, Some(Meaning::Filler)) if chars > 1 || leads_a_word => continue,
                (_, Some(Meaning::Measure(..))) => continue,
                (_, Some(Meaning::Brand | Meaning::Breaker)) if chars > MAX_MARK_CHARS => Role::Plain,
                _ if atom.is_number || chars <= MAX_MARK_CHARS || is_joined && is_in_a_code => Role::Mark,
                _ => Role::Word,
            };
            let (text, written) = (text.into(), written.into());
            pieces.push(Piece { text, written, role, is_cyrillic: atom.is_cyrillic, is_in_a_code });
        }
        start += word.len();
    }
    pieces
}
