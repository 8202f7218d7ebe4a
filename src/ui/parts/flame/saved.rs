//! A flame graph's shape, transforms, zoom and selected box, as controls of a saved view.

use tracedrop_protocol::call_tree::TreeShape;
use tracedrop_protocol::transform::Transform;

use super::{FlameGraph, transforms};
use crate::dom::prelude::*;
use crate::state::{remember, remember_flags, set_if_changed, value_in, words_of};

/// Saves the three switches of a call tree's shape.
pub fn remember_shape(key: &str, shape: Signal<TreeShape>, usual: impl Fn() -> TreeShape + Copy + 'static) {
    remember_flags(
        key,
        shape,
        usual,
        &[
            ("inverted", |shape| &mut shape.inverted),
            ("by_thread", |shape| &mut shape.by_thread),
            ("fold_recursion", |shape| &mut shape.fold_recursion),
        ],
    );
}

pub fn remember_transforms(prefix: &str, chain: Signal<Vec<Transform>>) {
    remember(
        &format!("{prefix}.transforms"),
        move |names| words_of(names, &chain.get_clone()),
        move |names, words| set_if_changed(chain, value_in(names, words).unwrap_or_default()),
    );
}

impl FlameGraph {
    /// Its keys start with `prefix`.
    pub(super) fn remember(self, prefix: &str) {
        remember_shape(&format!("{prefix}.shape"), self.shape, move || self.usual_shape.get_clone());
        // Version 0.1.0 had one focus in place of a chain.
        remember(
            &format!("{prefix}.focus"),
            |_| Vec::new(),
            move |names, words| {
                value_in(names, words)
                    .into_iter()
                    .for_each(|it| transforms::add(self.transforms, Transform::Focus(it)));
            },
        );
        remember(
            &format!("{prefix}.marked"),
            move |names| words_of(names, &self.marked.get_clone()),
            move |names, words| self.marked.set(value_in(names, words)),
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
