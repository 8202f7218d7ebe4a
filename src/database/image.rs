//! A database as it is after its last commit: the file, with the pages of its write-ahead log laid over it.

use std::cell::RefCell;
use std::io::{self, Read, Seek, SeekFrom};

use tracedrop_base::Failure;
use tracedrop_model::{BlockReader, DatabaseFiles};

use crate::wal::{Wal, is_page_size, word};

const HEADER: usize = 100;

pub struct Image {
    pub size: u64,
    /// How much there is of a file that is cut short.
    pub shortfall: Option<String>,
    /// The end of the file's last whole page.
    stored: u64,
    main: RefCell<BlockReader>,
    wal: Option<(Wal, RefCell<BlockReader>)>,
}

pub fn cut_short(shortfall: &str) -> Failure {
    Failure::new(format!("the database is cut short before the end of its list of tables: it {shortfall}"))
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

        let wal = files.wal.as_ref().map(Wal::read).transpose().map_err(unreadable)?.flatten();
        if wal.as_ref().is_some_and(|wal| wal.page_size != page_size) {
            return Err(Failure::new("the -wal file belongs to another database: their page sizes differ"));
        }
        let stored_pages = files.main.size() / page_size;
        let page_count = match &wal {
            Some(wal) => wal.page_count,
            // Old versions of SQLite leave the header's page count stale, and then these two counters differ.
            None if word(&header, 24) == word(&header, 92) && word(&header, 28) > 0 => word(&header, 28).into(),
            None => files.main.size().div_ceil(page_size),
        };
        // A log that grew the database holds the pages beyond the end of the file.
        let has_grown = wal.as_ref().is_some_and(|wal| wal.pages.contains_key(&(stored_pages + 1)));
        let size = page_count * page_size;
        let shortfall = (page_count > stored_pages && !has_grown).then(|| shortfall(size.to_string()));
        let wal = wal.map(|wal| {
            let reader = wal.bytes.reader().into();
            (wal, reader)
        });
        Ok(Self { size, shortfall, stored: stored_pages * page_size, main: files.main.reader().into(), wal })
    }

    /// Fills `buffer` as far as the bytes go. SQLite never reads across the edge of a page.
    /// `None` for a page that is cut off, which as zeros could pass for data.
    pub fn read(&self, buffer: &mut [u8], offset: u64) -> io::Result<Option<usize>> {
        let logged = self.wal.as_ref().and_then(|(wal, reader)| {
            Some((reader, wal.pages.get(&(offset / wal.page_size + 1))? + offset % wal.page_size))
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
