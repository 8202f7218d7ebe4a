//! Searching text, and slices by their text.

use serde::{Deserialize, Serialize};

/// What a search box holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextSearch {
    pub text: String,
    pub match_case: bool,
    pub whole_word: bool,
    pub regex: bool,
}
