//! Has the host's other threads or workers decode files ahead of their turn.
//!
//! Results are taken in the order of the files, so ids, titles and duplicates do not depend on which finishes first.

use std::collections::VecDeque;

use futures_lite::StreamExt;
use tracedrop_base::Role;
use tracedrop_model::{Decoding, DecodingSteps, Pace, Run, Source};

use crate::decoded::{Decoded, Detail, FileIx, Recording};
use crate::decoder::Decoder;
use crate::format::Reader;
use crate::input::Input;
use crate::job::Job;
use crate::registry::FORMATS;

/// With this many files for each thread, one slow file does not leave the other threads idle.
const FILES_AHEAD_PER_THREAD: usize = 4;
/// Of the files that are in the pool together. A reader's working memory grows with its file.
const MOST_UNPACKED_BYTES: u64 = 4 << 30;

/// For each of the first files that wait their turn, its steps, or `None` if the host left it to us.
#[derive(Default)]
pub struct Pool(VecDeque<Option<DecodingSteps>>);

impl Pool {
    /// What came of the first of `inputs`, which are the files of one [`Reader::EachFile`] that are left. `None` if the
    /// caller is to decode it. Either way, the caller takes it off the list before it asks again.
    pub async fn decode_first(&mut self, inputs: &VecDeque<Input>, job: &Job<'_>) -> Option<Decoded> {
        if inputs.len() > 1 {
            self.hand_out(inputs, job);
        }
        let (mut steps, input) = (self.0.pop_front()??, inputs.front()?);
        let (size, mut counted) = (input.stored.size(), 0);
        let (source, runs) = loop {
            match steps.next().await {
                Some(Decoding::Read(share)) => {
                    let read = ((size as f64 * f64::from(share)) as u64).clamp(counted, size);
                    job.advance(read - std::mem::replace(&mut counted, read)).await;
                }
                Some(Decoding::Done(source, runs)) => break (*source, runs),
                None => break (input.source(Role::Unreadable("the thread that read it stopped".into())), Vec::new()),
            }
        };
        job.advance(size - counted).await;
        let recordings = runs.into_iter().map(|run| Recording { run, files: vec![FileIx(0)], detail: Detail::None });
        Some(Decoded { sources: vec![source], recordings: recordings.collect() })
    }

    fn hand_out(&mut self, inputs: &VecDeque<Input>, job: &Job) {
        let (host, mut bytes) = (job.pace.host(), 0_u64);
        for (place, input) in inputs.iter().enumerate().take(host.pool_size() * FILES_AHEAD_PER_THREAD) {
            bytes = bytes.saturating_add(input.content().likely_size());
            if place > 0 && bytes > MOST_UNPACKED_BYTES {
                break;
            } else if place == self.0.len() {
                self.0.push_back(host.decode_in_pool(input.source(Role::Events)));
            }
        }
    }
}

/// The work of a pool's thread: decodes a `file` that was given to [`tracedrop_model::Host::decode_in_pool`].
pub async fn decode_alone(file: Source, pace: &Pace) -> (Source, Vec<Run>) {
    let format = FORMATS.iter().find(|format| Some(format.name) == file.format);
    let (Some(Reader::EachFile(read)), Some(content)) = (format.map(|format| &format.reader), file.content) else {
        unreachable!("only files that are one run each go to the pool")
    };
    let (input, job, mut no_others) =
        (Input { format: file.format, ..Input::new(file.name, content) }, Job::new(pace), Vec::new());
    job.restart(input.stored.size());
    let mut decoder = Decoder::new(&job, &[], &mut no_others);
    decoder.read_run(&input, *read).await;
    let Decoded { mut sources, recordings } = decoder.into_decoded().await;
    (sources.remove(0), recordings.into_iter().map(|recording| recording.run).collect())
}
