use super::*;
use crate::support::*;

#[test]
fn a_counters_value_is_of_the_time_before_it_unless_it_says_otherwise() {
    let counters =
        [nested(1, &[number(1, 1), text(2, "busy")]), nested(1, &[number(1, 2), text(2, "clock"), number(11, 2)])];
    let values = |ts, value| {
        let both = [1, 2].map(|id| nested(2, &[number(1, id), number(2, value)]));
        packet(&[number(8, ts), nested(52, &both)])
    };
    let trace = open([values(1000, 5), values(2000, 6), packet(&[nested(52, &[nested(1, &counters)])])].concat());
    let mut lines = outline(&trace).chunks(3).map(|track| track.join(" ")).collect::<Vec<_>>();
    lines.sort();
    assert_eq!(lines, ["busy: 1 = 6 2 = NaN", "clock: 1 = 5 2 = 6"]);
    assert_eq!(problems(&trace), NONE);
}

#[test]
fn stages_lie_in_their_queue_and_do_not_nest() {
    let names =
        nested(12, &[nested(24, &[number(1, 1), text(2, "compute")]), nested(24, &[number(1, 2), text(2, "blur")])]);
    let stage = |ts, dur| {
        packet(&[
            number(8, ts),
            nested(53, &[number(1, ts), number(2, dur), number(13, 1), number(14, 2), number(11, 1)]),
        ])
    };
    let trace = open([packet(&[names]), stage(1000, 5000), stage(2000, 1000)].concat());
    assert_eq!(outline(&trace), ["GPU 1 / compute:", "blur 1..6", "blur 2..3"]);
}
