//! Product checks, ranking and counts, on made-up records.

mod counts;
mod mistyped;
mod names;
mod packages;
mod ranking;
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
