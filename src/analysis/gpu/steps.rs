//! Training steps and inference engines' steps, from the annotations that each framework writes.
//!
//! A step owns the ops that are *launched* from its start to the next step's start. The annotation's own length says
//! little, since the device runs behind the host.

use tracedrop_base::TimeRange;
use tracedrop_model::{Covered, Run, SliceIx};

use super::device::{Device, OpKind, name_at, slice_at};

/// A run's steps are those of the first family that it has, since an engine's steps lie within the profiler's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StepFamily {
    Vllm,
    Sglang,
    TensorRt,
    Profiler,
}

impl StepFamily {
    pub fn of(name: &str) -> Option<Self> {
        let is_vllm = |rest: &str| {
            let after_total = rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
            let rest = if after_total.len() < rest.len() { after_total.strip_prefix('_') } else { Some(rest) };
            rest.and_then(|rest| rest.strip_prefix("context_").or(rest.strip_prefix("new_")))
                .and_then(leading)
                .is_some()
        };
        if name.strip_prefix("execute_").is_some_and(is_vllm) {
            return Some(Self::Vllm);
        }
        let starts =
            [("step[", Self::Sglang), ("[Executor] _forward_step", Self::TensorRt), ("ProfilerStep#", Self::Profiler)];
        starts.into_iter().find(|(start, _)| name.starts_with(start)).map(|(_, family)| family)
    }

    /// What all its steps are called together.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vllm => "vLLM step",
            Self::Sglang => "SGLang step",
            Self::TensorRt => "TensorRT-LLM step",
            Self::Profiler => "ProfilerStep",
        }
    }
}

fn leading(text: &str) -> Option<u32> {
    text[..text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len())].parse().ok()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Decode,
    Prefill,
    /// Some requests are in prefill and some in decode.
    Mixed,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Decode => "Decode",
            Self::Prefill => "Prefill",
            Self::Mixed => "Mixed",
        }
    }
}

/// What an engine's step worked on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Batch {
    /// `None` for a step with no requests.
    pub phase: Option<Phase>,
    pub requests: u32,
    pub tokens: Option<u32>,
}

impl Batch {
    fn new(prefill: u32, decode: u32, tokens: Option<u32>) -> Self {
        let phase = match (prefill, decode) {
            (0, 0) => None,
            (0, _) => Some(Phase::Decode),
            (_, 0) => Some(Phase::Prefill),
            _ => Some(Phase::Mixed),
        };
        Self { phase, requests: prefill.saturating_add(decode), tokens }
    }

    fn parse(name: &str) -> Option<Self> {
        let after = |word: &str| leading(name.split_once(word)?.1);
        let before = |word: &str| name.split_once(word)?.0.rsplit(' ').next()?.parse::<u32>().ok();
        match StepFamily::of(name)? {
            // `execute_new_2_cached_0`
            StepFamily::Vllm if name.contains("_cached_") => Some(Self::new(after("new_")?, after("cached_")?, None)),
            // `execute_context_2(900)_generation_30(30)`, or with all tokens first, `execute_930_context_2(sq900…`
            StepFamily::Vllm => {
                let bracketed = || name.split('(').skip(1).try_fold(0_u32, |sum, part| sum.checked_add(leading(part)?));
                let tokens = after("execute_").or_else(|| bracketed().filter(|_| name.contains('(')));
                Some(Self::new(after("context_")?, after("generation_")?, tokens))
            }
            // `step[EXTEND bs=2 toks=900]`. Speculation's `DRAFT` and `VERIFY` steps are parts of decoding.
            StepFamily::Sglang => {
                let phase = match name.strip_prefix("step[")?.split([' ', ']']).next()? {
                    "IDLE" => None,
                    "EXTEND" | "PREFILL" | "SPLIT_PREFILL" => Some(Phase::Prefill),
                    "MIXED" => Some(Phase::Mixed),
                    _ => Some(Phase::Decode),
                };
                Some(Self { phase, requests: after(" bs=")?, tokens: after(" toks=") })
            }
            // `[Executor] _forward_step 65: 1 ctx reqs, 128 ctx tokens, 4 gen reqs`
            StepFamily::TensorRt => {
                let decode = before(" gen reqs")?;
                let tokens = before(" ctx tokens").and_then(|tokens| tokens.checked_add(decode));
                Some(Self::new(before(" ctx reqs")?, decode, tokens))
            }
            StepFamily::Profiler => None,
        }
    }
}

pub struct Step {
    pub annotation: SliceIx,
    /// The annotation's.
    pub host_time: TimeRange,
    pub batch: Option<Batch>,
    pub ops: u32,
    /// From its first op's start to its last op's end.
    pub device_time: Option<TimeRange>,
    /// The unions of its ops, and of its compute kernels.
    pub busy: i64,
    pub compute: i64,
    /// The gaps that its ops end, and the part of those before their launches returned.
    pub idle: i64,
    pub idle_for_host: i64,
}

impl Step {
    /// A step is host-bound when the device waited for the host for at least this share of it.
    const HOST_BOUND_FROM: f64 = 0.2;

    pub fn span(&self) -> i64 {
        self.device_time.map_or(0, TimeRange::duration)
    }

    /// Its work on the host and on the device.
    pub fn time(&self) -> TimeRange {
        self.device_time.map_or(self.host_time, |time| time.union(self.host_time))
    }

    pub fn is_host_bound(&self) -> bool {
        self.idle_for_host > 0 && self.idle_for_host as f64 >= Self::HOST_BOUND_FROM * (self.busy + self.idle) as f64
    }
}

impl Device {
    /// The steps that were at work during `range`, with their numbers.
    pub fn steps_in(&self, range: TimeRange) -> impl Iterator<Item = (u32, &Step)> {
        (0..).zip(&self.steps).filter(move |(_, step)| step.time().start < range.end && step.time().end > range.start)
    }
}

/// Gives `device`, whose gaps are known, its steps. `annotations` are those of every family in its host process.
pub fn add_steps(run: &Run, device: &mut Device, annotations: &[(StepFamily, SliceIx)]) {
    let family = annotations.iter().map(|&(family, _)| family).min();
    let steps = annotations.iter().filter(|&&(own, _)| Some(own) == family).map(|&(_, annotation)| Step {
        annotation,
        host_time: slice_at(run, annotation).time(),
        batch: Batch::parse(name_at(run, annotation)),
        ops: 0,
        device_time: None,
        busy: 0,
        compute: 0,
        idle: 0,
        idle_for_host: 0,
    });
    let mut steps: Vec<_> = steps.collect();
    steps.sort_by_key(|step| (step.host_time.start, step.host_time.end));
    for launch in &mut device.launches {
        // On Ascend the call may come from a queue, after the operator's step has ended.
        let asked_at = slice_at(run, launch.caller()).start;
        launch.set_step((steps.partition_point(|step| step.host_time.start <= asked_at) as u32).checked_sub(1));
    }
    let mut unions = vec![[Covered::default(); 2]; steps.len()];
    for op in &device.ops {
        let Some(number) = device.step_of(op) else { continue };
        let (step, [all, compute]) = (&mut steps[number as usize], &mut unions[number as usize]);
        step.ops += 1;
        step.device_time = Some(step.device_time.map_or(op.time, |time| time.union(op.time)));
        step.busy += all.add(op.time);
        if op.kind() == OpKind::Compute {
            step.compute += compute.add(op.time);
        }
    }
    for gap in &device.gaps {
        if let Some(number) = device.step_of(device.op_after(gap)) {
            steps[number as usize].idle += gap.time.duration();
            steps[number as usize].idle_for_host += device.waiting_for_host(gap, TimeRange::ALL);
        }
    }
    device.steps = steps;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_engine_states_its_batch() {
        use Phase::{Decode, Mixed, Prefill};
        let batches = [
            ("execute_new_2_cached_0", Some(Prefill), 2, None),
            ("execute_new_0_cached_0", None, 0, None),
            ("execute_context_0(0)_generation_30(60)", Some(Decode), 30, Some(60)),
            ("execute_930_context_2(sq900sk9sqsq1sqsk1)_generation_30(sq30sk1)", Some(Mixed), 32, Some(930)),
            ("step[DECODE bs=32]", Some(Decode), 32, None),
            ("step[EXTEND bs=2 toks=900 more=1]", Some(Prefill), 2, Some(900)),
            ("[Executor] _forward_step 65: 1 ctx reqs, 0 gen reqs", Some(Prefill), 1, None),
            ("[Executor] _forward_step: 1 ctx reqs, 128 ctx tokens, 4 gen reqs", Some(Mixed), 5, Some(132)),
        ];
        for (name, phase, requests, tokens) in batches {
            assert_eq!(Batch::parse(name), Some(Batch { phase, requests, tokens }), "{name}");
        }
        assert_eq!(["execute_model", "execute_context_x", "execute_3"].map(StepFamily::of), [None; 3]);
    }
}
