//! Characteristics under one name and in one unit, whatever each supplier calls them.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Measure, plain_name};
use crate::{Number, Text};

struct BuiltIn {
    name: &'static str,
    unit: Option<&'static str>,
    /// Whether a bare number is in that unit. A current is in amperes, but a length may be in anything.
    unit_is_usual: bool,
    /// ETIM's codes, and what suppliers call it.
    known_as: &'static str,
}

const fn words(name: &'static str, known_as: &'static str) -> BuiltIn {
    BuiltIn { name, unit: None, unit_is_usual: false, known_as }
}

const fn measured(name: &'static str, unit: &'static str, known_as: &'static str) -> BuiltIn {
    BuiltIn { name, unit: Some(unit), unit_is_usual: false, known_as }
}

const fn usually(name: &'static str, unit: &'static str, known_as: &'static str) -> BuiltIn {
    BuiltIn { unit_is_usual: true, ..measured(name, unit, known_as) }
}

const BUILT_IN: [BuiltIn; 21] = [
    usually("rated_current", "A", "EF000227, номинальный ток, ном ток, nennstrom, bemessungsstrom, courant nominal"),
    usually("rated_voltage", "V", "EF000228, voltage, номинальное напряжение, напряжение, nennspannung, tension"),
    measured("power", "W", "rated power, wattage, мощность, номинальная мощность, leistung, nennleistung, puissance"),
    measured("breaking_capacity", "kA", "отключающая способность, schaltvermögen, pouvoir de coupure"),
    measured("residual_current", "mA", "rated fault current, ток утечки, дифференциальный ток, bemessungsfehlerstrom"),
    words("poles", "EF008618, EF001391, number of poles, количество полюсов, число полюсов, polzahl, nombre de pôles"),
    words(
        "trip_curve",
        "EF000889, release characteristic, характеристика срабатывания, auslösecharakteristik, courbe de déclenchement",
    ),
    words("cores", "number of cores, количество жил, число жил, aderzahl, nombre de conducteurs"),
    usually("cross_section", "mm2", "сечение, сечение жилы, querschnitt, leiternennquerschnitt"),
    words("ip_rating", "EF005474, degree of protection, степень защиты, schutzart, indice de protection"),
    usually("luminous_flux", "lm", "световой поток, lichtstrom, flux lumineux"),
    usually("colour_temperature", "K", "color temperature, цветовая температура, farbtemperatur"),
    words("colour", "EF000007, color, цвет, колір, farbe, couleur"),
    words("material", "EF002169, материал, матеріал, werkstoff, matière"),
    measured("length", "mm", "EF001438, длина, довжина, länge, longueur"),
    measured("width", "mm", "EF000008, ширина, breite, largeur"),
    measured("height", "mm", "EF000040, высота, висота, höhe, hauteur"),
    measured("depth", "mm", "EF000049, глубина, глибина, tiefe, profondeur"),
    measured("weight", "kg", "net weight, вес, вес нетто, масса, вага, gewicht, poids"),
    measured("volume", "l", "объем, объём, об'єм, volumen, contenance"),
    words("discount_group", "price group, rabattgruppe, preisgruppe, группа скидок, скидочная группа, ценовая группа"),
];

/// What one of a supplier's codes stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meaning {
    pub name: Text,
    /// The unit that values are converted to.
    pub unit: Option<Text>,
    /// The unit of values that state none.
    pub bare_unit: Option<Text>,
}

impl BuiltIn {
    fn meaning(&self) -> Meaning {
        let unit = self.unit.map(Text::new);
        Meaning { name: self.name.into(), bare_unit: unit.clone().filter(|_| self.unit_is_usual), unit }
    }
}

impl Meaning {
    /// Of an ETIM code or a common name, given as its [`plain_name`].
    pub fn built_in(plain: &str) -> Option<&'static Self> {
        static BY_NAME: LazyLock<HashMap<Text, Meaning>> = LazyLock::new(|| {
            let names = |it: &'static BuiltIn| it.known_as.split(", ").chain([it.name]).map(move |name| (name, it));
            BUILT_IN.iter().flat_map(names).map(|(name, it)| (plain_name(name), it.meaning())).collect()
        });
        BY_NAME.get(plain)
    }

    /// A built-in characteristic keeps its unit, and `bare_unit` must convert to it. Any other name is the tenant's own.
    pub fn new(name: &str, bare_unit: Option<&str>) -> Result<Self, String> {
        let bare_unit = bare_unit.map(Text::new);
        let Some(known) = Self::built_in(&plain_name(name)) else {
            let words: Vec<Text> = name.split(|c: char| !c.is_alphanumeric()).map(plain_name).collect();
            let words: Vec<&str> = words.iter().map(Text::as_str).filter(|word| !word.is_empty()).collect();
            if words.is_empty() {
                return Err(format!("{name:?} is not a name for a characteristic"));
            }
            let unit = bare_unit.as_deref().map(|unit| Measure::of(unit).base);
            return Ok(Self { name: words.join("_").into(), unit, bare_unit });
        };
        let base = |unit: &Option<Text>| unit.as_deref().map(|unit| Measure::of(unit).base);
        match (&known.unit, &bare_unit) {
            (_, None) => Ok(known.clone()),
            _ if base(&known.unit) == base(&bare_unit) => Ok(Self { bare_unit, ..known.clone() }),
            (Some(unit), Some(given)) => {
                Err(format!("{} is in {unit}, and {given} does not convert to it", known.name))
            }
            (None, _) => Err(format!("{} has no unit", known.name)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    /// In the characteristic's unit.
    Number(Number),
    /// In lower case, and in the supplier's language.
    Text(Text),
    /// One of ETIM's values, such as `EV000080`.
    Code(Text),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Canonical {
    pub name: Text,
    pub value: Value,
    pub unit: Option<Text>,
}

impl Canonical {
    /// Whether no product can have both. Words never conflict, since they may be one word in two languages.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let are_comparable = matches!(
            (&self.value, &other.value),
            (Value::Number(_), Value::Number(_)) | (Value::Code(_), Value::Code(_))
        );
        are_comparable && (&self.name, &self.unit) == (&other.name, &other.unit) && self.value != other.value
    }
}
