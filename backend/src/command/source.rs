//! Reading source files.

use crate::Error;
use std::{fs, path::Path};

/// A source file that was named on the command line.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its path, as it was given.
    pub name: String,
    /// Its contents, as [`Source::decode`] gives them.
    pub text: String,
}

impl Source {
    /// Stands for bytes that are not UTF-8. A host should pass over it in a comment, and refuse it
    /// anywhere else. It is a noncharacter, as a file may mean a U+FFFD that it has.
    pub const UNDECODABLE: char = crate::diagnostic::UNDECODABLE;

    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = fs::read(path).map_err(Error::reading(path))?;
        Ok(Self { name: path.display().to_string(), text: Self::decode(&bytes) })
    }

    /// `bytes` as UTF-8, with [`Source::UNDECODABLE`] for each sequence that is not.
    pub fn decode(bytes: &[u8]) -> String {
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().first().map(|_| Self::UNDECODABLE));
        }
        text
    }
}
