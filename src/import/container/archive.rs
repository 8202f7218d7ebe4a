//! Zip and tar. Members are ranges of the archive, and are not unpacked until they are read.

use tracedrop_model::{Bytes, ProblemKind, Problems};

use super::MOST_FILES;
use super::zip_entries::{self, LOCAL_HEADER};
use crate::error::{Error, Result, describe};
use crate::input::Input;
use crate::job::Job;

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
        if head.starts_with(LOCAL_HEADER) || head.starts_with(b"PK\x05\x06") {
            Some(Self::Zip)
        } else {
            head.get(257..)?.starts_with(b"ustar").then_some(Self::Tar)
        }
    }

    pub async fn members(
        self,
        path: &str,
        content: Bytes,
        job: &Job<'_>,
        problems: &mut Problems,
    ) -> Result<Vec<Member>> {
        let member = |name: &[u8], stored| {
            let name = String::from_utf8_lossy(name).replace('\\', "/");
            Input::new(format!("{path}/{}", name.trim_start_matches("./")), stored)
        };
        let members = match self {
            Self::Zip => zip_members(&content, member, job, problems).await,
            Self::Tar => tar_members(&content, member, problems)?,
        };
        match members[..] {
            [] if problems.list().is_empty() => Err(Error::NoTrace("it is an archive with no files".into())),
            [] => Err(Error::Unreadable("it is an archive that is damaged or cut off before its first file".into())),
            _ => Ok(members),
        }
    }
}

async fn zip_members(
    content: &Bytes,
    member: impl Fn(&[u8], Bytes) -> Input,
    job: &Job<'_>,
    problems: &mut Problems,
) -> Vec<Member> {
    let entries = match zip_entries::by_directory(content) {
        Ok(entries) => entries,
        Err(_) => {
            let (entries, reached) = zip_entries::by_local_headers(content, job).await;
            problems.add(DAMAGED_ARCHIVE, reached);
            entries
        }
    };
    let members = entries.into_iter().map(|entry| {
        let (layer, mut input) = (entry.layer(), member(&entry.name, entry.stored));
        let refusal = layer.map(|layer| input.layers.extend(layer)).err();
        Member { input, refusal }
    });
    members.collect()
}

fn tar_members(
    content: &Bytes,
    member: impl Fn(&[u8], Bytes) -> Input,
    problems: &mut Problems,
) -> Result<Vec<Member>> {
    let mut archive = tar::Archive::new(content.reader());
    let mut members = Vec::new();
    let mut reached = 0u64;
    for entry in archive.entries_with_seek()? {
        let entry = match entry {
            _ if members.len() > MOST_FILES => break,
            Ok(entry) => entry,
            Err(error) => {
                problems.add_many(DAMAGED_ARCHIVE, 1, Some(reached), || format!("Cause: {}.", describe(&error)));
                break;
            }
        };
        let kind = entry.header().entry_type();
        if kind.is_file() || kind.is_gnu_sparse() {
            let refusal = kind.is_gnu_sparse().then(|| "it is a sparse file; unpack the archive first".into());
            let stored = content.slice(entry.raw_file_position(), entry.size());
            members.push(Member { input: member(&entry.path_bytes(), stored), refusal });
        }
        reached = entry.raw_file_position().saturating_add(if kind.is_file() { entry.size() } else { 0 });
    }
    if reached > content.size() {
        problems.add(DAMAGED_ARCHIVE, content.size());
    }
    Ok(members)
}
