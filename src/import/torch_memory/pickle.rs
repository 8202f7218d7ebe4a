//! The data opcodes of Python's `pickle`, protocols 2 to 5, after Lib/pickletools.py in CPython.
//!
//! Every opcode that imports a name or calls something is refused, so nothing in a file is ever run. The crates that read
//! pickles copy an object each time that it is referred to, and a snapshot refers to each frame thousands of times.

use tracedrop_model::Column;

use super::arena::{Arena, Span};
use crate::error::{Error, Result};
use crate::whole::{LARGEST, too_large};
use crate::window::Window;

/// No dictionary of a snapshot has nearly so many, and a key is looked for by going through them.
const MOST_KEYS: usize = 64;

/// An object, by its place in the [`Pickle`]. Two references to one object are equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Handle(u32);

#[derive(Clone, Copy)]
enum Object {
    /// `None`, a float or a truth value, none of which is ever looked at.
    Other,
    Integer(i64),
    /// Its start and end in [`Pickle::texts`].
    Text(u32, u32),
    /// Or a tuple or a set.
    List(Span),
    /// Keys and values in turn.
    Dict(Span),
}

#[derive(Default)]
pub struct Pickle {
    objects: Column<Object>,
    texts: Vec<u8>,
    items: Arena<Handle>,
}

impl Pickle {
    /// Returns the objects, and the outermost of them.
    pub async fn read(window: &mut Window<'_>) -> Result<(Self, Handle)> {
        let mut machine = Machine::default();
        loop {
            let (used, halt) = machine.run(window.bytes());
            window.consume(used);
            if window.offset() + window.bytes().len() as u64 > LARGEST as u64 {
                return Err(too_large());
            }
            let cause = match halt {
                Halt::Done(root) => return Ok((machine.pickle, root)),
                Halt::Incomplete if window.fill().await => continue,
                Halt::Code => {
                    "it is a pickle that would run code when it is loaded, which a memory snapshot never does".into()
                }
                Halt::Incomplete | Halt::Damaged => {
                    format!("it is a memory snapshot that is cut off or damaged at byte {}", window.offset())
                }
            };
            return Err(Error::Unreadable(cause));
        }
    }

    pub fn integer(&self, handle: Option<Handle>) -> Option<i64> {
        if let Object::Integer(integer) = self.objects[handle?.0 as usize] { Some(integer) } else { None }
    }

    pub fn text(&self, handle: Option<Handle>) -> Option<&[u8]> {
        let Object::Text(start, end) = self.objects[handle?.0 as usize] else { return None };
        Some(&self.texts[start as usize..end as usize])
    }

    /// Takes the items out of a list. A list that a file refers to many times is thus read once.
    pub fn take_items(&mut self, handle: Option<Handle>) -> Vec<Handle> {
        match handle.map(|handle| &mut self.objects[handle.0 as usize]) {
            Some(Object::List(items)) => self.items.get(std::mem::take(items)).to_vec(),
            _ => Vec::new(),
        }
    }

    /// The values of these keys, if `handle` is a dictionary.
    #[inline]
    pub fn fields<const N: usize>(&self, handle: Handle, keys: [&str; N]) -> [Option<Handle>; N] {
        let mut values = [None; N];
        let Object::Dict(entries) = self.objects[handle.0 as usize] else { return values };
        for &[key, value] in self.items.get(entries).as_chunks().0.iter().take(MOST_KEYS) {
            let key = self.text(Some(key));
            if let Some(place) = keys.iter().position(|wanted| Some(wanted.as_bytes()) == key) {
                values[place] = Some(value);
            }
        }
        values
    }
}

enum Halt {
    Done(Handle),
    /// The bytes end within an opcode, which has changed nothing yet.
    Incomplete,
    Code,
    Damaged,
}

type Step<T> = std::result::Result<T, Halt>;

#[derive(Default)]
struct Machine {
    pickle: Pickle,
    stack: Vec<Handle>,
    /// The length of `stack` at each `MARK` that is open.
    marks: Vec<usize>,
    memo: Vec<Handle>,
}

impl Machine {
    /// Returns how many bytes it has used.
    #[inline(never)]
    fn run(&mut self, bytes: &[u8]) -> (usize, Halt) {
        let mut rest = bytes;
        loop {
            let left = rest.len();
            if let Err(halt) = self.step(&mut rest) {
                return (bytes.len() - left, halt);
            }
        }
    }

    #[inline(always)]
    fn step(&mut self, rest: &mut &[u8]) -> Step<()> {
        let [opcode] = array(rest)?;
        let object = match opcode {
            b'.' => return Err(self.stack.pop().map_or(Halt::Damaged, Halt::Done)),
            // GLOBAL, INST, OBJ, REDUCE, BUILD, the persistent ids, NEWOBJ, the extensions and STACK_GLOBAL.
            b'c' | b'i' | b'o' | b'R' | b'b' | b'P' | b'Q' | 0x81..=0x84 | 0x92 | 0x93 => return Err(Halt::Code),
            // BINGET and LONG_BINGET.
            b'h' | b'j' => {
                self.stack.push(*self.memo.get(length(rest, opcode == b'h')?).ok_or(Halt::Damaged)?);
                self.recall_row(rest);
                return Ok(());
            }
            // MEMOIZE.
            0x94 => return self.remember(self.memo.len()),
            // BINPUT and LONG_BINPUT.
            b'q' | b'r' => return self.remember(length(rest, opcode == b'q')?),
            b'(' => {
                self.marks.push(self.stack.len());
                return Ok(());
            }
            // APPENDS, SETITEMS and ADDITEMS.
            b'e' | b'u' | 0x90 => return self.marks.pop().and_then(|first| self.fill(first)).ok_or(Halt::Damaged),
            // APPEND and SETITEM.
            b'a' | b's' => {
                let first = self.stack.len().checked_sub(if opcode == b'a' { 1 } else { 2 });
                return first.and_then(|first| self.fill(first)).ok_or(Halt::Damaged);
            }
            // PROTO and FRAME.
            0x80 => return array::<1>(rest).map(drop),
            0x95 => return array::<8>(rest).map(drop),
            b'}' => Object::Dict(Span::default()),
            b']' | b')' | 0x8f => Object::List(Span::default()),
            // TUPLE and FROZENSET, and then the tuples of one to three items.
            b't' | 0x91 => {
                let first = self.marks.pop();
                self.tuple(first)?
            }
            0x85..=0x87 => self.tuple(self.stack.len().checked_sub(usize::from(opcode - 0x84)))?,
            b'K' => Object::Integer(array::<1>(rest)?[0].into()),
            b'M' => Object::Integer(u16::from_le_bytes(array(rest)?).into()),
            b'J' => Object::Integer(i32::from_le_bytes(array(rest)?).into()),
            // LONG1. Only an address can need more than 64 bits, and its lowest 64 tell it from the others.
            0x8a => {
                let bytes = counted(rest, true)?;
                let sign = bytes.last().map_or(0, |&last| i64::from(last.cast_signed() >> 7));
                Object::Integer(bytes.iter().rev().fold(sign, |integer, &byte| integer << 8 | i64::from(byte)))
            }
            // Text and bytes, with a length of one byte or of four.
            0x8c | b'U' | b'C' => self.text(counted(rest, true)?),
            b'X' | b'T' | b'B' => self.text(counted(rest, false)?),
            b'G' => array::<8>(rest).map(|_| Object::Other)?,
            // NONE, NEWTRUE and NEWFALSE.
            b'N' | 0x88 | 0x89 => Object::Other,
            _ => return Err(Halt::Damaged),
        };
        self.stack.push(Handle(self.pickle.objects.len() as u32));
        self.pickle.objects.push(object);
        Ok(())
    }

    /// Takes the LONG_BINGETs that come next. Long rows of them, which are stacks, are most of a snapshot.
    #[inline(always)]
    fn recall_row(&mut self, rest: &mut &[u8]) {
        let (before, memo) = (self.stack.len(), &self.memo[..]);
        self.stack.extend(rest.as_chunks::<5>().0.iter().map_while(|&[opcode, place @ ..]| {
            memo.get(u32::from_le_bytes(place) as usize).filter(|_| opcode == b'j')
        }));
        *rest = &rest[5 * (self.stack.len() - before)..];
    }

    /// Python numbers the memo from 0, and its older versions from 1.
    fn remember(&mut self, place: usize) -> Step<()> {
        let top = *self.stack.last().filter(|_| place <= self.memo.len() + 1).ok_or(Halt::Damaged)?;
        self.memo.resize(self.memo.len().max(place + 1), top);
        self.memo[place] = top;
        Ok(())
    }

    fn text(&mut self, text: &[u8]) -> Object {
        let start = self.pickle.texts.len() as u32;
        self.pickle.texts.extend_from_slice(text);
        Object::Text(start, self.pickle.texts.len() as u32)
    }

    fn tuple(&mut self, first: Option<usize>) -> Step<Object> {
        let (first, mut items) =
            (first.filter(|&first| first <= self.stack.len()).ok_or(Halt::Damaged)?, Span::default());
        self.pickle.items.extend(&mut items, &self.stack[first..]);
        self.stack.truncate(first);
        Ok(Object::List(items))
    }

    /// Moves the stack from `first` on into the container below it.
    fn fill(&mut self, first: usize) -> Option<()> {
        let container = self.stack.get(first.checked_sub(1)?)?.0 as usize;
        let (Object::List(items) | Object::Dict(items)) = &mut self.pickle.objects[container] else { return None };
        self.pickle.items.extend(items, &self.stack[first..]);
        self.stack.truncate(first);
        Some(())
    }
}

#[inline(always)]
fn array<const N: usize>(rest: &mut &[u8]) -> Step<[u8; N]> {
    let (array, after) = rest.split_first_chunk().ok_or(Halt::Incomplete)?;
    *rest = after;
    Ok(*array)
}

#[inline(always)]
fn length(rest: &mut &[u8], is_short: bool) -> Step<usize> {
    Ok(if is_short { array::<1>(rest)?[0].into() } else { u32::from_le_bytes(array(rest)?) as usize })
}

#[inline(always)]
fn counted<'a>(rest: &mut &'a [u8], is_short: bool) -> Step<&'a [u8]> {
    let length = length(rest, is_short)?;
    rest.split_off(..length).ok_or(Halt::Incomplete)
}
