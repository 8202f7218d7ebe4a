//! Steps through the stacks behind a row of the bottom-up table.

use tracedrop_base::format;
use tracedrop_protocol::call_tree::TreeSource;
use tracedrop_protocol::hotspots::{GetStack, StackFrame, Subject, file_name};

use super::{Hotspots, bar_style};
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::{icon_button, text_button};
use crate::parts::icons::Icon;
use crate::parts::keys::Keys;
use crate::state::on_change;

pub(super) fn view(page: Hotspots, source: impl Fn() -> TreeSource + 'static, subject: ReadSignal<Subject>) -> View {
    let rank = kept("hotspots.stack", 0);
    on_change(subject, move || rank.set(0));
    let query =
        create_query(move || Some(GetStack { source: source(), subject: subject.get_clone(), rank: rank.get() }));
    let stack = create_selector(move || query.reply().as_deref().cloned().flatten());
    let neighbour = move |by: i32| {
        stack.with(|stack| stack.as_ref().and_then(|it| it.rank.checked_add_signed(by).filter(|&to| to < it.stacks)))
    };
    let step = move |by| move || neighbour(by).into_iter().for_each(|to| rank.set(to));
    Keys("Call stack").bind(&["["], "Show the previous stack", step(-1)).bind(&["]"], "Show the next stack", step(1));
    let stepper = |icon, name, by| icon_button(icon, name, step(by)).disabled(move || neighbour(by).is_none());
    let position = move || {
        let stack = stack.get_clone();
        stack.map(|it| format!("{} of {}", format::count(it.rank + 1), format::count(it.stacks))).unwrap_or_default()
    };
    let toolbar = div().class("toolbar").children((
        h2().children("Call stack"),
        div().class("spacer"),
        stepper(Icon::LEFT, "Previous stack", -1),
        span().class("muted").role("status").children(position),
        stepper(Icon::RIGHT, "Next stack", 1),
    ));
    let content = move || {
        let stack = stack.get_clone()?;
        let whose = if subject.with(|subject| *subject == Subject::default()) { "all" } else { "the row" };
        let (share, weight) =
            (format::share(stack.weight / stack.row_weight), format::quantity(stack.weight, stack.unit));
        let share = p()
            .class("stack-share")
            .prop("style", bar_style(stack.weight, stack.row_weight))
            .children((strong().children(share), format!(" of {whose} ({weight})")));
        let more = format!("and {} further out", format::counted(stack.more_frames, "caller"));
        let more = (stack.more_frames > 0).then(|| li().class("stack-share muted").children(more).into());
        let frames: Vec<_> = stack.frames.into_iter().map(|frame| frame_row(page, frame)).chain(more).collect();
        Some(View::from((share, tags::ol().class("stack-frames").attr("aria-label", "Call stack").children(frames))))
    };
    let has_none =
        move || query.answer().is_some_and(|(asked, stack)| stack.is_none() && asked.subject == Subject::default());
    let hint = p().class("stack-share muted").hidden(move || !has_none()).children("Select a row to see its stacks.");
    (toolbar, content, hint, query.status()).into()
}

fn frame_row(page: Hotspots, StackFrame { function, module, file, line }: StackFrame) -> View {
    let muted = |text: String| View::from(span().class("muted").children(text));
    let place = |file: &str| format!(" - {file}{}", line.map(|line| format!(":{line}")).unwrap_or_default());
    // The detail of a function that has a module only repeats that.
    let name = if module.is_some() { function.name.clone() } else { function.to_string() };
    let module = module.map(|module| module + "!");
    let full =
        format!("{}{name}{}", module.as_deref().unwrap_or_default(), file.as_deref().map(place).unwrap_or_default());
    let text = (module.map(muted), name, file.map(|file| muted(place(file_name(&file)))));
    li().children(text_button(text, move || page.show_code(function.clone(), line)).class("").title(full)).into()
}
