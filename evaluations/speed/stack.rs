//! Measures `nvd_check_stack` beside one call of `nvd_check_product` for each of its items.

use std::fs;

use serde_json::{Value, json};

use crate::{
    client::StdioClient,
    data::real_data,
    measuring::medians,
    scan::{import_advisories, import_cves, import_millis, lock_files, nvd_mcp},
    suite::support::*,
    table::row,
};

const ROUNDS: usize = 7;
const ITEMS: usize = 200;
const CATALOGS: [&str; 4] = [
    "exploitdb/files_exploits.csv.gz",
    "metasploit/modules_metadata_base.json.gz",
    "nuclei/cves.json.gz",
    "endoflife/products-full.json.gz",
];
/// Each line has a well-known product and a version, with tabs between its columns.
const EVERYDAY_QUESTIONS: &str = include_str!("../../tests/suite/real_data/everyday.tsv");
/// Every answer has this, and no error does.
const IN_AN_ANSWER: &str = "pagination";

/// Runs this part's benchmarks and prints their rows.
pub fn measure() {
    let shared = real_data();
    let setup = Setup::offline();
    import_cves(&setup, &shared);
    import_advisories(&setup, &shared);
    for catalog in CATALOGS {
        import_millis(&setup, &shared.join("intel").join(catalog));
    }
    let mut client = StdioClient::start(&mut nvd_mcp(&setup, &[]));
    let packages = packages(&setup);
    let products = products(&setup);
    let mixed = [&packages[..ITEMS - 20], &products[..20]].concat();
    for (title, items) in [
        ("Packages", &packages[..ITEMS]),
        ("180 packages and 20 products", &mixed),
        ("Products", &products[..ITEMS]),
    ] {
        let [together, singly] = medians(ROUNDS, || {
            let stack = [json!({"items": items})];
            [
                client.mean_call_micros("nvd_check_stack", stack, &format!("\"checked\":{ITEMS},")),
                client.mean_call_micros("nvd_check_product", items.to_vec(), IN_AN_ANSWER)
                    * ITEMS as f64,
            ]
        });
        row(title, "ms", together / 1e3, "200 calls", singly / 1e3);
    }

    let list = |count: usize| {
        let lines = (0..count).map(|number| format!("├── package{number}@1.0.{number}"));
        [json!({"text": Vec::from_iter(lines).join("\n")})]
    };
    let [large, small] = medians(ROUNDS, || {
        [10_000, 1000]
            .map(|count| client.mean_call_micros("nvd_check_stack", list(count), IN_AN_ANSWER))
    });
    row(
        "10,000 lines of `npm ls`",
        "ms",
        large / 1e3,
        "a tenth",
        small / 1e3,
    );
}

/// Returns packages of all the real lock files, evenly spread over them.
fn packages(setup: &Setup) -> Vec<Value> {
    let mut purls = Vec::new();
    for file in lock_files(&real_data()) {
        setup.write("pasted", fs::read(file).unwrap());
        for row in list(&setup.json(&["check", "--file", "pasted", "--json"])["items"]) {
            let (ecosystem, name) = text(&row["resolved"]).split_once(':').unwrap();
            let purl_type = match ecosystem {
                "crates.io" => "cargo".to_owned(),
                "Go" => "golang".to_owned(),
                other => other.to_lowercase(),
            };
            purls.push(format!(
                "pkg:{purl_type}/{}@{}",
                name.replace('@', "%40"),
                text(&row["version"])
            ));
        }
    }
    purls.sort();
    purls.dedup();
    let spread = purls.iter().step_by(purls.len() / ITEMS);
    spread.map(|purl| json!({"product": purl})).collect()
}

/// Returns the everyday products that the data has, each with its own version and then with others.
fn products(setup: &Setup) -> Vec<Value> {
    let mut server = setup.start();
    let mut products = Vec::new();
    for other_version in [None, Some("1.0.1"), Some("2.0.1"), Some("3.0.1")] {
        for line in EVERYDAY_QUESTIONS
            .lines()
            .filter(|line| !line.starts_with('#'))
        {
            let cells: Vec<&str> = line.split('\t').collect();
            let item = json!({"product": cells[0], "version": other_version.unwrap_or(cells[1])});
            if !products.contains(&item) && server.call("nvd_check_product", item.clone()).0.is_ok()
            {
                products.push(item);
            }
        }
    }
    products
}
