//! The data opcodes of Python's `pickle`, protocols 2 to 5, after Lib/pickletools.py in CPython.
//!
//! Every opcode that imports a name or calls something is refused, so nothing in a file is ever run. The crates that read
//! pickles copy an object each time that it is referred to, and a snapshot refers to each frame thousands of times.

use tracedrop_model::{Column, Pace};

use crate::error::{Error, Result};

/// No dictionary of a snapshot has nearly so many, and a key is looked for by going through them.
const MOST_KEYS: usize = 64;

/// An object, by its place in the [`Pickle`]. Two references to one object are equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Handle(u32);

enum Object<'a> {
    /// `None`, a float or a truth value, none of which is ever looked at.
    Other,
    Integer(i64),
    Text(&'a [u8]),
    /// Or a tuple or a set.
    List(Vec<Handle>),
    /// Keys and values in turn.
    Dict(Vec<Handle>),
}

#[derive(Default)]
pub struct Pickle<'a> {
    objects: Column<Object<'a>>,
}

impl<'a> Pickle<'a> {
    /// Returns the objects, and the outermost of them.
    pub async fn read(file: &'a [u8], pace: &Pace) -> Result<(Self, Handle)> {
        const BATCH: usize = 4096;
        let mut machine = Machine { rest: file, ..Machine::default() };
        loop {
            match machine.run(BATCH) {
                Ok(()) => pace.advance(BATCH, file.len() - machine.rest.len(), file.len()).await,
                Err(Halt::Done(root)) => return Ok((machine.pickle, root)),
                Err(Halt::Code) => {
                    let cause =
                        "it is a pickle that would run code when it is loaded, which a memory snapshot never does";
                    return Err(Error::Unreadable(cause.into()));
                }
                Err(Halt::Damaged) => {
                    let at = file.len() - machine.rest.len();
                    return Err(Error::Unreadable(format!(
                        "it is a memory snapshot that is cut off or damaged at byte {at}"
                    )));
                }
            }
        }
    }

    pub fn integer(&self, handle: Option<Handle>) -> Option<i64> {
        if let Object::Integer(integer) = self.objects[handle?.0 as usize] { Some(integer) } else { None }
    }

    pub fn text(&self, handle: Option<Handle>) -> Option<&'a [u8]> {
        if let Object::Text(text) = self.objects[handle?.0 as usize] { Some(text) } else { None }
    }

    /// Takes the items out of a list. A list that a file refers to many times is thus read once.
    pub fn take_items(&mut self, handle: Option<Handle>) -> Vec<Handle> {
        match handle.map(|handle| &mut self.objects[handle.0 as usize]) {
            Some(Object::List(items)) => std::mem::take(items),
            _ => Vec::new(),
        }
    }

    /// The values of these keys, if `handle` is a dictionary.
    #[inline]
    pub fn fields<const N: usize>(&self, handle: Handle, keys: [&str; N]) -> [Option<Handle>; N] {
        let mut values = [None; N];
        let Object::Dict(entries) = &self.objects[handle.0 as usize] else { return values };
        for &[key, value] in entries.as_chunks().0.iter().take(MOST_KEYS) {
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
    Code,
    Damaged,
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    pickle: Pickle<'a>,
    stack: Vec<Handle>,
    /// The length of `stack` at each `MARK` that is open.
    marks: Vec<usize>,
    memo: Vec<Handle>,
}

impl<'a> Machine<'a> {
    #[inline(never)]
    fn run(&mut self, opcodes: usize) -> std::result::Result<(), Halt> {
        for _ in 0..opcodes {
            let [opcode] = self.array().ok_or(Halt::Damaged)?;
            match opcode {
                b'.' => return Err(self.stack.pop().map_or(Halt::Damaged, Halt::Done)),
                // GLOBAL, INST, OBJ, REDUCE, BUILD, the persistent ids, NEWOBJ, the extensions and STACK_GLOBAL.
                b'c' | b'i' | b'o' | b'R' | b'b' | b'P' | b'Q' | 0x81..=0x84 | 0x92 | 0x93 => return Err(Halt::Code),
                _ => self.step(opcode).ok_or(Halt::Damaged)?,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn step(&mut self, opcode: u8) -> Option<()> {
        let object = match opcode {
            // BINGET and LONG_BINGET.
            b'h' | b'j' => {
                let place = self.length(opcode == b'h')?;
                self.stack.push(*self.memo.get(place)?);
                return Some(());
            }
            // MEMOIZE.
            0x94 => return self.remember(self.memo.len()),
            // BINPUT and LONG_BINPUT.
            b'q' | b'r' => return self.length(opcode == b'q').and_then(|place| self.remember(place)),
            b'(' => {
                self.marks.push(self.stack.len());
                return Some(());
            }
            // APPENDS, SETITEMS and ADDITEMS.
            b'e' | b'u' | 0x90 => return self.marks.pop().and_then(|first| self.fill(first)),
            b'a' => return self.fill(self.stack.len().checked_sub(1)?),
            b's' => return self.fill(self.stack.len().checked_sub(2)?),
            // PROTO and FRAME.
            0x80 => return self.array::<1>().map(drop),
            0x95 => return self.array::<8>().map(drop),
            b'}' => Object::Dict(Vec::new()),
            b']' | b')' | 0x8f => Object::List(Vec::new()),
            // TUPLE and FROZENSET, and then the tuples of one to three items.
            b't' | 0x91 => self.marks.pop().and_then(|first| self.tuple(first))?,
            0x85..=0x87 => self.tuple(self.stack.len().checked_sub(usize::from(opcode - 0x84))?)?,
            b'K' => Object::Integer(self.array::<1>()?[0].into()),
            b'M' => Object::Integer(u16::from_le_bytes(self.array()?).into()),
            b'J' => Object::Integer(i32::from_le_bytes(self.array()?).into()),
            // LONG1. Only an address can need more than 64 bits, and its lowest 64 tell it from the others.
            0x8a => {
                let bytes = self.counted(true)?;
                let sign = bytes.last().map_or(0, |&last| i64::from(last.cast_signed() >> 7));
                Object::Integer(bytes.iter().rev().fold(sign, |integer, &byte| integer << 8 | i64::from(byte)))
            }
            // Text and bytes, with a length of one byte or of four.
            0x8c | b'U' | b'C' => Object::Text(self.counted(true)?),
            b'X' | b'T' | b'B' => Object::Text(self.counted(false)?),
            b'G' => self.array::<8>().map(|_| Object::Other)?,
            // NONE, NEWTRUE and NEWFALSE.
            b'N' | 0x88 | 0x89 => Object::Other,
            _ => return None,
        };
        self.stack.push(Handle(self.pickle.objects.len() as u32));
        self.pickle.objects.push(object);
        Some(())
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.rest.split_off(..N)?.try_into().ok()
    }

    fn length(&mut self, is_short: bool) -> Option<usize> {
        if is_short { Some(self.array::<1>()?[0].into()) } else { u32::from_le_bytes(self.array()?).try_into().ok() }
    }

    fn counted(&mut self, is_short: bool) -> Option<&'a [u8]> {
        let length = self.length(is_short)?;
        self.rest.split_off(..length)
    }

    /// Python numbers the memo from 0, and its older versions from 1.
    fn remember(&mut self, place: usize) -> Option<()> {
        let top = *self.stack.last().filter(|_| place <= self.memo.len() + 1)?;
        self.memo.resize(self.memo.len().max(place + 1), top);
        self.memo[place] = top;
        Some(())
    }

    fn tuple(&mut self, first: usize) -> Option<Object<'a>> {
        (first <= self.stack.len()).then(|| Object::List(self.stack.split_off(first)))
    }

    /// Moves the stack from `first` on into the container below it.
    fn fill(&mut self, first: usize) -> Option<()> {
        let container = self.stack.get(first.checked_sub(1)?)?.0 as usize;
        let (Object::List(items) | Object::Dict(items)) = &mut self.pickle.objects[container] else { return None };
        items.extend_from_slice(&self.stack[first..]);
        self.stack.truncate(first);
        Some(())
    }
}
