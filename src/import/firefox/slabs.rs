//! JsonSlabs (`.jslb`), the binary container in which Firefox Profiler and samply can save a processed profile.
//!
//! It holds a JSON document in which `{"$s":N}` stands for slab number N, which is a typed array or more JSON.

use std::fmt::Display;
use std::io::Write;

use json_slabs::{Header, ParsedFile, SLAB_TABLE_ENTRY_SIZE, SlabBytes, SlabPrimitive, SlabType};
use memchr::memmem;

use crate::error::{Error, Result};
use crate::whole::{LARGEST, too_large};

const PLACEHOLDER: &[u8] = br#"{"$s":"#;

pub fn starts(head: &[u8]) -> bool {
    head.starts_with(&json_slabs::MAGIC)
}

fn damaged(reason: impl Display) -> Error {
    Error::Unreadable(format!("it is a JsonSlabs profile that is cut off or damaged ({reason})"))
}

/// The document as plain JSON.
pub fn to_json(file: &[u8]) -> Result<Vec<u8>> {
    // The library multiplies this count, which could overflow where `usize` has 32 bits.
    if Header::parse(file).map_err(damaged)?.slab_count > file.len() / SLAB_TABLE_ENTRY_SIZE {
        return Err(damaged("it lists more slabs than it can hold"));
    }
    let parsed = ParsedFile::parse(file).map_err(damaged)?;
    let (mut json, mut unwritten) = (Vec::new(), vec![parsed.root_json_bytes()]);
    // Each slab is used once, which rules out cycles.
    let mut slabs: Vec<_> = parsed.slabs().iter().map(Some).collect();
    while let Some(text) = unwritten.pop() {
        let (before, rest) = text.split_at(memmem::find(text, PLACEHOLDER).unwrap_or(text.len()));
        json.extend_from_slice(before);
        if json.len() > LARGEST {
            return Err(too_large());
        }
        let Some(rest) = rest.strip_prefix(PLACEHOLDER) else { continue };
        let end = memchr::memchr(b'}', rest).ok_or_else(|| damaged("a reference to a slab does not end"))?;
        let slab = tracedrop_json::Value::new(&rest[..end]).index().and_then(|number| slabs.get_mut(number)?.take());
        let slab = slab.ok_or_else(|| damaged("a slab is missing"))?;
        unwritten.push(&rest[end + 1..]);
        match slab.slab_type {
            SlabType::Json => unwritten.push(slab.bytes),
            SlabType::Int8 => write_array::<i8>(slab, &mut json)?,
            SlabType::Uint8 => write_array::<u8>(slab, &mut json)?,
            SlabType::Int16 => write_array::<i16>(slab, &mut json)?,
            SlabType::Uint16 => write_array::<u16>(slab, &mut json)?,
            SlabType::Int32 => write_array::<i32>(slab, &mut json)?,
            SlabType::Uint32 => write_array::<u32>(slab, &mut json)?,
            SlabType::Int64 => write_array::<i64>(slab, &mut json)?,
            SlabType::Uint64 => write_array::<u64>(slab, &mut json)?,
            SlabType::Float32 => write_array::<f32>(slab, &mut json)?,
            SlabType::Float64 => write_array::<f64>(slab, &mut json)?,
        }
    }
    Ok(json)
}

fn write_array<Number: SlabPrimitive + Display>(slab: &SlabBytes, json: &mut Vec<u8>) -> Result<()> {
    json.push(b'[');
    for bytes in slab.bytes.chunks_exact(size_of::<Number>()) {
        // Our JSON reader allows a comma after the last item.
        write!(json, "{},", Number::from_le_bytes(bytes))?;
        if json.len() > LARGEST {
            return Err(too_large());
        }
    }
    json.push(b']');
    Ok(())
}
