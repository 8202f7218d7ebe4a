//! The query editor: a real text area, whose transparent text lies over a coloured copy.

use std::ops::Range;

use tracedrop_protocol::sql_text::{Token, TokenKind, tokens};
use wasm_bindgen::prelude::*;
use web_sys::{HtmlTextAreaElement, KeyboardEvent};

use crate::dom::prelude::*;
use crate::dom::{element, focus, input_value};
use crate::parts::keys::chord;

const KEYWORDS: &str = "all and as asc between by case cast collate create cross desc distinct else end escape except \
    exists explain filter from full glob group having in index inner insert intersect into is join left like limit \
    materialized natural not null offset on or order outer over partition pragma range recursive right rows select table \
    temp then union using values view when where window with";

#[wasm_bindgen]
extern "C" {
    /// The only way to change a text area that the user can undo.
    #[wasm_bindgen(js_namespace = document, js_name = execCommand)]
    fn exec_command(command: &str, shows_dialog: bool, value: &str);
}

#[derive(Clone, Copy)]
pub struct Editor {
    pub text: Signal<String>,
    /// The bytes that an error is about.
    marked: Signal<Option<Range<usize>>>,
    area: NodeRef,
}

impl Editor {
    pub fn new(text: Signal<String>) -> Self {
        let marked = transient(None);
        create_effect(on(text, move || marked.set(None)));
        Self { text, marked, area: create_node_ref() }
    }

    fn focused(self) -> HtmlTextAreaElement {
        focus(&element(self.area));
        element(self.area).unchecked_into()
    }

    /// Types `text` at the caret.
    pub fn insert(self, text: &str) {
        self.focused();
        exec_command("insertText", false, text);
    }

    pub fn replace(self, text: &str) {
        self.focused().select();
        self.insert(text);
    }

    /// Underlines a place in `sql`, if that is still the text.
    pub fn mark(self, sql: &str, place: Option<Range<usize>>) {
        self.marked.set(place.filter(|_| self.text.with(|text| text == sql)));
    }

    pub fn select_marked(self) {
        let Some(place) = self.marked.get_clone() else { return };
        let [start, end] = self.text.with(|text| [place.start, place.end].map(|at| text[..at].encode_utf16().count()));
        self.focused().set_selection_range(start as u32, end as u32).unwrap_or_default();
    }

    pub fn view(self, run: impl Fn() + 'static) -> View {
        let coloured = move || coloured(&self.text.get_clone(), self.marked.get_clone());
        let area = tags::textarea()
            .r#ref(self.area)
            .attr("aria-label", "Query")
            .attr("spellcheck", "false")
            .attr("autocapitalize", "off")
            .attr("placeholder", "SELECT …")
            .prop("value", move || self.text.get_clone())
            .on(events::input, move |event: web_sys::Event| self.text.set(input_value(&event)))
            .on(events::keydown, move |event: KeyboardEvent| {
                if chord(&event) == "Ctrl+Enter" {
                    event.prevent_default();
                    run();
                }
            });
        // A last line that is empty takes no room unless something follows it.
        let copy = tags::pre().attr("aria-hidden", "true").children((coloured, " "));
        div().class("sql-editor").children(div().children((copy, area))).into()
    }
}

pub fn coloured(sql: &str, marked: Option<Range<usize>>) -> Vec<View> {
    let is_keyword = |word: &str| KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(word));
    let colour = |token: Token| -> View {
        let class = match token.kind {
            _ if marked.as_ref().is_some_and(|place| place.contains(&token.start)) => "sql-marked",
            TokenKind::Word if is_keyword(token.text) => "sql-keyword",
            TokenKind::Text => "sql-text",
            TokenKind::Number => "sql-number",
            TokenKind::Comment => "sql-comment",
            _ => return token.text.to_owned().into(),
        };
        span().class(class).children(token.text.to_owned()).into()
    };
    tokens(sql).map(colour).collect()
}
