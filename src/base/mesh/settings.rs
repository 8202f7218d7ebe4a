//! What a trace does not say about its mesh.

use super::MeshSize;
use crate::format::parse_time;
use crate::{Failure, Settings};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MeshSettings {
    pub size: Option<MeshSize>,
    pub frame_ns: Option<i64>,
    pub window: Option<Window>,
    /// The flits that a link can carry in a nanosecond.
    pub link_rate: Option<f64>,
}

/// Nanoseconds of simulated time, both ends included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    pub start: Option<i64>,
    pub end: Option<i64>,
}

impl MeshSettings {
    pub const KEYS: [&str; 4] = ["mesh", "frame", "window", "link_rate"];

    pub fn parse(settings: &Settings) -> Result<Self, Failure> {
        fn read<T>(
            settings: &Settings,
            key: &str,
            parse: fn(&str) -> Option<T>,
            form: &str,
        ) -> Result<Option<T>, Failure> {
            let refuse = |text| Failure::new(format!("The setting {key}={text} is not valid: it takes {form}."));
            settings
                .get(key)
                .filter(|text| !text.is_empty())
                .map(|text| parse(text.trim()).ok_or_else(|| refuse(text)))
                .transpose()
        }
        let sides = format!("WIDTHxHEIGHT, such as 8x4, with sides from 1 to {}", MeshSize::LONGEST_SIDE);
        let length = "a whole number of nanoseconds from 1ns on, with its unit, such as 500ns or 2.5us";
        let range = "START..END in whole nanoseconds, with units and START before END, such as 3us..6us; either may be left out";
        let rate = "the flits that a link can carry in a nanosecond, such as 1 or 2.5";
        Ok(Self {
            size: read(settings, "mesh", size, &sides)?,
            frame_ns: read(settings, "frame", |text| time(text).filter(|&frame| frame > 0), length)?,
            window: read(settings, "window", window, range)?,
            link_rate: read(
                settings,
                "link_rate",
                |text| text.parse().ok().filter(|rate| (1e-9..1e9).contains(rate)),
                rate,
            )?,
        })
    }
}

fn size(text: &str) -> Option<MeshSize> {
    let (width, height) = text.split_once(['x', 'X', '×'])?;
    MeshSize::new(width.trim().parse().ok()?, height.trim().parse().ok()?)
}

/// Akita's flags are in seconds and our tables in nanoseconds, so a bare number would be a guess.
fn time(text: &str) -> Option<i64> {
    let Some(unit_start) = text.find(char::is_alphabetic) else { return (text == "0").then_some(0) };
    let (number, unit) = text.split_at(unit_start);
    let decimals = number.trim().split_once('.').map_or(0, |(_, fraction)| fraction.trim_end_matches('0').len());
    let is_whole = parse_time(&format!("1{unit}"))? % 10_i64.checked_pow(decimals as u32)? == 0;
    parse_time(text).filter(|&time| time >= 0 && is_whole)
}

fn window(text: &str) -> Option<Window> {
    let bound = |text: &str| if text.trim().is_empty() { Some(None) } else { time(text.trim()).map(Some) };
    let (start, end) = text.split_once("..")?;
    let (start, end) = (bound(start)?, bound(end)?);
    end.is_none_or(|end| start.unwrap_or(0) < end).then_some(Window { start, end })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(key: &str, value: &str) -> Result<MeshSettings, Failure> {
        MeshSettings::parse(&[(key.to_owned(), value.to_owned())].into())
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        assert_eq!(parse("mesh", "3 × 2").unwrap().size, Some(MeshSize { width: 3, height: 2 }));
        assert_eq!(parse("frame", "0.5 µs").unwrap().frame_ns, Some(500));
        assert_eq!(parse("frame", "2.0ns").unwrap().frame_ns, Some(2));
        assert_eq!(parse("window", "3us..6us").unwrap().window, Some(Window { start: Some(3000), end: Some(6000) }));
        assert_eq!(parse("window", ".. 1ms").unwrap().window, Some(Window { start: None, end: Some(1_000_000) }));
    }

    #[test]
    fn a_bad_value_is_named_with_its_key() {
        for setting in [
            "mesh=8",
            "mesh=0x4",
            "frame=0us",
            "frame=1e-6",
            "frame=5",
            "frame=1.5ns",
            "window=6us..3us",
            "link_rate=NaN",
        ] {
            let (key, value) = setting.split_once('=').unwrap();
            assert!(parse(key, value).unwrap_err().message.contains(setting));
        }
    }
}
