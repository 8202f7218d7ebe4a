//! Shows long work on standard error, when that is a terminal.

use std::io::{self, IsTerminal};
use std::time::Duration;

use futures_lite::future::block_on;
use indicatif::{ProgressBar, ProgressStyle};
use tracedrop_base::Progress;

use crate::terminal::printable;

const STEPS: u64 = 1000;

/// Runs `work` under a progress bar, which is erased afterwards. `work` is given the function to report its progress to.
pub fn with_bar<Work: Future>(
    activity: &'static str,
    work: impl FnOnce(Box<dyn Fn(&Progress)>) -> Work,
) -> Work::Output {
    if !io::stderr().is_terminal() {
        return block_on(work(Box::new(|_| {})));
    }
    let style =
        ProgressStyle::with_template("{spinner} [{bar:30}] {elapsed} {wide_msg}").expect("the template is valid");
    let bar = ProgressBar::new(STEPS).with_style(style.progress_chars("=> ")).with_message(activity);
    bar.enable_steady_tick(Duration::from_millis(120));
    let shown = bar.clone();
    let outcome = block_on(work(Box::new(move |progress| {
        if !progress.activity.is_empty() {
            shown.set_message(printable(&progress.activity).into_owned());
        }
        shown.set_position((progress.fraction.unwrap_or(0.0) * STEPS as f32) as u64);
    })));
    bar.finish_and_clear();
    outcome
}
