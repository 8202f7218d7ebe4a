//! A file to be read: where it is stored, and the layers that it is wrapped in.

use std::io::Write;
use std::rc::Rc;

use futures_lite::AsyncReadExt;
use futures_lite::io::AssertAsync;
use tracedrop_base::Role;
use tracedrop_model::{Bytes, Content, Problems, Source, Stream, TextFile};

use crate::container::Layer;
use crate::error::{Error, Result};
use crate::job::Job;
use crate::registry::Format;

pub const HEAD_BYTES: usize = 64 << 10;
pub const UTF8_MARK: &[u8] = "\u{feff}".as_bytes();
const MOST_UNPACKED_GB: u64 = 64;

#[derive(Clone)]
pub struct Input {
    /// With `/` between folders. A member of an archive is under the archive's path.
    pub path: String,
    pub format: Option<&'static Format>,
    pub stored: Bytes,
    /// Outermost first.
    pub layers: Vec<Layer>,
    /// From detection, which spares its reader unpacking it again.
    pub known_head: Option<Rc<[u8]>>,
}

impl Input {
    pub fn new(path: String, stored: Bytes) -> Self {
        Self { path, format: None, stored, layers: Vec::new(), known_head: None }
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    fn unwrap(&self, stored: Stream) -> Stream {
        self.layers.iter().fold(stored, |stream, layer| layer.decode(stream))
    }

    /// The first bytes of the content. Damage further on is left for the reader to report.
    pub async fn head(&self) -> Result<Rc<[u8]>> {
        if let Some(head) = &self.known_head {
            return Ok(head.clone());
        }
        let mut head = Vec::new();
        let content = self.unwrap(Box::pin(AssertAsync::new(self.stored.reader())));
        match content.take(HEAD_BYTES as u64).read_to_end(&mut head).await {
            Err(error) if head.is_empty() => Err(error.into()),
            _ => Ok(head.into()),
        }
    }

    /// For reading after the import is over.
    pub fn opener(&self) -> TextFile {
        let input = Self { known_head: None, ..self.clone() };
        Rc::new(move || input.unmetered_stream())
    }

    pub fn unmetered_stream(&self) -> Stream {
        self.unwrap(self.stored.stream())
    }

    pub fn stream(&self, job: &Job) -> Stream {
        self.unwrap(job.metered(self.stored.stream()))
    }

    /// The content for reading by seeking. A compressed file is first unpacked outside our memory; if that fails part
    /// of the way, what came before is kept and `problems` says so.
    pub async fn seekable(&self, job: &Job<'_>, problems: &mut Problems) -> Result<Bytes> {
        if self.layers.is_empty() {
            return Ok(self.stored.clone());
        }
        job.pace.set_activity(format!("Unpacking {}", self.file_name()));
        let mut window = crate::window::Window::new(self.stream(job), job);
        let mut spill = job.pace.host().spill()?;
        while window.fill().await {
            if window.offset() > MOST_UNPACKED_GB << 30 {
                return Err(Error::Unreadable(format!("it unpacks to more than {MOST_UNPACKED_GB} GB")));
            }
            spill.write_all(window.bytes())?;
            window.consume(window.bytes().len());
        }
        window.report_damage(problems);
        Ok(spill.finish()?)
    }

    /// The entry for this file in the list of sources.
    pub fn source(&self, role: Role) -> Source {
        Source {
            name: self.path.clone(),
            format: self.format.map(|format| format.name).filter(|_| !matches!(role, Role::Skipped(_))),
            bytes: self.stored.size(),
            run: None,
            role,
            problems: Problems::default(),
            database: None,
            attachment: None,
            content: Some(Content {
                stored: self.stored.clone(),
                is_compressed: matches!(self.layers.first(), Some(Layer::Gzip | Layer::Zstd)),
                open: self.opener(),
            }),
        }
    }
}
