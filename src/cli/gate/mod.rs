//! Decides whether a comparison passes `--fail-above` and `--fail-any-above`.

mod completeness;

use anyhow::{Context, Result, bail};
use clap::Args;
use tracedrop_base::format;
use tracedrop_base::table::ColumnInfo;
use tracedrop_model::is_unnamed;
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::compare::{Change, Compared, Total};
use tracedrop_protocol::serving::SENT_FOR_REPLIES;
use tracedrop_trace::Trace;

#[derive(Args)]
pub struct Limits {
    /// Exit with 1 if NEW is over this much worse, beyond noise: in summed sample weight for profiles, in a median latency for benchmarks, and otherwise in elapsed time
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_hyphen_values = true)]
    pub fail_above: Option<f64>,
    /// Exit with 1 if one function or other row grew, beyond noise, by more than this much of BASE's total
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_hyphen_values = true)]
    pub fail_any_above: Option<f64>,
}

fn percent(text: &str) -> Result<f64> {
    let number = text.trim_end_matches('%').parse().ok().filter(|number: &f64| number.is_finite());
    number.context("write it as a number, such as 5 or 2.5")
}

/// The rows of the comparison's first table by its first measure, as recorded and not as shares.
pub struct JudgedRows {
    pub measure: ColumnInfo,
    pub rows: Vec<(Frame, Change)>,
}

#[derive(Default)]
pub struct Verdict {
    /// A sentence for each limit that was passed.
    pub regressions: Vec<String>,
    /// The names of the rows that are above `--fail-any-above`.
    pub regressed_rows: Vec<String>,
    /// A sentence for each reason why a limit cannot be judged.
    pub doubts: Vec<String>,
}

impl Verdict {
    /// `None` when it cannot be told. One certain regression is enough, whatever else is in doubt.
    pub fn is_regression(&self) -> Option<bool> {
        (!self.regressions.is_empty() || self.doubts.is_empty()).then_some(!self.regressions.is_empty())
    }
}

impl Limits {
    pub fn are_set(&self) -> bool {
        self.fail_above.or(self.fail_any_above).is_some()
    }

    /// `traces` are the base and the new run. `rows` are needed only for `--fail-any-above`.
    pub fn judge(&self, traces: [&Trace; 2], compared: &Compared, rows: Option<&JudgedRows>) -> Result<Verdict> {
        let mut verdict = Verdict::default();
        let is_profile = compared.overall.as_ref().is_ok_and(|overall| overall.info.name != "Elapsed time");
        // What a side lacks could only add to it. So a regression is certain if the base is whole, and a pass is
        // certain if the new run is whole.
        let mut settle = |option: &str, limit: f64, regressions: Vec<String>| {
            let side = usize::from(regressions.is_empty());
            let unfinished = || completeness::unfinished(traces[side], traces[1 - side], limit).filter(|_| !is_profile);
            match completeness::cut(traces[side]).or_else(unfinished) {
                Some(cause) => {
                    verdict.doubts.push(format!("{option} cannot be judged: in {}, {cause}.", ["BASE", "NEW"][side]))
                }
                None => verdict.regressions.extend(regressions),
            }
        };
        if let Some(limit) = self.fail_above {
            let Total { info, change } = compared.overall.clone().context("--fail-above cannot be judged")?;
            let sentence = format!("{}, above {limit}%.", describe(&info.name, change, &info));
            // A limit below zero asks for an improvement, which noise is not.
            let is_regression = exceeds(change, change.before, limit) && (!change.is_noise || limit < 0.0);
            settle("--fail-above", limit, Vec::from_iter(is_regression.then_some(sentence)));
        }
        if let Some(limit) = self.fail_any_above {
            let Some(rows) = rows.filter(|_| !compared.must_normalise) else {
                bail!("--fail-any-above cannot be judged: the two sides have no rows with a unit in common.");
            };
            let (grown, explained): (Vec<_>, Vec<_>) = rows.above(limit).partition(|row| rows.is_certain(row.1, limit));
            let whole = if rows.measure.summed { "BASE's total" } else { "its value in BASE" };
            let sentences = grown.iter().map(|(name, change)| {
                format!("{}, by over {limit}% of {whole}.", describe(&name.to_string(), *change, &rows.measure))
            });
            // Failed requests are in no row, and the few that are left may well be fast.
            let failures = compared.overall.iter().filter(|Total { info, change }| {
                info.name == SENT_FOR_REPLIES && exceeds(*change, change.before, limit)
            });
            let failures = failures
                .map(|Total { info, change }| format!("{}, above {limit}%.", describe(&info.name, *change, info)));
            settle("--fail-any-above", limit, sentences.chain(failures).collect());
            verdict.regressed_rows = grown.iter().map(|(name, _)| name.to_string()).collect();
            verdict.doubts.extend(explained.first().map(|(name, _)| {
                format!("--fail-any-above cannot be judged: {name} may be in the code that has no symbols in BASE.")
            }));
        }
        Ok(verdict)
    }
}

impl JudgedRows {
    /// What a row's growth is set against. Rows that do not add up, such as percentiles, have only their own value.
    fn whole(&self) -> impl Fn(Change) -> Option<f64> {
        let total = self.measure.summed.then(|| self.rows.iter().filter_map(|(_, change)| change.before).sum());
        move |change| total.or(change.before)
    }

    fn above(&self, limit: f64) -> impl Iterator<Item = &(Frame, Change)> {
        let whole = self.whole();
        let is_known = |change: &Change| change.difference().is_some() && !change.is_noise;
        self.rows.iter().filter(move |(_, change)| is_known(change) && exceeds(*change, whole(*change), limit))
    }

    /// When only the new run has a module's symbols, all of that module's functions look new.
    fn is_certain(&self, change: Change, limit: f64) -> bool {
        let named_since = self.rows.iter().filter(|(name, change)| is_unnamed(&name.name) && change.after == Some(0.0));
        let hidden: f64 = named_since.filter_map(|(_, change)| change.before).sum();
        let at_most =
            Change { before: change.before.map(|before| if before == 0.0 { hidden } else { before }), ..change };
        exceeds(at_most, self.whole()(change), limit)
    }
}

/// Any growth from nothing is above every limit. The products keep a change of exactly `limit` from rounding over it.
fn exceeds(change: Change, whole: Option<f64>, limit: f64) -> bool {
    let (whole, difference) = (whole.unwrap_or(0.0), change.difference().unwrap_or(0.0));
    Change::exact(limit * whole.abs(), difference * 100.0).difference().is_some_and(|excess| excess > 0.0)
}

fn describe(name: &str, change: Change, measure: &ColumnInfo) -> String {
    let [before, after, _, relative] = change.texts(measure.unit);
    format!("{} went from {before} to {after} ({relative})", format::shortened(name, 100))
}
