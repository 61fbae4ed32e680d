//! Files by HTTP, SFTP, FTP and IMAP.

use crate::Bundled;

pub const BUNDLED: &[Bundled] = &[];
