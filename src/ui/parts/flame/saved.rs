//! A flame graph's shape, zoom and selected box, as controls of a saved view.

use tracedrop_protocol::call_tree::TreeShape;

use super::FlameGraph;
use crate::dom::prelude::*;
use crate::state::{remember, remember_flags, set_if_changed, value_in, words_of};

/// Saves the three switches of a call tree's shape.
pub fn remember_shape(key: &str, shape: Signal<TreeShape>) {
    remember_flags(
        key,
        shape,
        &[
            ("inverted", |shape| &mut shape.inverted),
            ("by_thread", |shape| &mut shape.by_thread),
            ("fold_recursion", |shape| &mut shape.fold_recursion),
        ],
    );
}

impl FlameGraph {
    /// Its keys start with `prefix`.
    pub(super) fn remember(self, prefix: &str) {
        remember_shape(&format!("{prefix}.shape"), self.shape);
        remember(
            &format!("{prefix}.focus"),
            move |names| words_of(names, &self.shape.get_clone().focus),
            move |names, words| {
                set_if_changed(self.shape, TreeShape { focus: value_in(names, words), ..self.shape.get_clone() });
            },
        );
        remember(
            &format!("{prefix}.zoom"),
            move |names| words_of(names, &self.zoom.get_clone()),
            move |names, words| self.zoom_to(value_in(names, words).unwrap_or_default()),
        );
        remember(
            &format!("{prefix}.selected"),
            move |names| words_of(names, &self.selected.get_clone()),
            move |names, words| self.selected.set(value_in(names, words).flatten()),
        );
    }
}
