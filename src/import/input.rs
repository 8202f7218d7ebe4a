//! A file to be read: where it is stored, and the layers that it is wrapped in.

use std::sync::Arc;

use futures_lite::AsyncReadExt;
use futures_lite::io::{AssertAsync, Cursor};
use tracedrop_base::Role;
use tracedrop_model::{Bytes, Content, Layer, Source, Stream};

use crate::error::Result;
use crate::job::Job;

pub const HEAD_BYTES: usize = 64 << 10;
pub const UTF8_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone)]
pub struct Input {
    /// With `/` between folders. A member of an archive is under the archive's path.
    pub path: String,
    /// The name of the format that recognised it.
    pub format: Option<&'static str>,
    pub stored: Bytes,
    /// Outermost first.
    pub layers: Vec<Layer>,
    /// From detection, which spares its reader unpacking it again.
    pub known_head: Option<Arc<[u8]>>,
}

impl Input {
    pub fn new(path: String, content: impl Into<Content>) -> Self {
        let Content { stored, layers } = content.into();
        Self { path, format: None, stored, layers, known_head: None }
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The first bytes of the content. Damage further on is left for the reader to report.
    pub async fn head(&self) -> Result<Arc<[u8]>> {
        if let Some(head) = &self.known_head {
            return Ok(head.clone());
        }
        self.head_after(self.stored_start()?).await
    }

    /// The first stored bytes, which mostly hold the whole head under any layers.
    pub fn stored_start(&self) -> Result<Arc<[u8]>> {
        let mut start = vec![0; self.stored.size().min(HEAD_BYTES as u64) as usize];
        self.stored.read_at(0, &mut start)?;
        Ok(start.into())
    }

    /// As [`Self::head`], for a caller that has read [`Self::stored_start`] already. Each read is slow in a browser.
    pub async fn head_after(&self, start: Arc<[u8]>) -> Result<Arc<[u8]>> {
        let (mut head, rest) = (Vec::new(), self.stored.slice(start.len() as u64, u64::MAX).reader());
        let content = Layer::decode_all(&self.layers, Box::pin(Cursor::new(start).chain(AssertAsync::new(rest))));
        match content.take(HEAD_BYTES as u64).read_to_end(&mut head).await {
            Err(error) if head.is_empty() => Err(error.into()),
            _ => Ok(head.into()),
        }
    }

    /// For reading after the import is over.
    pub fn content(&self) -> Content {
        Content { stored: self.stored.clone(), layers: self.layers.clone() }
    }

    /// For a first look that is not to count as progress.
    pub fn unmetered_stream(&self) -> Stream {
        self.content().stream()
    }

    pub fn stream(&self, job: &Job) -> Stream {
        job.digests.watch_stream(&self.stored, job.unpacked(&self.content()))
    }

    /// The entry for this file in the list of sources.
    pub fn source(&self, role: Role) -> Source {
        Source {
            format: self.format.filter(|_| !matches!(role, Role::Skipped(_))),
            bytes: self.stored.size(),
            content: Some(self.content()),
            ..Source::new(self.path.clone(), role)
        }
    }
}
