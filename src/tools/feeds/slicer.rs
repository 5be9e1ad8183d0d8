//! Guesses where the next time slice starts, so that a feed needs few requests.
//!
//! Any guess is correct, because the slices always join up. A bad one only costs a request.
//!
//! Changes come in bursts with long gaps. A slice that proves too full still returns some of its
//! records, and their times show where the bursts are.

use nvd_mcp_arguments::{Moment, Window};

/// Cuts a window into slices, from its end to its start.
pub struct Slicer {
    /// The part of the window that is not loaded yet, or `None` when all of it is.
    remaining: Option<Window>,
    /// The most records that a slice may have.
    capacity: u64,
    /// The narrowest span up to the end of `remaining` that was found to be too full.
    dense_span: Option<DenseSpan>,
    /// How far to go back, as the density of the last slice suggests.
    reach_ms: Option<i64>,
    /// How many guesses in a row a sample has misled.
    misled_streak: u32,
    /// How many slices in a row were nearly empty.
    sparse_streak: u32,
}

/// What is known of a span that had too many records for one slice.
struct DenseSpan {
    start: Moment,
    /// How many of its records are not loaded yet.
    count: u64,
    /// The times of some of those records, newest first.
    sample: Vec<Moment>,
    /// How many records each one in the sample seems to stand for.
    weight: f64,
}

impl Slicer {
    /// Starts on `window`, of which a slice may hold up to `capacity` records.
    pub fn new(window: Window, capacity: u64) -> Self {
        Self {
            remaining: (window.start <= window.end).then_some(window),
            capacity,
            dense_span: None,
            reach_ms: None,
            misled_streak: 0,
            sparse_streak: 0,
        }
    }

    /// Returns how many records a slice should have. It aims low, because the request for a slice
    /// that is too full is wasted.
    fn target_count(&self) -> u64 {
        (self.capacity * 2 / 5).max(1)
    }

    /// Returns the slice to try next, or `None` when the whole window is loaded. It stays the same
    /// until the slicer is told how it went.
    pub fn next_slice(&self) -> Option<Window> {
        let remaining = self.remaining?;
        let end = remaining.end;
        let start = match (&self.dense_span, self.reach_ms) {
            (Some(span), _) if span.count <= self.capacity => span.start,
            (Some(span), _) => self.guess_cut(span, end).max(span.start.plus(1)).min(end),
            (None, Some(reach_ms)) => end.plus(-reach_ms).max(remaining.start),
            (None, None) => remaining.start,
        };
        Some(Window { start, end })
    }

    /// Guesses the time in `span` after which about the target count of records lie, up to `end`.
    fn guess_cut(&self, span: &DenseSpan, end: Moment) -> Moment {
        let count = span.count as f64;
        let target = self.target_count() as f64;

        // If the records were spread evenly, the cut would be here. Each nearly empty slice makes
        // this guess four times as bold, up to half of the span.
        let boldness = 4f64.powi(self.sparse_streak.min(16) as i32);
        let share = (target / count * boldness).min(0.5);
        let by_time = end.plus(-(end.since(span.start) as f64 * share) as i64);

        let sample = &span.sample;
        let (Some(&newest), Some(&oldest)) = (sample.first(), sample.last()) else {
            return by_time;
        };

        // If the sample were a fair one, the cut would be at this record.
        let pivot = sample[((target / span.weight) as usize).min(sample.len() - 1)];
        let ties = sample.iter().filter(|&&time| time == pivot).count() as f64;
        let is_pile = ties > 1.0 && ties * span.weight > target;
        if is_pile && (pivot == end || self.misled_streak < 2) {
            // Many records share one instant. First take what is newer, then the instant alone.
            return pivot.plus(1);
        }
        if self.misled_streak == 0 {
            // This is a millisecond early, so that no record lies on the border.
            return pivot.plus(-1);
        }

        // The sample has misled, so the cut lies after all of it.
        let after_sample = newest.plus(1);
        if self.misled_streak <= 2 && self.sparse_streak > 0 {
            // The sample is the oldest CVEs, and a bulk update takes them in that order too. So the
            // pace of the sample tells when the update reached its last records.
            let sample_ms = newest.since(oldest) as f64;
            let by_pace = oldest.plus((sample_ms * (count - target) / sample.len() as f64) as i64);
            return by_pace.min(by_time).max(after_sample);
        }
        by_time.max(after_sample)
    }

    /// Learns that `slice` has `count` records, which is too many. `sample` has the times of those
    /// that NVD sent, newest first.
    pub fn note_too_full(&mut self, slice: Window, count: u64, sample: Vec<Moment>) {
        let has_barely_shrunk = self
            .dense_span
            .as_ref()
            .is_some_and(|span| count * 2 > span.count);
        if has_barely_shrunk {
            self.misled_streak += 1;
        } else {
            self.misled_streak = 0;
        }
        self.dense_span = Some(DenseSpan {
            start: slice.start,
            count,
            weight: count as f64 / sample.len().max(1) as f64,
            sample,
        });
    }

    /// Learns that `slice` was loaded, and had `count` records.
    pub fn note_loaded(&mut self, slice: Window, count: u64) {
        match &mut self.remaining {
            Some(remaining) if slice.start > remaining.start => {
                remaining.end = slice.start.plus(-1);
            }
            _ => {
                self.remaining = None;
                return;
            }
        }
        let is_sparse = count * 8 < self.target_count();
        if is_sparse {
            self.sparse_streak += 1;
        } else {
            self.sparse_streak = 0;
        }
        self.reach_ms = if is_sparse || slice.span_ms() <= 0 {
            None
        } else {
            Some(slice.span_ms() * self.target_count() as i64 / count as i64)
        };
        self.shrink_dense_span(slice, count);
    }

    /// Takes a loaded slice of `count` records out of the dense span.
    fn shrink_dense_span(&mut self, slice: Window, count: u64) {
        let Some(span) = &mut self.dense_span else {
            return;
        };
        let sampled_in_slice = span.sample.partition_point(|&time| time >= slice.start);
        span.sample.drain(..sampled_in_slice);
        span.count = span.count.saturating_sub(count);
        if sampled_in_slice > 0 {
            span.weight = (count as f64 / sampled_in_slice as f64).max(1.0);
            self.misled_streak = 0;
        }
        let is_loaded = span.start >= slice.start;
        let gives_no_hint = span.sample.is_empty() && span.count > self.capacity;
        if is_loaded || gives_no_hint {
            self.dense_span = None;
        }
    }

    /// Whether a sample had at least three records in `slice`. One or two may have changed again
    /// since the sample was taken.
    pub fn has_seen_records_in(&self, slice: Window) -> bool {
        let third_newest = self.dense_span.as_ref().and_then(|span| span.sample.get(2));
        third_newest.is_some_and(|&time| time >= slice.start)
    }

    /// Learns how many records are not loaded yet. If they are few, they are tried as one slice.
    pub fn expect_remaining(&mut self, count: u64) {
        if count <= self.capacity {
            self.reach_ms = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use nvd_mcp_arguments::DAY_MS;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const CAPACITY: usize = 1000;
    const FIRST_SAMPLE: usize = 200;
    const WEEK: i64 = 7 * DAY_MS;

    struct Simulation {
        /// The slices that were loaded, newest first.
        slices: Vec<Window>,
        requests: usize,
    }

    /// Slices a week in which `times` are the changes in NVD's order, until `wanted` are loaded.
    fn simulate(times: &[i64], wanted: usize) -> Simulation {
        let week = Window {
            start: Moment::from_millis(0),
            end: Moment::from_millis(WEEK),
        };
        let mut slicer = Slicer::new(week, CAPACITY as u64);
        let mut slices = Vec::new();
        let mut loaded = 0;
        let mut requests = 0;
        while loaded < wanted
            && let Some(slice) = slicer.next_slice()
        {
            requests += 1;
            let mut inside: Vec<_> = times
                .iter()
                .map(|&time| Moment::from_millis(time))
                .filter(|time| (slice.start..=slice.end).contains(time))
                .collect();
            let count = inside.len();
            if count <= CAPACITY || slice.span_ms() == 0 {
                slicer.note_loaded(slice, count as u64);
                slices.push(slice);
                loaded += count;
            } else {
                let sample_size = if requests == 1 {
                    FIRST_SAMPLE
                } else {
                    CAPACITY
                };
                inside.truncate(sample_size);
                inside.sort_by(|left, right| right.cmp(left));
                slicer.note_too_full(slice, count as u64, inside);
            }
        }
        Simulation { slices, requests }
    }

    #[test]
    fn the_first_page_fits_the_allowance_without_a_key() {
        const CHANGES: i64 = 16_000;
        const STEP: i64 = WEEK / CHANGES;
        fn scattered(index: i64) -> i64 {
            index * 7_919_003_117 % WEEK
        }
        #[track_caller]
        fn check(week: &str, time_of_change: fn(i64) -> i64) {
            let times: Vec<i64> = (0..CHANGES).map(time_of_change).collect();
            let requests = simulate(&times, 51).requests;
            assert!(requests <= 5, "{week}: {requests} requests");
        }
        check("steady, in no order", scattered);
        check("steady, oldest first", |index| index * STEP);
        check("steady, newest first", |index| WEEK - index * STEP);
        check("quiet weekend", |index| scattered(index) * 5 / 7);
        check("one bulk update", |index| DAY_MS + index * 200);
        check("one instant", |_| DAY_MS);
    }

    prop_compose! {
        /// Makes the times of changes that follow each other at a steady pace.
        fn any_burst()(
            start in 0..WEEK,
            count in 0..3000i64,
            step in prop::sample::select(vec![0, 1, -50, 900, 60_000]),
        ) -> Vec<i64> {
            (0..count).map(|index| (start + index * step).clamp(0, WEEK)).collect()
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn slices_cover_the_window_without_gap_or_overlap(
            bursts in prop::collection::vec(any_burst(), 0..6),
        ) {
            let times = bursts.concat();
            let Simulation { slices, requests } = simulate(&times, usize::MAX);
            prop_assert_eq!(slices[0].end.millis(), WEEK);
            prop_assert_eq!(slices[slices.len() - 1].start.millis(), 0);
            for [newer, older] in slices.array_windows() {
                prop_assert_eq!(older.end.millis(), newer.start.millis() - 1);
                prop_assert!(older.start <= older.end);
            }
            let changes = times.len();
            prop_assert!(requests <= 20 + changes / 100, "{requests} requests, {changes} changes");
        }
    }
}
