//! What readers return. It has no ids and refers to nothing that is open, so it can be made on any thread.

use tracedrop_model::mesh::{Metrics, Tasks};
use tracedrop_model::{ProcessIx, Run, Source};

/// What one reader made of its files. Apart from the handles of the files, it is plain data.
#[derive(Default)]
pub struct Decoded {
    /// Every file that the reader was given or took. None names a run yet, and schema names may be taken.
    pub sources: Vec<Source>,
    pub recordings: Vec<Recording>,
}

const _: () = {
    const fn can_move_to_another_thread<T: Send>() {}
    can_move_to_another_thread::<Decoded>();
};

/// A place in [`Decoded::sources`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FileIx(pub usize);

pub struct Recording {
    pub run: Run,
    /// Never empty. A file may be in several recordings.
    pub files: Vec<FileIx>,
    pub detail: Detail,
}

/// What a recording has beside its run.
pub enum Detail {
    None,
    MeshTasks(Box<Tasks>),
    MeshMetrics(Metrics),
    /// Of a capture that has a file for each process: the process of each of the first files.
    Processes(Vec<Option<ProcessIx>>),
}
