//! A month of daily syncs from publishers that have bad days. The binary's clock is set back with
//! libfaketime, so this test is opt-in.

use super::*;

const DAY: i64 = 24 * HOUR;
const LAST_DAY: i64 = 30;
const API_IS_DOWN: [i64; 5] = [6, 7, 8, 9, 10];
const CISA_REFUSES: [i64; 4] = [16, 17, 18, 19];
/// On these days CISA's other copy fails too.
const KEV_IS_OUT_OF_REACH: [i64; 2] = [18, 19];
const NOTHING_IS_REACHED: [i64; 3] = [21, 22, 23];
/// The first day and the two reconciliations are among these.
const DOWNLOADS_ARE_CUT: [i64; 6] = [0, 7, 14, 15, 28, 29];
/// On this day the advisory of day 3 is withdrawn, and moves to `[EMPTY]`.
const WITHDRAWAL: i64 = 9;
/// On this day the advisory of day 4 vanishes without a trace.
const DELETION: i64 = 12;

/// The publishers, which make a change to each source an hour before each day's sync.
struct World {
    nvd: Mock,
    start: i64,
}

impl World {
    fn time_of_sync(&self, day: i64) -> i64 {
        self.start + day * DAY
    }

    fn time_of_change(&self, day: i64) -> i64 {
        self.time_of_sync(day) - HOUR
    }

    /// The CVE that is published on a day.
    fn cve_id(day: i64) -> String {
        id(100 + day as usize)
    }

    fn advisory_id(day: i64) -> String {
        format!("GHSA-{day:02}")
    }

    fn publish(&self, today: i64) {
        let changed_at = self.time_of_change(today);
        self.publish_cves(today);
        let made_at = changed_at + HOUR / 2;
        self.nvd
            .publish_chunked_at("cpe", "cpe", &[dated(cpe(1, false))], made_at);
        let exploited = Vec::from_iter((0..=today).map(Self::cve_id));
        for path in ["/kev.json", "/copy.json"] {
            self.nvd.serve(path, kev_catalog(changed_at, &exploited));
        }
        let scores = epss_csv(&stamp(changed_at)[..10], &[(id(1), today as f64 / 100.0)]);
        self.nvd.serve("/epss_scores-current.csv.gz", gzip(&scores));

        let is_gone = |day| (day == 3 && today >= WITHDRAWAL) || (day == 4 && today >= DELETION);
        let of_day = |day| {
            let flaw = advisory(&Self::advisory_id(day), "npm", "leaf", "0..2.0.0");
            modified_at(flaw, self.time_of_change(day))
        };
        // With these, the list is too long to be read to its end.
        let old = |number| {
            modified_at(
                advisory(&format!("MAL-2024-{number}"), "npm", "bad", "0.."),
                MARCH,
            )
        };
        let current = (0..=today).filter(|&day| !is_gone(day)).map(of_day);
        self.nvd
            .export_osv("npm", &Vec::from_iter(current.chain((0..500).map(old))));
        if today >= WITHDRAWAL {
            let time = self.time_of_change(WITHDRAWAL);
            let withdrawn = json!({"id": Self::advisory_id(3), "withdrawn": stamp(time)});
            self.nvd
                .export_osv(EMPTIED, &[modified_at(withdrawn, time)]);
        }
    }

    /// Each day adds a CVE and rewrites the first one. Only the feeds that change are made anew.
    fn publish_cves(&self, today: i64) {
        let changed_at = self.time_of_change(today);
        let made_at = changed_at + HOUR / 2;
        let of_day = |day| {
            let time = self.time_of_change(day);
            dated_cve(100 + day as usize, time, time)
        };
        let rewritten = with(
            &described(1, &format!("As of day {today}.")),
            json!({"lastModified": stamp(changed_at)}),
        );
        let all = Vec::from_iter((0..=today).map(of_day).chain([rewritten]));
        if today == 0 {
            self.nvd.publish(&all, made_at - 61 * DAY);
        }
        let year = &stamp(made_at)[..4];
        let of_this_year = with(&cve(1), json!({"id": format!("CVE-{year}-9999999")}));
        self.nvd.publish_feed(year, &[of_this_year], made_at);
        self.nvd.publish_feed("2024", &all, made_at);
        let last_eight_days = &all[all.len().saturating_sub(9)..];
        self.nvd.publish_feed("modified", last_eight_days, made_at);
        self.nvd.set("cves", all);
    }

    fn misbehave(&self, today: i64) {
        let nvd = &self.nvd;
        nvd.recover();
        if API_IS_DOWN.contains(&today) {
            nvd.fail_always_for("/2.0?", Fault::status(503, ""));
        }
        if CISA_REFUSES.contains(&today) {
            nvd.fail_always_for("/kev.json", Fault::status(403, ""));
        }
        if KEV_IS_OUT_OF_REACH.contains(&today) {
            nvd.fail_always_for("/copy.json", Fault::HangUp);
        }
        if NOTHING_IS_REACHED.contains(&today) {
            nvd.fail_always(Fault::HangUp);
        }
        if DOWNLOADS_ARE_CUT.contains(&today) {
            for part in ["all.zip", ".json.gz", "modified_id.csv", "/GHSA-"] {
                nvd.fail_next_for(part, [Fault::Cut, Fault::Cut]);
            }
        }
    }

    fn new_machine(&self) -> Setup {
        let copy = format!("{}/copy.json", self.nvd.url);
        let setup = Setup::new(&self.nvd.url).set("KEV_FALLBACK_URL", &copy);
        setup.write("package-lock.json", npm_lock(&["leaf@1.0.0"]));
        setup
    }

    /// Checks that the mirror holds every change up to the time that it claims for each source, that
    /// its answers say how old that is, and that it is fresh wherever a publisher could be reached.
    fn check_answers(&self, setup: &Setup, today: i64) {
        let mut server = setup.start_with("--offline");
        let answer = server.summary(&id(1)).ok();
        let report = setup.scan(&["--offline", "package-lock.json"]);
        let last_reached = |out_of_reach: &[i64]| {
            let was_reached =
                |day: &i64| !out_of_reach.contains(day) && !NOTHING_IS_REACHED.contains(day);
            (0..=today).rev().find(was_reached).unwrap()
        };
        let day = last_reached(&[]);
        let kev_day = last_reached(&KEV_IS_OUT_OF_REACH);
        for (name, day) in [("cves", day), ("osv:npm", day), ("kev", kev_day)] {
            let source = source_status(setup, name);
            let as_of = text(&source["asOf"])
                .parse::<jiff::Timestamp>()
                .unwrap()
                .as_millisecond();
            let true_times = self.time_of_change(day)..self.time_of_sync(day) + HOUR;
            assert!(true_times.contains(&as_of), "day {today}: {source}");
            let age = source["ageSeconds"].as_i64().unwrap() * 1000;
            assert!(
                (as_of + age - self.time_of_sync(today)).abs() < HOUR,
                "day {today}: {source}"
            );
        }

        assert_eq!(answer["data"]["summary"], format!("As of day {day}."));
        assert_eq!(
            answer["meta"]["mirror"]["asOf"],
            source_status(setup, "cves")["asOf"]
        );
        // After one day the mirror is right at its maximum age, and may be called either.
        if today - day != 1 {
            assert_eq!(answer["meta"]["stale"], today > day, "day {today}");
            let is_called_old = report["warnings"].to_string().contains("The data is old");
            assert_eq!(is_called_old, today > day, "day {today}");
        }
        let exploited = search(&mut server, json!({"kev": {"only": true}}));
        assert_eq!(exploited, Vec::from_iter((0..=kev_day).map(Self::cve_id)));
        // libfaketime removes its shared memory only if the process ends by itself.
        server.stop();

        let mut found = column(list(&report["findings"]), "id");
        found.retain(|id| *id != Self::advisory_id(4) || today < DELETION);
        let in_force =
            (0..=day).filter(|&of| (of != 3 || day < WITHDRAWAL) && (of != 4 || day < DELETION));
        assert_eq!(
            found,
            Vec::from_iter(in_force.map(Self::advisory_id)),
            "day {today}"
        );
    }
}

fn all_answers(setup: &Setup) -> Value {
    let mut server = setup.start_with("--offline");
    json!({
        "cves": without_fillers(server.walk("nvd_search_cves", &json!({}))),
        "findings": setup.scan(&["--offline", "package-lock.json"])["findings"],
        "advisories": source_status(setup, "osv:npm")["records"],
    })
}

#[test]
#[ignore = "needs faketime"]
fn a_month_of_bad_days_ends_like_a_new_mirror_and_every_answer_gives_its_true_age() {
    let world = World {
        nvd: Mock::start(Vec::new()),
        start: hours_ago(0) - LAST_DAY * DAY,
    };
    let mut setup = world.new_machine();
    let mut days_with_the_archive = Vec::new();
    for today in 0..=LAST_DAY {
        world.publish(today);
        world.misbehave(today);
        setup = with_clock_at(setup, world.time_of_sync(today));
        let must_fail = NOTHING_IS_REACHED.contains(&today) || KEV_IS_OUT_OF_REACH.contains(&today);
        setup.run_to(must_fail.into(), &["sync", "--osv", "npm"]);
        let has_asked = world
            .nvd
            .take_seen()
            .iter()
            .any(|seen| seen.target.ends_with("all.zip"));
        if has_asked && !NOTHING_IS_REACHED.contains(&today) {
            days_with_the_archive.push(today);
        }
        world.check_answers(&setup, today);
    }
    assert_eq!(days_with_the_archive.len(), 3, "{days_with_the_archive:?}");
    let new_mirror = world.new_machine();
    new_mirror.run_to(0, &["sync", "--osv", "npm"]);
    assert_eq!(all_answers(&setup), all_answers(&new_mirror));
}
