use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use offerline_ports::Backend;

use super::*;

type Pair = (Vec<u8>, Vec<u8>);

fn backend() -> (tempfile::TempDir, Backend) {
    let folder = tempfile::tempdir().unwrap();
    let backend = offerline_local::open(folder.path()).unwrap();
    (folder, backend)
}

/// Keys that often repeat, and that often share more than the sorter's prefix.
fn key(rng: &mut Rng) -> Vec<u8> {
    let mut key = if rng.bool() { b"a-prefix-longer-than-sixteen".to_vec() } else { Vec::new() };
    key.extend((0..rng.usize(0..5)).map(|_| rng.u8(0..4)));
    key
}

fn pair(rng: &mut Rng) -> Pair {
    (key(rng), vec![rng.u8(..); rng.usize(0..3_000)])
}

fn drain(mut cursor: impl Cursor) -> Vec<Pair> {
    let mut pairs = Vec::new();
    while let Some(entry) = cursor.entry() {
        pairs.push((entry.key.to_vec(), entry.value.to_vec()));
        cursor.advance().unwrap();
    }
    pairs
}

fn write(backend: &Backend, pairs: impl IntoIterator<Item = Pair>) -> Option<Segment> {
    let mut writer = SegmentWriter::create(backend, backend.new_id().to_string()).unwrap();
    pairs.into_iter().for_each(|(key, value)| writer.push(&key, &value, Some(value.len() as u64)).unwrap());
    writer.finish().unwrap()
}

#[test]
fn sorting_is_stable_whether_or_not_it_spills() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let mut pairs: Vec<Pair> = (0..rng.usize(0..600)).map(|_| pair(&mut rng)).collect();
        let mut sorter = Sorter::with_memory(folder.path(), rng.usize(20_000..600_000));
        pairs.iter().for_each(|(key, value)| sorter.push(key, value).unwrap());
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        assert!(drain(sorter.finish().unwrap()) == pairs, "seed {seed}");
    }
}

#[test]
fn layers_read_like_a_map_and_like_a_log_through_every_merge() {
    let (_folder, backend) = backend();
    for seed in 0..4 {
        let mut rng = Rng::with_seed(seed);
        let (mut state, mut history) = (Layers::default(), Layers::default());
        let (mut map, mut log) = (BTreeMap::new(), Vec::new());
        for _ in 0..14 {
            let run: BTreeMap<_, _> = (0..rng.usize(0..150)).map(|_| pair(&mut rng)).collect();
            let segment = write(&backend, run.clone());
            map.extend(run.clone());
            log.extend(run);
            log.sort_by(|a, b| a.0.cmp(&b.0));
            for (layers, keep) in [(&mut state, Keep::Newest(|_| None)), (&mut history, Keep::Every(|_| Ok(true)))] {
                layers.0.extend(segment.clone());
                if let Some(parts) = layers.due_for_merge() {
                    let merged = parts.merge_into(&backend, backend.new_id().to_string(), keep).unwrap();
                    assert!(layers.replace(&parts, merged.clone()) && !layers.replace(&parts, merged));
                }
                assert!(layers.0.len() <= 6, "seed {seed}");
            }

            let from = key(&mut rng);
            let expected: Vec<Pair> = map.clone().split_off(&from).into_iter().collect();
            assert!(drain(state.newest(&backend, &from).unwrap()) == expected, "seed {seed}");
            assert!(drain(history.every(&backend, &from).unwrap()).iter().eq(log.iter().filter(|it| it.0 >= from)));
            let mut lookup = Lookup::new(state.open(&backend).unwrap());
            for key in (0..30).map(|_| key(&mut rng)) {
                assert!(lookup.find(&key).unwrap().map(|found| found.1) == map.get(&key).map(Vec::as_slice));
            }
            let known = map.keys().step_by(3).cloned();
            let keys = Vec::from_iter(BTreeSet::from_iter(known.chain((0..30).map(|_| key(&mut rng)))));
            let mut found = vec![None; keys.len()];
            let keep = |at: usize, value: &[u8]| {
                assert!(found[at].replace(value.to_vec()).is_none());
                Ok(())
            };
            lookup.find_each(&keys, keep).unwrap();
            assert!(found.iter().map(Option::as_ref).eq(keys.iter().map(|key| map.get(key))), "seed {seed}");
        }
    }
}

#[test]
fn a_damaged_block_is_an_error_and_not_a_wrong_value() {
    let (folder, backend) = backend();
    let segment = write(&backend, [(b"sku".to_vec(), b"price 12.50".to_vec())]).unwrap();
    let path = folder.path().join("data").join(&segment.blob);
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[12] ^= 1;
    std::fs::write(path, bytes).unwrap();
    let error = Layers(vec![segment]).newest(&backend, b"").err().unwrap();
    assert!(error.to_string().contains("is damaged"), "{error}");
}
