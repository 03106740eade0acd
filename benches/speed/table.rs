//! Timing, and the rows that come of it.

use std::{
    process::{Command, Stdio},
    sync::LazyLock,
    time::{Duration, Instant},
};

use crate::support::World;

#[derive(Default)]
pub struct Times(pub Vec<Duration>);

impl Times {
    /// In milliseconds.
    fn at(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted[(sorted.len() * percent).div_ceil(100).max(1) - 1].as_secs_f64() * 1000.0
    }

    pub fn median(&self) -> f64 {
        self.at(50)
    }

    pub fn p99(&self) -> f64 {
        self.at(99)
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// The two take turns, so that both meet the same machine. The first rounds only warm it up.
pub fn in_turns(rounds: usize, mut round: impl FnMut(usize) -> (Duration, Duration)) -> (Times, Times) {
    const WARM_UP: usize = 3;
    let (work, baseline) = (0..rounds + WARM_UP).map(&mut round).skip(WARM_UP).unzip();
    (Times(work), Times(baseline))
}

/// From its start to its end, which must be a success.
pub fn process(command: &mut Command, input: &[u8]) -> Duration {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    timed(|| {
        let mut child = command.spawn().unwrap();
        std::io::Write::write_all(&mut child.stdin.take().unwrap(), input).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {output:?}");
    })
}

/// By its full path, as tagout is started, so that neither pays for a search.
pub fn git(world: &World, args: &[&str]) -> Duration {
    static GIT: LazyLock<std::path::PathBuf> = LazyLock::new(|| {
        let folders = std::env::var_os("PATH").unwrap();
        std::env::split_paths(&folders).map(|folder| folder.join("git")).find(|git| git.is_file()).unwrap()
    });
    process(world.command(&*GIT).args(args), b"")
}

pub fn heading() {
    println!("| Work | Median, ms | p99, ms | Baseline | Its median, ms | Ratio | Target |");
    println!("|---|--:|--:|---|--:|--:|--:|");
}

pub fn row(work: &str, times: &Times, baseline: &str, base: f64, target: f64) {
    row_with_ratio(work, times, baseline, base, times.median() / base, target);
}

pub fn row_with_ratio(work: &str, times: &Times, baseline: &str, base: f64, ratio: f64, target: f64) {
    let (median, p99, verdict) = (times.median(), times.p99(), if ratio <= target { "" } else { ", missed" });
    println!("| {work} | {median:.2} | {p99:.2} | {baseline} | {base:.2} | {ratio:.2} | {target}{verdict} |");
}
