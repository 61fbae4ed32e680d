//! Offerline's types and rules. Nothing here does I/O.
//!
//! Offers are stored with `postcard`, which writes fields and variants by position. Adding, removing or reordering one
//! changes the stored format and needs a new format version in `offerline-records`.

pub mod buying;
mod description;
pub mod fetch;
mod fields;
mod gtin;
pub mod guards;
mod ids;
mod lifecycle;
mod number;
mod offer;
mod price;
pub mod sales;
mod seller;
mod stock;
mod unit;

pub use description::{Characteristic, Description, Media, MediaKind};
pub use fields::Fields;
pub use gtin::Gtin;
pub use ids::{
    CredentialId, CustomerId, FetchId, InvalidName, PayloadId, ProductId, RunId, SourceId, SupplierId, TenantId,
};
pub use lifecycle::{Coverage, Lifecycle, OfferStatus};
pub use number::Number;
pub use offer::{DeliveryTerm, Offer, OfferKey, Reliability, Terms};
pub use price::{Basis, Currency, Price, PriceKind, Vat, headline};
pub use seller::Seller;
pub use stock::{Forecast, Quantity, StockLevel, total_stock};
pub use unit::canonical_unit;

/// A string that needs no allocation up to 24 bytes, which covers most SKUs, brands and units.
pub type Text = compact_str::CompactString;
