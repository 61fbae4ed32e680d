/// Each line is one unit, as suppliers spell it in words and in UN/ECE codes. The first spelling stands for the rest.
const SPELLINGS: [&str; 8] = [
    "piece pieces pc pcs ea each unit pce c62 h87 st stk stck stück pièce u шт штука штук штуки",
    "m metre meter mètre mtr lfm м метр пог.м п.м",
    "km kmt км",
    "kg kgm кг",
    "l litre liter ltr л",
    "pack pk pkg pa pck packung paquet уп упак упаковка",
    "set satz kit lot компл комплект к-т",
    "pair pr paar paire пар пара",
];

/// One spelling for each unit, so that `шт.` and `pcs` compare equal. An unknown unit is only lowered.
pub fn canonical_unit(unit: &str) -> String {
    let unit = unit.trim().trim_end_matches('.').to_lowercase();
    let line = SPELLINGS.iter().find(|line| line.split(' ').any(|spelling| spelling == unit));
    line.and_then(|line| line.split(' ').next()).map_or(unit, Into::into)
}
