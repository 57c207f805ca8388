//! Prints the figures as a Markdown table.

use std::time::Duration;

use crate::support::World;

pub fn start(world: &World) {
    let git = world.at("home").git(&["--version"]);
    let cores = std::thread::available_parallelism().unwrap();
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(std::env::consts::ARCH, |(_, name)| name);
    println!("On {}, {cores} cores of {model}, with {git}:\n", std::env::consts::OS);
    println!("| Work | Measured | Baseline | Ratio |\n|---|---|---|---|");
}

pub fn ratio((work, time): (&str, Duration), (baseline, its_time): (&str, Duration)) {
    let ratio = match time.div_duration_f64(its_time) {
        less @ ..0.9 => format!("{:.1}× faster", less.recip()),
        ratio => format!("{ratio:.2}×"),
    };
    println!("| {work} | {time:.2?} | {baseline}: {its_time:.2?} | {ratio} |");
}

pub fn amount(work: &str, amount: impl std::fmt::Display) {
    println!("| {work} | {amount} | | |");
}
