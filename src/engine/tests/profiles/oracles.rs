//! Real recordings against what perf itself reports for them.

use std::fs;
use std::path::Path;

use tracedrop_testing::corpus;

use crate::support::*;

/// Their files are not among the recordings', so only text names their functions.
const NOT_SUPPLIED: [&str; 4] = ["libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2", "[vdso]"];

struct Case<'a> {
    session: Session,
    recording: &'a str,
    file: &'a str,
    is_text: bool,
    has_binary: bool,
}

/// The columns of each row of a `perf report`. Names hold single spaces, and columns are apart by more.
fn report_rows(report: &str) -> impl Iterator<Item = Vec<&str>> {
    let rows = report.lines().filter(|line| line.trim_start().split(' ').next().unwrap().ends_with('%'));
    rows.map(|row| row.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect())
}

/// From `[.] name`. perf lists each address that it cannot name.
fn symbol(cell: &str) -> &str {
    unknown_if_address(&cell[4..])
}

fn unknown_if_address(name: &str) -> &str {
    if name.starts_with("0x") || name.bytes().all(|byte| byte == b'0') { "[unknown]" } else { name }
}

impl Case<'_> {
    fn name<'a>(&self, module: &str, name: &'a str) -> &'a str {
        if !self.is_text && NOT_SUPPLIED.contains(&module) { "[unknown]" } else { name }
    }

    /// The names that perf gives in the modules that are not supplied.
    fn foreign_names(&self, folder: &Path) -> Vec<String> {
        let report = fs::read_to_string(folder.join(format!("oracle/{}.children.txt", self.recording))).unwrap();
        let foreign = report_rows(&report).filter(|row| !self.is_text && NOT_SUPPLIED.contains(&row[3]));
        foreign.map(|row| symbol(row[4]).to_owned()).collect()
    }

    fn check(&self, folder: &Path, kind: &str, report: &str) {
        let (session, rows) = (&self.session, report_rows(report));
        let count = |cell: &str| cell.parse::<u64>().unwrap();
        let (found, expected) = match kind {
            "self.txt" => {
                let rows: Vec<_> =
                    rows.map(|row| (format!("{}|{}", row[3], self.name(row[3], symbol(row[4]))), row)).collect();
                let weights = sum(rows.iter().map(|(key, row)| (key.clone(), count(row[2]))));
                let sql = |column| format!("SELECT module, name, {column} FROM function_stats WHERE self_samples > 0");
                // With DWARF stacks, text has a leaf in the C library only as an inlined frame, with no module.
                let own = |mut counts: Counts| {
                    counts.retain(|key, _| {
                        !(self.recording == "dwarf"
                            && self.is_text
                            && (key.starts_with("lib") || key.starts_with("NULL")))
                    });
                    counts
                };
                assert_eq!(own(session.counts(&sql("self_weight"))), own(weights), "weights of {}", self.file);
                (
                    own(session.counts(&sql("self_samples"))),
                    own(sum(rows.into_iter().map(|(key, row)| (key, count(row[1]))))),
                )
            }
            "children.txt" => {
                let named = rows.filter(|row| symbol(row[4]) != "[unknown]" && self.name(row[3], "") != "[unknown]");
                let expected =
                    sum(named
                        .map(|row| (format!("{}|{}", row[3], symbol(row[4])), count(&row[0].replace(['.', '%'], "")))));
                let found = session.counts(
                    "SELECT module, name, replace(printf('%.2f', 100.0 * total_weight / (SELECT sum(weight) FROM sample)), '.', '')
                     FROM function_stats WHERE name != '[unknown]' AND name NOT LIKE '[stack cut%' AND total_samples > 0",
                );
                return self.check_children(folder, found, expected);
            }
            "threads.txt" => (
                session
                    .counts("SELECT tid || ':' || name, count(*) FROM sample JOIN thread USING (utid) GROUP BY utid"),
                sum(rows.map(|row| (row[2].into(), count(row[1])))),
            ),
            "cpus.txt" => (
                session.counts("SELECT printf('%03d', cpu), count(*) FROM sample GROUP BY cpu"),
                sum(rows.map(|row| (row[2].into(), count(row[1])))),
            ),
            "thread-function.txt" => {
                let foreign = self.foreign_names(folder);
                let name = |cell| {
                    Some(symbol(cell)).filter(|name| !foreign.iter().any(|known| known == name)).unwrap_or("[unknown]")
                };
                let found = session.counts(
                    "WITH RECURSIVE up(utid, id) AS (SELECT utid, stack_id FROM sample UNION ALL
                         SELECT utid, parent_id FROM up JOIN stack USING (id) JOIN frame ON frame.id = frame_id WHERE inlined)
                     SELECT tid || ':' || thread.name, frame.name, count(*) FROM up JOIN thread USING (utid)
                     JOIN stack ON stack.id = up.id JOIN frame ON frame.id = frame_id WHERE NOT inlined GROUP BY 1, 2",
                );
                (found, sum(rows.map(|row| (format!("{}|{}", row[2], name(row[3])), count(row[1])))))
            }
            "folded.txt" => {
                let foreign = self.foreign_names(folder);
                let stacks = report.lines().filter(|line| line.starts_with(|first: char| first.is_ascii_digit()));
                let expected = stacks.map(|line| line.split_once(' ').unwrap()).map(|(samples, stack)| {
                    let names = stack.split(';').map(unknown_if_address);
                    let names =
                        names.map(|name| if foreign.iter().any(|known| known == name) { "[unknown]" } else { name });
                    (names.collect::<Vec<_>>().join(";"), count(samples))
                });
                let found = session.stacks("iif(inlined, NULL, name)", "true");
                let found = found.iter().map(|row| row.split('|').collect::<Vec<_>>());
                (sum(found.map(|row| (row[0].into(), count(row[1])))), sum(expected))
            }
            "srcline.txt" if self.has_binary || self.file.contains("srcline") => {
                let found = session.counts(
                    "SELECT function, 'render.c:' || line, sum(self_samples) FROM line_stats WHERE file LIKE '%render.c' GROUP BY 1, 2",
                );
                let lines = rows.filter(|row| row[3].starts_with("render.c"));
                (found, sum(lines.map(|row| (format!("{}|{}", symbol(row[2]), row[3]), count(row[1])))))
            }
            "concurrency.json" if !self.is_text || self.file.contains("full") => {
                let oracle: serde_json::Value = serde_json::from_str(report).unwrap();
                let times = oracle["ns_by_running_threads"].as_object().unwrap().iter();
                (
                    session.counts("SELECT running, dur FROM concurrency"),
                    sum(times.map(|(running, ns)| (running.clone(), ns.as_u64().unwrap()))),
                )
            }
            _ => {
                let Some(function) = kind.strip_prefix("annotate-").and_then(|rest| rest.strip_suffix(".txt")) else {
                    return;
                };
                let cells = report.lines().map(|line| line.split(':').map(str::trim).collect::<Vec<_>>());
                let sampled = cells.filter_map(|cells| {
                    Some((cells.get(1)?.to_string(), cells[0].parse().ok().filter(|&samples| samples > 0)?))
                });
                let sql = format!(
                    "SELECT printf('%x', address), self_samples FROM instruction_stats WHERE function = '{function}'"
                );
                (session.counts(&sql), sum(sampled))
            }
        };
        assert!(!expected.is_empty());
        assert_eq!(found, expected, "{kind} of {}, with the binary: {}", self.file, self.has_binary);
    }

    /// Shares in hundredths of a percent, where a tie may round either way.
    fn check_children(&self, folder: &Path, mut found: Counts, mut expected: Counts) {
        if self.recording == "dwarf" {
            // The way to the first function leads through the C library, and its text has inlined frames in place of functions.
            for counts in [&mut found, &mut expected] {
                counts.retain(|key, _| {
                    key.starts_with("[kernel")
                        || key.starts_with("render") && (self.is_text || !key.ends_with("|_start"))
                });
            }
        }
        assert_eq!(found.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>(), "{}", self.file);
        // Without the C library's tables, a stack is cut there, so the program lacks up to the samples that are outside it.
        let report = fs::read_to_string(folder.join(format!("oracle/{}.self.txt", self.recording))).unwrap_or_default();
        let outside = report_rows(&report).filter(|row| !row[3].starts_with("render"));
        let outside: u64 = outside.map(|row| row[0].replace(['.', '%'], "").parse::<u64>().unwrap()).sum();
        for (key, share) in expected {
            let may_lack = self.recording == "dwarf" && !self.is_text && !key.starts_with("[kernel");
            let allowed = share.saturating_sub(if may_lack { outside } else { 1 })..=share + 1;
            assert!(allowed.contains(&found[&key]), "{key} of {}: {} is not {share}", self.file, found[&key]);
        }
    }
}

fn check_recordings(folder: &Path, fewest_files: usize) {
    let names =
        |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let files: Vec<_> = names(folder).filter(|name| name.contains(".perf")).collect();
    assert!(files.len() >= fewest_files);
    for file in &files {
        let (recording, is_text) = (file.split('.').next().unwrap(), file.contains("script"));
        for has_binary in [true, false].into_iter().filter(|&has_binary| has_binary || is_text) {
            let companions = ["bin/render-slow", "bin/render-fixed", "kallsyms.gz"].into_iter().filter(|_| has_binary);
            let session = Session::new().add(companions.chain([&**file]).map(|name| (name, read(&folder.join(name)))));
            let lacks_build_ids = file == "zstd.perf.data";
            assert_eq!(session.problems(), Vec::from_iter(lacks_build_ids.then_some("unverified_binary|1")), "{file}");
            let case = Case { session, recording, file, is_text, has_binary };
            for oracle in names(&folder.join("oracle")).filter(|name| !name.ends_with(".gz")) {
                if let Some(kind) = oracle.strip_prefix(&format!("{recording}.")) {
                    case.check(folder, kind, &fs::read_to_string(folder.join("oracle").join(&oracle)).unwrap());
                }
            }
        }
    }
}

#[test]
fn the_fixtures_agree_with_perf() {
    check_recordings(&fixtures().join("hotspots"), 6);
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_agrees_with_perf() {
    check_recordings(&corpus("recorded/hotspots"), 22);
}
