//! Checks an interchange against its trailers, which is how a cut-off one shows.

use super::segments::Segment;

/// The tags that open and close an interchange, a group and a message.
pub(super) type Levels = [(&'static str, &'static str); 3];
pub(super) const MESSAGE: usize = 2;

pub(super) struct Envelope {
    levels: Levels,
    /// For each open level, how many of its members have come. Those of a message are its segments.
    counts: [Option<u64>; 3],
    has_message: bool,
    fault: Option<String>,
}

impl Envelope {
    pub fn new(levels: Levels) -> Self {
        Self { levels, counts: [None; 3], has_message: false, fault: None }
    }

    pub fn see(&mut self, segment: Segment<'_>) {
        let tag = segment.tag();
        if let Some(level) = self.levels.iter().position(|&(opener, _)| opener == tag) {
            self.require_closed(level);
            self.count_member();
            self.counts[level] = Some(u64::from(level == MESSAGE));
            self.has_message |= level == MESSAGE;
            return;
        }
        self.counts[MESSAGE] = self.counts[MESSAGE].map(|count| count + 1);
        if let Some(level) = self.levels.iter().position(|&(_, closer)| closer == tag) {
            self.require_closed(level + 1);
            let found = self.counts[level].take().unwrap_or(0);
            self.check_count(segment, found);
        }
    }

    /// Compares with the count in the segment's first element. One that is too low loses nothing, and passes.
    pub fn check_count(&mut self, segment: Segment<'_>, found: u64) {
        if let Some(declared) = segment.get(1).parse::<u64>().ok().filter(|&declared| declared > found) {
            self.fault.get_or_insert_with(|| format!("`{}` counts {declared}, but {found} came", segment.tag()));
        }
    }

    /// What is missing from the interchange, if anything.
    pub fn finish(mut self) -> Option<String> {
        self.require_closed(0);
        self.fault.or_else(|| (!self.has_message).then(|| "it has no message".into()))
    }

    fn count_member(&mut self) {
        if let Some(count) = self.counts.iter_mut().rev().flatten().next() {
            *count += 1;
        }
    }

    fn require_closed(&mut self, from_level: usize) {
        for level in (from_level..self.counts.len()).rev() {
            if self.counts[level].take().is_some() {
                self.fault.get_or_insert_with(|| format!("the trailer `{}` is missing", self.levels[level].1));
            }
        }
    }
}
