//! How each supplier is asked, and what its answers mean. Nothing here stores anything.
//!
//! The fetch step calls [`Connector::step`] again and again, and saves the connector's place after each. It picks the
//! credential, and keeps budgets, sessions and the archive, which the connector reaches through [`Host`].

mod connector;
mod fault;
pub mod files;
mod host;
pub mod manifest;
mod secret;
pub mod wildberries;

pub use connector::{Connector, Delivery, OfferSink, Request, SoFar, Spec, Step, Then};
pub use fault::Fault;
pub use host::{Host, Login, Page, Session};
pub use secret::Secret;

/// A source's `settings`.
pub type Settings = serde_json::Map<String, serde_json::Value>;

/// The message says what is wrong with the manifest or the settings.
pub type Built = Result<Box<dyn Connector>, String>;

/// A connector that comes with Offerline.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Bundled {
    pub name: &'static str,
    /// One line.
    pub about: &'static str,
    /// The fields that its secret has.
    pub secret: &'static [&'static str],
    #[serde(skip)]
    pub build: fn(&Settings) -> Built,
}

pub fn bundled() -> impl Iterator<Item = &'static Bundled> {
    manifest::BUNDLED.iter().chain(wildberries::BUNDLED).chain(files::BUNDLED)
}
