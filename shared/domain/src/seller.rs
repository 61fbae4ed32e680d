use serde::{Deserialize, Serialize};

use crate::{Number, Text};

/// One of a marketplace's sellers, as a payload describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seller {
    /// The marketplace's own. It holds no `#`.
    pub id: Text,
    pub name: Option<Text>,
    pub legal_name: Option<Text>,
    pub rating: Option<Number>,
    pub country: Option<Text>,
    /// Whether the manufacturer authorises it.
    pub authorised: Option<bool>,
}
