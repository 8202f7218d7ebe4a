//! What can be wrong in a Chrome trace, and what is done about it.

use tracedrop_model::ProblemKind;

macro_rules! problems {
    ($($constant:ident $name:literal $message:literal;)*) => {$(
        pub const $constant: ProblemKind = ProblemKind { name: $name, message: $message };
    )*};
}

problems! {
    MALFORMED_EVENT "malformed_event" "An event is not valid JSON. It was skipped.";
    UNESCAPED_QUOTE "unescaped_quote" "A text in an event holds quotes that are not escaped. They were read as part of the text.";
    CUT_OFF "cut_off" "The file ends in the middle of an event or a value. Only that one was dropped.";
    STRAY_TEXT "stray_text" "There is text outside the trace's JSON. It was skipped.";
    MISSING_PHASE "missing_phase" "An event has no \"ph\". It was skipped.";
    UNKNOWN_PHASE "unsupported_phase" "Events such as memory dumps, contexts and id links are not shown.";
    BAD_TIMESTAMP "bad_timestamp" "An event's \"ts\" is missing, no number, or too large to be microseconds. It was skipped.";
    BAD_DURATION "bad_duration" "An event's \"dur\" is no finite number of microseconds. The slice is taken as unfinished.";
    NEGATIVE_DURATION "negative_duration" "An event's \"dur\" is negative. The slice was given length 0.";
    DATE_AS_DURATION "date_as_duration" "An event at time 0 has a date as its \"dur\", so its start is not known. The slice was given length 0.";
    MISSING_ID "missing_id" "A flow or async event has no id. It was skipped.";
    BAD_COUNTER_VALUE "bad_counter_value" "A counter's value is missing or no number. It was skipped.";
    STRAY_FLOW_EVENT "stray_flow_event" "A request seen only once left a flow point with no phase of its own. It was skipped.";
}
