//! A page that Tracedrop saved. Its block has a line for the view, then two for each file: its name, and its base64.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use tracedrop_base::saved::{BLOCK_END, check_version, starts_block};
use tracedrop_json::Value;
use tracedrop_model::{Bytes, Problems};

use super::MOST_FILES;
use super::archive::DAMAGED_ARCHIVE;
use crate::error::{Error, Result};
use crate::input::Input;
use crate::job::Job;

const LONGEST_LINE: u64 = 64 << 20;
/// A whole number of base64's groups.
const PIECE_BYTES: u64 = 1 << 20;

pub struct SavedPage {
    pub view: String,
    /// By [`tracedrop_model::Source::batch`].
    pub files: BTreeMap<i64, Vec<Input>>,
    /// The same for the Compare page's baseline.
    pub baseline: BTreeMap<i64, Vec<Input>>,
}

/// With its end, unless it is longer than `longest`.
fn line(reader: &mut impl BufRead, longest: u64) -> Result<Vec<u8>> {
    let mut line = Vec::new();
    reader.take(longest).read_until(b'\n', &mut line)?;
    Ok(line)
}

impl SavedPage {
    pub async fn read(content: Bytes, job: &Job<'_>, problems: &mut Problems) -> Result<Self> {
        let reader = &mut BufReader::new(content.reader());
        while Some(line(reader, LONGEST_LINE)?).is_some_and(|line| !line.is_empty() && !starts_block(&line)) {}
        let view = line(reader, LONGEST_LINE)?;
        let version = Value::new(&view).get("version").and_then(|version| version.integer()?.try_into().ok());
        check_version(version).map_err(|failure| Error::Unreadable(failure.message))?;

        let (mut spill, mut written, mut files) = (job.pace.host().spill()?, 0, Vec::new());
        let mut header = line(reader, LONGEST_LINE)?;
        while files.len() <= MOST_FILES
            && let Some(name) = Value::new(&header).get("name")
        {
            let start = written;
            loop {
                let piece = line(reader, PIECE_BYTES)?;
                let text = piece.trim_ascii_end();
                let bytes = BASE64_STANDARD.decode(&text[..text.len() / 4 * 4]);
                let bytes = bytes.map_err(|_| Error::Unreadable("it was changed after it was saved".into()))?;
                spill.write_all(&bytes)?;
                written += bytes.len() as u64;
                job.breathe().await;
                if piece.last().is_none_or(|&last| last == b'\n') {
                    break;
                }
            }
            let is_baseline = Value::new(&header).get("baseline").is_some_and(|flag| flag.raw() == b"true");
            let batch = Value::new(&header).get("batch").and_then(|batch| batch.integer()).unwrap_or(0);
            files.push((name.text().into_owned(), start..written, is_baseline, batch));
            header = line(reader, LONGEST_LINE)?;
        }
        if !header.starts_with(BLOCK_END.as_bytes()) {
            problems.add(DAMAGED_ARCHIVE, content.size());
        }
        let all = spill.finish()?;
        let view = String::from_utf8_lossy(&view).into_owned();
        let mut page = Self { view, files: BTreeMap::new(), baseline: BTreeMap::new() };
        for (name, place, is_baseline, batch) in files {
            let input = Input::new(name, all.slice(place.start, place.end - place.start));
            let side = if is_baseline { &mut page.baseline } else { &mut page.files };
            side.entry(batch).or_default().push(input);
        }
        Ok(page)
    }
}
