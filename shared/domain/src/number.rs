use std::fmt;
use std::str::FromStr;

use rust_decimal::Decimal;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An exact decimal. It keeps the digits that the supplier wrote, and `1.50` equals `1.500`.
///
/// In JSON it is a string, so that no reader turns it into a float.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Number(pub Decimal);

impl Number {
    pub const ZERO: Self = Self(Decimal::ZERO);
    pub const ONE: Self = Self(Decimal::ONE);
    /// Readers refuse prices and quantities from here up, so that they fit the decimal columns of Parquet files.
    pub const LIMIT: Self = Self(Decimal::from_parts(0xD4A5_1000, 0xE8, 0, false, 0));

    pub fn is_zero(self) -> bool {
        self.0.is_zero()
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self(value.into())
    }
}

impl FromStr for Number {
    type Err = rust_decimal::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            return serializer.collect_str(self);
        }
        // The low 64 bits of the digits, and then their high 32 bits, the sign and the scale. Usually three or four bytes.
        let parts = self.0.unpack();
        let low = u64::from(parts.mid) << 32 | u64::from(parts.lo);
        (low, u64::from(parts.hi) << 6 | u64::from(parts.negative) << 5 | u64::from(parts.scale)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            return crate::Text::deserialize(deserializer)?.parse().map_err(D::Error::custom);
        }
        let (low, rest): (u64, u64) = Deserialize::deserialize(deserializer)?;
        let scale = (rest & 31) as u32;
        if scale > Decimal::MAX_SCALE {
            return Err(D::Error::custom("a number has too many decimal places"));
        }
        Ok(Self(Decimal::from_parts(low as u32, (low >> 32) as u32, (rest >> 6) as u32, rest & 32 != 0, scale)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_encodings_keep_the_digits_as_written() {
        for text in ["-12.50", "0", "79228162514264337593543950335", "0.0000000000000000000000000001"] {
            let number: Number = text.parse().unwrap();
            assert_eq!(serde_json::to_value(number).unwrap(), text);
            let stored: Number = postcard::from_bytes(&postcard::to_stdvec(&number).unwrap()).unwrap();
            assert_eq!(stored.to_string(), text);
        }
        assert_eq!("1.50".parse::<Number>(), "1.500".parse());
    }

    #[test]
    fn the_limit_is_a_trillion() {
        assert_eq!(Number::LIMIT, Number::from(1_000_000_000_000));
    }
}
