//! The text of events, and the pids and tids that tracks go by.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use tracedrop_base::{RunId, SessionTime, TrackKind};
use tracedrop_json::quote_into;
use tracedrop_model::{OsId, Pace, ProcessIx, ThreadIx, TrackIx};
use tracedrop_trace::OpenRun;

use super::Crop;

/// Made-up ids start above Linux's largest.
const FIRST_MADE_UP_ID: u32 = 1 << 23;

/// Something that has an id in the file, and is named there when it is first used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Process(Option<ProcessIx>),
    Thread(ThreadIx),
    Track(TrackIx),
}

pub struct Writer<'a> {
    output: &'a mut dyn Write,
    pace: &'a Pace,
    /// The members of the object that is being written.
    pub members: String,
    is_first: bool,
    /// The session time that is written as 0.
    zero: SessionTime,
    has_many_runs: bool,
    ids: FxHashMap<(RunId, Owner), Rc<str>>,
    used_ids: FxHashSet<Rc<str>>,
    made_up: u32,
    /// By pid and title.
    pub counters: FxHashSet<(Rc<str>, String)>,
}

impl<'a> Writer<'a> {
    pub fn new(output: &'a mut dyn Write, crops: &[Crop], base: i64, pace: &'a Pace) -> Self {
        let (members, ids, used_ids, counters) = Default::default();
        let (zero, has_many_runs) = (crops[0].run.shift().to_session(base), crops.len() > 1);
        let made_up = FIRST_MADE_UP_ID;
        Self { output, pace, members, is_first: true, zero, has_many_runs, ids, used_ids, made_up, counters }
    }

    pub fn begin_list(&mut self, opening: &str) -> io::Result<()> {
        self.is_first = true;
        self.output.write_all(opening.as_bytes())
    }

    pub fn finish(self) -> io::Result<()> {
        self.output.write_all(b"}\n")
    }

    /// Adds members that are JSON already.
    pub fn raw(&mut self, members: &str) -> &mut Self {
        self.members.push(',');
        self.members.push_str(members);
        self
    }

    /// As [`Self::raw`]. Formatting takes several times as long, so it is not for what every event has.
    pub fn formatted(&mut self, members: impl Display) -> &mut Self {
        write!(self.members, ",{members}").expect("a String takes any text");
        self
    }

    fn key(&mut self, key: &str) -> &mut String {
        self.raw("\"").members.push_str(key);
        self.members.push_str("\":");
        &mut self.members
    }

    pub fn text(&mut self, key: &str, text: &str) -> &mut Self {
        quote_into(self.key(key), text);
        self
    }

    pub fn duration(&mut self, key: &str, nanoseconds: i64) -> &mut Self {
        let (members, size) = (self.key(key), nanoseconds.unsigned_abs());
        if nanoseconds < 0 {
            members.push('-');
        }
        members.push_str(itoa::Buffer::new().format(size / 1000));
        members.push('.');
        // The thousand keeps the zeros that lead the fraction.
        members.push_str(&itoa::Buffer::new().format(1000 + size % 1000)[1..]);
        self
    }

    /// Starts an event.
    pub fn at(&mut self, run: &OpenRun, ts: i64, ids: &str) -> &mut Self {
        self.duration("ts", run.shift().to_session(ts) - self.zero).raw(ids)
    }

    /// Writes the members so far as an item of the list, after `key` if that is an object.
    pub fn end_as(&mut self, key: &str) -> io::Result<()> {
        let separator = if std::mem::take(&mut self.is_first) { "\n" } else { ",\n" };
        for part in [separator, key, "{", &self.members[1..], "}"] {
            self.output.write_all(part.as_bytes())?;
        }
        self.members.clear();
        Ok(())
    }

    pub async fn end(&mut self) -> io::Result<()> {
        self.end_as("")?;
        if self.pace.is_due(16) {
            self.pace.pause().await;
        }
        Ok(())
    }

    /// Unique in the file.
    pub fn new_id(&mut self) -> u32 {
        self.made_up += 1;
        self.made_up
    }

    /// `prefix` with the recorded id, or with a made-up one where there is none or it is taken.
    fn claim(&mut self, run: &OpenRun, owner: Owner, prefix: &str, recorded: Option<OsId>) -> Rc<str> {
        let mut ids = prefix.to_owned();
        match recorded {
            Some(OsId::Number(number)) => ids += &number.to_string(),
            Some(OsId::Text(text)) => quote_into(&mut ids, &run.strings[text]),
            None => ids += &self.new_id().to_string(),
        }
        let ids = Rc::<str>::from(ids);
        if !self.used_ids.insert(ids.clone()) {
            return self.claim(run, owner, prefix, None);
        }
        self.ids.insert((run.id, owner), ids.clone());
        ids
    }

    fn describe(&mut self, ids: &str, event: &str, key: &str, text: Option<&str>) -> io::Result<()> {
        let Some(text) = text else { return Ok(()) };
        quote_into(
            &mut self.formatted(format_args!(r#""ph":"M",{ids},"name":"{event}","args":{{"{key}":"#)).members,
            text,
        );
        self.members.push('}');
        self.end_as("")
    }

    fn place(&mut self, ids: &str, what: &str, sort_index: Option<i64>) -> io::Result<()> {
        let Some(index) = sort_index else { return Ok(()) };
        self.formatted(format_args!(r#""ph":"M",{ids},"name":"{what}_sort_index","args":{{"sort_index":{index}}}"#))
            .end_as("")
    }

    /// The member `pid`.
    pub fn process(&mut self, run: &OpenRun, process: Option<ProcessIx>) -> io::Result<Rc<str>> {
        if let Some(known) = self.ids.get(&(run.id, Owner::Process(process))) {
            return Ok(known.clone());
        }
        let recorded = process.map(|process| &run.processes[process.index()]);
        let ids = self.claim(run, Owner::Process(process), r#""pid":"#, recorded.map(|process| process.pid));
        let name = recorded.map_or(Some("Whole run"), |process| run.text(process.name));
        let labels = recorded.and_then(|process| run.text(process.labels));
        let labels: Vec<_> = labels.into_iter().chain(self.has_many_runs.then_some(&*run.name)).collect();
        self.describe(&ids, "process_name", "name", name)?;
        self.describe(&ids, "process_labels", "labels", (!labels.is_empty()).then_some(&labels.join(" · ")))?;
        self.place(&ids, "process", recorded.and_then(|process| process.sort_index))?;
        Ok(ids)
    }

    /// The members `pid` and `tid`.
    pub fn thread(&mut self, run: &OpenRun, thread: ThreadIx) -> io::Result<Rc<str>> {
        if let Some(known) = self.ids.get(&(run.id, Owner::Thread(thread))) {
            return Ok(known.clone());
        }
        let recorded = &run.threads[thread.index()];
        let prefix = format!(r#"{},"tid":"#, self.process(run, recorded.process)?);
        let ids = self.claim(run, Owner::Thread(thread), &prefix, Some(recorded.tid));
        self.describe(&ids, "thread_name", "name", run.text(recorded.name))?;
        self.place(&ids, "thread", recorded.sort_index)?;
        Ok(ids)
    }

    /// As [`Self::thread`]. A track that is not a thread's own becomes a made-up thread.
    pub fn track(&mut self, run: &OpenRun, index: TrackIx) -> io::Result<Rc<str>> {
        let track = &run.tracks[index.index()];
        if let Some(thread) = track.thread.filter(|_| track.kind == TrackKind::Thread && track.name.is_none()) {
            return self.thread(run, thread);
        } else if let Some(known) = self.ids.get(&(run.id, Owner::Track(index))) {
            return Ok(known.clone());
        }
        let prefix = format!(r#"{},"tid":"#, self.process(run, track.process)?);
        let ids = self.claim(run, Owner::Track(index), &prefix, None);
        self.describe(&ids, "thread_name", "name", Some(&tracedrop_analysis::titles::track_title(run, track)))?;
        Ok(ids)
    }
}
