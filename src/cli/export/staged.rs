//! A file that appears whole or not at all, so that a failed export loses nothing and no reader sees half of one.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, NamedTempFile};

pub struct Staged {
    file: NamedTempFile,
    /// `None` is standard output.
    target: Option<PathBuf>,
}

/// A device or a pipe, such as `/dev/stdout`, has to be written to and not replaced.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir())
}

impl Staged {
    pub fn for_path(target: Option<&Path>) -> io::Result<Self> {
        // A link is followed, as a shell's `>` does.
        let target = target.map(|path| path.canonicalize().unwrap_or_else(|_| path.to_owned()));
        let Some(path) = target.as_ref().filter(|path| !is_stream(path)) else {
            return Ok(Self { file: NamedTempFile::new()?, target });
        };
        let mut builder = Builder::new();
        // A new file gets the usual permissions, and one that is replaced keeps its own.
        #[cfg(unix)]
        builder.permissions(
            fs::metadata(path).map_or(std::os::unix::fs::PermissionsExt::from_mode(0o666), |old| old.permissions()),
        );
        // Spark and `*.parquet` both pass over a name that starts with a dot and has no such ending.
        Ok(Self { file: builder.prefix(".tracedrop-").tempfile_in(path.with_file_name("."))?, target })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn finish(self, standard_output: &mut dyn Write) -> io::Result<()> {
        match &self.target {
            None => io::copy(&mut self.file.reopen()?, standard_output).map(drop),
            Some(path) if is_stream(path) => io::copy(&mut self.file.reopen()?, &mut fs::File::create(path)?).map(drop),
            Some(path) => Ok(self.file.persist(path).map(drop)?),
        }
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
