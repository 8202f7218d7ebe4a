//! The cold flame graph: where threads were when they left the CPU.

use tracedrop_base::RunId;
use tracedrop_base::sched::State;
use tracedrop_protocol::call_tree::{TreeShape, TreeSource};
use tracedrop_protocol::sched::{ColdStacks, ColdWeight, Scope};

use super::state::Sched;
use crate::dom::prelude::*;
use crate::parts::controls::picker;
use crate::parts::flame::FlameGraph;
use crate::state::on_change;

pub fn view(sched: Sched) -> View {
    let (chosen_weight, chosen_state) = (sched.weight, sched.state);
    let has_samples = create_selector(move || sched.info.get_clone().is_some_and(|info| info.has_samples));
    let states = create_selector(move || sched.info.get_clone().map(|info| info.states.clone()).unwrap_or_default());
    // Another host may not offer what was chosen for this one.
    let weight = move || {
        Some(chosen_weight.get())
            .filter(|&weight| weight != ColdWeight::OnAndOffCpu || has_samples.get())
            .unwrap_or(ColdWeight::Time)
    };
    let state = move || {
        let name = chosen_state.get().map(State::name);
        states.get_clone().into_iter().find(|state| Some(state.name()) == name)
    };
    let graph = FlameGraph::new("scheduling.flame", move || {
        let scope = sched.scope().unwrap_or(Scope { run: RunId(0), range: None });
        TreeSource::from(ColdStacks { scope, thread: sched.thread_id(), state: state(), weight: weight() })
    });
    on_change(sched.figure_opened, move || graph.show_all());
    // With no stacks, only the threads tell waits apart.
    let lacks_stacks = create_selector(move || sched.info.get_clone().is_some_and(|info| !info.has_stacks));
    create_effect(move || graph.usual_shape.set(TreeShape { by_thread: lacks_stacks.get(), ..TreeShape::default() }));

    let controls = move || -> View {
        let mixed = has_samples.get().then_some((ColdWeight::OnAndOffCpu, "On- and off-CPU time"));
        let weights = [(ColdWeight::Time, "Off-CPU time"), (ColdWeight::Switches, "Switches")].into_iter().chain(mixed);
        let states = states.get_clone().into_iter().map(|state| (Some(state), state.name()));
        let states = [(None, "All states")].into_iter().chain(states);
        (
            picker("Weight", weights.map(|(weight, name)| (weight, name.into())).collect(), weight, move |weight| {
                chosen_weight.set(weight)
            }),
            picker("State", states.map(|(state, name)| (state, name.into())).collect(), state, move |state| {
                chosen_state.set(state)
            }),
        )
            .into()
    };
    let note = move || {
        let text = "This recording has no call stacks, so waits are split only by state. To see where threads wait, record with ";
        let note = || p().class("sched-note").children((text, code().children("perf sched record -g"), ".")).into();
        lacks_stacks.get().then(note)
    };
    let leading = (View::from_dynamic(controls), sched.thread_chip(), div().class("divider"));
    (graph.view_with(leading.into(), || false, "No thread waited here. Select a longer range, or all states."), note)
        .into()
}
