//! Reading source files.

use crate::Error;
use std::{fs, path::Path};

/// A source file that was named on the command line.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its path, as it was given.
    pub name: String,
    /// Its contents.
    pub text: String,
}

impl Source {
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = fs::read_to_string(path).map_err(Error::reading(path))?;
        Ok(Self { name: path.display().to_string(), text })
    }
}
