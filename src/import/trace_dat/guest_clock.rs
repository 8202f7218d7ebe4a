//! The corrections that put a virtual machine's events on its host's clock (`trace-cmd record -A`).
//!
//! The layout is that of `TRACECMD_OPTION_TIME_SHIFT` in trace-cmd's lib/trace-cmd/trace-input.c.

use std::io::{self, Read};

use crate::kernel::Cursor;

const INTERPOLATES: u64 = 1;

/// What was measured at one moment of the guest's clock.
#[derive(Clone, Copy)]
struct Measurement {
    time: i64,
    offset: i64,
    /// A fixed-point number, with `fraction_bits` after the point.
    scale: i64,
    fraction_bits: u64,
}

#[derive(Default)]
pub struct GuestClock {
    interpolates: bool,
    /// By CPU, and then by time.
    cpus: Vec<Vec<Measurement>>,
}

impl GuestClock {
    pub fn read(option: &mut Cursor<impl Read>) -> io::Result<Self> {
        let (_host_trace, flags) = (option.number(8)?, option.number(4)?);
        let mut cpus = Vec::new();
        for _ in 0..option.number(4)? {
            let count = option.number(4)?;
            let mut column = || (0..count).map(|_| option.number(8).map(u64::cast_signed)).collect();
            let [times, offsets, scales]: [io::Result<Vec<i64>>; 3] = [column(), column(), column()];
            let rows = times?.into_iter().zip(offsets?).zip(scales?);
            let rows = rows.map(|((time, offset), scale)| Measurement { time, offset, scale, fraction_bits: 0 });
            cpus.push(rows.collect::<Vec<_>>());
        }
        // Older files end before these.
        cpus.iter_mut().flatten().for_each(|row| row.fraction_bits = option.number(8).unwrap_or(0).min(63));
        for rows in &mut cpus {
            rows.sort_by_key(|row| row.time);
            rows.dedup_by_key(|row| row.time);
        }
        Ok(Self { interpolates: flags & INTERPOLATES != 0, cpus })
    }

    /// The host's reading at the guest's. It rounds as trace-cmd does, so that both give the same nanosecond.
    #[inline]
    pub fn on_host(&self, cpu: u16, clock: u64) -> Option<u64> {
        let guest = i128::from(clock);
        let host = match self.cpus.get(usize::from(cpu)).map_or(&[][..], Vec::as_slice) {
            [] => return Some(clock),
            [only] => guest + i128::from(only.offset),
            rows => {
                let next = rows.partition_point(|row| i128::from(row.time) <= guest).clamp(1, rows.len() - 1);
                let (before, after) = (rows[next - 1], rows[next]);
                let span = i128::from(after.time) - i128::from(before.time);
                let drift = if self.interpolates { i128::from(after.offset) - i128::from(before.offset) } else { 0 };
                let share = (guest - i128::from(before.time)).checked_mul(drift)?.checked_add(span / 2)? / span;
                ((guest * i128::from(before.scale)) >> before.fraction_bits)
                    .checked_add(share)?
                    .checked_add(before.offset.into())?
            }
        };
        host.try_into().ok()
    }
}
