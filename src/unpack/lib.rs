//! Unpacks the page's two large modules. zstd packs them a sixth smaller than gzip, which is all that every browser can
//! unpack by itself.

use wasm_bindgen::prelude::*;
use zstd::zstd_safe::{decompress, get_frame_content_size};

/// `packed` is one zstd frame that states the size of its content.
#[wasm_bindgen]
pub fn unpack(packed: &[u8]) -> Result<Vec<u8>, JsError> {
    let damaged = || JsError::new("a module is damaged");
    let size = get_frame_content_size(packed).ok().flatten().ok_or_else(damaged)?;
    let mut content = Vec::with_capacity(size as usize);
    decompress(&mut content, packed).map_err(|_| damaged())?;
    Ok(content)
}
