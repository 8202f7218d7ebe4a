//! Runs the cases in `tests/fixtures/cases/FAMILY/cases.json`: small files as producers write them, each with its right answer.
//!
//! A case has `files` and the `condition` that they show. It has either a `query` with the right `rows`, or the options for
//! `diff` with the right `exit` status. `TRACEDROP_CASES=WORD` runs only the cases that hold the word.

use std::path::Path;
use std::process::{Command, Output};
use std::{env, fs};

use serde::Deserialize;
use serde::de::{MapAccess, Visitor};
use serde_json::Value;

#[derive(Deserialize)]
struct Case {
    files: Vec<String>,
    condition: String,
    #[serde(flatten)]
    check: Check,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Check {
    Query { query: String, rows: Vec<Vec<Value>> },
    Diff { diff: Vec<String>, exit: i32 },
}

/// The values of a JSON object in the order in which they were written, which `Value` does not keep.
#[derive(Default)]
struct Row(Vec<Value>);

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Row {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a row")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut columns: A) -> Result<Self, A::Error> {
        while let Some((_, value)) = columns.next_entry::<String, Value>()? {
            self.0.push(value);
        }
        Ok(self)
    }
}

/// Integers are compared exactly, and 2 is the same as 2.0.
fn same_cell(got: &Value, wanted: &Value) -> bool {
    got == wanted || ((got.is_f64() || wanted.is_f64()) && got.as_f64() == wanted.as_f64())
}

fn same_row(got: &[Value], wanted: &[Value]) -> bool {
    got.len() == wanted.len() && got.iter().zip(wanted).all(|(got, wanted)| same_cell(got, wanted))
}

impl Case {
    fn run(&self, folder: &Path, before_files: &[&str], after_files: &[String]) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracedrop"));
        command
            .args(before_files)
            .arg("--no-local-symbols")
            .args(&self.files)
            .args(after_files)
            .current_dir(folder)
            .output()
            .unwrap()
    }

    /// What the command got wrong, if anything.
    fn fault(&self, folder: &Path) -> Option<String> {
        let status = |done: &Output| format!("{}: {}", done.status, String::from_utf8_lossy(&done.stderr).trim());
        match &self.check {
            Check::Diff { diff, exit } => {
                let done = self.run(folder, &["diff"], diff);
                (done.status.code() != Some(*exit))
                    .then(|| format!("got  {}\n  want exit status: {exit}", status(&done)))
            }
            Check::Query { query, rows } => {
                let done = self.run(folder, &["sql", "--format", "json", query], &[]);
                if !done.status.success() {
                    return Some(status(&done));
                }
                let got: Vec<Row> = serde_json::from_slice(&done.stdout).unwrap();
                let got: Vec<_> = got.into_iter().map(|row| row.0).collect();
                let is_right =
                    got.len() == rows.len() && got.iter().zip(rows).all(|(got, wanted)| same_row(got, wanted));
                (!is_right).then(|| format!("got  {}\n  want {}", Value::from(got), Value::from(rows.clone())))
            }
        }
    }
}

#[test]
fn every_case_gives_its_right_answer() {
    let word = env::var("TRACEDROP_CASES").unwrap_or_default();
    let (mut count, mut faults) = (0, Vec::new());
    for family in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/cases")).unwrap() {
        let family = family.unwrap();
        let (name, list) = (family.file_name(), family.path().join("cases.json"));
        let text = fs::read(&list).unwrap_or_else(|error| panic!("{}: {error}", list.display()));
        let cases: Vec<Case> =
            serde_json::from_slice(&text).unwrap_or_else(|error| panic!("{}: {error}", list.display()));
        for case in cases {
            let title = format!("{}/{}: {}", name.display(), case.files.join(" "), case.condition);
            if title.contains(&word) {
                count += 1;
                faults.extend(case.fault(&family.path()).map(|fault| format!("{title}\n  {fault}")));
            }
        }
    }
    assert!(count > 0, "no case holds {word:?}");
    assert!(faults.is_empty(), "{} of {count} cases are wrong:\n{}", faults.len(), faults.join("\n"));
}
