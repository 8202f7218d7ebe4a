//! Appends records to a block.

use postcard::ser_flavors::Flavor;

use super::records::Record;

/// The longest that postcard makes a number.
const NUMBER_BYTES: usize = 10;

pub(super) fn append(record: &Record, block: &mut Vec<u8>) {
    postcard::serialize_with_flavor(record, Appending(block)).expect("records have known lengths");
}

/// postcard's own ways either copy long texts byte by byte, or copy each number in bulk, which in WebAssembly is a call
/// into the browser.
struct Appending<'a>(&'a mut Vec<u8>);

impl Flavor for Appending<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes.len() {
            ..=NUMBER_BYTES => bytes.iter().for_each(|&byte| self.0.push(byte)),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
