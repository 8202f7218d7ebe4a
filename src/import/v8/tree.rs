//! The nodes of a profile. A node's children are ids, or in a heap profile and the oldest form whole nodes.
//!
//! A tree of whole nodes is nearly all of its file, so it is read as it streams by, a member at a time.

use rustc_hash::FxHashMap;
use tracedrop_json::Value;
use tracedrop_json::scan::{self, Scan, Stop};
use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{Column, FrameText, Location, LocationIx, StackId, Strings};

use super::hot_lines::HotLines;
use crate::linked_frames;

#[derive(Default)]
pub struct Node {
    id: Option<i64>,
    /// The place of the node that it is written in.
    outer: Option<u32>,
    pub function: Function,
    pub hits: i64,
    pub lines: Option<Box<HotLines>>,
    /// Only in a heap profile.
    pub bytes: Option<i64>,
}

#[derive(Clone, Copy, Default)]
pub struct Function {
    /// `None` for `(root)`.
    location: Option<LocationIx>,
    pub is_idle: bool,
}

/// The members of a `callFrame`, which the oldest form has in the node itself.
#[derive(Default)]
struct CallFrame {
    name: String,
    url: String,
    line: Option<i64>,
}

/// A node whose members are still being read.
struct OpenNode {
    place: u32,
    is_in_children: bool,
    /// `None` once it has had a `callFrame`.
    own_frame: Option<CallFrame>,
}

#[derive(Default)]
pub struct Tree {
    pub nodes: Column<Node>,
    /// The places of nodes, each with an id from its `children`, or with the id of its `parent`.
    children: Column<(u32, i64)>,
    parents: Column<(u32, i64)>,
    open: Vec<OpenNode>,
    /// The text of each `callFrame` so far, and what it stands for. Most nodes repeat an earlier one's.
    call_frames: Strings,
    functions: Vec<Function>,
}

/// A tree that is complete.
pub struct Linked {
    /// The place of each node, by its id.
    pub places: FxHashMap<i64, u32>,
    /// The stack that ends at each node.
    pub stacks: Vec<Option<StackId>>,
}

impl Tree {
    pub fn add(&mut self, node: Value, stacks: &mut StacksBuilder) {
        if let Some(members) = node.raw().strip_prefix(b"{") {
            self.open_node();
            _ = self.read(members, stacks);
            self.close_all(stacks);
        }
    }

    /// Call this after a node's opening brace.
    pub fn open_node(&mut self) {
        let (place, outer) = (self.nodes.len() as u32, self.open.last().map(|outer| outer.place));
        self.nodes.push(Node { outer, ..Node::default() });
        self.open.push(OpenNode { place, is_in_children: false, own_frame: Some(CallFrame::default()) });
    }

    /// Reads on until no node is open, and returns how many bytes it has used. After [`Stop::Incomplete`] it can go on
    /// with the rest of them and more.
    #[inline(never)]
    pub fn read(&mut self, bytes: &[u8], stacks: &mut StacksBuilder) -> (usize, Scan<()>) {
        let mut at = 0;
        while !self.open.is_empty() {
            match self.step(bytes, at, stacks) {
                Ok(end) => at = end,
                Err(stop) => return (at, Err(stop)),
            }
        }
        (at, Ok(()))
    }

    /// Keeps the nodes that damage has left open.
    pub fn close_all(&mut self, stacks: &mut StacksBuilder) {
        while !self.open.is_empty() {
            self.close_node(stacks);
        }
    }

    fn close_node(&mut self, stacks: &mut StacksBuilder) {
        if let Some(OpenNode { place, own_frame: Some(frame), .. }) = self.open.pop() {
            self.nodes[place as usize].function = frame.function(stacks);
        }
    }

    /// Reads a bracket, a member or the id of a child, and returns where it ends.
    #[inline(always)]
    fn step(&mut self, bytes: &[u8], at: usize, stacks: &mut StacksBuilder) -> Scan<usize> {
        let (open, (first, start)) = (self.open.last_mut().ok_or(Stop::Malformed)?, scan::item(bytes, at)?);
        match (first, open.is_in_children) {
            (b'{', true) => self.open_node(),
            (b']', true) => open.is_in_children = false,
            (_, true) => {
                let end = scan::value(bytes, start)?;
                self.children.extend(integer(Value::new(&bytes[start..end])).map(|id| (open.place, id)));
                return Ok(end);
            }
            (b'}', false) => self.close_node(stacks),
            (b'"', false) => return self.member(bytes, start, stacks),
            _ => return Err(Stop::Malformed),
        }
        Ok(start + 1)
    }

    #[inline(always)]
    fn member(&mut self, bytes: &[u8], quote: usize, stacks: &mut StacksBuilder) -> Scan<usize> {
        let (open, (key, start)) = (self.open.last_mut().ok_or(Stop::Malformed)?, scan::key(bytes, quote)?);
        if key == b"children" && bytes[start] == b'[' {
            open.is_in_children = true;
            return Ok(start + 1);
        }
        let end = scan::value(bytes, start)?;
        let (node, value) = (&mut self.nodes[open.place as usize], Value::new(&bytes[start..end]));
        match key {
            b"id" => node.id = integer(value),
            b"parent" => self.parents.extend(integer(value).map(|id| (open.place, id))),
            b"hitCount" => node.hits = integer(value).unwrap_or(0),
            b"selfSize" => node.bytes = integer(value),
            b"positionTicks" => node.lines = Some(HotLines::new(value).into()),
            b"callFrame" => {
                // The first of any `Strings` is the empty one, which no value is.
                let place = self.call_frames.intern_bytes(value.raw()).index() - 1;
                if place == self.functions.len() {
                    let mut frame = CallFrame::default();
                    value.raw_members().for_each(|(key, value)| frame.add(key, value));
                    self.functions.push(frame.function(stacks));
                }
                (node.function, open.own_frame) = (self.functions[place], None);
            }
            _ => open.own_frame.iter_mut().for_each(|frame| frame.add(key, value)),
        }
        Ok(end)
    }

    pub fn link(&self, builder: &mut StacksBuilder) -> Linked {
        let mut places = FxHashMap::with_capacity_and_hasher(self.nodes.len(), Default::default());
        places.extend(self.nodes.iter().zip(0..).filter_map(|(node, place)| Some((node.id?, place))));
        let mut links = Vec::with_capacity(self.nodes.len());
        links.extend(self.nodes.iter().map(|node| (node.outer, node.function.location)));
        for (place, parent) in self.parents.iter() {
            links[*place as usize].0 = places.get(parent).copied();
        }
        for (place, child) in self.children.iter() {
            places.get(child).into_iter().for_each(|&child| links[child as usize].0 = Some(*place));
        }
        Linked { stacks: linked_frames::stacks_of(&links, builder), places }
    }
}

#[inline]
fn integer(value: Value) -> Option<i64> {
    value.index().map(|small| small as i64).or_else(|| value.integer())
}

impl CallFrame {
    fn add(&mut self, key: &[u8], value: Value) {
        match key {
            b"functionName" => self.name = value.text().into(),
            b"url" => self.url = value.text().into(),
            b"lineNumber" => self.line = value.integer(),
            _ => {}
        }
    }

    /// V8 gives the line on which the function starts, counted from 0. That says nothing of where its time went.
    fn function(&self, stacks: &mut StacksBuilder) -> Function {
        let first_line = self.line.and_then(|line| u32::try_from(line.checked_add(1)?).ok()).unwrap_or(0);
        let name = if self.name.is_empty() { "(anonymous)" } else { &self.name };
        let file = self.url.strip_prefix("file://").unwrap_or(&self.url);
        let location = (name != "(root)").then(|| {
            let module = (!file.is_empty()).then(|| stacks.module(file, &[]));
            let frame = FrameText { name, file, first_line, ..FrameText::default() };
            stacks.location(Location { module, ..Location::default() }, &[frame])
        });
        Function { location, is_idle: name == "(idle)" }
    }
}
