use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{env, fs};

use offerline_ports::{Error, Result, Secrets, check_blob_key};

use crate::files::unless_absent;

/// The secret `acme/api-key` is the variable `OFFERLINE_SECRET_acme/api-key`, or else the file of that path here.
///
/// The name is not folded to a shell-friendly spelling, because two tenants' secrets could then share a variable.
pub struct LocalSecrets(pub PathBuf);

impl Secrets for LocalSecrets {
    fn get(&self, name: &str) -> Result<Option<String>> {
        check_blob_key(name)?;
        if let Ok(value) = env::var(format!("OFFERLINE_SECRET_{name}")) {
            return Ok(Some(value));
        }
        let path = self.0.join(name);
        let Some(metadata) = unless_absent(fs::metadata(&path))? else { return Ok(None) };
        if metadata.permissions().mode() & 0o077 != 0 {
            return Err(Error::Invalid(format!("other users can read {}: set its mode to 600", path.display())));
        }
        Ok(Some(fs::read_to_string(path)?.trim_end_matches(['\r', '\n']).into()))
    }
}
