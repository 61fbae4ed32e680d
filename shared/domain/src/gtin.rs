use std::fmt;

/// A GTIN-8, -12, -13 or -14 whose check digit is right. Leading zeros do not tell two apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
pub struct Gtin(u64);

impl Gtin {
    pub fn parse(text: &str) -> Option<Self> {
        if !matches!(text.len(), 8 | 12 | 13 | 14) || !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let weighted = text.bytes().rev().zip([1, 3].into_iter().cycle());
        let sum: u32 = weighted.map(|(digit, weight)| u32::from(digit - b'0') * weight).sum();
        // All zeros passes the check digit, and suppliers write it for "none".
        (sum != 0 && sum.is_multiple_of(10)).then(|| text.parse().ok().map(Self)).flatten()
    }

    /// Whether it names the same product at every company. GS1 leaves prefixes 02, 04 and 20 to 29 (and 0 and 2 in a
    /// GTIN-8) to each company's own use.
    pub fn is_global(self) -> bool {
        if self.is_a_placeholder() {
            return false;
        }
        if self.0 < 100_000_000 {
            return !matches!(self.0 / 10_000_000, 0 | 2);
        }
        !matches!(self.0 % 10_u64.pow(13) / 10_u64.pow(11), 2 | 4 | 20..=29)
    }

    /// What people type where a form demands a GTIN: one digit repeated, digits in a row, or a bare country prefix.
    fn is_a_placeholder(self) -> bool {
        let body = self.0 / 10;
        let digits = || std::iter::successors(Some(body), |rest| Some(rest / 10).filter(|rest| *rest > 0));
        let steps_by = |step| digits().zip(digits().skip(1)).all(|(right, left)| (left + step) % 10 == right % 10);
        let is_a_bare_prefix = digits().take_while(|rest| *rest >= 1000).all(|rest| rest.is_multiple_of(10));
        is_a_bare_prefix || [0, 1, 9].into_iter().any(steps_by)
    }

    pub fn to_be_bytes(self) -> [u8; 8] {
        self.0.to_be_bytes()
    }
}

impl fmt::Display for Gtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:014}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_right_check_digit_makes_a_gtin() {
        assert_eq!(Gtin::parse("036000291452").unwrap(), Gtin::parse("0036000291452").unwrap());
        for text in ["036000291453", "0000000000000", "4.03225E+12", "12345", ""] {
            assert_eq!(Gtin::parse(text), None, "{text}");
        }
    }

    #[test]
    fn in_store_numbers_are_not_global() {
        assert!(Gtin::parse("4006381333931").unwrap().is_global());
        assert!(Gtin::parse("96385074").unwrap().is_global());
        assert!(!Gtin::parse("2000000000015").unwrap().is_global());
    }

    #[test]
    fn placeholders_are_not_global_and_their_neighbours_are() {
        let is_global = |text| Gtin::parse(text).unwrap().is_global();
        for text in ["1234567890128", "123456789012", "12345670", "9876543210982", "9999999999994", "4600000000008"] {
            assert!(!is_global(text), "{text}");
        }
        for text in ["4600000000015", "4600000079196", "4601234567893", "9520000000011"] {
            assert!(is_global(text), "{text}");
        }
    }
}
