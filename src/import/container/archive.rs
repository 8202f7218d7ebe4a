//! Zip and tar. Members are ranges of the archive, and are not unpacked until they are read.

use tracedrop_model::{Bytes, ProblemKind, Problems};
use zip::CompressionMethod;

use super::Layer;
use crate::error::{Error, Result, describe};
use crate::input::Input;

pub const DAMAGED_ARCHIVE: ProblemKind = ProblemKind {
    name: "damaged_archive",
    message: "The archive is damaged or cut off. The files before the damage are opened.",
};

#[derive(Clone, Copy)]
pub enum Archive {
    Zip,
    Tar,
}

pub struct Member {
    pub input: Input,
    /// Why it cannot be unpacked.
    pub refusal: Option<String>,
}

impl Archive {
    pub fn starting(head: &[u8]) -> Option<Self> {
        if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
            Some(Self::Zip)
        } else {
            head.get(257..)?.starts_with(b"ustar").then_some(Self::Tar)
        }
    }

    pub fn members(self, path: &str, content: Bytes, problems: &mut Problems) -> Result<Vec<Member>> {
        let member = |name: &[u8], offset, length| {
            let name = String::from_utf8_lossy(name).replace('\\', "/");
            Input::new(format!("{path}/{}", name.trim_start_matches("./")), content.slice(offset, length))
        };
        let members = match self {
            Self::Zip => zip_members(&content, member).map_err(|error| {
                Error::Unreadable(format!(
                    "it is a zip archive that is damaged or cut off ({error}); `zip -FF` may repair it"
                ))
            })?,
            Self::Tar => tar_members(&content, member, problems)?,
        };
        if members.is_empty() { Err(Error::NoTrace("it is an archive with no files".into())) } else { Ok(members) }
    }
}

fn zip_members(content: &Bytes, member: impl Fn(&[u8], u64, u64) -> Input) -> zip::result::ZipResult<Vec<Member>> {
    // By number, since the crate names only the methods that it is built to decode.
    #[expect(deprecated)]
    let number = CompressionMethod::to_u16;
    let mut archive = zip::ZipArchive::new(content.reader())?;
    let mut members = Vec::new();
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index)?;
        let Some(start) = file.data_start().filter(|_| file.is_file()) else { continue };
        let mut input = member(file.name()?.as_bytes(), start, file.compressed_size());
        let mut refusal = None;
        match number(file.compression()) {
            _ if file.encrypted() => {
                refusal = Some("it is encrypted; unpack the archive with its password first".into())
            }
            0 => {}
            8 => input.layers.push(Layer::Deflate { crc: file.crc32(), size: file.size() }),
            93 => input.layers.push(Layer::Zstd),
            method => refusal = Some(format!("it is packed with zip method {method}; unpack the archive first")),
        }
        members.push(Member { input, refusal });
    }
    Ok(members)
}

fn tar_members(
    content: &Bytes,
    member: impl Fn(&[u8], u64, u64) -> Input,
    problems: &mut Problems,
) -> Result<Vec<Member>> {
    let mut archive = tar::Archive::new(content.reader());
    let mut members = Vec::new();
    let mut reached = 0u64;
    for entry in archive.entries_with_seek()? {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                problems.add_many(DAMAGED_ARCHIVE, 1, Some(reached), || format!("Cause: {}.", describe(&error)));
                break;
            }
        };
        let kind = entry.header().entry_type();
        if kind.is_file() || kind.is_gnu_sparse() {
            let refusal = kind.is_gnu_sparse().then(|| "it is a sparse file; unpack the archive first".into());
            members
                .push(Member { input: member(&entry.path_bytes(), entry.raw_file_position(), entry.size()), refusal });
        }
        reached = entry.raw_file_position().saturating_add(if kind.is_file() { entry.size() } else { 0 });
    }
    if reached > content.size() {
        problems.add(DAMAGED_ARCHIVE, content.size());
    }
    Ok(members)
}
