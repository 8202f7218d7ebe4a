//! A database as it is after its last commit: the file, with the pages of its log laid over it.

use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom};

use tracedrop_base::Failure;
use tracedrop_model::{BlockReader, Bytes, DatabaseFiles};

use crate::overlay::{Overlay, is_page_size, word};
use crate::{journal, wal};

const HEADER: usize = 100;

pub struct Image {
    pub size: u64,
    pub page_size: u64,
    /// How much there is of a file that is cut short.
    pub shortfall: Option<String>,
    /// The end of the file's last whole page.
    stored: u64,
    pub main: RefCell<BlockReader>,
    log: Option<(Overlay, RefCell<BlockReader>)>,
}

pub fn cut_short(shortfall: &str) -> Failure {
    Failure::new(format!("the database is cut short before the end of its list of tables: it {shortfall}"))
}

pub fn is_database(head: &[u8]) -> bool {
    head.starts_with(b"SQLite format 3\0")
}

/// Whether a file that starts with `head` is a write-ahead log or a hot journal.
pub fn is_log(head: &[u8]) -> bool {
    wal::is_wal(head) || journal::is_hot(head)
}

/// Whether a database came with no log, although it is in the mode in which commits go to a write-ahead log.
pub fn may_lack_log(files: &DatabaseFiles) -> bool {
    /// The header's versions for writing and reading, which are 2 in that mode.
    const VERSIONS_AT: u64 = 18;
    let mut versions = [0; 2];
    files.log.is_none() && files.main.read_at(VERSIONS_AT, &mut versions).is_ok() && versions == [2, 2]
}

/// Whether a database came with no journal, although it was copied in the middle of a transaction that added pages. Its header
/// counts those only from the commit on. Pages that SQLite has merely reserved are zero.
pub fn lacks_journal(files: &DatabaseFiles) -> bool {
    let Some(image) = (files.log.is_none() && !may_lack_log(files)).then(|| Image::new(files).ok()).flatten() else {
        return false;
    };
    let mut page = vec![0; image.page_size as usize];
    let mut is_written = |offset| files.main.read_at(offset, &mut page).is_ok() && page.iter().any(|&byte| byte != 0);
    // Pages leave SQLite's cache in any order, but the file has grown because one was written at its end.
    image.stored > image.size && (is_written(image.stored - image.page_size) || is_written(image.size))
}

fn read_log(log: &Bytes) -> io::Result<Option<Overlay>> {
    wal::read(log)?.map_or_else(|| journal::read(log), |overlay| Ok(Some(overlay)))
}

impl Image {
    pub fn new(files: &DatabaseFiles) -> Result<Self, Failure> {
        let unreadable = |error| Failure::new(format!("the database could not be read: {error}"));
        let shortfall = |whole| format!("has {} bytes of {whole}", files.main.size());
        let mut header = [0; HEADER];
        if files.main.read_at(0, &mut header).map_err(unreadable)? < HEADER {
            return Err(cut_short(&shortfall("at least 512".to_owned())));
        }
        let page_size = match u16::from_be_bytes([header[16], header[17]]) {
            1 => 65536,
            size => u32::from(size),
        };
        if !is_page_size(page_size) {
            return Err(Failure::new("the database is damaged: its header has no valid page size"));
        }
        let page_size = u64::from(page_size);

        let log = files.log.as_ref().map(read_log).transpose().map_err(unreadable)?.flatten();
        if log.as_ref().is_some_and(|log| log.page_size != page_size) {
            return Err(Failure::new("its -wal or -journal file belongs to another database: their page sizes differ"));
        }
        let stored_pages = files.main.size() / page_size;
        let page_count = match &log {
            Some(log) => log.page_count,
            // Old versions of SQLite leave the header's page count stale, and then these two counters differ.
            None if word(&header, 24) == word(&header, 92) && word(&header, 28) > 0 => word(&header, 28).into(),
            None => files.main.size().div_ceil(page_size),
        };
        // A log that grew the database holds the pages beyond the end of the file.
        let has_grown = log.as_ref().is_some_and(|log| log.pages.contains_key(&(stored_pages + 1)));
        let size = page_count * page_size;
        let shortfall = (page_count > stored_pages && !has_grown).then(|| shortfall(size.to_string()));
        let log = log.map(|log| {
            let reader = log.bytes.reader().into();
            (log, reader)
        });
        Ok(Self { size, page_size, shortfall, stored: stored_pages * page_size, main: files.main.reader().into(), log })
    }

    /// Up to the last page that the file or its log really has, which a damaged header may overstate.
    pub fn readable_pages(&self) -> u32 {
        let logged = self.log.as_ref().map_or(0, |(log, _)| log.pages.len() as u64);
        let pages =
            if self.shortfall.is_some() { self.stored } else { self.size.min(self.stored + logged * self.page_size) };
        (pages / self.page_size).try_into().unwrap_or(u32::MAX)
    }

    /// Fills `buffer` as far as the bytes go. SQLite never reads across the edge of a page.
    /// `None` for a page that is cut off, which as zeros could pass for data.
    pub fn read(&self, buffer: &mut [u8], offset: u64) -> io::Result<Option<usize>> {
        let logged = self.log.as_ref().and_then(|(log, reader)| {
            Some((reader, log.pages.get(&(offset / log.page_size + 1))? + offset % log.page_size))
        });
        if logged.is_none() && offset >= self.stored {
            return Ok(None);
        }
        let (reader, offset) = logged.unwrap_or((&self.main, offset));
        let mut reader = reader.borrow_mut();
        reader.seek(SeekFrom::Start(offset))?;
        let mut filled = 0;
        while filled < buffer.len() {
            match reader.read(&mut buffer[filled..])? {
                0 => break,
                length => filled += length,
            }
        }
        Ok(Some(filled))
    }
}
