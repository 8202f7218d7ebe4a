//! The one meaning of a search box's text and toggles.

use regex::{Regex, RegexBuilder};
use tracedrop_base::Failure;
use tracedrop_protocol::search::TextSearch;

#[derive(Clone)]
pub struct Matcher(Regex);

impl Matcher {
    pub fn new(search: &TextSearch) -> Result<Self, Failure> {
        let build = |pattern: &str| {
            RegexBuilder::new(pattern).case_insensitive(!search.match_case).build().map(Self).map_err(|error| {
                // The lines before the last repeat the pattern.
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Failure::new(format!("Not a regular expression: {cause}"))
            })
        };
        let pattern = if search.regex { search.text.clone() } else { regex::escape(&search.text) };
        let anywhere = build(&pattern)?;
        // Half boundaries also find a word that begins or ends in punctuation, such as `f()`.
        if search.whole_word { build(&format!(r"\b{{start-half}}(?:{pattern})\b{{end-half}}")) } else { Ok(anywhere) }
    }

    /// For a search by id, which is often pasted with spaces around it. `None` if there is nothing to search for.
    pub fn trimmed(search: &TextSearch) -> Result<Option<Self>, Failure> {
        let text = search.text.trim();
        (!text.is_empty()).then(|| Self::new(&TextSearch { text: text.into(), ..search.clone() })).transpose()
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hits(search: TextSearch) -> Vec<&'static str> {
        let matcher = Matcher::new(&search).unwrap();
        ["load", "Load()", "reload", "pre load", "l.ad"].into_iter().filter(|name| matcher.is_match(name)).collect()
    }

    fn text(text: &str) -> TextSearch {
        TextSearch { text: text.into(), ..TextSearch::default() }
    }

    #[test]
    fn toggles() {
        assert_eq!(hits(text("LOAD")), ["load", "Load()", "reload", "pre load"]);
        assert_eq!(hits(text("l.ad")), ["l.ad"]);
        assert_eq!(hits(TextSearch { match_case: true, ..text("Load") }), ["Load()"]);
        assert_eq!(hits(TextSearch { whole_word: true, ..text("load") }), ["load", "Load()", "pre load"]);
        assert_eq!(hits(TextSearch { whole_word: true, ..text("load()") }), ["Load()"]);
        assert_eq!(hits(TextSearch { regex: true, ..text("^l.ad$") }), ["load", "l.ad"]);
    }

    #[test]
    fn a_bad_pattern_names_its_fault() {
        let failure = Matcher::new(&TextSearch { regex: true, ..text("(a") }).err().unwrap();
        assert_eq!(failure.message, "Not a regular expression: unclosed group");
    }
}
