//! Product checks, ranking and counts, on made-up records.

mod advisories;
mod counts;
mod distributions;
mod exploits;
mod filters;
mod mistyped;
mod names;
mod packages;
mod ranking;
mod release_lines;
mod stacks;
mod unanalysed;
mod verdicts;

use serde_json::{Value, json};

use crate::support::*;

const CHECK: &str = "nvd_check_product";

fn loaded(records: &[Value]) -> Setup {
    let setup = Setup::new("http://127.0.0.1:1");
    import(&setup, 0, "records", json_lines(records));
    setup
}

fn serving(records: &[Value]) -> Server {
    loaded(records).start_with("--offline")
}

/// A vulnerable entry; `name` starts at the vendor.
fn entry(name: &str, bounds: Value) -> Value {
    let rest = ":*".repeat(10 - name.split(':').count());
    with(
        &json!({"vulnerable": true, "criteria": format!("cpe:2.3:a:{name}{rest}")}),
        bounds,
    )
}

fn below(name: &str, version: &str) -> Value {
    entry(name, json!({"versionEndExcluding": version}))
}

/// A CVE with this CVSS score, of `product` below version 2.0.
fn scored_flaw(number: usize, product: &str, value: f64) -> Value {
    let metrics = json!({"cvssMetricV31": [score("nvd@nist.gov", "Primary", "3.1", value, None)]});
    with(
        &configured(number, vec![below(product, "2.0")]),
        json!({"metrics": metrics}),
    )
}

/// Adds an assigner's list of one product, which is Example's Widget unless `product` says otherwise.
fn listing(record: &Value, product: Value) -> Value {
    let product = with(
        &json!({"vendor": "Example, Inc.", "product": "Example Widget"}),
        product,
    );
    with(
        record,
        json!({"affected": [{"source": "psirt@example.org", "affectedData": [product]}]}),
    )
}

fn affected_below(version: &str) -> Value {
    json!({"defaultStatus": "unaffected", "versions": [{"version": "0", "lessThan": version, "status": "affected"}]})
}
