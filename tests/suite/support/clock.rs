//! Runs the binary at another time, with libfaketime.

use super::{Setup, fixtures::HOUR, hours_ago};

/// Where Debian installs the library. The loader expands `$LIB`. The program `faketime` could tell
/// the path, but it fails whenever a killed process with its number has left a semaphore behind.
const LIBFAKETIME: &str = "/usr/$LIB/faketime/libfaketimeMT.so.1";

/// Sets the clock of the binary, and of nothing else, to `time`.
pub fn with_clock_at(setup: Setup, time: i64) -> Setup {
    let setup = setup
        .set("LD_PRELOAD", LIBFAKETIME)
        .set("FAKETIME", &format!("{:+}", (time - hours_ago(0)) / 1000))
        .set("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    let shown = setup.command("date").arg("+%s").output().unwrap().stdout;
    let seconds: i64 = String::from_utf8(shown).unwrap().trim().parse().unwrap();
    assert!((seconds * 1000 - time).abs() < HOUR, "install faketime");
    setup
}
