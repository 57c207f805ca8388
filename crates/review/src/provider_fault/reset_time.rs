//! Finds when a limit ends, in each of the ways that agents and providers write it.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::Regex;

const AMOUNT: &str = r"([0-9]+(?:\.[0-9]+)?) ?(ms|milliseconds?|[dhms][a-z]*)";
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// A time of day is rounded and clocks differ, so one that has just passed does not mean tomorrow.
const JUST_PASSED: SignedDuration = SignedDuration::from_mins(5);

/// `None` unless it is still to come. `now` is in the local zone.
pub(super) fn find(said: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let after_delay = || now.timestamp().checked_add(delay(said)?).ok();
    let time = epoch(said).or_else(after_delay).or_else(|| time_of_day(said, now));
    time.filter(|time| *time > now.timestamp())
}

fn pattern(words: &str) -> Regex {
    Regex::new(&format!("(?i){words}")).expect("the pattern is valid")
}

fn epoch(said: &str) -> Option<Timestamp> {
    static EPOCH: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?:limit reached\||"resets_at": ?)([0-9]+)"#));
    Timestamp::from_second(EPOCH.captures(said)?[1].parse().ok()?).ok()
}

/// "try again in 2 days 17 hours", "reset after 1h2m3s" or "Retry-After: 8".
fn delay(said: &str) -> Option<Duration> {
    static DELAY: LazyLock<Regex> = LazyLock::new(|| {
        let amounts = format!(r"(?:{AMOUNT},?\s*(?:and )?)+");
        pattern(&format!(
            r"(?:again|retry|resets?) (?:in|after) (?<amounts>{amounts})|retry-after\W{{1,4}}(?<seconds>[0-9]+)"
        ))
    });
    static PART: LazyLock<Regex> = LazyLock::new(|| pattern(AMOUNT));
    let found = DELAY.captures(said)?;
    let Some(amounts) = found.name("amounts") else {
        return found["seconds"].parse().ok().map(Duration::from_secs);
    };
    let units = [("ms", 0.001), ("mil", 0.001), ("s", 1.), ("m", 60.), ("h", 3600.), ("d", 86400.)];
    let parts = PART.captures_iter(amounts.as_str()).map(|part| {
        let (_, seconds) =
            units.iter().find(|(unit, _)| part[2].to_lowercase().starts_with(unit))?;
        Some(part[1].parse::<f64>().ok()? * seconds)
    });
    Duration::try_from_secs_f64(parts.sum::<Option<f64>>()?).ok()
}

/// "resets 5pm", "resets Feb 16, 11am (Europe/Berlin)" or "try again at Jan 4th, 2027 10:11 PM".
fn time_of_day(said: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        let date =
            r"(?<month>[a-z]{3}) (?<day>[0-9]+)[a-z]{0,2},? (?:(?<year>[0-9]{4}),? )?(?:at )?";
        let time = r"(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2}))?\s?(?<half>[ap])m";
        pattern(&format!(r"(?:resets?|again) (?:at )?(?:{date})?{time}(?: \((?<zone>[\w/+-]+)\))?"))
    });
    let found = TIME.captures(said)?;
    let number = |name| found.name(name).and_then(|it| it.as_str().parse::<i8>().ok());
    let hour = number("hour")? % 12 + if found["half"].eq_ignore_ascii_case("p") { 12 } else { 0 };
    let time = Time::new(hour, number("minute").unwrap_or(0), 0, 0).ok()?;
    let zone = found.name("zone").and_then(|name| TimeZone::get(name.as_str()).ok());
    let zone = zone.unwrap_or_else(|| now.time_zone().clone());

    let today = now.with_time_zone(zone.clone()).date();
    let dates = match found.name("month") {
        None => [Some(today), today.tomorrow().ok()],
        Some(name) => {
            let (month, _) =
                (1..).zip(MONTHS).find(|it| name.as_str().eq_ignore_ascii_case(it.1))?;
            let year = found.name("year").and_then(|it| it.as_str().parse().ok());
            [today.year(), today.year() + 1]
                .map(|near| Date::new(year.unwrap_or(near), month, number("day")?).ok())
        }
    };
    let times = dates.into_iter().flatten().map(|date| zone.to_timestamp(date.to_datetime(time)));
    times.flatten().find(|time| now.timestamp().duration_since(*time) < JUST_PASSED)
}

#[test]
fn each_way_of_naming_the_time_is_read() {
    let now = "2026-12-31T13:02:00+01:00[Europe/Berlin]".parse().unwrap();
    for (said, expected) in [
        ("Claude AI usage limit reached|1798722000", "2026-12-31T13:00:00Z"),
        ("You're out of extra usage · resets 5pm", "2026-12-31T16:00:00Z"),
        ("resets 12am", "2026-12-31T23:00:00Z"),
        ("resets 8:30pm (Asia/Tokyo)", "2027-01-01T11:30:00Z"),
        ("resets Feb 16, 11am (Europe/London)", "2027-02-16T11:00:00Z"),
        ("or try again at 8:11 AM.", "2027-01-01T07:11:00Z"),
        ("or try again at Jan 4th, 2027 10:11 PM.", "2027-01-04T21:11:00Z"),
        ("or try again in 2 days 17 hours 14 minutes.", "2027-01-03T05:16:00Z"),
        ("Please retry in 34.5s.", "2026-12-31T12:02:34.5Z"),
        ("Please try again in 250ms.", "2026-12-31T12:02:00.25Z"),
        ("Your quota will reset after 1h2m3s.", "2026-12-31T13:04:03Z"),
        ("Retry-After: 8", "2026-12-31T12:02:08Z"),
    ] {
        assert_eq!(find(said, &now), Some(expected.parse().unwrap()), "{said}");
    }
    for said in ["resets 1pm", "limit reached|5", "try again in a moment", "resets 5:99pm"] {
        assert_eq!(find(said, &now), None, "{said}");
    }
}
