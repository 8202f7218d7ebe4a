//! Messages that float over the page. An error stays until it is dismissed, and the failure of one action until the next.

use std::rc::Rc;

use tracedrop_base::Failure;

use super::controls::{icon_button, text_button};
use super::icons::Icon;
use crate::dom::prelude::*;
use crate::dom::{sleep, spawn};

const NOTE_LIFETIME_MS: u32 = 7000;
/// It takes a while to notice that something is gone.
const UNDO_LIFETIME_MS: u32 = 60_000;
const UNDO: &str = "Undo";

type Action = (&'static str, Rc<dyn Fn()>);

#[derive(Clone)]
struct Notice {
    text: String,
    action: Option<Action>,
}

#[derive(Clone, Copy)]
pub struct Notices {
    error: Signal<Option<Notice>>,
    note: Signal<Option<Notice>>,
    failure: Signal<Option<Notice>>,
}

impl Default for Notices {
    fn default() -> Self {
        Self { error: transient(None), note: transient(None), failure: transient(None) }
    }
}

impl Notices {
    pub fn error(self, text: impl Into<String>) {
        self.error.set(Some(Notice { text: text.into(), action: None }));
    }

    /// Says why one action did not work. That stops being true when the user goes on to something else.
    pub fn failure(self, failure: Failure) {
        self.failure.set(Some(Notice { text: failure.message, action: None }));
    }

    pub fn forget_failure(self) {
        self.failure.set(None);
    }

    /// An error with a button.
    pub fn error_offering(self, text: impl Into<String>, button: &'static str, action: impl Fn() + 'static) {
        self.error.set(Some(Notice { text: text.into(), action: Some((button, Rc::new(action))) }));
    }

    pub fn note(self, text: impl Into<String>) {
        self.note.set(Some(Notice { text: text.into(), action: None }));
    }

    /// A note with a button.
    pub fn offer(self, text: impl Into<String>, button: &'static str, action: impl Fn() + 'static) {
        self.note.set(Some(Notice { text: text.into(), action: Some((button, Rc::new(action))) }));
    }

    pub fn offer_undo(self, text: impl Into<String>, undo: impl Fn() + 'static) {
        self.offer(text, UNDO, undo);
    }

    pub fn clear(self) {
        self.error.set(None);
        self.note.set(None);
    }

    pub fn view(self) -> View {
        create_effect(move || {
            if let Some(Notice { action, .. }) = self.note.get_clone() {
                spawn(async move {
                    sleep(if matches!(action, Some((UNDO, _))) { UNDO_LIFETIME_MS } else { NOTE_LIFETIME_MS }).await;
                    self.note.set(None);
                });
            }
        });
        (slot(self.note, "status"), slot(self.failure, "alert"), slot(self.error, "alert")).into()
    }
}

fn slot(notice: Signal<Option<Notice>>, role: &'static str) -> View {
    View::from_dynamic(move || {
        notice.get_clone().map(|Notice { text, action }| -> View {
            let action = action.map(|(name, action)| {
                text_button(name, move || {
                    action();
                    notice.set(None);
                })
                .into()
            });
            let dismiss = icon_button(Icon::CLOSE, "Dismiss", move || notice.set(None));
            let icon = (role == "alert").then(|| Icon::WARNING.into());
            div().class("notice floating").role(role).children((icon, p().children(text), action, dismiss)).into()
        })
    })
}
