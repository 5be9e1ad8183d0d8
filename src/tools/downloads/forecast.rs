//! Works out how long a download will still take, from what one waiting call sees of it.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{feeds::sync::DownloadProgress, model::Ecosystem};

/// A rate is believed once it has been observed for this long.
const MIN_OBSERVATION: Duration = Duration::from_secs(2);
/// This leaves time to load an archive that has arrived.
const MARGIN: Duration = Duration::from_secs(5);
const WAIT_IF_UNKNOWN: Duration = Duration::from_secs(30);
const BYTES_PER_MEGABYTE: f64 = 1e6;

#[derive(Clone, Copy)]
struct Sample {
    progress: DownloadProgress,
    at: Instant,
}

/// The progress of the download of one ecosystem's advisories.
pub struct Forecast {
    ecosystem: Ecosystem,
    /// The first sample since the bytes began to count up, as they do anew when loading begins.
    first: Sample,
    latest: Sample,
}

impl Forecast {
    pub fn new(ecosystem: Ecosystem, progress: DownloadProgress, at: Instant) -> Self {
        let sample = Sample { progress, at };
        Self {
            ecosystem,
            first: sample,
            latest: sample,
        }
    }

    pub fn observe(&mut self, progress: DownloadProgress, at: Instant) {
        let before = self.latest.progress;
        self.latest = Sample { progress, at };
        // A resumed download starts with a leap, which comes with the file's size.
        let has_restarted = progress.is_loading != before.is_loading
            || progress.total_bytes != before.total_bytes
            || progress.bytes < before.bytes;
        if has_restarted {
            self.first = self.latest;
        }
    }

    /// Returns the time until the download or the loading ends, or `None` if that is not known.
    pub fn time_left(&self) -> Option<Duration> {
        let observed = self.latest.at - self.first.at;
        let progress = self.latest.progress;
        let gained = progress.bytes - self.first.progress.bytes;
        if observed < MIN_OBSERVATION || gained == 0 {
            return None;
        }
        let missing = progress.total_bytes.checked_sub(progress.bytes)?;
        let seconds = observed.as_secs_f64() * missing as f64 / gained as f64;
        // A server may state any size.
        Some(Duration::from_secs(
            seconds.ceil().min(u32::MAX.into()) as u64
        ))
    }

    pub fn time_to_ask_again(&self) -> Duration {
        self.time_left()
            .map_or(WAIT_IF_UNKNOWN, |time_left| time_left + MARGIN)
    }

    /// Says what is being downloaded and how far that is, as a sentence without its full stop.
    pub fn describe(&self) -> String {
        let progress = self.latest.progress;
        let megabytes = |bytes: u64| format!("{:.1}", bytes as f64 / BYTES_PER_MEGABYTE);
        let received = megabytes(progress.bytes);
        let percent = progress
            .bytes
            .saturating_mul(100)
            .checked_div(progress.total_bytes);
        let detail = match percent {
            Some(percent) if progress.is_loading => {
                format!(": all has come, and {percent}% is loaded")
            }
            Some(percent) => {
                let total = megabytes(progress.total_bytes);
                format!(": {received} of {total} MB ({percent}%)")
            }
            None if progress.bytes > 0 => format!(": {received} MB so far"),
            None => String::new(),
        };
        let name = self.ecosystem.name();
        format!("OSV's {name} advisories are still being downloaded{detail}")
    }

    /// Returns the progress for the details of an error.
    pub fn to_json(&self) -> Value {
        let progress = self.latest.progress;
        let received = if progress.is_loading {
            progress.total_bytes
        } else {
            progress.bytes
        };
        json!({
            "ecosystem": self.ecosystem.name(),
            "bytes": received,
            "totalBytes": (progress.total_bytes > 0).then_some(progress.total_bytes),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Observes a download of 220 MB once a second. Each sample is the megabytes that have come, or
    /// `None` before the server has answered.
    fn after(samples: &[Option<u64>]) -> Forecast {
        let start = Instant::now();
        let progress = |sample: Option<u64>| DownloadProgress {
            is_loading: false,
            bytes: sample.unwrap_or(0) * 1_000_000,
            total_bytes: sample.map_or(0, |_| 220_000_000),
        };
        let mut forecast = Forecast::new(Ecosystem::Npm, progress(samples[0]), start);
        for (second, &sample) in (0..).zip(samples) {
            forecast.observe(progress(sample), start + Duration::from_secs(second));
        }
        forecast
    }

    #[test]
    fn the_time_left_follows_from_the_rate_and_not_from_what_was_resumed() {
        let forecast = after(&[None, Some(150), Some(155), Some(160)]);
        assert_eq!(forecast.time_left(), Some(Duration::from_secs(12)));
        assert_eq!(
            forecast.describe(),
            "OSV's npm advisories are still being downloaded: 160.0 of 220.0 MB (72%)"
        );
    }

    #[test]
    fn nothing_is_foretold_of_a_download_that_has_just_begun_or_stands_still() {
        for samples in [
            &[None, None, None][..],
            &[None, Some(1), Some(2)],
            &[Some(5), Some(5), Some(5)],
            &[Some(5), Some(9), Some(1)],
        ] {
            assert_eq!(after(samples).time_left(), None, "{samples:?}");
        }
    }
}
