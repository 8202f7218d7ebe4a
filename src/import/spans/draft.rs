//! One span while it is being decoded, and the arguments that it becomes.
//!
//! Kind and status get the names of <https://opentelemetry.io/docs/specs/otel/common/mapping-to-non-otlp/>, which are
//! those that Jaeger's files have.

use std::hash::BuildHasher;
use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustc_hash::FxBuildHasher;
use tracedrop_json::Value;
use tracedrop_model::spans::{STATUS_MESSAGE, SpanIds, from_hex, halves};

/// By their numbers in OTLP, which start at 1.
pub const KINDS: [&str; 5] = ["internal", "server", "client", "producer", "consumer"];
/// An array or map within more of them than this is left empty.
pub const DEEPEST_VALUE: u32 = 16;

/// The members or items of a JSON container, each after a comma. Keys and values are given as JSON has them.
#[derive(Default)]
pub struct Contents(pub Vec<u8>);

impl Contents {
    /// Starts a member. Its value is to be appended to the result.
    #[inline]
    pub fn key(&mut self, escaped: &[u8]) -> &mut Vec<u8> {
        self.0.extend_from_slice(b",\"");
        self.0.extend_from_slice(escaped);
        self.0.extend_from_slice(b"\":");
        &mut self.0
    }

    #[inline]
    pub fn member(&mut self, escaped_key: &[u8], value: &[u8]) {
        self.key(escaped_key).extend_from_slice(value);
    }

    /// Starts an item. It is to be appended to the result.
    pub fn item(&mut self) -> &mut Vec<u8> {
        self.0.push(b',');
        &mut self.0
    }

    /// Appends the container to `json`, between `brackets`.
    #[inline]
    pub fn close_into(&self, brackets: &[u8; 2], json: &mut Vec<u8>) {
        json.push(brackets[0]);
        json.extend_from_slice(self.0.get(1..).unwrap_or_default());
        json.push(brackets[1]);
    }

    /// A member whose value is an id of one or two words.
    #[inline]
    fn id(&mut self, key: &str, words: &[u64]) {
        let json = self.key(key.as_bytes());
        json.push(b'"');
        for word in words {
            let digits: [u8; 16] = std::array::from_fn(|at| b"0123456789abcdef"[(word >> (60 - 4 * at)) as usize & 15]);
            json.extend_from_slice(&digits);
        }
        json.push(b'"');
    }

    fn word(&mut self, key: &str, word: &str) {
        self.key(key.as_bytes()).extend([b"\"", word.as_bytes(), b"\""].into_iter().flatten());
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Status {
    #[default]
    Unset,
    Ok,
    Error,
}

impl Status {
    /// From its number in OTLP, or its name.
    pub fn of(code: &[u8]) -> Self {
        match code.strip_prefix(b"STATUS_CODE_").unwrap_or(code) {
            b"1" | b"OK" => Self::Ok,
            b"2" | b"ERROR" => Self::Error,
            _ => Self::Unset,
        }
    }
}

/// It is used for one span after another, so that its buffers are allocated once.
#[derive(Default)]
pub struct Draft {
    pub ids: SpanIds,
    /// Jaeger writes a trace id of 64 bits with 16 digits.
    pub has_short_trace_id: bool,
    pub has_malformed_id: bool,
    pub name: String,
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub kind: Option<&'static str>,
    pub status: Status,
    /// A JSON string, or nothing.
    pub status_message: Vec<u8>,
    attributes: Contents,
    events: Contents,
    links: Contents,
    has_latencies: bool,
    has_rid: bool,
    written: Contents,
}

impl Draft {
    pub fn clear(&mut self) {
        (self.ids, self.start, self.end, self.kind, self.status) = Default::default();
        (self.has_short_trace_id, self.has_malformed_id, self.has_latencies, self.has_rid) = Default::default();
        self.name.clear();
        [&mut self.status_message, &mut self.attributes.0, &mut self.events.0, &mut self.links.0]
            .into_iter()
            .for_each(Vec::clear);
    }

    /// OTLP's JSON has ids in hexadecimal, but protobuf's own printer, and so Tempo, writes base64. Any other text is
    /// hashed, which keeps the spans linked.
    pub fn id(&mut self, id: Value) -> u128 {
        let text = if id.is_present() { id.bare() } else { b"" };
        from_hex(text)
            .or_else(|| STANDARD.decode(&*id.text()).ok().and_then(|bytes| from_bytes(&bytes)))
            .unwrap_or_else(|| {
                self.has_malformed_id = true;
                FxBuildHasher.hash_one(text).into()
            })
    }

    #[inline]
    pub fn attribute(&mut self, escaped_key: &[u8], value: &[u8]) {
        self.has_latencies |= escaped_key.starts_with(b"gen_ai.latency.");
        self.has_rid |= escaped_key == b"rid";
        if matches!(escaped_key, b"trace_id" | b"span_id" | b"parent_span_id" | b"events" | b"links") {
            self.attributes.member(&[b"attribute.", escaped_key].concat(), value);
        } else {
            self.attributes.member(escaped_key, value);
        }
    }

    /// `name` is a JSON string.
    pub fn event(&mut self, name: Option<&[u8]>, ts: Option<i64>, attributes: &Contents) {
        let mut event = Contents::default();
        name.inspect(|name| event.member(b"name", name));
        ts.inspect(|ts| write!(event.key(b"ts"), "{ts}").expect("a Vec takes any bytes"));
        event.0.extend_from_slice(&attributes.0);
        event.close_into(b"{}", self.events.item());
    }

    pub fn link(&mut self, trace: u128, span: u64, attributes: &Contents) {
        let mut link = Contents::default();
        link.id(SpanIds::KEYS[0], &halves(trace));
        link.id(SpanIds::KEYS[1], &[span]);
        link.0.extend_from_slice(&attributes.0);
        link.close_into(b"{}", self.links.item());
    }

    /// vLLM and SGLang state a request's latencies. SGLang does not for one that it aborts, whose span is `Req ID`.
    pub fn is_llm_request(&self) -> bool {
        self.has_latencies || self.has_rid && self.name.contains("Req ")
    }

    pub fn arguments(&mut self) -> &[u8] {
        let (all, [trace, span, parent]) = (&mut self.written, SpanIds::KEYS);
        all.0.clear();
        all.id(trace, &self.ids.trace[usize::from(self.has_short_trace_id && self.ids.trace[0] == 0)..]);
        all.id(span, &[self.ids.span]);
        if self.ids.parent != 0 {
            all.id(parent, &[self.ids.parent]);
        }
        self.kind.inspect(|kind| all.word("span.kind", kind));
        if self.status != Status::Unset {
            all.word("otel.status_code", if self.status == Status::Ok { "OK" } else { "ERROR" });
        }
        if self.status_message.len() > b"\"\"".len() {
            all.member(STATUS_MESSAGE.as_bytes(), &self.status_message);
        }
        all.0.extend_from_slice(&self.attributes.0);
        for (key, list) in [("events", &self.events), ("links", &self.links)] {
            if !list.0.is_empty() {
                list.close_into(b"[]", all.key(key.as_bytes()));
            }
        }
        all.0[0] = b'{';
        all.0.push(b'}');
        &all.0
    }
}

/// An id as protobuf has it: nothing, 8 bytes or 16, with the highest first.
pub fn from_bytes(bytes: &[u8]) -> Option<u128> {
    matches!(bytes.len(), 0 | 8 | 16).then(|| bytes.iter().fold(0, |id, &byte| id << 8 | u128::from(byte)))
}
