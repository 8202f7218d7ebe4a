//! Source text: dropped files matched to the paths in a recording, and files that a trace embeds.

use rustc_hash::{FxHashMap, FxHashSet};
use tracedrop_base::SourceId;
use tracedrop_model::{Attachment, Run, Source, path_parts};
use tracedrop_trace::{Footprint, Inputs, Trace};

/// Code that is not the user's, where a `lib.rs` or `mod.rs` of theirs must not be shown.
const FOREIGN_PLACES: [&str; 6] =
    ["/rustc/", "/usr/include/", "/usr/lib/", "/.cargo/", "/site-packages/", "/node_modules/"];

/// How many parts the two paths end with in common.
pub fn common_suffix(a: &str, b: &str) -> usize {
    path_parts(a).zip(path_parts(b)).take_while(|(a, b)| a == b).count()
}

/// The dropped file for each path that the open runs name.
pub struct SourceFiles(FxHashMap<String, SourceId>);

impl Footprint for SourceFiles {
    fn bytes(&self) -> usize {
        self.0.keys().map(|path| path.len() + size_of::<(String, SourceId)>()).sum()
    }
}

impl SourceFiles {
    /// A path and a file match when neither has a better partner, since the folders above them may differ.
    pub fn of(trace: &Trace) -> Self {
        let mut dropped = FxHashMap::<_, Vec<_>>::default();
        for (id, source) in trace.sources().filter(|(_, source)| matches!(source.attachment, Some(Attachment::Text(_))))
        {
            dropped.entry(source.file_name()).or_default().push((id, source));
        }
        let runs = trace.runs().iter().filter(|_| !dropped.is_empty());
        let paths: FxHashSet<_> = runs.flat_map(|run| run.stacks.frames().files()).collect();
        let mut best_of_file = FxHashMap::default();
        let mut chosen = Vec::new();
        for path in paths {
            let files = path_parts(path).next().and_then(|name| dropped.get(name)).into_iter().flatten();
            let scored = files.filter_map(|&(id, source)| Some((score(path, source)?, id)));
            if let Some((score, id)) = scored.max() {
                best_of_file.entry(id).and_modify(|best: &mut usize| *best = score.max(*best)).or_insert(score);
                chosen.push((path, score, id));
            }
        }
        // A recording may spell one file two ways, and a bare name can do no better than match whole.
        let kept = chosen
            .into_iter()
            .filter(|(path, score, id)| *score == best_of_file[id] || *score == path_parts(path).count());
        Self(kept.map(|(path, _, id)| (path.to_owned(), id)).collect())
    }

    pub fn get(&self, path: &str) -> Option<SourceId> {
        self.0.get(path).copied()
    }
}

fn score(path: &str, source: &Source) -> Option<usize> {
    let common = common_suffix(path, &source.name);
    let is_foreign = FOREIGN_PLACES.iter().any(|place| path.contains(place));
    (!is_foreign || common >= path_parts(&source.name).count().min(3)).then_some(common)
}

/// The text of the file that `run` knows as `path`, if the run embeds it or it was dropped.
pub async fn source_text(trace: &Trace, run: &Run, path: &str) -> Option<String> {
    if let Some((text, _)) = file_info(run, "files", path) {
        return Some(text);
    }
    let id = trace.cache.get_now((), Inputs::ALL, || SourceFiles::of(trace)).get(path)?;
    let Some(Attachment::Text(open)) = &trace.sources[id.0 as usize].attachment else { return None };
    crate::read_text(open.stream()).await.ok()
}

/// The file and line at which the function behind the slices called `name` starts, in a VizTracer trace.
pub fn place_of_slice(run: &Run, name: &str) -> Option<(String, u32)> {
    file_info(run, "functions", name)
}

/// VizTracer has `[text, line count]` for a file, and `[path, line]` for a function.
fn file_info(run: &Run, table: &str, key: &str) -> Option<(String, u32)> {
    let (_, info) = run.metadata.iter().find(|(key, _)| key == "file_info")?;
    let info = run.args.read(*info);
    let mut entry = info.value().get(table)?.get(key)?.items();
    Some((entry.next()?.text().into_owned(), entry.next()?.integer()?.try_into().ok()?))
}
