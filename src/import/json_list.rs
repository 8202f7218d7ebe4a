//! The items of a JSON file that is one array, however long.

use tracedrop_json::Value;
use tracedrop_json::scan::{self, Stop};
use tracedrop_model::{ProblemKind, Problems};

use crate::json_start::json_in;
use crate::window::Window;

const LONGEST_ITEM: usize = 16 << 20;

const MALFORMED_ITEM: ProblemKind = ProblemKind {
    name: "malformed_item",
    message: "An item of the list is not valid JSON, or is cut off. The rest of its line was skipped.",
};

/// As much of the first item as `head` holds, if it is an object in an array.
pub fn first_object(head: &[u8]) -> Option<Value<'_>> {
    let inside = json_in(head).strip_prefix(b"[")?.trim_ascii_start();
    inside.starts_with(b"{").then(|| Value::new(inside))
}

/// Calls `visit` with each object and its offset. Returns whether the array was whole and sound.
pub async fn read_objects(mut window: Window<'_>, problems: &mut Problems, mut visit: impl FnMut(Value, u64)) -> bool {
    let (mut is_sound, mut is_closed) = (true, false);
    loop {
        let (bytes, offset) = (window.bytes(), window.offset());
        let Ok((first, start)) = scan::item(bytes, 0) else {
            window.consume(bytes.len());
            if window.fill().await { continue } else { break }
        };
        is_closed = first == b']';
        let end = match first {
            b'[' | b']' => Ok(start + 1),
            b'{' => {
                scan::value(bytes, start).inspect(|&end| visit(Value::new(&bytes[start..end]), offset + start as u64))
            }
            _ => Err(Stop::Malformed),
        };
        let may_grow = end == Err(Stop::Incomplete) && bytes.len() < LONGEST_ITEM;
        match end {
            Ok(end) => window.consume(end),
            Err(_) if may_grow && window.fill().await => {}
            Err(_) => {
                is_sound = false;
                problems.add(MALFORMED_ITEM, offset + start as u64);
                let rest = &window.bytes()[start..];
                window.consume(start + memchr::memchr(b'\n', rest).unwrap_or(rest.len()));
            }
        }
    }
    window.report_damage(problems);
    is_sound && is_closed
}
