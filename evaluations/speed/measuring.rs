//! Measures the time and memory of processes, and takes medians over several rounds.

use std::{
    fs,
    io::Read,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

/// Runs `round` so many times, and returns the median of each figure that it gives.
///
/// The figures that are compared are taken in turns, so that a busy moment hits all alike.
pub fn medians<const N: usize>(
    round_count: usize,
    mut round: impl FnMut() -> [f64; N],
) -> [f64; N] {
    let rounds: Vec<[f64; N]> = (0..round_count).map(|_| round()).collect();
    std::array::from_fn(|figure| {
        let mut values: Vec<f64> = rounds.iter().map(|round| round[figure]).collect();
        values.sort_by(f64::total_cmp);
        values[round_count / 2]
    })
}

/// Runs a command and returns its milliseconds. Its stdout must have the text `expected`.
pub fn run_millis(command: &mut Command, expected: &str) -> f64 {
    let start = Instant::now();
    let output = command.output().unwrap();
    let millis = start.elapsed().as_secs_f64() * 1e3;
    assert!(
        String::from_utf8_lossy(&output.stdout).contains(expected),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    millis
}

/// Does what [`run_millis`] does, and also returns the most megabytes that the process has had.
pub fn run_millis_and_peak(command: &mut Command, expected: &str) -> [f64; 2] {
    let start = Instant::now();
    let mut process = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut stdout = process.stdout.take().unwrap();
    let reader = thread::spawn(move || {
        let mut printed = String::new();
        stdout.read_to_string(&mut printed).map(|_| printed)
    });
    let mut peak = 0.0;
    while process.try_wait().unwrap().is_none() {
        peak = peak_megabytes(&process).unwrap_or(peak);
        thread::sleep(Duration::from_millis(1));
    }
    let millis = start.elapsed().as_secs_f64() * 1e3;
    assert!(
        reader.join().unwrap().unwrap().contains(expected),
        "{command:?}"
    );
    [millis, peak]
}

pub fn folder_megabytes(folder: &Path) -> f64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    let sizes = files.filter_map(|file| fs::metadata(file.path()).ok());
    megabytes(sizes.map(|metadata| metadata.len()).sum())
}

pub fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / 1e6
}

/// Returns the CPU time of all the child processes that have ended so far.
pub fn children_cpu_seconds() -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    // The children's user and system time are fields 16 and 17. The program's name is field 2.
    let after_name = stat.rsplit_once(") ").unwrap().1;
    let ticks = after_name.split(' ').skip(13).take(2);
    ticks
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum::<f64>()
        / TICKS_PER_SECOND
}

/// Returns the memory that a running process has now.
pub fn resident_megabytes(process: &Child) -> f64 {
    status_megabytes(process, "VmRSS:").unwrap()
}

/// Returns the most memory that a process has had, or `None` if it has ended.
pub fn peak_megabytes(process: &Child) -> Option<f64> {
    status_megabytes(process, "VmHWM:")
}

/// Reads the line that starts with `key` in the kernel's status of a process.
fn status_megabytes(process: &Child, key: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(key))?;
    let kilobytes: f64 = value.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(kilobytes / 1024.0)
}
