//! What a file's name says of it.

const TEMPORARY_ENDINGS: [&str; 7] = [".part", ".partial", ".filepart", ".tmp", ".crdownload", ".swp", "thumbs.db"];

/// Whether the path is one that a program writes before renaming it, or a hidden or lock file.
pub fn is_temporary(path: &str) -> bool {
    let path = path.to_lowercase();
    path.split('/').any(|part| part.starts_with('.') || part.starts_with("~$"))
        || TEMPORARY_ENDINGS.iter().any(|ending| path.ends_with(ending))
}
