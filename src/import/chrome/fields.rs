//! From an event's fields to the model's strings, threads, ids and arguments.

use tracedrop_json::{Kind, Value, literal, scan, unescape};
use tracedrop_model::build::FlowId;
use tracedrop_model::{ArgsId, Label, LabelId, OsId, ProcessIx, StrId, ThreadIx};

use super::event::{Event, Id, Text};
use super::phases::Importer;

/// Kineto names a Python function `path.py(line): name`, and did not always escape the backslashes of a Windows path. In one such as
/// `demo\train.py`, every backslash happens to start an escape of JSON, but no path holds a tab.
#[cold]
fn is_windows_python_frame(raw: &[u8]) -> bool {
    let Some(end) = memchr::memmem::find(raw, b".py(") else { return false };
    let mut escapes = memchr::memchr_iter(b'\\', &raw[..end]).map(|at| raw[at + 1]).peekable();
    escapes.peek().is_some() && escapes.all(|letter| b"ntrbf".contains(&letter))
}

impl Importer<'_> {
    #[inline(always)]
    pub(super) fn text(&mut self, text: Text) -> StrId {
        let strings = &mut self.builder.run.strings;
        match text.raw {
            [] => StrId::EMPTY,
            raw if text.escaped && is_windows_python_frame(raw) => strings.intern(&literal(raw)),
            raw if text.escaped => strings.intern(&unescape(raw)),
            raw => strings.intern_bytes(raw),
        }
    }

    #[inline(always)]
    fn optional_text(&mut self, text: Text) -> Option<StrId> {
        (!text.raw.is_empty()).then(|| self.text(text))
    }

    #[inline(always)]
    pub(super) fn category(&mut self, event: &Event) -> Option<StrId> {
        let Text { raw, escaped } = event.category;
        if raw.is_empty() {
            return None;
        }
        if escaped || !self.builder.run.strings.is(self.latest_category, raw) {
            self.latest_category = self.text(event.category);
        }
        Some(self.latest_category)
    }

    #[inline(always)]
    pub(super) fn label(&mut self, event: &Event) -> LabelId {
        let label = Label {
            name: self.text(event.name),
            category: self.category(event),
            color: self.optional_text(event.color),
            detail: event.args.and_then(|args| self.detail(args)),
        };
        self.builder.run.labels.intern(label)
    }

    /// clang's names are generic, and its first argument says which file or template it is.
    #[inline]
    fn detail(&mut self, args: Value) -> Option<StrId> {
        let (_, first_key) = scan::token(args.raw(), 1).ok()?;
        if args.raw()[first_key..].first_chunk() != Some(b"\"detail\"") {
            return None;
        }
        self.optional_text(Text::of(args.get("detail").filter(|detail| detail.kind() == Kind::String)))
    }

    #[inline(always)]
    pub(super) fn os_id(&mut self, id: Id) -> OsId {
        match id {
            Id::Number(number) => OsId::Number(number),
            Id::Other(value) => {
                value.integer().map_or_else(|| OsId::Text(self.text(Text::of(Some(value)))), OsId::Number)
            }
        }
    }

    pub(super) fn process(&mut self, event: &Event) -> ProcessIx {
        let pid = self.os_id(event.pid);
        self.builder.process_at(pid, event.ts.or_zero())
    }

    #[inline(always)]
    pub(super) fn thread(&mut self, event: &Event) -> ThreadIx {
        let ids = (self.os_id(event.pid), self.os_id(event.tid));
        match self.latest_thread {
            Some((latest, thread)) if latest == ids => thread,
            _ => self.latest_thread.insert((ids, self.builder.thread_at(ids.0, ids.1, event.ts.or_zero()))).1,
        }
    }

    /// Numbers, decimal strings and `0x` strings that are equal are one id. Anything else is text.
    pub(super) fn opaque_id(&mut self, id: Value) -> FlowId {
        let digits = |digits: &[u8], radix: u32| {
            let append = |number: u64, &digit| {
                (number <= u64::MAX / u64::from(radix))
                    .then(|| number * u64::from(radix))?
                    .checked_add(char::from(digit).to_digit(radix)?.into())
            };
            digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())
        };
        let number = match id.bare() {
            [b'0', b'x' | b'X', hex @ ..] => digits(hex, 16),
            decimal => digits(decimal, 10),
        };
        let number = number.or_else(|| id.integer().filter(|_| id.kind() == Kind::Number)?.try_into().ok());
        let strings = &mut self.builder.run.strings;
        match number {
            Some(number) => FlowId::wide(number, strings),
            None => FlowId::text(strings.intern(&id.text())),
        }
    }

    /// The event's `id` or `id2`, within its `scope`, and within its process if it is local.
    pub(super) fn scoped_id(&mut self, event: &Event) -> Option<FlowId> {
        let local = event.id2.and_then(|id2| id2.get("local"));
        let id = self.opaque_id(local.or_else(|| event.id2?.get("global")).or(event.id)?);
        if local.is_none() && event.id_scope.raw.is_empty() {
            return Some(id);
        }
        let key = (id, self.text(event.id_scope), local.map(|_| self.process(event)));
        let count = self.scoped_ids.len();
        Some(*self.scoped_ids.entry(key).or_insert(FlowId::made_up(count)))
    }

    /// The event's arguments and the keys that we do not know, as one object.
    #[inline(always)]
    pub(super) fn args(&mut self, event: &Event) -> ArgsId {
        let is_plain = self.extras.is_empty() && event.id.is_none() && event.id2.is_none() && event.bind_id.is_none();
        match event.args.map(Value::raw) {
            None | Some(b"{}") if is_plain => ArgsId::NONE,
            Some(object @ [b'{', ..]) if is_plain => self.builder.run.args.add(object),
            _ => self.combined_args(event),
        }
    }

    fn combined_args(&mut self, event: &Event) -> ArgsId {
        let object = &mut self.combined;
        object.clear();
        object.push(b'{');
        object.extend_from_slice(&self.extras);
        // An end's thread time would otherwise replace that of its begin.
        if matches!(event.phase.raw, b"E" | b"e" | b"F")
            && let Some(key) = memchr::memmem::find(object, b"\"tts\"")
        {
            object.splice(key + 1..key + 1, *b"end_");
        }
        let other_args = event.args.filter(|args| args.kind() != Kind::Object);
        let keys: [&[u8]; 4] = [br#""id":"#, br#""id2":"#, br#""bind_id":"#, br#""args":"#];
        for (key, value) in keys.into_iter().zip([event.id, event.id2, event.bind_id, other_args]) {
            if let Some(value) = value {
                [key, value.raw(), b","].into_iter().for_each(|part| object.extend_from_slice(part));
            }
        }
        match event.args.map(Value::raw) {
            Some([b'{', members @ .., b'}']) if !members.trim_ascii().is_empty() => object.extend_from_slice(members),
            _ => drop(object.pop_if(|last| *last == b',')),
        }
        object.push(b'}');
        self.builder.run.args.add(object)
    }
}
