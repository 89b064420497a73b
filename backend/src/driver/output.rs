//! Files that appear whole or not at all, and files that never appear.

use crate::Error;
use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};
use tempfile::TempPath;

/// A name at which an output is made before it takes its place. No file has the name at first,
/// and none once this is dropped.
pub(super) struct Staged {
    temporary: TempPath,
    destination: PathBuf,
}

impl Staged {
    /// There is none for a device or a pipe, which a rename would replace.
    pub fn beside(path: &Path) -> Result<Option<Self>, Error> {
        if fs::metadata(path).is_ok_and(|data| !data.is_file()) {
            return Ok(None);
        }
        // Writes through a symbolic link.
        let destination = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let folder = destination.parent().filter(|folder| !folder.as_os_str().is_empty());
        let temporary =
            unused_name(folder.unwrap_or(".".as_ref())).map_err(Error::writing(path))?;
        Ok(Some(Self { temporary, destination }))
    }

    pub fn path(&self) -> &Path {
        &self.temporary
    }

    pub fn fill(&self, bytes: &[u8]) -> Result<(), Error> {
        File::create_new(&self.temporary)
            .and_then(|mut file| file.write_all(bytes))
            .map_err(Error::writing(&self.destination))
    }

    pub fn commit(self) -> Result<(), Error> {
        let renamed = self.temporary.persist(&self.destination);
        renamed.map_err(|failure| Error::writing(&self.destination)(failure.error))
    }
}

pub(super) fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    fs::write(path, bytes).map_err(Error::writing(path))
}

/// Shows that `folder` can be written, and leaves nothing there for an interruption to strand.
fn unused_name(folder: &Path) -> io::Result<TempPath> {
    let probe = |path: &Path| File::create_new(path).and_then(|_| fs::remove_file(path));
    let name = tempfile::Builder::new().prefix(".milkwood").rand_bytes(16).make_in(folder, probe);
    Ok(name?.into_temp_path())
}

/// A file in no folder, which child processes can open all the same. It goes with this process,
/// however that ends.
pub(super) struct Unnamed {
    _file: File,
    path: PathBuf,
}

impl Unnamed {
    pub fn holding(bytes: &[u8]) -> Result<Self, Error> {
        let file = tempfile::tempfile().and_then(|mut file| file.write_all(bytes).map(|()| file));
        Self::new(file.map_err(Error::writing(&env::temp_dir()))?)
    }

    /// Takes over the file that `make` leaves at the path that it is given.
    pub fn made_by(make: impl FnOnce(&Path) -> Result<(), Error>) -> Result<Self, Error> {
        let folder = env::temp_dir();
        let path = unused_name(&folder).map_err(Error::writing(&folder))?;
        make(&path)?;
        Self::new(File::open(&path).map_err(Error::reading(&path))?)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    #[cfg(target_os = "linux")]
    fn new(file: File) -> Result<Self, Error> {
        use std::os::fd::AsRawFd;
        let link = Path::new("/proc/self");
        let process = fs::canonicalize(link).map_err(Error::reading(link))?;
        Ok(Self { path: process.join(format!("fd/{}", file.as_raw_fd())), _file: file })
    }

    #[cfg(not(target_os = "linux"))]
    fn new(_: File) -> Result<Self, Error> {
        Err(Error::Unsupported("milkwood links only on Linux; emit an object instead".into()))
    }
}
