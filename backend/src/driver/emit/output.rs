//! Files that appear whole or not at all, and files that never appear.

use crate::Error;
use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

/// Puts `bytes` at `path` in one step. A device or a pipe, which a rename would replace, is only
/// written to.
pub(in crate::driver) fn write(path: &Path, bytes: &[u8], is_runnable: bool) -> Result<(), Error> {
    let is_device = fs::metadata(path).is_ok_and(|data| !data.is_file());
    let written =
        if is_device { fs::write(path, bytes) } else { replace(path, bytes, is_runnable) };
    written.map_err(Error::writing(path))
}

fn replace(path: &Path, bytes: &[u8], is_runnable: bool) -> io::Result<()> {
    // Writes through a symbolic link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let create = |name: &Path| {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if is_runnable { 0o777 } else { 0o666 },
        );
        options.write(true).create_new(true).open(name)
    };
    let staged = tempfile::Builder::new()
        .prefix(".milkwood")
        .make_in(folder.unwrap_or(".".as_ref()), create)?;
    let (mut file, name) = staged.into_parts();
    file.write_all(bytes)?;
    if is_runnable {
        stop_writing(file, &name)?;
    }
    Ok(name.persist(path)?)
}

/// Reopens a file for reading. A program cannot start while it is open for writing, as it is for a
/// moment in any child that another thread forks. Such a copy shares the lock, which this waits for.
fn stop_writing(writer: File, path: &Path) -> io::Result<File> {
    let reader = File::open(path)?;
    // Not every file system has locks.
    if writer.lock().is_ok() {
        drop(writer);
        reader.lock_shared()?;
    }
    Ok(reader)
}

/// A file in no folder, which child processes can open all the same. It goes with this process,
/// however that ends.
pub(in crate::driver) struct Unnamed {
    file: File,
    path: PathBuf,
}

impl Unnamed {
    pub fn holding(bytes: &[u8]) -> Result<Self, Error> {
        let file = tempfile::tempfile().and_then(|mut file| file.write_all(bytes).map(|()| file));
        Self::new(file.map_err(Error::writing(&env::temp_dir()))?)
    }

    /// One that can be run.
    pub fn program(bytes: &[u8]) -> Result<Self, Error> {
        let Self { file, path } = Self::holding(bytes)?;
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .map_err(Error::writing(&path))?;
        Self::new(stop_writing(file, &path).map_err(Error::reading(&path))?)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    #[cfg(target_os = "linux")]
    fn new(file: File) -> Result<Self, Error> {
        use std::os::fd::AsRawFd;
        let link = Path::new("/proc/self");
        let process = fs::canonicalize(link).map_err(Error::reading(link))?;
        Ok(Self { path: process.join(format!("fd/{}", file.as_raw_fd())), file })
    }

    #[cfg(not(target_os = "linux"))]
    fn new(_: File) -> Result<Self, Error> {
        Err(Error::Unsupported("milkwood links only on Linux; emit an object instead".into()))
    }
}
