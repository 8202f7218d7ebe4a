//! Damage is data: each kind is counted, with the place of its first example, and loading goes on.

use serde::{Deserialize, Serialize};
use tracedrop_base::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProblemKind {
    /// SQL's `import_problem.kind`.
    pub name: &'static str,
    /// What was wrong, and what was done about it.
    pub message: &'static str,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Problems(Vec<Problem>);

impl Problems {
    #[cold]
    pub fn add(&mut self, kind: ProblemKind, offset: impl Into<Option<u64>>) {
        self.add_many(kind, 1, offset.into(), String::new);
    }

    /// `example` is added to the message, and called only for the first of its kind.
    #[cold]
    pub fn add_many(&mut self, kind: ProblemKind, count: u64, offset: Option<u64>, example: impl FnOnce() -> String) {
        if let Some(problem) = self.0.iter_mut().find(|problem| problem.kind == kind.name) {
            problem.count = problem.count.saturating_add(count);
            problem.first_offset = problem.first_offset.into_iter().chain(offset).min();
        } else {
            let message = format!("{} {}", kind.message, example()).trim_end().to_owned();
            self.0.push(Problem { kind: kind.name.to_owned(), count, first_offset: offset, message });
        }
    }

    /// Problems of a kind that is here already are added to its count.
    pub fn append(&mut self, later: Self) {
        for later in later.0 {
            match self.0.iter_mut().find(|known| known.kind == later.kind && known.message == later.message) {
                Some(known) => known.count = known.count.saturating_add(later.count),
                None => self.0.push(later),
            }
        }
    }

    pub fn remove(&mut self, kind: ProblemKind) {
        self.0.retain(|problem| problem.kind != kind.name);
    }

    /// For a file that is not read in the order of its bytes.
    pub fn without_offsets(self) -> Self {
        Self(self.0.into_iter().map(|problem| Problem { first_offset: None, ..problem }).collect())
    }

    pub fn list(&self) -> &[Problem] {
        &self.0
    }
}
