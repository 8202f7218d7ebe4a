//! `meta.json`, and the three layouts of a link's counts.

use tracedrop_base::mesh::{Classes, MeshSize, TRANSFERS};
use tracedrop_json::Value;

use crate::error::{Error, Result};

const MOST_BUCKETS_OR_CHANNELS: i64 = 256;

pub struct Meta {
    pub size: MeshSize,
    pub frame_ns: i64,
    pub frame_count: u32,
    /// Tracedrop's own export says so of flits whose type was not recorded.
    is_untyped: bool,
    hops_per_bucket: i64,
    buckets: usize,
    channels: Vec<String>,
}

pub fn is_meta(head: &[u8]) -> bool {
    ["width", "height", "slice", "elapse"].iter().all(|key| Value::new(head).get(key).is_some())
}

impl Meta {
    pub fn parse(json: Value) -> Result<Self> {
        let refuse = |what: &str| Error::Unreadable(format!("it is the meta.json of a meshmetrics folder, but {what}"));
        let integer = |key| json.get(key).and_then(Value::integer);
        let size = MeshSize::new(integer("width").unwrap_or(0), integer("height").unwrap_or(0))
            .ok_or_else(|| refuse(&format!("its width and height are not from 1 to {}", MeshSize::LONGEST_SIDE)))?;
        // Forks for RTL simulations give cycles and no clock. A cycle is drawn as a nanosecond. The tracer gives
        // seconds, always with nine decimals.
        let has_nine_decimals = |slice: Value| slice.text().split_once('.').is_some_and(|(_, rest)| rest.len() == 9);
        let slice = json.get("slice").and_then(Value::real).unwrap_or(0.0);
        let is_seconds = slice < 1.0 || json.get("slice").is_some_and(has_nine_decimals);
        let frame_ns = Some(if is_seconds { slice * 1e9 } else { slice }.round())
            .filter(|&frame| frame >= 1.0)
            .ok_or_else(|| refuse("its slice is no time of a nanosecond or more"))?;
        let frame_count = integer("elapse").and_then(|count| u32::try_from(count).ok());
        let count = |key, default| match integer(key).unwrap_or(default) {
            count @ 0..=MOST_BUCKETS_OR_CHANNELS => Ok(count as usize),
            _ => Err(refuse(&format!("its {key} is not from 1 to {MOST_BUCKETS_OR_CHANNELS}"))),
        };
        Ok(Self {
            size,
            frame_ns: frame_ns as i64,
            frame_count: frame_count.ok_or_else(|| refuse("its elapse is no number of frames"))?,
            is_untyped: json.get("types").is_some_and(|types| types.text() == "unknown"),
            hops_per_bucket: integer("hops_per_unit").unwrap_or(1).clamp(1, 1 << 20),
            buckets: count("num_hop_units", 4)?.max(1),
            channels: (0..count("num_channels", 0)?).map(|channel| channel_name(json, channel)).collect(),
        })
    }

    /// The layout in which a link has `length` counts.
    pub fn classes(&self, length: usize) -> Option<Classes> {
        let first = if self.is_untyped { Classes::of_tracer_without_types() } else { Classes::of_tracer() };
        let hops = |bucket| match (bucket * self.hops_per_bucket, self.hops_per_bucket) {
            (from, 1) => format!("{from} hops"),
            (from, count) => format!("{from}–{} hops", from + count - 1),
        };
        let second = Classes {
            transfers: TRANSFERS.map(str::to_owned).into(),
            hop_buckets: (0..self.buckets as i64).map(hops).collect(),
            ..first.clone()
        };
        // Only the four memory messages.
        let third = Classes { types: first.types[2..6].to_vec(), channels: self.channels.clone(), ..second.clone() };
        [third, second, first].into_iter().find(|classes| classes.count() == length)
    }
}

/// With its number, since filters go by name and labels may repeat, and with its group.
fn channel_name(meta: Value, channel: usize) -> String {
    let list = |value: Value<'_>, key| {
        value.get(key).into_iter().flat_map(Value::items).any(|member| member.integer() == Some(channel as i64))
    };
    let label = meta.get("channel_labels").and_then(|labels| labels.items().nth(channel));
    let group = meta.get("channel_groups").and_then(|groups| groups.items().find(|&group| list(group, "channels")));
    let words = [group.and_then(|group| group.get("name")), label].into_iter().flatten().map(Value::text);
    words.fold(channel.to_string(), |name, word| format!("{name} · {word}"))
}
