//! Measures how well `nvd_check_product` judges CVEs that NVD has not analysed.
//!
//! It hides NVD's CPE data from CVEs that have it, and uses that data as the answer key.
//! docs/inference.md has the method and the figures.

mod questions;
#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "../../tests/suite"]
mod suite {
    pub mod support;
}

use std::{
    fs::File,
    io::{BufRead, BufReader},
};

use flate2::read::GzDecoder;
use questions::{Fold, Question, vendor_of};
use serde_json::{Value, json};
use suite::support::*;

/// How often something happened, and how often it could have.
#[derive(Default, Clone, Copy)]
struct Share {
    hits: u32,
    cases: u32,
}

impl Share {
    fn count(&mut self, is_hit: bool) {
        self.hits += u32::from(is_hit);
        self.cases += 1;
    }

    fn percent(self) -> f64 {
        100.0 * f64::from(self.hits) / f64::from(self.cases)
    }
}

#[derive(Default)]
struct Scores {
    affected_applies: Share,
    affected_not_listed: Share,
    fixed_applies: Share,
    fixed_unknown: Share,
    of_another_vendor: Share,
}

/// One line of the table, with the percentages between which it must stay.
struct Measure {
    title: &'static str,
    share: fn(&Scores) -> Share,
    allowed: std::ops::RangeInclusive<f64>,
}

const MEASURES: [Measure; 5] = [
    Measure {
        title: "Affected version: `affected` or `conditional`",
        share: |scores| scores.affected_applies,
        allowed: 85.0..=100.0,
    },
    Measure {
        title: "Affected version: not listed at all",
        share: |scores| scores.affected_not_listed,
        allowed: 0.0..=4.5,
    },
    Measure {
        title: "Fixed version: said to apply",
        share: |scores| scores.fixed_applies,
        allowed: 0.0..=4.2,
    },
    Measure {
        title: "Fixed version: left `unknown`",
        share: |scores| scores.fixed_unknown,
        allowed: 0.0..=13.0,
    },
    Measure {
        title: "CVEs said to apply that are another vendor's",
        share: |scores| scores.of_another_vendor,
        allowed: 0.0..=1.5,
    },
];

fn read_corpus() -> Vec<String> {
    let folder = std::env::var("NVD_MCP_SHARED").expect("set NVD_MCP_SHARED to the real data");
    let file = File::open(folder + "/nvd/corpus/cves.jsonl.gz").unwrap();
    let lines = BufReader::new(GzDecoder::new(file)).lines();
    lines.map(Result::unwrap).collect()
}

/// Starts a server on the whole corpus, in which the fold's CVEs have no CPE data.
fn serve_without_analyses(corpus: &[String], fold: &Fold) -> Server {
    let mut records = String::new();
    for line in corpus {
        let (_, from_id) = line.split_once(r#""id":""#).unwrap();
        let (id, _) = from_id.split_once('"').unwrap();
        if fold.vendors_by_cve.contains_key(id) {
            let mut record: Value = line.parse().unwrap();
            record.as_object_mut().unwrap().remove("configurations");
            record["vulnStatus"] = "Awaiting Analysis".into();
            records += &record.to_string();
        } else {
            records += line;
        }
        records.push('\n');
    }
    let setup = Setup::offline().set("MCP_MAX_OUTPUT_BYTES", "16000000");
    import(&setup, 0, "cves.jsonl", records);
    setup.start()
}

/// Returns every item of a check, as a user would be given them. A refusal has none.
fn check(server: &mut Server, product: &str, version: &str) -> Vec<Value> {
    let arguments = json!({
        "product": product,
        "version": version,
        "pageSize": 1000,
        "fields": ["id", "verdict"],
    });
    match server.call("nvd_check_product", arguments.clone()).0 {
        Ok(page) if page["pagination"]["hasMore"] == false => list(&page["items"]).to_vec(),
        Ok(_) => server.walk("nvd_check_product", &arguments),
        Err(_) => Vec::new(),
    }
}

fn applies(item: &Value) -> bool {
    matches!(text(&item["verdict"]), "affected" | "conditional")
}

/// Asks one question, and adds its answers to each of `scores`.
fn ask(server: &mut Server, fold: &Fold, question: &Question, scores: &mut [&mut Scores]) {
    let is_asked_cve = |item: &&Value| item["id"] == question.id;
    let when_affected = check(server, &question.product, &question.affected);
    let when_fixed = question
        .fixed
        .as_ref()
        .map(|version| check(server, &question.product, version));

    for scores in scores {
        let item = when_affected.iter().find(is_asked_cve);
        scores.affected_applies.count(item.is_some_and(applies));
        scores.affected_not_listed.count(item.is_none());
        if let Some(items) = &when_fixed {
            let item = items.iter().find(is_asked_cve);
            scores.fixed_applies.count(item.is_some_and(applies));
            let is_unknown = item.is_some_and(|item| item["verdict"] == "unknown");
            scores.fixed_unknown.count(is_unknown);
        }
        for item in when_affected.iter().filter(|item| applies(item)) {
            if let Some(vendors) = fold.vendors_by_cve.get(text(&item["id"])) {
                let is_another = !vendors.contains(vendor_of(&question.product));
                scores.of_another_vendor.count(is_another);
            }
        }
    }
}

#[test]
#[ignore = "needs real data"]
fn cves_without_cpe_data_get_the_verdicts_that_nvd_gave_them() {
    let corpus = read_corpus();
    let mut all = Scores::default();
    let mut set_aside = Scores::default();
    for fold in questions::folds(&corpus) {
        let mut server = serve_without_analyses(&corpus, &fold);
        for question in &fold.questions {
            let mut scores = vec![&mut all];
            if question.is_set_aside() {
                scores.push(&mut set_aside);
            }
            ask(&mut server, &fold, question, &mut scores);
        }
    }

    let mut missed = Vec::new();
    println!("| | All products | Those set aside |\n|---|---|---|");
    for measure in &MEASURES {
        print!("| {} |", measure.title);
        for share in [&all, &set_aside].map(measure.share) {
            print!(
                " {:.1}% ({} of {}) |",
                share.percent(),
                share.hits,
                share.cases
            );
            if !measure.allowed.contains(&share.percent()) {
                missed.push(measure.title);
            }
        }
        println!();
    }
    assert!(all.affected_applies.cases > 500 && all.fixed_applies.cases > 300);
    assert!(missed.is_empty(), "out of bounds: {missed:?}");
}
