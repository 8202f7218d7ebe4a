//! Tells a profile from other protobuf files. It has no mark of its own, and its fields come in any order.

use super::{COMMENT, FUNCTION, LOCATION, MAPPING, PERIOD_TYPE, SAMPLE, SAMPLE_TYPE, STRING};
use crate::input::HEAD_BYTES;
use crate::protobuf::{Fields, Wire};

/// So many fields of the right shape are no accident.
const CONVINCING_FIELDS: usize = 16;

pub fn recognises(head: &[u8]) -> bool {
    let mut fields = Fields::new(head);
    let (mut has_types, mut count) = (false, 0);
    let is_sound = fields.all(|(number, value)| {
        count += 1;
        has_types |= matches!(number, SAMPLE_TYPE | PERIOD_TYPE) && !value.bytes().is_empty();
        match (number, value) {
            (SAMPLE_TYPE | PERIOD_TYPE, Wire::Bytes(_)) => {
                has_only(value, |field| matches!(field, (1 | 2, Wire::Varint(_))))
            }
            (SAMPLE, Wire::Bytes(_)) => has_only(value, |field| matches!(field, (1..=3, _))),
            (MAPPING | FUNCTION, Wire::Bytes(_)) => has_only(value, |field| matches!(field, (_, Wire::Varint(_)))),
            (LOCATION, Wire::Bytes(_)) => has_only(value, |field| matches!(field, (_, Wire::Varint(_)) | (4, _))),
            (STRING | COMMENT, Wire::Bytes(_)) | (7..=15, Wire::Varint(_)) => true,
            // A later version of the format may add fields.
            _ => number > 15 && has_types,
        }
    });
    let types_may_follow = count >= CONVINCING_FIELDS && head.iter().any(|&byte| byte < b'\t');
    is_sound && (has_types || types_may_follow) && fields.rest().len() < HEAD_BYTES / 2
}

fn has_only(message: Wire, is_allowed: impl FnMut((u32, Wire)) -> bool) -> bool {
    let mut fields = message.fields();
    fields.all(is_allowed) && fields.rest().is_empty()
}
