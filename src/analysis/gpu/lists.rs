//! The columns and rows of the GPU page's tables.

use std::cmp::Reverse;

use tracedrop_base::SessionRange;
use tracedrop_base::table::Unit::{Bytes, Count, Duration, Plain, Share, Time};
use tracedrop_base::table::{Cell, ColumnInfo};
use tracedrop_model::Pace;
use tracedrop_protocol::gpu::{GpuList, IDLE_CAUSES, Scope, StepMeasure};
use tracedrop_trace::Trace;

use super::blocking::call_sites;
use super::collectives::{Collectives, bus_factor};
use super::device::name_at;
use super::idle::{HOST_LATE, LAUNCHING, NO_CULPRIT, blame};
use super::kernels::{Group, Tally, by_kernel, by_operator};
use super::listing::{Line, Listing, column};
use super::names::{own_code_around, short_op_name, spoken};
use super::ranks::{Activity, excess};
use super::shapes::annotated_message;
use super::{OpenDevice, Scoped, share_of, within};

pub async fn list(trace: &Trace, devices: &[OpenDevice], scope: Scope, list: GpuList, pace: &Pace) -> Listing {
    let (scoped, collectives) = (within(devices, scope), Collectives::of(trace, devices, pace));
    let listing = match list {
        GpuList::IdleByFunction => idle_by_function(&scoped, pace).await,
        GpuList::LongestGaps => longest_gaps(&scoped),
        GpuList::BlockingCalls => blocking_calls(&scoped),
        GpuList::Kernels => kernels(&by_kernel(&scoped, pace).await),
        GpuList::Operators => operators(&by_operator(trace, &scoped, pace).await),
        GpuList::Steps => steps(&scoped, pace).await,
        GpuList::Collectives => each_collective(devices, &*collectives.await, scope.range, pace).await,
        GpuList::Ranks => ranks(devices, &*collectives.await, scope.range),
        GpuList::Excess => longer_than_peers(devices, &*collectives.await, scope, pace).await,
    };
    listing.without_empty_columns()
}

fn device_column() -> ColumnInfo {
    column("Device", Plain, "Its rank and device")
}

/// Empty when there is only one, which hides the column.
fn device_cell<'a>(scope: &Scoped, open: &'a OpenDevice) -> Cell<'a> {
    (scope.len() > 1).then_some(&*open.title).into()
}

fn time_cell(open: &OpenDevice, ts: i64) -> Cell<'static> {
    open.run.shift().to_session(ts).0.into()
}

/// To three significant digits, since a count is shown with all that it has.
fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

async fn idle_by_function(scope: &Scoped<'_>, pace: &Pace) -> Listing {
    let mut listing = Listing::new(vec![
        column(
            "Host function",
            Plain,
            "The innermost function that covers over half of the time that the host was late",
        ),
        column("Idle", Duration, "The time that the device waited meanwhile").with_bar().with_sum(),
        column("Cause", Plain, "Whether the host had not begun to launch the next op, or was launching it"),
        column("Gaps", Count, "How often the device waited"),
        column("Longest", Duration, "The longest of those waits"),
        column("Under", Plain, "The program's own function around it, during the longest wait"),
    ]);
    for blame in blame(scope, pace).await {
        let (longest, open, gap, slice) = blame.longest;
        let under = slice.and_then(|slice| own_code_around(&open.run, slice)).map(spoken);
        let (function, cause) = (spoken(&blame.function), IDLE_CAUSES[blame.cause].name);
        let cells =
            vec![function.into(), blame.idle.into(), cause.into(), blame.gaps.into(), longest.into(), under.into()];
        listing.add(Line::new(open, open.place_of_gap(gap), cells));
    }
    listing
}

fn longest_gaps(scope: &Scoped) -> Listing {
    const MOST_GAPS: usize = 1000;
    let mut listing = Listing::new(vec![
        column("Start", Time, "When the device fell idle"),
        column("Idle", Duration, "The length of the gap, within the selection").with_bar(),
        device_column(),
        column("Cause", Plain, "The cause of most of it"),
        column("Host function", Plain, "What the host was doing, if the device was waiting for it"),
        column("Under", Plain, "The program's own function around that"),
        column("Next op", Plain, "The op that ended the gap"),
    ]);
    let all = scope.iter().flat_map(|it| it.0.gaps_in(it.1).iter().map(move |gap| (gap.time.overlap(it.1), it, gap)));
    let mut gaps: Vec<_> = all.collect();
    if gaps.len() > MOST_GAPS {
        gaps.select_nth_unstable_by_key(MOST_GAPS, |&(length, ..)| Reverse(length));
        gaps.truncate(MOST_GAPS);
    }
    gaps.sort_by_key(|&(length, ..)| Reverse(length));
    for (length, &(open, range), gap) in gaps {
        let (run, cause, next) = (&open.run, open.main_cause(gap, range), open.op_after(gap));
        let function = match cause {
            HOST_LATE => open.culprit_of(gap),
            LAUNCHING => open.launch_of(next).map(|launch| launch.slice),
            _ => None,
        };
        let cells = vec![
            time_cell(open, gap.time.start),
            length.into(),
            device_cell(scope, open),
            IDLE_CAUSES[cause].name.into(),
            function.map(|slice| name_at(run, slice)).or((cause == HOST_LATE).then_some(NO_CULPRIT)).map(spoken).into(),
            function.and_then(|slice| own_code_around(run, slice)).map(spoken).into(),
            short_op_name(run, &run.labels[next.label]).into(),
        ];
        listing.add(Line::new(open, open.place_of_gap(gap), cells));
    }
    listing
}

fn blocking_calls(scope: &Scoped) -> Listing {
    let mut listing = Listing::new(vec![
        column("Call", Plain, "A call that waits for the device, on a thread that launches ops"),
        column("Idle after", Duration, "The device's wait for the host after each call, up to the call's length")
            .with_bar()
            .with_sum(),
        column("Blocked", Duration, "The time that the host spent in the calls").with_bar().with_sum(),
        column("Calls", Count, "How often it was called").with_sum(),
        column("Kind", Plain, "A synchronisation, or a copy that is synchronous or uses pageable memory"),
        column("Operator", Plain, "The operator that made the call"),
        column("Under", Plain, "The program's own function around it"),
    ]);
    for site in call_sites(scope) {
        let (open, call) = site.costliest;
        let cells = vec![
            site.call.into(),
            site.cost.into(),
            site.blocked.into(),
            site.count.into(),
            if call.is_copy { "Blocking copy" } else { "Synchronisation" }.into(),
            site.operator.into(),
            site.own_code.map(spoken).into(),
        ];
        listing.add(Line::new(open, open.place_of_slice(call.slice), cells));
    }
    listing
}

/// Each group, with its variants below it where they say more than its own name.
fn groups_with_time(
    groups: &[Group],
    name: ColumnInfo,
    more: Vec<ColumnInfo>,
    cells: fn(&Tally) -> Vec<Cell<'static>>,
) -> Listing {
    let first = [
        name,
        column("Time", Duration, "The sum of the ops' lengths, also where they overlap").with_bar().with_sum(),
        column("Share", Share, "Of the time of all ops"),
    ];
    let mut listing = Listing::new(first.into_iter().chain(more).collect());
    let all = groups.iter().map(|group| group.tally.time).fold(0, i64::saturating_add);
    let line = |name: &str, tally: &Tally| {
        let first = [name.to_owned().into(), tally.time.into(), share_of(tally.time, all).into()];
        let (open, longest) = tally.longest;
        Line::new(open, open.place_of_slice(longest.slice), first.into_iter().chain(cells(tally)).collect())
    };
    for Group { name, tally, variants } in groups {
        let says_more = variants.len() > 1 || !name.contains(&*variants[0].0);
        let variants = variants.iter().filter(|_| says_more);
        let children = variants.map(|(name, tally)| line(if name.is_empty() { "(no shapes)" } else { name }, tally));
        listing.add_with_children(line(name, tally), children);
    }
    listing
}

fn kernels(groups: &[Group]) -> Listing {
    let columns = vec![
        column("Kind", Plain, "Compute, communication or memory"),
        column("Ops", Count, "How often it ran").with_sum(),
        column("Mean", Duration, "Its time over its count"),
        column("Min", Duration, "Its shortest run"),
        column("Max", Duration, "Its longest run"),
        column("Bytes/s", Bytes, "The bytes that it copied or sent, over its time"),
    ];
    let name = column("Kernel", Plain, "Its name without templates. Open a row for the full names");
    groups_with_time(groups, name, columns, |tally| {
        vec![
            tally.longest.1.kind().name().into(),
            tally.ops.into(),
            (tally.time as f64 / tally.ops as f64).into(),
            tally.shortest.into(),
            tally.longest.1.time.duration().into(),
            tally.per_second(tally.bytes).into(),
        ]
    })
}

fn operators(groups: &[Group]) -> Listing {
    let columns = vec![
        column("Calls", Count, "The calls that launched ops"),
        column("Ops", Count, "The ops that they launched").with_sum(),
        column("Per call", Duration, "The device time over the calls"),
        column("TFLOP/s", Count, "Of matrix products: 2MNK operations, over the device time"),
        column(
            "Bytes/s",
            Bytes,
            "The bytes of a product's three matrices, or those copied or sent, over the device time",
        ),
    ];
    let name = column("Operator", Plain, "The innermost operator around the launch. Open a row for its input shapes");
    groups_with_time(groups, name, columns, |tally| {
        vec![
            Some(tally.calls).filter(|&calls| calls > 0).into(),
            tally.ops.into(),
            share_of(tally.time, tally.calls as i64).into(),
            tally.per_second(tally.flops).map(|flops| rounded(flops / 1e12)).into(),
            tally.per_second(tally.bytes).into(),
        ]
    })
}

async fn steps(scope: &Scoped<'_>, pace: &Pace) -> Listing {
    let mut listing = Listing::new(vec![
        column("Step", Plain, "Its number on its device, from 0"),
        device_column(),
        column("Phase", Plain, "Whether its requests were in prefill, in decode, or some in each"),
        column("Requests", Count, "The requests in its batch"),
        column("Tokens", Count, "The tokens that it processed"),
        column("Busy", Duration, "The time that its ops were running").with_bar(),
        column("Idle", Duration, StepMeasure::Idle.meaning()).with_bar(),
        column("Bound by", Plain, "The host, if the device waited for it during a fifth of the step or more"),
        column("Span", Duration, StepMeasure::Span.meaning()),
        column("Ops", Count, "Those launched from its start to the next step's start"),
        column("Host", Duration, "The length of its annotation on the host"),
        column("Annotation", Plain, "The slice that marks it"),
    ]);
    for (done, &(open, range)) in scope.iter().enumerate() {
        for (number, step) in open.steps_in(range) {
            let cells = vec![
                number.into(),
                device_cell(scope, open),
                step.batch.and_then(|batch| Some(batch.phase?.name())).into(),
                step.batch.map(|batch| batch.requests).into(),
                step.batch.and_then(|batch| batch.tokens).into(),
                step.busy.into(),
                step.idle.into(),
                (step.ops > 0).then(|| if step.is_host_bound() { "Host" } else { "Device" }).into(),
                step.span().into(),
                step.ops.into(),
                step.host_time.duration().into(),
                name_at(&open.run, step.annotation).into(),
            ];
            listing.add(Line::new(open, open.place_of_step(step), cells));
            pace.advance(32, done, scope.len()).await;
        }
    }
    listing
}

async fn each_collective(
    devices: &[OpenDevice],
    collectives: &Collectives,
    range: Option<SessionRange>,
    pace: &Pace,
) -> Listing {
    let mut listing = Listing::new(vec![
        column("Start", Time, "When the last rank arrived"),
        column("Collective", Plain, "Its kind, or else its kernel"),
        column("Longest wait", Duration, "How much longer it took the earliest rank than the last")
            .with_bar()
            .with_sum(),
        column("Arrived last", Plain, "The rank whose part was the shortest"),
        column("Transfer", Duration, "The length of the shortest part").with_bar().with_sum(),
        column("Size", Bytes, "The message: its input, or an all-gather's output"),
        column("Bytes/s", Bytes, "The algorithm bandwidth: the size over the transfer time"),
        column(
            "Bus bytes/s",
            Bytes,
            "The bus bandwidth, which compares with a link's speed whatever the number of ranks",
        ),
        column("Ranks", Count, "The ranks whose parts are open"),
        column("Group", Plain, "Its process group"),
    ]);
    let mut found: Vec<_> = collectives.within(devices, range).map(|it| (it, it.last.find(devices))).collect();
    found.sort_by_key(|(_, (open, op))| open.run.shift().to_session(op.time.start));
    for (collective, (open, op)) in found {
        let (run, moved, ranks) = (&open.run, open.transfer_of(op), collectives.parts_of(collective).len() as u32);
        let stated = moved.and_then(|moved| Some((moved.pattern.as_deref()?, moved.bytes)));
        let (pattern, bytes) = stated.or_else(|| annotated_message(run, open.launch_of(op)?.slice)).unzip();
        let (name, bytes) =
            (pattern.map_or_else(|| short_op_name(run, &run.labels[op.label]), Into::into), bytes.flatten());
        let speed = bytes.and_then(|bytes| Some(share_of(bytes.try_into().ok()?, op.time.duration())? * 1e9));
        let factor = bus_factor(&name, moved.and_then(|moved| moved.group_size).unwrap_or(ranks));
        let cells = vec![
            time_cell(open, op.time.start),
            name.into(),
            collective.delay.into(),
            (&*open.title).into(),
            op.time.duration().into(),
            bytes.into(),
            speed.into(),
            speed.zip(factor).map(|(speed, factor)| speed * factor).into(),
            ranks.into(),
            moved.and_then(|moved| moved.group.as_deref()).into(),
        ];
        listing.add(Line::new(open, open.place_of_slice(op.slice), cells));
        pace.advance(32, 0, 1).await;
    }
    listing
}

fn ranks(devices: &[OpenDevice], collectives: &Collectives, range: Option<SessionRange>) -> Listing {
    let mut listing = Listing::new(vec![
        column("Rank", Plain, "Its rank and device"),
        column("Delay caused", Duration, StepMeasure::DelayCaused.meaning()).with_bar().with_sum(),
        column("Times last", Count, "The collectives at which it arrived last").with_sum(),
        column("Waited", Duration, StepMeasure::Wait.meaning()).with_bar(),
    ]);
    let mut standings: Vec<_> = devices.iter().zip(collectives.standings(devices, range)).collect();
    standings.sort_by_key(|(_, standing)| Reverse(standing.caused));
    for (open, standing) in standings.into_iter().filter(|(_, standing)| standing.collectives > 0) {
        let place = standing.worst.map(|worst| open.place_of_slice(worst.last.find(devices).1.slice));
        let cells =
            vec![(&*open.title).into(), standing.caused.into(), standing.times_last.into(), standing.waited.into()];
        listing.add(Line::new(open, place, cells));
    }
    listing
}

/// Without a device in the scope, it is about the one that caused the most delay.
async fn longer_than_peers(devices: &[OpenDevice], collectives: &Collectives, scope: Scope, pace: &Pace) -> Listing {
    let chosen = devices.iter().position(|open| Some(open.id) == scope.device).or_else(|| {
        let standings = collectives.standings(devices, scope.range);
        (0..devices.len()).min_by_key(|&place| Reverse(standings[place].caused))
    });
    let Some(place) = chosen else { return Listing::new(Vec::new()) };
    let mut listing = Listing::new(vec![
        column(
            &format!("Longer on {}", devices[place].title),
            Plain,
            "A kernel, or a host function during which the device was idle",
        ),
        column("Excess", Duration, "How much longer it took on this rank").with_bar(),
        column("This rank", Duration, "Its time on this rank"),
        column("Peers", Duration, "The median of its times on the other ranks"),
    ]);
    for excess in excess(devices, &collectives.jobs, place, scope.range, pace).await {
        let name = if excess.activity == Activity::Host {
            format!("Idle during {}", spoken(&excess.name))
        } else {
            excess.name.clone()
        };
        let cells = vec![name.into(), excess.amount().into(), excess.own.into(), excess.peers.into()];
        listing.add(Line::new(&devices[place], excess.place, cells));
    }
    listing
}
