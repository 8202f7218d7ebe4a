//! Opens the containers, recognises the files, and has each format read its own.

use std::collections::VecDeque;

use tracedrop_base::{Role, saved};
use tracedrop_model::{Attachment, Content, Layer, Pace, Problems, Source, outlined};

use crate::container::{self, Archive, MOST_FILES, SavedPage};
use crate::decoded::{Decoded, Detail};
use crate::decoder::Decoder;
use crate::error::{Error, Result};
use crate::format::{Format, Reader};
use crate::input::{Input, UTF8_MARK};
use crate::job::Job;
use crate::pool::Pool;
use crate::registry::{FORMATS, REFINERS, may_hide_commands};
use crate::{attachments, foreign};

/// An archive can hold itself.
const DEEPEST_WRAPPING: usize = 8;
/// A folder of thousands of files would otherwise be held in memory.
const MOST_HEADS_KEPT: usize = 64;

/// Files that are opened together.
#[derive(Default)]
pub struct Batch {
    /// Each with its path.
    pub files: Vec<(String, Content)>,
    /// It is one of a saved page's. A page among its files is read as one batch, or pages could nest without end.
    is_saved: bool,
}

impl From<Vec<(String, Content)>> for Batch {
    fn from(files: Vec<(String, Content)>) -> Self {
        Self { files, is_saved: false }
    }
}

/// What saved pages hold beside the files that were opened first.
#[derive(Default)]
pub struct SavedState {
    /// Of each page, as JSON.
    pub views: Vec<String>,
    /// To be opened one after the other, as they were before they were saved.
    pub later: Vec<Batch>,
    /// The same for the Compare page's baseline, of the last page.
    pub baseline: Vec<Batch>,
}

impl SavedState {
    /// `next` is of pages that came later.
    pub fn add(&mut self, next: Self) {
        self.later.extend(next.later);
        if !next.views.is_empty() {
            self.baseline = next.baseline;
        }
        self.views.extend(next.views);
    }
}

/// Decodes a set of files, one reader's share at a time. Every file is in the sources of one share, usable or not.
pub struct Loader<'a> {
    pub saved: SavedState,
    /// See [`Batch::is_saved`].
    is_saved: bool,
    job: Job<'a>,
    /// The files that need no reader: damaged archives, and those that cannot be opened.
    refused: Vec<Source>,
    /// The files that no reader has been given yet, in the order of their paths.
    waiting: Vec<Input>,
    paths: Vec<String>,
    formats: std::slice::Iter<'static, &'static Format>,
    /// The format whose turn it is, with those of its files that are left.
    current: Option<(&'static Format, VecDeque<Input>)>,
    pool: Pool,
}

impl<'a> Loader<'a> {
    /// Finds and recognises the files.
    pub async fn new(batch: impl Into<Batch>, pace: &'a Pace) -> Self {
        let Batch { files, is_saved } = batch.into();
        let (saved, refused, waiting, paths) = Default::default();
        let (job, formats) = (Job::new(pace), FORMATS.iter());
        let mut this =
            Self { saved, is_saved, job, refused, waiting, paths, formats, current: None, pool: Pool::default() };
        this.discover(files.into_iter().map(|(path, content)| Input::new(path, content)).collect()).await;
        this.waiting.sort_by_cached_key(|input| natural_order(&input.path));
        this.paths = this.waiting.iter().map(|input| input.path.clone()).collect();
        let recognised = this.waiting.iter().filter(|input| input.format.is_some());
        this.job.restart(recognised.map(|input| input.stored.size()).sum());
        this
    }

    async fn discover(&mut self, inputs: Vec<Input>) {
        self.job.restart(inputs.iter().map(|input| input.stored.size()).sum());
        let mut found = inputs.len();
        let mut unseen: Vec<_> = inputs.into_iter().rev().map(|input| (input, 0)).collect();
        while let Some((mut input, depth)) = unseen.pop() {
            self.job.pace.set_activity(format!("Looking at {}", input.file_name()));
            self.job.breathe().await;
            let mut problems = Problems::default();
            let role = match self.recognise(&mut input, depth, &mut problems).await {
                Ok(None) => {
                    self.waiting.push(input);
                    continue;
                }
                Ok(Some(members)) if found + members.len() > MOST_FILES => {
                    Role::Unreadable(format!("with it there would be more than {MOST_FILES} files"))
                }
                Ok(Some(members)) => {
                    found += members.len();
                    for member in members.into_iter().rev() {
                        match member.refusal {
                            Some(cause) => self.refused.push(member.input.source(Role::Unreadable(cause))),
                            None => unseen.push((member.input, depth + input.layers.len() + 1)),
                        }
                    }
                    // A sound archive is only a folder, and is not listed.
                    if problems.list().is_empty() {
                        continue;
                    }
                    Role::Companion
                }
                Err(error) => error.into(),
            };
            self.refused.push(Source { problems, content: None, ..input.source(role) });
        }
    }

    /// Finds `input`'s layers and format, or its members if it is an archive.
    async fn recognise(
        &mut self,
        input: &mut Input,
        depth: usize,
        problems: &mut Problems,
    ) -> Result<Option<Vec<container::Member>>> {
        let start = input.stored_start()?;
        while depth + input.layers.len() <= DEEPEST_WRAPPING {
            let head = input.head_after(start.clone()).await?;
            if head.is_empty() {
                return Err(Error::NoTrace("it is empty".into()));
            } else if let Some(layer) = Layer::around(&head) {
                input.layers.push(layer);
            } else if let Some(archive) = Archive::starting(&head) {
                let content = input.seekable(&self.job, problems).await?;
                return archive.members(&input.path, content, &self.job, problems).await.map(Some);
            } else if saved::is_page(&head) {
                let page = SavedPage::read(input.seekable(&self.job, problems).await?, &self.job, problems).await?;
                return Ok(Some(self.take_apart(page)));
            } else if let Some(advice) =
                foreign::advice(input.file_name(), &head).or_else(|| container::unsupported(&head))
            {
                return Err(Error::Unreadable(advice));
            } else {
                input.known_head = (self.waiting.len() < MOST_HEADS_KEPT).then(|| head.clone());
                let head = head.strip_prefix(UTF8_MARK).unwrap_or(&head);
                input.format = FORMATS.iter().find(|format| (format.recognises)(head)).map(|format| format.name);
                return Ok(None);
            }
        }
        Err(Error::Unreadable(format!("it is wrapped in more than {DEEPEST_WRAPPING} archives and compressions")))
    }

    /// Returns the files that are to be read now.
    fn take_apart(&mut self, page: SavedPage) -> Vec<container::Member> {
        let file = |input: Input| (input.path.clone(), input.content());
        let batch = |inputs: Vec<Input>| Batch { files: inputs.into_iter().map(file).collect(), is_saved: true };
        let mut batches = page.files.into_values();
        let first: Vec<_> = batches.by_ref().take(if self.is_saved { usize::MAX } else { 1 }).flatten().collect();
        let (later, baseline) = (batches.map(batch).collect(), page.baseline.into_values().map(batch).collect());
        self.saved.add(SavedState { views: vec![page.view], later, baseline });
        first.into_iter().map(|input| container::Member { input, refusal: None }).collect()
    }

    /// The next share, or `None` after the last. Stacks that a recording copied are unwound with `binaries`.
    pub async fn next(&mut self, binaries: &[Source]) -> Option<Decoded> {
        let listed = |sources| Some(Decoded { sources, recordings: Vec::new() });
        if !self.refused.is_empty() {
            return listed(std::mem::take(&mut self.refused));
        }
        while self.current.as_ref().is_none_or(|(_, inputs)| inputs.is_empty()) {
            let Some(&format) = self.formats.next() else {
                let unrecognised: Vec<_> = self.waiting.drain(..).map(|input| unrecognised(&input)).collect();
                return if unrecognised.is_empty() { None } else { listed(unrecognised) };
            };
            let inputs = self.waiting.extract_if(.., |input| input.format == Some(format.name));
            self.current = Some((format, inputs.collect()));
        }
        let mut decoded = self.decode_current(binaries).await?;
        for source in &mut decoded.sources {
            source.may_hide_commands = source.format.is_some_and(may_hide_commands);
        }
        for recording in decoded.recordings.iter_mut().filter(|recording| matches!(recording.detail, Detail::None)) {
            let path = &decoded.sources[recording.files[0].0].name;
            REFINERS.iter().any(|refine| refine(&mut recording.run, path, &self.paths));
        }
        Some(decoded)
    }

    /// The next share of the format whose turn it is.
    async fn decode_current(&mut self, binaries: &[Source]) -> Option<Decoded> {
        let (format, inputs) = self.current.as_mut()?;
        self.job.pace.set_activity(format!("Reading {}", inputs.front()?.file_name()));
        self.job.breathe().await;
        if let Reader::EachFile(_) = format.reader
            && let Some(decoded) = self.pool.decode_first(inputs, &self.job).await
        {
            inputs.pop_front();
            return Some(decoded);
        }
        let mut decoder = Decoder::new(&self.job, binaries, &mut self.waiting);
        match format.reader {
            Reader::AllFiles(read) => read(std::mem::take(inputs).into(), &mut decoder).await,
            Reader::EachFileWith(read) => read(inputs.pop_front()?, &mut decoder).await,
            Reader::EachFile(read) => outlined(decoder.read_run(&inputs.pop_front()?, read)).await,
        }
        Some(outlined(decoder.into_decoded()).await)
    }
}

/// A file in no known format may be the source code of a profile's functions.
fn unrecognised(input: &Input) -> Source {
    let role = Role::Skipped(attachments::why_unrecognised(&input.path).into());
    Source { attachment: Some(Attachment::Text(input.content())), ..input.source(role) }
}

/// A key that puts `rank2` before `rank10`.
fn natural_order(path: &str) -> Vec<(usize, Vec<u8>)> {
    let parts = path.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    parts.map(|part| (if part[0].is_ascii_digit() { part.len() } else { usize::MAX }, part.to_vec())).collect()
}
