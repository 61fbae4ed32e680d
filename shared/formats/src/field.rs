use std::fmt;

use offerline_domain::PriceKind;
use serde::{Deserialize, Serialize};

/// What a column is read as. `docs/formats.md` describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    Sku,
    /// The key of a row whose SKU is empty.
    Id,
    Seller,
    Name,
    Variant,
    Brand,
    Mpn,
    Gtin,
    EtimClass,
    Category,
    Description,
    Url,
    Image,
    Document,
    Video,
    Price,
    ListPrice,
    SalePrice,
    RecommendedPrice,
    OtherPrice,
    Currency,
    Vat,
    PriceBasis,
    TierQuantity,
    ValidFrom,
    ValidTo,
    SaleFrom,
    SaleTo,
    Stock,
    Availability,
    Warehouse,
    IncomingQuantity,
    IncomingDate,
    Delivery,
    Unit,
    PackSize,
    MinOrder,
    OrderMultiple,
    Action,
    Delete,
    Characteristic,
    CharacteristicName,
    CharacteristicValue,
    /// Shopify's name for the product that a row is a variant of.
    Handle,
    /// WooCommerce's `simple`, `variable` and so on.
    ProductType,
    Ignored,
}

impl Field {
    pub(crate) fn price_kind(self) -> Option<PriceKind> {
        match self {
            Self::Price => Some(PriceKind::Purchase),
            Self::ListPrice => Some(PriceKind::List),
            Self::SalePrice => Some(PriceKind::Sale),
            Self::RecommendedPrice => Some(PriceKind::Recommended),
            Self::OtherPrice => Some(PriceKind::Other),
            _ => None,
        }
    }

    pub(crate) fn is_price(self) -> bool {
        self.price_kind().is_some()
    }

    pub(crate) fn is_stock(self) -> bool {
        matches!(self, Self::Stock | Self::Availability)
    }

    pub(crate) fn is_price_or_stock(self) -> bool {
        self.is_price() || self.is_stock()
    }

    /// Whether a key can be made from it.
    pub(crate) fn identifies(self) -> bool {
        matches!(self, Self::Sku | Self::Id | Self::Name | Self::Mpn | Self::Gtin | Self::Handle)
    }

    /// Whether it says something about the prices beside it.
    pub(crate) fn qualifies_prices(self) -> bool {
        (Self::Currency..=Self::SaleTo).contains(&self)
    }

    pub(crate) fn is_date(self) -> bool {
        matches!(self, Self::ValidFrom | Self::ValidTo | Self::SaleFrom | Self::SaleTo | Self::IncomingDate)
    }

    pub(crate) fn is_count(self) -> bool {
        matches!(
            self,
            Self::TierQuantity | Self::IncomingQuantity | Self::PackSize | Self::MinOrder | Self::OrderMultiple
        )
    }

    /// Whether only one of the columns that could fill it is used.
    pub(crate) fn has_one_column(self) -> bool {
        let is_list =
            matches!(self, Self::Variant | Self::Image | Self::Document | Self::Video | Self::Stock | Self::Ignored);
        let is_characteristic = (Self::Characteristic..=Self::CharacteristicValue).contains(&self);
        !(matches!(self, Self::Sku | Self::Id)
            || is_list
            || is_characteristic
            || self.is_price()
            || self.qualifies_prices())
    }

    /// Whether a feed can do without it from one day to the next.
    pub(crate) fn is_incidental(self) -> bool {
        self >= Self::Characteristic || self == Self::Id
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
