//! Times whole processes.

use std::fs::File;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::support::Checkout;

/// Takes the works in turn, so that a busy moment slows them alike, and gives each one's median.
/// The first turn only warms the caches.
pub fn medians<const N: usize>(turns: usize, works: [&dyn Fn() -> Duration; N]) -> [Duration; N] {
    let turns: Vec<_> = (0..=turns).map(|_| works.map(|work| work())).collect();
    std::array::from_fn(|work| {
        let mut times: Vec<_> = turns[1..].iter().map(|turn| turn[work]).collect();
        times.sort();
        times[times.len() / 2]
    })
}

pub struct Cost {
    pub time: Duration,
    /// The peak memory of the process or of any one child, in megabytes.
    pub peak_memory: u64,
}

/// The command must succeed.
pub fn cost(at: &Checkout, mut command: Command) -> Cost {
    let errors = File::create(at.world.path("errors")).unwrap();
    command.stdout(Stdio::null()).stderr(errors);
    let start = Instant::now();
    let ended = command.spawn().unwrap().wait4().unwrap();
    let time = start.elapsed();
    assert!(ended.status.success(), "{command:?}: {}\n{}", ended.status, at.world.read("errors"));
    Cost { time, peak_memory: ended.rusage.maxrss.div_ceil(1_000_000) }
}

pub fn time(at: &Checkout, program: &str, args: &[&str]) -> Duration {
    cost(at, at.command(program, args)).time
}

pub fn time_with_input(at: &Checkout, program: &str, args: &[&str], input: &str) -> Duration {
    let mut command = at.command(program, args);
    command.stdin(File::open(at.world.write("input", input)).unwrap());
    cost(at, command).time
}
