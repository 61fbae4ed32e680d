use std::str::FromStr;

use offerline_domain::Number;
use rust_decimal::Decimal;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

const MAX_PLACES: u32 = 4;

/// A positive number of points. It is never rounded, and never passes through a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amount(Number);

impl Amount {
    pub fn get(self) -> Number {
        self.0
    }

    fn checked(read: Option<Decimal>) -> Result<Self, String> {
        let is_valid = |it: &Number| Number::ZERO < *it && *it < Number::LIMIT && it.0.scale() <= MAX_PLACES;
        read.map(|it| Number(it.normalize())).filter(is_valid).map(Self).ok_or_else(|| {
            format!(
                "an amount is a number such as 12.5, above 0 and below 10^12, with up to {MAX_PLACES} decimal places"
            )
        })
    }
}

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain = text.split('.').all(|part| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit()));
        Self::checked(Decimal::from_str_exact(text).ok().filter(|_| is_plain))
    }
}

/// From a JSON string, or from the digits of a JSON number.
impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let amount = match (serde_json::from_str::<String>(raw.get()), raw.get().split_once(['e', 'E'])) {
            (Ok(text), _) => text.parse(),
            (_, None) => raw.get().parse(),
            // `from_scientific` would round digits that do not fit.
            (_, Some((digits, _))) => {
                Self::checked(Decimal::from_str_exact(digits).and_then(|_| Decimal::from_scientific(raw.get())).ok())
            }
        };
        amount.map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_read_exactly_or_refused() {
        let read = |json: &str| serde_json::from_str::<Amount>(json).ok().map(|it| it.get().to_string());
        for (json, amount) in [
            ("999999999999.9999", "999999999999.9999"),
            ("\"12.500000\"", "12.5"),
            ("1.0E7", "10000000"),
            ("1e-4", "0.0001"),
        ] {
            assert_eq!(read(json).as_deref(), Some(amount));
        }
        let rounded = "1.00000000000000000000000000000001";
        let numbers = ["0", "-1", "0.30000000000000004", "1e12", "1e999", "1e-999", rounded, &format!("{rounded}e0")];
        let others = ["\"1,5\"", "\"1_000\"", "\"1.2.3\"", "\" 1\"", "\"1e2\"", "\"\"", "true", "null", "[1]"];
        for json in numbers.into_iter().chain(others) {
            assert_eq!(read(json), None, "{json}");
        }
    }
}
