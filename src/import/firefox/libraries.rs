//! The binaries that a profile's frames lie in.

use std::ops::Range;

use tracedrop_json::Value;
use tracedrop_model::ModuleIx;
use tracedrop_model::build::StacksBuilder;

use crate::build_id;

pub struct Library {
    path: String,
    build_id: Vec<u8>,
    /// Where a part of it lay in memory, and how far into the library that part starts. Only raw profiles say.
    mapped: Option<(Range<i64>, u64)>,
}

impl Library {
    /// Before version 4 of the raw format, the list is JSON inside a string.
    pub fn list(libs: Value) -> Vec<Self> {
        Value::new(libs.text().as_bytes()).items().map(Self::new).collect()
    }

    fn new(lib: Value) -> Self {
        let lib = lib.object();
        let path = lib.get("path").filter(|path| !path.bare().is_empty()).unwrap_or(lib.value("name"));
        let offset = lib.value("offset").integer().unwrap_or(0).unsigned_abs();
        let range = lib.value("start").integer().zip(lib.value("end").integer());
        Self {
            path: path.text().into(),
            // On Linux this is the whole ELF build id, of which `breakpadId` has only a part.
            build_id: build_id::from_hex(&lib.value("codeId").text()),
            mapped: range.map(|(start, end)| (start..end, offset)),
        }
    }

    pub fn module(&self, stacks: &mut StacksBuilder) -> ModuleIx {
        let module = stacks.module(&self.path, &self.build_id);
        stacks.built.modules[module.index()].has_relative_addresses = true;
        module
    }

    /// The distance of `address` from the library's base, if it lies in the library (address-locator.ts).
    pub fn relative(&self, address: i64) -> Option<u64> {
        let (range, offset) = self.mapped.as_ref().filter(|(range, _)| range.contains(&address))?;
        address.abs_diff(range.start).checked_add(*offset)
    }
}
