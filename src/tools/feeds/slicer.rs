//! Guesses where the next time slice starts, in few requests. Any guess is correct, since slices
//! always join up; a bad one only costs a request.
//!
//! Changes come in bursts with long gaps. A slice that proves too full still returns some of its
//! records, and their times show where the bursts are.

use nvd_mcp_arguments::{Moment, Window};

pub struct Slicer {
    /// What is not loaded yet. Its end moves back, and passes its start when all is loaded.
    rest: Window,
    capacity: u64,
    /// The narrowest stretch up to `rest.end` that is known to be too full.
    crowd: Option<Crowd>,
    /// How far back the last slice's density suggests going.
    reach_ms: Option<i64>,
    /// Guesses in a row that a sample misled, and slices in a row that were nearly empty.
    misled: u32,
    sparse: u32,
}

struct Crowd {
    start: Moment,
    count: u64,
    /// Newest first.
    sample: Vec<Moment>,
    /// How many records each one in the sample seems to stand for.
    weight: f64,
}

impl Slicer {
    pub fn new(window: Window, capacity: u64) -> Self {
        Self {
            rest: window,
            capacity,
            crowd: None,
            reach_ms: None,
            misled: 0,
            sparse: 0,
        }
    }

    /// Aims low, because a slice that is too full is wasted.
    fn target(&self) -> u64 {
        (self.capacity * 2 / 5).max(1)
    }

    pub fn next(&self) -> Option<Window> {
        let Window { start: floor, end } = self.rest;
        let start = match &self.crowd {
            _ if end < floor => return None,
            Some(crowd) if crowd.count <= self.capacity => crowd.start,
            Some(crowd) => self.cut(crowd).max(crowd.start.plus(1)).min(end),
            None => self
                .reach_ms
                .map_or(floor, |reach| end.plus(-reach).max(floor)),
        };
        Some(Window { start, end })
    }

    fn cut(&self, crowd: &Crowd) -> Moment {
        let (end, count, target) = (self.rest.end, crowd.count as f64, self.target() as f64);
        let share = (target / count * 4f64.powi(self.sparse.min(16) as i32)).min(0.5);
        let by_time = end.plus(-(end.since(crowd.start) as f64 * share) as i64);
        let (sample, size) = (&crowd.sample, crowd.sample.len() as f64);
        let (Some(&newest), Some(&oldest)) = (sample.first(), sample.last()) else {
            return by_time;
        };
        let pivot = sample[((target / crowd.weight) as usize).min(sample.len() - 1)];
        let ties = sample.iter().filter(|&&time| time == pivot).count() as f64;
        if ties > 1.0 && ties * crowd.weight > target && (pivot == end || self.misled < 2) {
            // A pile at one instant: first what is newer, then the instant alone.
            return pivot.plus(1);
        }
        // The sample is the oldest CVEs, and a bulk update takes them in that order too.
        let by_pace = oldest.plus((newest.since(oldest) as f64 * (count - target) / size) as i64);
        match (self.misled, self.sparse) {
            // A millisecond early, so that no record lies on the border.
            (0, _) => pivot.plus(-1),
            (1 | 2, 1..) => by_pace.min(by_time).max(newest.plus(1)),
            _ => by_time.max(newest.plus(1)),
        }
    }

    pub fn overshot(&mut self, slice: Window, count: u64, sample: Vec<Moment>) {
        let barely_shrank = self
            .crowd
            .as_ref()
            .is_some_and(|crowd| count * 2 > crowd.count);
        self.misled = if barely_shrank { self.misled + 1 } else { 0 };
        let weight = count as f64 / sample.len().max(1) as f64;
        self.crowd = Some(Crowd {
            start: slice.start,
            count,
            sample,
            weight,
        });
    }

    pub fn loaded(&mut self, slice: Window, count: u64) {
        if slice.start <= self.rest.start {
            // Not by moving the end, which cannot go below the earliest moment.
            self.rest = Window {
                start: Moment::MAX,
                end: Moment::MIN,
            };
            return;
        }
        self.rest.end = slice.start.plus(-1);
        let is_sparse = count * 8 < self.target();
        self.sparse = if is_sparse { self.sparse + 1 } else { 0 };
        self.reach_ms = (!is_sparse && slice.span_ms() > 0)
            .then(|| slice.span_ms() * self.target() as i64 / count as i64);
        if let Some(crowd) = &mut self.crowd {
            let inside = crowd
                .sample
                .drain(..crowd.sample.partition_point(|&time| time >= slice.start))
                .count();
            crowd.count = crowd.count.saturating_sub(count);
            if inside > 0 {
                (crowd.weight, self.misled) = ((count as f64 / inside as f64).max(1.0), 0);
            }
        }
        self.crowd.take_if(|crowd| {
            crowd.start > self.rest.end || crowd.sample.is_empty() && crowd.count > self.capacity
        });
    }

    /// More than one or two, which may have changed again since the sample was taken.
    pub fn has_seen_records_in(&self, slice: Window) -> bool {
        self.crowd
            .as_ref()
            .is_some_and(|crowd| crowd.sample.get(2).is_some_and(|&time| time >= slice.start))
    }

    /// With few records left, the rest is tried as one slice.
    pub fn expect(&mut self, remaining: u64) {
        self.reach_ms.take_if(|_| remaining <= self.capacity);
    }
}

#[cfg(test)]
mod tests {
    use nvd_mcp_arguments::DAY_MS;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const CAPACITY: u64 = 1000;
    const WEEK: i64 = 7 * DAY_MS;

    /// Slices a week in which `times` are the changes in NVD's order, until `wanted` are loaded.
    fn slice(times: &[i64], wanted: usize) -> (Vec<Window>, usize) {
        let mut slicer = Slicer::new(
            Window {
                start: Moment::from_millis(0),
                end: Moment::from_millis(WEEK),
            },
            CAPACITY,
        );
        let (mut slices, mut loaded, mut requests) = (Vec::new(), 0, 0);
        while let Some(slice) = slicer.next().filter(|_| loaded < wanted) {
            requests += 1;
            let mut inside: Vec<_> = times
                .iter()
                .map(|&time| Moment::from_millis(time))
                .filter(|time| (slice.start..=slice.end).contains(time))
                .collect();
            let count = inside.len();
            if count as u64 <= CAPACITY || slice.span_ms() == 0 {
                slicer.loaded(slice, count as u64);
                slices.push(slice);
                loaded += count;
            } else {
                inside.truncate(if requests == 1 {
                    200
                } else {
                    CAPACITY as usize
                });
                inside.sort_by(|one, other| other.cmp(one));
                slicer.overshot(slice, count as u64, inside);
            }
        }
        (slices, requests)
    }

    #[test]
    fn the_first_page_fits_the_allowance_without_a_key() {
        let scattered = |index: i64| index * 7_919_003_117 % WEEK;
        let weeks: [(&str, Vec<i64>); 6] = [
            ("steady, in no order", (0..16_000).map(scattered).collect()),
            (
                "steady, oldest first",
                (0..16_000).map(|index| index * (WEEK / 16_000)).collect(),
            ),
            (
                "steady, newest first",
                (0..16_000)
                    .map(|index| WEEK - index * (WEEK / 16_000))
                    .collect(),
            ),
            (
                "quiet weekend",
                (0..16_000).map(|index| scattered(index) * 5 / 7).collect(),
            ),
            (
                "one bulk update",
                (0..16_000).map(|index| DAY_MS + index * 200).collect(),
            ),
            ("one instant", vec![DAY_MS; 16_000]),
        ];
        for (name, times) in weeks {
            let (_, requests) = slice(&times, 51);
            assert!(requests <= 5, "{name}: {requests} requests");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn slices_cover_the_window_without_gap_or_overlap(bursts in prop::collection::vec((0..WEEK, 0..3000i64, prop::sample::select(vec![0, 1, -50, 900, 60_000])), 0..6)) {
            let times: Vec<i64> = bursts.iter().flat_map(|&(start, count, step)| (0..count).map(move |index| (start + index * step).clamp(0, WEEK))).collect();
            let (slices, requests) = slice(&times, usize::MAX);
            prop_assert_eq!(slices[0].end.millis(), WEEK);
            prop_assert_eq!(slices[slices.len() - 1].start.millis(), 0);
            prop_assert!(slices.windows(2).all(|pair| pair[1].end.millis() == pair[0].start.millis() - 1 && pair[1].start <= pair[1].end));
            prop_assert!(requests <= 20 + times.len() / 100, "{requests} requests for {} changes", times.len());
        }
    }
}
