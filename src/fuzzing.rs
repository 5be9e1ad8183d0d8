//! What the targets in `tests/fuzz/` run: each parser of outside input, with what must hold of its result.
#![allow(missing_docs)]

use std::{fmt::Debug, str::FromStr, time::Duration};

use nvd_mcp_arguments::{Cpe, CveId, CvssVector, CweId, Date, Moment, Uuid, check};

use crate::{
    feeds::import::Unpacker,
    host::config::dotenv,
    matching::{Installed, Platforms, Release, Version},
    mcp::{batch::Member, frame},
    mirror::{Problem, Writer},
    model::{
        Ecosystem,
        catalog::TOOLS,
        generated::queries::CvesQuery,
        nvd::{Reply, Request, Rows},
        records::cves,
    },
    tools::cursor::Cursor,
};

pub fn arguments(bytes: &[u8]) {
    let Ok(given) = serde_json::from_slice::<serde_json::Map<_, _>>(bytes) else {
        return;
    };
    for tool in TOOLS {
        let known = given
            .clone()
            .into_iter()
            .filter(|(name, _)| tool.params.params.iter().any(|param| param.name == name));
        for rejection in [given.clone(), known.collect()]
            .into_iter()
            .filter_map(|given| check(tool.params, given, &[]).err())
        {
            assert!(
                rejection.message.len() < 4000,
                "a message grows with its input"
            );
        }
    }
}

pub fn values(bytes: &[u8]) {
    fn reads_back<T: FromStr<Err: Debug> + ToString>(text: &str) {
        // Escapes can take a name over the limit on length.
        if let Some(spelt) = text
            .parse::<T>()
            .ok()
            .map(|value| value.to_string())
            .filter(|spelt| spelt.len() < 2000)
        {
            assert_eq!(spelt.parse::<T>().unwrap().to_string(), spelt);
        }
    }
    for text in String::from_utf8_lossy(bytes).lines() {
        let checks = [
            reads_back::<Cpe>,
            reads_back::<CveId>,
            reads_back::<CweId>,
            reads_back::<Uuid>,
            reads_back::<CvssVector>,
        ];
        checks.iter().for_each(|check| check(text));
        drop((
            Installed::parse(text),
            Platforms::new(text),
            Version::new(text),
        ));
        if let Ok(date) = text.parse::<Date>() {
            assert_eq!(
                date.last().to_string().parse().map(Date::first),
                Ok(date.last())
            );
        }
    }
}

pub fn dotenv(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    assert!(
        dotenv::parse(&text)
            .values()
            .all(|value| text.contains(value)),
        "a value was expanded"
    );
}

pub fn cursor(bytes: &[u8]) {
    assert!(
        Cursor::open(
            &String::from_utf8_lossy(bytes),
            b"unknown to the fuzzer",
            Duration::from_secs(1),
            Moment::MIN
        )
        .is_err()
    );
}

pub fn frame(bytes: &[u8]) {
    for outcome in [frame::parse(bytes), frame::oversized(bytes)] {
        let refusal = |member| {
            if let Member::Refused(reply) = member {
                Some(reply)
            } else {
                None
            }
        };
        let refusals = match outcome {
            frame::Frame::Refused(reply) => vec![reply],
            frame::Frame::Batch(members) => members.into_iter().filter_map(refusal).collect(),
            _ => Vec::new(),
        };
        for reply in refusals {
            assert!(
                reply["error"]["code"].is_i64()
                    && (reply["id"].is_null() || reply["id"].is_string() || reply["id"].is_i64())
            );
        }
    }
}

pub fn reply(bytes: &[u8]) {
    let Ok(reply) = Reply::parse(
        bytes,
        &Request::new(&CvesQuery::default(), Rows::new(0, 20)),
    ) else {
        return;
    };
    assert_eq!(reply.page.records.is_empty(), reply.page.total == 0);
    for (record, keys) in reply.page.records.iter().zip(&reply.keys) {
        assert_eq!(
            [
                cves::summary_view(record).is_some(),
                cves::details(record).is_some()
            ],
            [keys.is_some(); 2]
        );
        assert!(!record.json().contains('\n'));
    }
}

/// A file is loaded or refused, and never breaks the store.
pub fn import(bytes: &[u8]) {
    let mut writer = Writer::in_memory(rusqlite::Connection::open_in_memory().unwrap()).unwrap();
    let loaded = writer.load(
        |intake| Unpacker::new(intake, true).read("", bytes),
        |_, _| Ok(()),
    );
    assert!(
        matches!(loaded, Ok(_) | Err(Problem::Input(_))),
        "{}",
        loaded.err().unwrap()
    );
}

/// Files with `===` between them. Each is read as every format that goes by its name.
pub fn inventory(bytes: &[u8]) {
    use crate::inventory::{Format, NoNeighbours, parse};
    for text in String::from_utf8_lossy(bytes).split("===\n") {
        let _ = crate::inventory::Vex::default().read("", text);
        for name in [
            "requirements.txt",
            "go.mod",
            "yarn.lock",
            "pnpm-lock.yaml",
            "Cargo.lock",
            "poetry.lock",
            "uv.lock",
            "gradle.lockfile",
            "package-lock.json",
            "any other name",
        ] {
            let Ok((_, read)) = parse(Format::named(name), text, &mut NoNeighbours) else {
                continue;
            };
            for graph in read.graph().iter() {
                let is_listed = |node| {
                    graph
                        .component_at(node)
                        .is_some_and(|index| index < read.components.len())
                };
                assert!(graph.direct.iter().copied().all(is_listed));
            }
            for ecosystem in Ecosystem::listed("npm,pypi,maven,gem,composer,go").unwrap() {
                let releases: Vec<_> = read
                    .components
                    .iter()
                    .filter_map(|one| Release::installed(ecosystem, one.version.as_ref()?))
                    .collect();
                assert!(
                    releases
                        .windows(2)
                        .all(|two| two[0].compare(&two[1]) == two[1].compare(&two[0]).reverse())
                );
            }
        }
    }
}

#[test]
fn every_prefix_of_each_seed_passes() {
    let targets = [
        ("arguments", arguments as fn(&[u8])),
        ("values", values),
        ("dotenv", dotenv),
        ("cursor", cursor),
        ("frame", frame),
        ("reply", reply),
        ("import", import),
        ("inventory", inventory),
    ];
    for (name, target) in targets {
        let seed = std::fs::read(format!(
            "{}/tests/fuzz/seeds/{name}",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap();
        (0..=seed.len()).for_each(|length| target(&seed[..length]));
    }
}
