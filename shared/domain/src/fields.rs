use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    /// A set of an offer's fields: those that a delivery states, or those that a run changed.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Fields: u32 {
        const PRICES = 1;
        const STOCK = 1 << 1;
        const FORECAST = 1 << 2;
        const DELIVERY = 1 << 3;
        const UNIT = 1 << 4;
        const PACK_SIZE = 1 << 5;
        const MIN_ORDER = 1 << 6;
        const ORDER_MULTIPLE = 1 << 7;
        const RELIABILITY = 1 << 8;
        const NAME = 1 << 9;
        const BRAND = 1 << 10;
        const MPN = 1 << 11;
        const GTIN = 1 << 12;
        const ETIM_CLASS = 1 << 13;
        const CATEGORY = 1 << 14;
        const TEXT = 1 << 15;
        const URL = 1 << 16;
        const CHARACTERISTICS = 1 << 17;
        const MEDIA = 1 << 18;
        /// Only among changes: the offer appeared, went missing, was discontinued or came back.
        const STATUS = 1 << 19;
        /// Only in a delivery: its prices do not say what they buy, and are for the same basis as before.
        const SAME_BASIS = 1 << 20;
    }
}

impl Fields {
    /// The fields that say which product an offer is for.
    pub const IDENTITY: Self = Self::NAME
        .union(Self::BRAND)
        .union(Self::MPN)
        .union(Self::GTIN)
        .union(Self::ETIM_CLASS)
        .union(Self::CHARACTERISTICS);

    /// As users see them: `prices`, `pack_size`.
    pub fn names(self) -> Vec<String> {
        self.iter_names().map(|(name, _)| name.to_lowercase()).collect()
    }
}
