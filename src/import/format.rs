//! What a format declares: how its files are recognised, and the reader that decodes them.

use std::pin::Pin;

use tracedrop_model::build::RunBuilder;

use crate::decoder::Decoder;
use crate::error::Result;
use crate::input::Input;
use crate::job::Job;

pub struct Format {
    /// SQL's `source.format`.
    pub name: &'static str,
    /// Its files can hold command lines, environments, prompts or copies of stacks in places that the reader passes over.
    /// A saved page then leaves the files out, unless the user asks for those.
    pub may_hide_commands: bool,
    /// Looks at the first [`crate::input::HEAD_BYTES`], decompressed, and as UTF-8 without a mark if they are text.
    pub recognises: fn(&[u8]) -> bool,
    pub reader: Reader,
}

pub type Reading<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

pub type ReadRun = for<'a> fn(&'a Input, &'a mut RunBuilder, &'a Job) -> Reading<'a, Result<()>>;

/// A reader that is given a [`Decoder`] lists each of its files there.
pub enum Reader {
    /// Each file is one run. Several such files are decoded at once, on other threads.
    EachFile(ReadRun),
    /// Each file is read by itself, into any number of runs, tables or an attachment.
    EachFileWith(for<'a> fn(Input, &'a mut Decoder) -> Reading<'a, ()>),
    /// Gets all the files of its format at once, and decides what runs they make. It may take files of other formats.
    AllFiles(for<'a> fn(Vec<Input>, &'a mut Decoder) -> Reading<'a, ()>),
}
