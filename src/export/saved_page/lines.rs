//! A saved page has two lines for each file: one with its name, and one with the base64 of its compressed content.

use std::io::{self, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use flate2::Compression;
use flate2::write::GzEncoder;
use tracedrop_base::format;
use tracedrop_json::quote_into;
use tracedrop_protocol::share::MOST_SAVED_BYTES;

/// Several times quicker than the usual level, for files a little larger.
const GZIP_LEVEL: u32 = 2;

pub struct Lines<'a> {
    output: &'a mut dyn Write,
    room: u64,
    pub is_baseline: bool,
    /// The [`tracedrop_model::Source::batch`] of the files that are added.
    pub batch: u32,
}

impl Write for Lines<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let too_large = || {
            let most = format::bytes(MOST_SAVED_BYTES);
            io::Error::other(format!(
                "compressed, the data is over {most}. Select a part on the timeline, and crop to it"
            ))
        };
        self.room = self.room.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
        self.output.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

impl<'a> Lines<'a> {
    pub fn new(output: &'a mut dyn Write) -> Self {
        Self { output, room: MOST_SAVED_BYTES / 3 * 4, is_baseline: false, batch: 0 }
    }

    pub async fn add(
        &mut self,
        name: &str,
        compresses: bool,
        write: impl AsyncFnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut quoted = String::new();
        quote_into(&mut quoted, name);
        let side = if self.is_baseline { r#","baseline":true"# } else { "" };
        let batch = if self.batch > 0 { format!(r#","batch":{}"#, self.batch) } else { String::new() };
        writeln!(self, r#"{{"name":{}{side}{batch}}}"#, quoted.replace('<', "\\u003c"))?;
        let mut base64 = EncoderWriter::new(self, &BASE64_STANDARD);
        if compresses {
            let mut gzip = GzEncoder::new(&mut base64, Compression::new(GZIP_LEVEL));
            write(&mut gzip).await?;
            gzip.finish()?;
        } else {
            write(&mut base64).await?;
        }
        writeln!(base64.finish()?)
    }
}
