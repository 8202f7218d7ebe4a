//! Where a reader of several files, or of one with several outcomes, leaves what it decoded.

use tracedrop_base::{Role, RunKey};
use tracedrop_model::build::RunBuilder;
use tracedrop_model::{Digest, LazyKey, Run, Source, outlined};

use crate::decoded::{Decoded, Detail, FileIx, Recording};
use crate::format::ReadRun;
use crate::input::Input;
use crate::job::Job;

/// A larger database that supplies only tables is not read for its key until the key is needed.
const LARGEST_DATABASE_HASHED: u64 = 16 << 20;

pub struct Decoder<'a> {
    pub job: &'a Job<'a>,
    /// The binaries that copied stacks are unwound with.
    pub binaries: &'a [Source],
    /// The files that no reader has been given yet.
    waiting: &'a mut Vec<Input>,
    decoded: Decoded,
    /// Each main file and a companion of it, with the companion's place if that is part of what it says.
    companions: Vec<(FileIx, FileIx, Option<String>)>,
}

impl<'a> Decoder<'a> {
    pub fn new(job: &'a Job<'a>, binaries: &'a [Source], waiting: &'a mut Vec<Input>) -> Self {
        job.digests.begin();
        Self { job, binaries, waiting, decoded: Decoded::default(), companions: Vec::new() }
    }

    /// Takes files that were recognised as a later format, or as none. The taker lists each.
    pub fn take(&mut self, wanted: impl Fn(&Input) -> bool) -> Vec<Input> {
        self.waiting.extract_if(.., |input| wanted(input)).collect()
    }

    pub fn list(&mut self, source: Source) -> FileIx {
        self.decoded.sources.push(source);
        FileIx(self.decoded.sources.len() - 1)
    }

    pub fn source(&mut self, file: FileIx) -> &mut Source {
        &mut self.decoded.sources[file.0]
    }

    /// Those that this reader has added so far.
    pub fn recordings(&mut self) -> &mut [Recording] {
        &mut self.decoded.recordings
    }

    pub fn add(&mut self, run: Run, files: Vec<FileIx>, detail: Detail) {
        self.decoded.recordings.push(Recording { run, files, detail });
    }

    /// Reads a file that is one run, and lists it.
    pub async fn read_run(&mut self, input: &Input, read: ReadRun) {
        let mut builder = RunBuilder::default();
        builder.run.name = input.file_name().to_owned();
        match read(input, &mut builder, self.job).await {
            Ok(()) => outlined(self.finish(input.source(Role::Events), [builder])).await,
            Err(error) => self.list(input.source(error.into())),
        };
    }

    /// Lists `source` with the runs that were read from it. It is unreadable if none of them has events.
    pub async fn finish(&mut self, source: Source, builders: impl IntoIterator<Item = RunBuilder>) -> FileIx {
        self.job.pace.set_activity(format!("Arranging {}", source.file_name()));
        let (file, runs_before) = (self.list(source), self.decoded.recordings.len());
        for builder in builders {
            let (run, problems) = builder.finish(self.job.pace).await;
            self.source(file).problems.append(problems);
            if run.range.is_some() || !run.sampled.is_empty() {
                self.add(run, vec![file], Detail::None);
            }
        }
        if self.decoded.recordings.len() == runs_before {
            self.refuse_as_empty(file, "events");
        }
        file
    }

    /// For a file in which no `things` were found. Its first problem is the likely cause.
    pub fn refuse_as_empty(&mut self, file: FileIx, things: &str) {
        let source = self.source(file);
        let cause = source.problems.list().first().map(|first| format!(". {}", first.message.trim_end_matches('.')));
        source.role = Role::Unreadable(format!("it holds no usable {things}{}", cause.unwrap_or_default()));
        (source.attachment, source.database) = (None, None);
    }

    /// Lists a further file of the runs of `main`. Its content counts towards their keys.
    pub fn list_companion(&mut self, main: FileIx, source: Source) {
        self.list_companion_at(main, source, None);
    }

    /// As [`Self::list_companion`], for a file whose name gives its `place` in the recording.
    pub fn list_companion_at(&mut self, main: FileIx, source: Source, place: Option<&str>) {
        if self.source(main).role.refusal().is_some() {
            let role = Role::Skipped(format!("it belongs to {}, which could not be read", self.source(main).name));
            self.list(Source { role, format: None, ..source });
            return;
        }
        let file = self.list(source);
        let of_main = self.decoded.recordings.iter_mut().filter(|recording| recording.files.contains(&main));
        of_main.for_each(|recording| recording.files.push(file));
        self.companions.push((main, file, place.map(str::to_owned)));
    }

    /// Gives each recording its key.
    pub async fn into_decoded(mut self) -> Decoded {
        for index in 0..self.decoded.recordings.len() {
            let key = self.key_of(index).await;
            let (earlier, rest) = self.decoded.recordings.split_at_mut(index);
            let key = match (earlier.iter().filter(|other| other.files[0] == rest[0].files[0]).count(), key.known()) {
                (place @ 1.., Some(known)) => Digest::of_place(known, &place.to_string()).into(),
                _ => key,
            };
            rest[0].run.key = key;
        }
        self.job.digests.end();
        self.decoded
    }

    async fn key_of(&mut self, recording: usize) -> LazyKey {
        let Decoded { sources, recordings } = &self.decoded;
        let all = &recordings[recording].files;
        let mut files: Vec<_> = all.iter().copied().filter(|file| sources[file.0].role == Role::Events).collect();
        if files.is_empty() {
            let first = &sources[all[0].0];
            let is_read = first.content.as_ref().is_some_and(|content| self.job.digests.is_whole(content));
            match &first.database {
                Some(database) if !is_read && database.main.size() > LARGEST_DATABASE_HASHED => {
                    return LazyKey::of_unread(
                        [database.main.clone()].into_iter().chain(database.log.clone()).collect(),
                    );
                }
                _ => files.push(all[0]),
            }
        }
        let mut key = RunKey::default();
        for file in files {
            key = key + self.digest_with_companions(file).await;
        }
        key.into()
    }

    async fn digest_with_companions(&mut self, main: FileIx) -> RunKey {
        if let Some(known) = self.source(main).digest {
            return known;
        }
        let mut sum = self.digest(main).await;
        for (_, companion, place) in self.companions.iter().filter(|(its_main, ..)| *its_main == main) {
            let digest = self.digest(*companion).await;
            sum = sum + place.as_ref().map_or(digest, |place| Digest::of_place(digest, place));
        }
        *self.source(main).digest.insert(sum)
    }

    async fn digest(&self, file: FileIx) -> RunKey {
        match &self.decoded.sources[file.0].content {
            Some(content) => self.job.digests.finish(content, self.job.pace).await,
            None => RunKey::default(),
        }
    }
}
