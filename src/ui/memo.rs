//! Memos that leave nothing stale.
//!
//! Sycamore orders an update by what each closure read the last time. One that reads a memo for the first time may run
//! before that memo is up to date, and is then marked dirty but not run again. So every memo here also depends on a value
//! that never changes, and an update of that, after each real one, runs just those that were left dirty.

#![allow(clippy::disallowed_methods, reason = "these are their replacements")]

use sycamore::prelude::*;

use crate::state::transient;

#[derive(Clone, Copy)]
struct Sweep {
    start: Signal<()>,
    constant: ReadSignal<()>,
    is_due: Signal<bool>,
    /// Has [`Self::run`] called when the update is over.
    defer: fn(Self),
}

impl Sweep {
    fn provide(defer: fn(Self)) {
        let start = transient(());
        let constant = sycamore::reactive::create_selector(move || start.track());
        provide_context(Self { start, constant, is_due: transient(false), defer });
    }

    fn ask(self) {
        if !self.is_due.replace_silent(true) {
            (self.defer)(self);
        }
    }

    fn run(self) {
        self.is_due.set_silent(false);
        self.start.set(());
    }
}

/// Call it before the first memo is made.
pub fn provide_sweep() {
    Sweep::provide(|sweep| wasm_bindgen_futures::spawn_local(async move { sweep.run() }));
}

/// The box lets all memos of one type share their code.
fn swept<T>(mut compute: Box<dyn FnMut() -> T>, is_same: fn(&T, &T) -> bool) -> ReadSignal<T> {
    let (sweep, mut is_first) = (use_context::<Sweep>(), true);
    let compute = move || {
        sweep.constant.track();
        if !std::mem::take(&mut is_first) {
            sweep.ask();
        }
        compute()
    };
    sycamore::reactive::create_selector_with(compute, is_same)
}

pub fn create_selector_with<T>(compute: impl FnMut() -> T + 'static, is_same: fn(&T, &T) -> bool) -> ReadSignal<T> {
    swept(Box::new(compute), is_same)
}

/// Notifies whenever it is computed again.
pub fn create_memo<T>(compute: impl FnMut() -> T + 'static) -> ReadSignal<T> {
    swept(Box::new(compute), |_, _| false)
}

/// Notifies when its value changes.
pub fn create_selector<T: PartialEq>(compute: impl FnMut() -> T + 'static) -> ReadSignal<T> {
    swept(Box::new(compute), T::eq)
}

#[cfg(test)]
mod tests {
    use super::{Sweep, create_selector};
    use crate::dom::prelude::{create_effect, create_root, transient, use_context};

    #[test]
    fn a_memo_that_is_first_read_in_an_update_is_read_again() {
        let _ = create_root(|| {
            Sweep::provide(|_| ());
            let (number, seen, runs) = (transient(0), transient(0), transient(0));
            let double = create_selector(move || number.get() * 2);
            let odd = create_selector(move || double.get() + 1);
            create_effect(move || seen.set_silent(if number.get() == 0 { 0 } else { odd.get() }));
            create_effect(move || {
                odd.track();
                runs.update_silent(|runs| *runs += 1);
            });
            number.set(5);
            let sweep = use_context::<Sweep>();
            assert_eq!((seen.get(), sweep.is_due.get()), (1, true), "Sycamore no longer needs a sweep");
            sweep.run();
            assert_eq!((seen.get(), runs.get(), sweep.is_due.get()), (11, 2, false));
        });
    }
}
