//! One import from start to end: open the containers, recognise the files, read them, and list what became of each.

use tracedrop_base::{Role, RunId};
use tracedrop_model::build::RunBuilder;
use tracedrop_model::serving::is_capture;
use tracedrop_model::{Bytes, OpenRun, Pace, Problems, Run, Source, Trace};

use crate::container::{self, Archive, Layer, MOST_FILES, SavedPage};
use crate::error::{Error, Result};
use crate::input::{Input, UTF8_MARK};
use crate::job::Job;
use crate::registry::{FORMATS, Reader};
use crate::{ascend, attachments, encodings, foreign, serving};

/// An archive can hold itself.
const DEEPEST_WRAPPING: usize = 8;
/// A folder of thousands of files would otherwise be held in memory.
const MOST_HEADS_KEPT: usize = 64;

/// Adds `files`, as (path, content), to `trace`. Every file ends up among its sources, whether or not it was usable.
pub async fn import(trace: &mut Trace, files: Vec<(String, Bytes)>, pace: &Pace) {
    let saved =
        import_inputs(trace, files.into_iter().map(|(path, bytes)| Input::new(path, bytes)).collect(), pace).await;
    if !saved.is_empty() {
        let mut baseline = Trace::default();
        baseline.settings = trace.settings.clone();
        import_inputs(&mut baseline, saved, pace).await;
        trace.baseline = Some(baseline.into());
    }
}

/// Returns the files of a baseline that came in a saved page.
async fn import_inputs(trace: &mut Trace, inputs: Vec<Input>, pace: &Pace) -> Vec<Input> {
    let first_new = trace.sources.len();
    let mut loader = Loader::new(trace, pace);
    loader.discover(inputs).await;
    loader.read_all().await;
    attachments::apply(&mut loader, first_new).await;
    foreign::name_folders(&mut loader.trace.sources[first_new..]);
    serving::exports::place_tables(loader.trace);
    loader.trace.line_up();
    loader.saved_baseline
}

/// Adds binaries and symbol lists that another trace has read.
pub async fn import_sources(trace: &mut Trace, sources: Vec<Source>, pace: &Pace) {
    let first_new = trace.sources.len();
    trace.sources.extend(sources.into_iter().map(|source| Source { run: None, ..source }));
    attachments::apply(&mut Loader::new(trace, pace), first_new).await;
}

pub struct Loader<'a> {
    pub trace: &'a mut Trace,
    pub job: Job<'a>,
    /// The files that no reader has taken yet, in the order of their paths.
    waiting: Vec<Input>,
    saved_baseline: Vec<Input>,
}

impl<'a> Loader<'a> {
    fn new(trace: &'a mut Trace, pace: &'a Pace) -> Self {
        Self { trace, job: Job::new(pace), waiting: Vec::new(), saved_baseline: Vec::new() }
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
                            Some(cause) => self.trace.sources.push(member.input.source(Role::Unreadable(cause))),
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
            self.trace.sources.push(Source { problems, content: None, ..input.source(role) });
        }
        self.waiting.sort_by_cached_key(|input| natural_order(&input.path));
    }

    /// Finds `input`'s layers and format, or its members if it is an archive.
    async fn recognise(
        &mut self,
        input: &mut Input,
        depth: usize,
        problems: &mut Problems,
    ) -> Result<Option<Vec<container::Member>>> {
        while depth + input.layers.len() <= DEEPEST_WRAPPING {
            let head = input.head().await?;
            if head.is_empty() {
                return Err(Error::NoTrace("it is empty".into()));
            } else if let Some(layer) = Layer::around(&head) {
                input.layers.push(layer);
            } else if let Some(archive) = Archive::starting(&head) {
                let content = input.seekable(&self.job, problems).await?;
                return archive.members(&input.path, content, &self.job, problems).await.map(Some);
            } else if SavedPage::starts(&head) {
                let page = SavedPage::read(input.seekable(&self.job, problems).await?, &self.job, problems).await?;
                (self.trace.saved_view, self.saved_baseline) = (Some(page.view.into()), page.baseline);
                return Ok(Some(page.members));
            } else if let Some(advice) =
                container::unsupported(&head).or_else(|| foreign::advice(input.file_name(), &head))
            {
                return Err(Error::Unreadable(advice));
            } else {
                input.known_head = (self.waiting.len() < MOST_HEADS_KEPT).then(|| head.clone());
                let head = head.strip_prefix(UTF8_MARK).unwrap_or(&head);
                input.format = FORMATS.iter().copied().find(|format| (format.recognises)(head));
                return Ok(None);
            }
        }
        Err(Error::Unreadable(format!("it is wrapped in more than {DEEPEST_WRAPPING} archives and compressions")))
    }

    async fn read_all(&mut self) {
        let recognised = self.waiting.iter().filter(|input| input.format.is_some());
        self.job.restart(recognised.map(|input| input.stored.size()).sum());
        for format in FORMATS {
            let inputs = self.take(|input| input.format.is_some_and(|found| found.name == format.name));
            match format.reader {
                _ if inputs.is_empty() => {}
                Reader::AllFiles(read) => read(inputs, self).await,
                Reader::EachFile(read) => {
                    for input in inputs {
                        self.job.pace.set_activity(format!("Reading {}", input.file_name()));
                        let mut builder = RunBuilder::default();
                        builder.run.name = input.file_name().to_owned();
                        let source = match read(&input, &mut builder, &self.job).await {
                            Ok(()) => self.finish(&input, builder).await,
                            Err(error) => input.source(error.into()),
                        };
                        self.trace.sources.push(source);
                    }
                }
            }
        }
        for input in self.take(|_| true) {
            self.trace.sources.push(attachments::unrecognised(&input));
        }
    }

    /// Takes files that are not read yet. The taker lists each among the sources.
    pub fn take(&mut self, wanted: impl Fn(&Input) -> bool) -> Vec<Input> {
        self.waiting.extract_if(.., |input| wanted(input)).collect()
    }

    /// Adds the run that was read from `input`, and returns the source to list.
    pub async fn finish(&mut self, input: &Input, builder: RunBuilder) -> Source {
        self.job.pace.set_activity(format!("Arranging {}", input.file_name()));
        let (run, problems) = builder.finish(self.job.pace).await;
        if run.range.is_none() && run.sampled.is_empty() {
            let cause = problems
                .list()
                .first()
                .map_or(String::new(), |problem| format!(". {}", problem.message.trim_end_matches('.')));
            return Source { problems, ..input.source(Role::Unreadable(format!("it holds no usable events{cause}"))) };
        }
        if let Some(encoding) = run.encoding {
            let (run, role, attachment) = encodings::add(self.trace, run, encoding);
            return Source { run: Some(run), problems, attachment, ..input.source(role) };
        }
        let (run, role) = self.add_once(run, &input.path).await;
        Source { run: Some(run), problems, ..input.source(role) }
    }

    /// A recording that arrives twice, as in a folder with both `trace.json` and `trace.json.gz`, counts once.
    pub async fn add_once(&mut self, mut run: Run, path: &str) -> (RunId, Role) {
        if is_capture(&run) {
            return serving::add_parsed(self.trace, run, path, self.job.pace).await;
        }
        if let Some(rank) = ascend::rank_folder(path) {
            run.name = rank.to_owned();
        }
        let holds = |open: &&OpenRun| open.is_same_recording(&run) || serving::holds_system_trace(open, &run);
        match self.trace.runs().iter().find(holds) {
            Some(open) => (open.id, Role::OtherEncoding),
            None => (self.trace.add_run(run), Role::Events),
        }
    }
}

/// A key that puts `rank2` before `rank10`.
fn natural_order(path: &str) -> Vec<(usize, Vec<u8>)> {
    let parts = path.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    parts.map(|part| (if part[0].is_ascii_digit() { part.len() } else { usize::MAX }, part.to_vec())).collect()
}
