//! The engine's host outside a browser: files on disk, threads, and the system's clock.

mod threads;

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use tracedrop_import::{LOG_SUFFIXES, is_log};
use tracedrop_model::{Blob, Bytes, Content, DecodingSteps, Host, Source, Spill, Stream};

pub struct NativeHost {
    started: Instant,
    cores: usize,
}

impl NativeHost {
    /// With 1, everything is done on the calling thread.
    pub fn with_cores(cores: usize) -> Self {
        Self { started: Instant::now(), cores }
    }
}

impl Default for NativeHost {
    fn default() -> Self {
        Self::with_cores(*threads::CORES)
    }
}

impl Host for NativeHost {
    fn now_ms(&self) -> f64 {
        self.started.elapsed().as_secs_f64() * 1e3
    }

    fn spill(&self) -> io::Result<Box<dyn Spill>> {
        Ok(Box::new(TemporaryFile(tempfile::tempfile()?)))
    }

    fn unpack_beside(&self, content: &Content, stored_read: Rc<Cell<u64>>) -> Option<Stream> {
        (self.cores > 1).then(|| threads::unpack(content.clone(), stored_read))?
    }

    fn pool_size(&self) -> usize {
        if self.cores > 1 { self.cores } else { 0 }
    }

    fn decode_in_pool(&self, file: Source) -> Option<DecodingSteps> {
        threads::decode(file)
    }
}

/// The names that `paths` get. Each is the last part of its path, with as many of its folders in front as tell it from
/// the other paths that end in the same way.
pub fn names_of(paths: &[PathBuf]) -> Vec<String> {
    let parts: Vec<Vec<_>> = paths.iter().map(|path| parts_of(path)).collect();
    let name = |own: &Vec<String>| {
        let others = parts.iter().filter(|other| *other != own);
        let shared = others.map(|other| own.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b).count());
        own[own.len().saturating_sub(shared.max().unwrap_or(0) + 1)..].join("/")
    };
    parts.iter().map(name).collect()
}

fn parts_of(path: &Path) -> Vec<String> {
    // A path such as `..` has no name of its own. Any other keeps its name, also if it is a link.
    let whole = if path.file_name().is_some() { std::path::absolute(path) } else { path.canonicalize() };
    let whole = whole.unwrap_or_else(|_| path.to_owned());
    let parts = whole.components().filter(|part| matches!(part, Component::Normal(_)));
    parts.map(|part| part.as_os_str().to_string_lossy().into_owned()).collect()
}

/// The file at `path`, or every file below it, named as if it had been dropped on the page.
pub fn files_at(path: &Path) -> io::Result<Vec<(String, Bytes)>> {
    files_named(parts_of(path).pop().unwrap_or_default(), path)
}

/// The write-ahead log or the journal that lies beside the database at `path`, if it holds anything. Each comes with
/// the ending that its name adds to the database's.
pub fn logs_beside(path: &Path) -> impl Iterator<Item = (&'static str, PathBuf)> {
    // SQLite follows links before it names a log.
    let database = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    LOG_SUFFIXES.into_iter().filter_map(move |suffix| {
        let (mut log, mut head) = (database.clone().into_os_string(), [0; 8]);
        log.push(suffix);
        Path::new(&log).is_file().then(|| File::open(&log)?.read_exact(&mut head))?.ok()?;
        is_log(&head).then(|| (suffix, log.into()))
    })
}

/// As [`files_at`], with `name` for the path itself.
pub fn files_named(name: String, path: &Path) -> io::Result<Vec<(String, Bytes)>> {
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
