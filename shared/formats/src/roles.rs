//! How the files of a set that arrive one by one are read together. See [`crate::companion_role`].

use offerline_domain::Fields;

/// Whether a file of this role is read again with later files of other roles, to tell which offers they are about.
/// Prices and stock never are: by then they are old news, and would undo what has come since.
pub fn is_reference(role: &str) -> bool {
    !matches!(role, "prices" | "rests")
}

/// The only fields that the delivery speaks of, if its list of offers comes from an earlier file.
pub fn partial_scope(own_roles: &[&str], earlier_roles: &[&str]) -> Option<Fields> {
    let scope = |role: &&str| match *role {
        "prices" => Fields::PRICES,
        "rests" => Fields::STOCK,
        _ => Fields::IDENTITY | Fields::CATEGORY | Fields::TEXT | Fields::URL | Fields::MEDIA,
    };
    earlier_roles.contains(&"offers").then(|| own_roles.iter().map(scope).collect())
}
