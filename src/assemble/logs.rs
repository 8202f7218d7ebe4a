//! A database and its log that are opened one after the other give what they would have given together.

use tracedrop_base::SourceId;
use tracedrop_import::{is_log_of, is_lone_log};

use crate::assembler::Assembler;

/// `first_new` is the index of the first source that has just been added.
pub async fn pair_late_logs(assembler: &mut Assembler<'_>, first_new: usize) {
    let trace = &*assembler.trace;
    let is_new = |id: SourceId| id.0 as usize >= first_new;
    let (mut runs, mut files) = (Vec::new(), Vec::new());
    for (log_id, log) in trace.sources().filter(|(_, source)| is_lone_log(source)) {
        let databases =
            trace.sources().filter(|(id, source)| is_new(*id) != is_new(log_id) && source.content.is_some());
        if let Some((id, database)) = databases.filter(|(_, source)| is_log_of(&log.name, &source.name)).last() {
            runs.extend(database.run);
            files.extend([id, log_id]);
        }
    }
    if !files.is_empty() {
        assembler.read_again(runs, files).await;
    }
}
