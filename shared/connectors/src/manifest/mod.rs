//! One HTTP engine for every supplier that a manifest can describe. `docs/manifests.md` has the format.
//!
//! [`compile`] checks a manifest. A fetch then goes through [`stages`], [`calling`] and [`exchange`], from the whole
//! down to one request, and [`read`] maps the pages that it archived.

mod answer;
mod auth;
mod calling;
mod compile;
mod definition;
mod drift;
mod errors;
mod exchange;
pub(crate) mod expression;
mod html;
mod json;
mod mapping;
mod names;
mod paging;
mod read;
mod request;
mod seal;
mod settings;
mod stages;
pub mod status;
pub(crate) mod template;

use std::io::Read;

use offerline_domain::fetch::{Budget, PageNote};
use offerline_formats::ReadError;
use serde_json::Value;

use crate::{Built, Bundled, Connector, Fault, Host, OfferSink, Request, Settings, Spec, Step};

/// The budgets that logins and the polling of reports spend.
const LOGIN: &str = "login";
const POLL: &str = "poll";

macro_rules! bundled {
    ($name:literal, $about:literal, $secret:expr) => {
        Bundled {
            name: $name,
            about: $about,
            secret: $secret,
            build: |settings| build(include_str!(concat!("bundled/", $name, ".toml")), settings),
        }
    };
}

pub const BUNDLED: &[Bundled] = &[
    bundled!("etm", "ETM iPRO: catalogue export, prices and stock", &["login", "password"]),
    bundled!("dkc", "DKC: catalogue and its changes, prices and stock", &["token"]),
    bundled!("systeme", "Systeme Electric: catalogue, prices and stock", &["token"]),
    bundled!("digikey", "DigiKey: prices and stock by SKU, part number or keyword", &["client_id", "client_secret"]),
    bundled!("nexar", "Nexar (Octopart): distributors' offers of a part", &["client_id", "client_secret"]),
];

/// From the text of a manifest.
pub fn build(manifest: &str, settings: &Settings) -> Built {
    Ok(Box::new(compile::compile(manifest, settings)?))
}

struct Engine {
    manifest: definition::Manifest,
    /// An object, with every declared setting.
    settings: Value,
    sign_in: Option<auth::SignIn>,
    secret_fields: Vec<String>,
    spec: Spec,
}

impl Engine {
    fn budget<'a>(&self, name: &'a str) -> (&'a str, Budget) {
        (name, self.spec.budgets[name])
    }
}

impl Connector for Engine {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn step(&self, request: &Request<'_>, place: &Value, host: &mut dyn Host) -> Result<Step, Fault> {
        stages::step(self, request, place, host)
    }

    fn read(&self, note: &PageNote, body: &mut dyn Read, sink: &mut dyn OfferSink) -> Result<(), ReadError> {
        read::read(self, note, body, sink)
    }
}
