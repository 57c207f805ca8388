//! Makes a screen the same on every run, for a snapshot.

/// Replaces paths, times, durations and ids in the snapshots that are taken while the result
/// lives: `let _filters = screen_filters();`, then `insta::assert_snapshot!(outcome)`.
#[must_use]
pub fn screen_filters() -> impl Sized {
    let mut settings = insta::Settings::clone_current();
    for (pattern, replacement) in [
        (r"/\S*/\.tmp\w{6}", "[world]"),
        (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?", "[date]"),
        (r"\b(\d+m ?)?\d+(\.\d+)?m?s\b", "[time]"),
        (r"\b[0-9a-f]{7,64}\b", "[id]"),
        (r"\bprocess \d+", "process [pid]"),
    ] {
        settings.add_filter(pattern, replacement);
    }
    settings.bind_to_scope()
}

#[test]
fn a_screen_loses_what_differs_between_runs() {
    let _filters = screen_filters();
    let screen = "5fb0c15be7 passed 0.3s at 2026-01-01T10:00:00Z, /tmp/.tmpAb12Cd/repo/test.log";
    insta::assert_snapshot!(screen, @"[id] passed [time] at [date], [world]/repo/test.log");
}
