//! Notices when a site's markup is no longer what its selectors were written for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// For one field. It keeps the place and the bookmark small.
const MAX_SIGNATURES: usize = 6;

/// Where in their records the fields were found.
#[derive(Default, Serialize, Deserialize)]
pub struct Census {
    records: u64,
    fields: BTreeMap<String, Sightings>,
}

#[derive(Default, Serialize, Deserialize)]
struct Sightings {
    count: u64,
    signatures: BTreeMap<String, u64>,
}

impl Sightings {
    fn note(&mut self, signature: String, count: u64) {
        if self.signatures.len() < MAX_SIGNATURES || self.signatures.contains_key(&signature) {
            *self.signatures.entry(signature).or_default() += count;
        }
    }
}

impl Census {
    pub fn count<'a>(&mut self, record: impl Iterator<Item = (&'a str, String)>) {
        self.records += 1;
        for (field, signature) in record {
            let sightings = self.fields.entry(field.into()).or_default();
            sightings.count += 1;
            sightings.note(signature, 1);
        }
    }

    pub fn add(&mut self, other: Self) {
        self.records += other.records;
        for (field, more) in other.fields {
            let sightings = self.fields.entry(field).or_default();
            sightings.count += more.count;
            more.signatures.into_iter().for_each(|(signature, count)| sightings.note(signature, count));
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    pub edition: String,
    /// How many records `usual` was judged on.
    records: u64,
    /// The fields that nearly all records had.
    usual: BTreeSet<String>,
    signatures: BTreeMap<String, BTreeSet<String>>,
}

impl Baseline {
    pub fn new(edition: &str) -> Self {
        Self { edition: edition.into(), ..Self::default() }
    }

    /// Says how most records differ from it, or else learns the variants that a few of them have.
    pub fn admit(&mut self, census: Census) -> Result<(), String> {
        let records = census.records;
        for field in &self.usual {
            let count = census.fields.get(field).map_or(0, |sightings| sightings.count);
            if count * 2 < records {
                return Err(format!("`{field}` is in only {count} of {records} records"));
            }
        }
        for (field, Sightings { count, signatures }) in &census.fields {
            let Some(known) = self.signatures.get(field) else { continue };
            let new = || signatures.iter().filter(|(signature, _)| !known.contains(*signature));
            let commonest = new().max_by_key(|(_, count)| **count);
            if let (Some((now, _)), Some(before)) = (commonest, known.first())
                && new().map(|(_, count)| count).sum::<u64>() * 2 > *count
            {
                return Err(format!("`{field}` has moved from `{before}` to `{now}`"));
            }
        }
        // A refresh of a few products says less of what is usual than a larger sample does.
        if records > self.records.saturating_mul(2) {
            let usual = census.fields.iter().filter(|(_, sightings)| sightings.count * 5 >= records * 4);
            (self.usual, self.records) = (usual.map(|(field, _)| field.clone()).collect(), records);
        }
        for (field, sightings) in census.fields {
            let known = self.signatures.entry(field).or_default();
            let room = (2 * MAX_SIGNATURES).saturating_sub(known.len());
            let new: Vec<_> = sightings.signatures.into_keys().filter(|it| !known.contains(it)).take(room).collect();
            known.extend(new);
        }
        Ok(())
    }
}
