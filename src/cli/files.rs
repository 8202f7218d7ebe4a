//! The files that a command has read, and where each lies on this machine.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use tracedrop_engine::native::{NativeHost, files_named, logs_beside, names_of};
use tracedrop_model::{Bytes, Host};

use crate::terminal::printable;

/// The path that stands for standard input or output.
pub const STANDARD_STREAM: &str = "-";
const STANDARD_INPUT_NAME: &str = "stdin";

#[derive(Clone, Default)]
pub struct Files {
    /// As the engine takes them: each with the name that its source gets.
    pub contents: Vec<(String, Bytes)>,
    /// The name and the path of each file or folder that was read.
    places: Vec<(String, PathBuf)>,
}

/// Keeps what can be read only once, or has no size that is known in advance.
fn copy_of(mut stream: impl Read) -> io::Result<Bytes> {
    let mut copy = NativeHost::default().spill()?;
    io::copy(&mut stream, &mut copy)?;
    copy.finish()
}

impl Files {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Self::default();
        let mut named: Vec<_> = names_of(paths).into_iter().zip(paths.iter().cloned()).collect();
        let logs = named
            .iter()
            .flat_map(|(name, path)| logs_beside(path).map(move |(end, log)| (format!("{name}{end}"), log)));
        let logs: Vec<_> = logs.collect();
        // A log that was named as well is read once.
        named.retain(|(_, path)| !logs.iter().any(|(_, log)| path.canonicalize().is_ok_and(|path| path == *log)));
        for (name, path) in named.into_iter().chain(logs) {
            files
                .add_path(name, &path)
                .with_context(|| format!("Cannot open {}", printable(&path.to_string_lossy())))?;
        }
        Ok(files)
    }

    fn add_path(&mut self, name: String, path: &Path) -> Result<()> {
        if path == Path::new(STANDARD_STREAM) {
            ensure!(!io::stdin().is_terminal(), "it means standard input, and nothing is piped into the command");
            self.add(STANDARD_INPUT_NAME.into(), "/dev/stdin".into(), copy_of(io::stdin().lock())?);
            return Ok(());
        }
        let mut contents = files_named(name.clone(), path)?;
        // The files of /proc, such as kallsyms, claim to be empty.
        if let [(_, content)] = &mut contents[..]
            && content.size() == 0
            && path.is_file()
        {
            *content = copy_of(File::open(path)?)?;
        }
        self.places.push((name, path.to_owned()));
        self.contents.extend(contents);
        Ok(())
    }

    pub fn add(&mut self, name: String, path: PathBuf, content: Bytes) {
        self.places.push((name.clone(), path));
        self.contents.push((name, content));
    }

    pub fn append(&mut self, more: Self) {
        self.contents.extend(more.contents);
        self.places.extend(more.places);
    }

    /// Whether the source `name` is one of these files, or is in one.
    pub fn holds(&self, name: &str) -> bool {
        self.places.iter().any(|(own, _)| Path::new(name).starts_with(own))
    }

    /// The files on disk that the source `name` may have come from. For a member of an archive, that is the archive.
    pub fn paths_of(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        self.places.iter().filter_map(move |(own, path)| {
            let below = Path::new(name).strip_prefix(own).ok()?.components();
            let below = below.take_while(|part| matches!(part, Component::Normal(_)));
            let whole = below.fold(path.clone(), |path, part| path.join(part));
            whole.ancestors().find(|path| path.is_file()).map(Path::to_owned)
        })
    }

    /// When the file that holds the source `name` was last written. A pipe has no such time.
    pub fn written_at(&self, name: &str) -> Option<SystemTime> {
        self.paths_of(name).filter_map(|path| fs::metadata(path).ok()?.modified().ok()).min()
    }
}
