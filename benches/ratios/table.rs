//! Prints each figure beside its bar.

use std::time::Duration;

use crate::support::World;

#[derive(Clone, Copy)]
pub enum Bar {
    /// Times the baseline, at most.
    Within(f64),
    /// Times faster than the baseline, at least.
    Faster(f64),
}

pub struct Table {
    pub all_met: bool,
}

impl Table {
    pub fn start(world: &World) -> Self {
        let git = world.at("home").git(&["--version"]);
        let cores = std::thread::available_parallelism().unwrap();
        let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
        let model = model.map_or(std::env::consts::ARCH, |(_, name)| name);
        println!("On {}, {cores} cores of {model}, with {git}:\n", std::env::consts::OS);
        println!(
            "| Work | Measured | Baseline | Ratio | Bar | Result |\n|---|---|---|---|---|---|"
        );
        Self { all_met: true }
    }

    pub fn ratio(&mut self, work: (&str, Duration), baseline: (&str, Duration), bar: Bar) {
        let ratio = work.1.div_duration_f64(baseline.1);
        let (ratio, bar, met) = match bar {
            Bar::Within(most) => {
                (format!("{ratio:.2}×"), format!("at most {most}×"), ratio <= most)
            }
            Bar::Faster(least) => {
                let faster = ratio.recip();
                (
                    format!("{faster:.1}× faster"),
                    format!("at least {least}× faster"),
                    faster >= least,
                )
            }
        };
        let baseline = format!("{}: {:.2?}", baseline.0, baseline.1);
        self.row([work.0, &format!("{:.2?}", work.1), &baseline, &ratio, &bar], met);
    }

    pub fn amount(&mut self, work: &str, amount: u64, most: u64, unit: &str) {
        let (measured, bar) = (format!("{amount}{unit}"), format!("at most {most}{unit}"));
        self.row([work, &measured, "", "", &bar], amount <= most);
    }

    fn row(&mut self, cells: [&str; 5], met: bool) {
        self.all_met &= met;
        println!("| {} | {} |", cells.join(" | "), if met { "met" } else { "**missed**" });
    }
}
