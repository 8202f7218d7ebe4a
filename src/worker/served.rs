//! Reads the files of `tracedrop open` by range requests, so that none is copied as a whole.

use std::io;

use js_sys::Uint8Array;
use tracedrop_protocol::served::STAND_IN_TYPE;
use wasm_bindgen::prelude::*;

use crate::memory::release;

#[wasm_bindgen]
extern "C" {
    type StandIn;
    #[wasm_bindgen(method, getter, js_name = type)]
    fn media_type(this: &StandIn) -> String;
    #[wasm_bindgen(method, getter)]
    fn name(this: &StandIn) -> String;

    #[wasm_bindgen(js_name = XMLHttpRequest)]
    type Request;
    #[wasm_bindgen(constructor, js_class = XMLHttpRequest)]
    fn new() -> Request;
    #[wasm_bindgen(method, catch)]
    fn open(this: &Request, method: &str, url: &str, is_async: bool) -> Result<(), JsValue>;
    #[wasm_bindgen(method, js_name = setRequestHeader)]
    fn set_header(this: &Request, name: &str, value: &str);
    #[wasm_bindgen(method, setter = responseType)]
    fn set_response_type(this: &Request, kind: &str);
    #[wasm_bindgen(method, catch)]
    fn send(this: &Request) -> Result<(), JsValue>;
    #[wasm_bindgen(method, getter)]
    fn status(this: &Request) -> u16;
    #[wasm_bindgen(method, getter)]
    fn response(this: &Request) -> JsValue;
}

pub struct ServedBlob {
    pub stand_in: web_sys::Blob,
    url: String,
    size: u64,
}

impl ServedBlob {
    /// The served file that `file` stands in for, if it is such a stand-in.
    pub fn behind(stand_in: &web_sys::Blob) -> Option<Self> {
        let file: &StandIn = stand_in.unchecked_ref();
        let name = (file.media_type() == STAND_IN_TYPE).then(|| file.name())?;
        let (size, url) = name.split_once(' ')?;
        Some(Self { stand_in: stand_in.clone(), url: url.to_owned(), size: size.parse().ok()? })
    }

    /// The request is synchronous, as SQLite's reads have to be.
    fn fetch(&self, offset: u64, length: usize) -> Option<Uint8Array> {
        const PARTIAL_CONTENT: u16 = 206;
        let request = Request::new();
        request.open("GET", &self.url, false).ok()?;
        request.set_header("Range", &format!("bytes={offset}-{}", offset + length as u64 - 1));
        request.set_response_type("arraybuffer");
        request.send().ok()?;
        let bytes = (request.status() == PARTIAL_CONTENT).then(|| Uint8Array::new(&request.response()))?;
        (bytes.length() as usize == length).then_some(bytes)
    }
}

impl tracedrop_model::Blob for ServedBlob {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let cause = "tracedrop open did not send it, as happens when that command has ended or the file has changed";
        let bytes = self.fetch(offset, buffer.len()).ok_or_else(|| io::Error::other(cause))?;
        bytes.copy_to(buffer);
        release(&bytes);
        Ok(())
    }
}
