//! Deleting one version of a file that someone may be replacing at that very moment.
//!
//! A file system has no conditional delete. So the file is first moved to `.removing/<version>/<key>`, where nobody
//! else reaches it, and is then deleted if it is that version and put back if it is not.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::{files_under, unless_absent, version_of};

const ASIDE: &str = ".removing";

pub fn remove_version(root: &Path, key: &str, version: &str) -> io::Result<()> {
    let _turn = take_turn(root)?;
    settle(root)?;
    let aside = root.join(ASIDE).join(version).join(key);
    fs::create_dir_all(aside.parent().unwrap_or(root))?;
    unless_absent(fs::rename(root.join(key), aside))?;
    settle(root)
}

pub fn finish_interrupted(root: &Path) -> io::Result<()> {
    if !root.join(ASIDE).exists() {
        return Ok(());
    }
    let _turn = take_turn(root)?;
    settle(root)
}

fn take_turn(root: &Path) -> io::Result<File> {
    let handle = File::open(root)?;
    handle.lock()?;
    Ok(handle)
}

fn settle(root: &Path) -> io::Result<()> {
    let aside = root.join(ASIDE);
    for path in files_under(&aside)? {
        let mut parts = path.strip_prefix(&aside).map_err(io::Error::other)?.iter();
        if parts.next() != Some(version_of(&fs::metadata(&path)?).as_ref()) {
            put_back(&path, &root.join(parts.as_path()))?;
        }
    }
    unless_absent(fs::remove_dir_all(aside)).map(drop)
}

/// If a still newer file has the name by now, this one gets a counter, which does not change its source.
fn put_back(file: &Path, home: &Path) -> io::Result<()> {
    let mut target = PathBuf::from(home);
    for counter in 2.. {
        match fs::hard_link(file, &target) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                let stem = home.file_stem().unwrap_or_default().to_string_lossy();
                target = home.with_file_name(format!("{stem} ({counter})"));
                target.add_extension(home.extension().unwrap_or_default());
            }
            linked => return linked,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_file_that_was_moved_aside_by_mistake_comes_back() {
        let root = tempfile::tempdir().unwrap();
        let inbox = root.path().join("inbox");
        fs::create_dir(&inbox).unwrap();
        fs::write(inbox.join("a.csv"), "newest").unwrap();
        let interrupted = root.path().join(ASIDE).join("an-older-version/inbox");
        fs::create_dir_all(&interrupted).unwrap();
        fs::write(interrupted.join("a.csv"), "newer").unwrap();

        remove_version(root.path(), "inbox/a.csv", "an-older-version").unwrap();
        assert_eq!(fs::read_to_string(inbox.join("a.csv")).unwrap(), "newest");
        assert_eq!(fs::read_to_string(inbox.join("a (2).csv")).unwrap(), "newer");
        assert!(!root.path().join(ASIDE).exists());
    }
}
