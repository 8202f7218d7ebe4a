//! The engine's host outside a browser: files on disk, and the system's clock.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use tracedrop_model::{Blob, Bytes, Host, Spill};

pub struct NativeHost(Instant);

impl Default for NativeHost {
    fn default() -> Self {
        Self(Instant::now())
    }
}

impl Host for NativeHost {
    fn now_ms(&self) -> f64 {
        self.0.elapsed().as_secs_f64() * 1e3
    }

    fn spill(&self) -> io::Result<Box<dyn Spill>> {
        Ok(Box::new(TemporaryFile(tempfile::tempfile()?)))
    }
}

/// The file at `path`, or every file below it, named as if it had been dropped on the page.
pub fn files_at(path: &Path) -> io::Result<Vec<(String, Bytes)>> {
    let name = path.file_name().map(PathBuf::from).or_else(|| Some(path.canonicalize().ok()?.file_name()?.into()));
    let name = name.unwrap_or_default().to_string_lossy().into_owned();
    let metadata = fs::metadata(path)?;
    if metadata.is_file() {
        return Ok(vec![(name, Bytes::new(FileOnDisk { path: path.to_owned(), size: metadata.len() }))]);
    } else if !metadata.is_dir() {
        // A pipe, which can be read only once.
        let mut copy = NativeHost::default().spill()?;
        io::copy(&mut File::open(path)?, &mut copy)?;
        return Ok(vec![(name, copy.finish()?)]);
    }
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        // What cannot be reached is listed too, and reading it gives the cause.
        let (found, size) = match entry {
            Ok(entry) if !entry.file_type().is_file() => continue,
            Ok(entry) => (entry.path().to_owned(), entry.metadata().map_or(1, |metadata| metadata.len())),
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => (error.path().unwrap_or(path).to_owned(), 1),
        };
        let parts = found.strip_prefix(path).unwrap_or(&found).iter().map(|part| part.to_string_lossy());
        let name = parts.fold(name.clone(), |name, part| format!("{name}/{part}"));
        files.push((name, Bytes::new(FileOnDisk { path: found, size })));
    }
    Ok(files)
}

/// Opened for each read, since a folder may hold more files than a process can keep open.
struct FileOnDisk {
    path: PathBuf,
    size: u64,
}

impl Blob for FileOnDisk {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        read_at(&File::open(&self.path)?, offset, buffer)
    }
}

fn read_at(mut file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(buffer)
}

struct TemporaryFile(File);

impl Write for TemporaryFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Spill for TemporaryFile {
    fn finish(self: Box<Self>) -> io::Result<Bytes> {
        Ok(Bytes::new(SpilledFile { size: self.0.metadata()?.len(), file: Mutex::new(self.0) }))
    }
}

struct SpilledFile {
    /// A read seeks first, so two must not run at once.
    file: Mutex<File>,
    size: u64,
}

impl Blob for SpilledFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        read_at(&self.file.lock().unwrap_or_else(PoisonError::into_inner), offset, buffer)
    }
}
