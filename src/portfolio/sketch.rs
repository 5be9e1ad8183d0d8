//! Drafts a step's pull request. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    inventory::Format,
    model::{
        Ecosystem,
        generated::records::{Finding, Sketch, SketchEdit, Step, Upgrade},
        go_release,
    },
    report::{Exposure, Listing, Report, formats::link},
    text::{terminal::reorders_text, words::some},
};

const FINDINGS_IN_BODY: usize = 25;

/// Outside text, as Markdown that shows just that text and mentions nobody.
fn plain(text: &str) -> String {
    let escaped = |c: char| match c {
        '@' => "@\u{2060}".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '#' | '&' | '~' | '!' | '$'
        | ':' => format!("\\{c}"),
        _ if c.is_control() || reorders_text(c) => " ".to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(escaped).collect()
}

/// So it needs no quoting in any shell, and is not an option.
fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '@')
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "@._/:+-".contains(c))
}

fn commands(
    exposure: &Exposure,
    listing: &Listing,
    from: &str,
    to: &str,
    is_major: bool,
) -> Vec<String> {
    let (name, is_direct) = (&exposure.package.name, listing.direct != Some(false));
    if ![name, from, to].into_iter().all(is_word) {
        return vec![
            "# Its name or version has unusual characters, so make this change by hand.".to_owned(),
        ];
    }
    let format = exposure.service.inputs[listing.input]
        .format
        .as_deref()
        .and_then(Format::named);
    let by_hand = |place: &str| format!("# Set {name} to {to} in {place}.");
    let mut commands = match (
        format,
        exposure
            .package
            .ecosystem
            .as_deref()
            .and_then(Ecosystem::named),
    ) {
        (Some(Format::Yarn), _) => {
            vec![
                by_hand("package.json, under resolutions if it is not listed there"),
                "yarn install".into(),
            ]
        }
        (Some(Format::Pnpm), _) if is_direct => {
            vec![format!("pnpm update --recursive {name}@{to}")]
        }
        (Some(Format::Pnpm), _) => vec![by_hand("pnpm's overrides"), "pnpm install".into()],
        (Some(Format::Poetry), _) => vec![format!("poetry add {name}@{to}")],
        (Some(Format::Uv), _) => vec![format!("uv lock --upgrade-package {name}=={to}")],
        (Some(Format::Gradle), _) => {
            vec![
                by_hand("the build script"),
                format!("./gradlew dependencies --update-locks {name}"),
            ]
        }
        (_, Some(Ecosystem::Crates)) if is_major && is_direct => {
            vec![format!("cargo add {name}@{to}")]
        }
        (_, Some(Ecosystem::Crates)) if is_major => vec![
            format!("# Upgrade what needs {name} to a release that takes {to}. This lists them:"),
            format!("cargo tree --invert {name}@{from}"),
        ],
        (_, Some(Ecosystem::Crates)) => vec![format!(
            "cargo update --package {name}@{from} --precise {to}"
        )],
        (_, Some(Ecosystem::Npm)) if is_direct => vec![format!("npm install {name}@{to}")],
        (_, Some(Ecosystem::Npm)) => vec![
            format!("npm update {name}"),
            format!(
                "# If it stays below {to}, add \"{name}@{from}\": \"{to}\" to overrides in package.json."
            ),
        ],
        (_, Some(go @ Ecosystem::Go)) if go.is_go_itself(name) => {
            vec![format!(
                "go get toolchain@{}",
                go_release::as_toolchain_name(to)
            )]
        }
        (_, Some(Ecosystem::Go)) => vec![format!("go get {name}@v{to}"), "go mod tidy".into()],
        (_, Some(Ecosystem::PyPi)) => vec![
            by_hand("the requirements"),
            format!("pip install {name}=={to}"),
        ],
        (_, Some(Ecosystem::Maven)) if is_direct => {
            vec![format!(
                "mvn versions:use-dep-version -Dincludes={name} -DdepVersion={to} -DforceVersion=true"
            )]
        }
        (_, Some(Ecosystem::Maven)) => vec![by_hand("dependencyManagement in pom.xml")],
        (_, Some(Ecosystem::RubyGems)) => vec![
            by_hand("the Gemfile"),
            format!("bundle update --conservative {name}"),
        ],
        (_, Some(Ecosystem::NuGet)) => vec![format!("dotnet add package {name} --version {to}")],
        (_, Some(Ecosystem::Packagist)) => vec![format!("composer require {name}:{to}")],
        _ => vec![by_hand("the build")],
    };
    commands.extend(
        matches!(
            format,
            Some(Format::CycloneDx | Format::Spdx2 | Format::Spdx3)
        )
        .then(|| "# Then make the SBOM again.".to_owned()),
    );
    commands
}

fn body(step: &Step, upgrades: &[&Upgrade], findings: &[Finding]) -> String {
    let mut lines = vec![
        format!(
            "Step {} of the fix plan. Priority {}: {}.",
            step.rank,
            step.priority,
            plain(&step.reasons.join(", "))
        ),
        String::new(),
    ];
    for Upgrade {
        from,
        to,
        major,
        left_open,
        ..
    } in upgrades.iter().take(FINDINGS_IN_BODY)
    {
        let course = to.as_ref().map_or("is not upgraded".to_owned(), |to| {
            format!("goes to {}", plain(to))
        });
        let warning = if *major {
            " That leaves its release line, so check for breaking changes."
        } else {
            ""
        };
        let left = left_open.as_ref().map_or(String::new(), |ids| {
            format!(" It does not fix {}.", plain(&some(ids)))
        });
        lines.push(format!(
            "- {} {} {course}.{warning}{left}",
            plain(&step.package),
            plain(from)
        ));
    }
    lines.extend((!step.held_by.is_empty()).then(|| {
        format!(
            "- It comes with {}, which may need an upgrade too.",
            plain(&some(&step.held_by))
        )
    }));
    lines.extend(
        [
            "",
            "| Advisory | Version | Severity | Fixed in | Summary |",
            "|---|---|---|---|---|",
        ]
        .map(str::to_owned),
    );
    lines.extend(findings.iter().take(FINDINGS_IN_BODY).map(|finding| {
        let [id, version, summary] =
            [&finding.id, &finding.version, &finding.summary].map(|text| plain(text));
        let (exploited, fix) = (
            if finding.kev { ", exploited" } else { "" },
            plain(finding.fixed_in.as_deref().unwrap_or("no fix")),
        );
        format!(
            "| [{id}]({}) | {version} | {}{exploited} | {fix} | {summary} |",
            link(finding),
            finding.severity
        )
    }));
    lines.extend(
        findings
            .get(FINDINGS_IN_BODY..)
            .filter(|rest| !rest.is_empty())
            .map(|rest| format!("\nAnd {} more.", rest.len())),
    );
    lines.join("\n")
}

/// `exposures` are the step's, in the services that the sketch is for.
pub fn draft(report: &Report, step: &Step, exposures: &[Exposure], has_body: bool) -> Sketch {
    let chosen = step.decision.as_ref().and_then(|mark| {
        step.options
            .iter()
            .find(|option| Some(option.number) == mark.option)
    });
    let is_in_use = |upgrade: &&Upgrade| {
        exposures
            .iter()
            .any(|exposure| exposure.package.version.as_ref() == Some(&upgrade.from))
    };
    let upgrades: Vec<&Upgrade> = chosen
        .map_or(&step.upgrades, |option| &option.upgrades)
        .iter()
        .filter(is_in_use)
        .collect();
    let mut edits: BTreeMap<Vec<String>, [BTreeSet<&String>; 2]> = BTreeMap::new();
    for exposure in exposures {
        let upgrade = upgrades
            .iter()
            .find(|upgrade| exposure.package.version.as_ref() == Some(&upgrade.from));
        if let Some(Upgrade {
            from,
            to: Some(to),
            major,
            ..
        }) = upgrade
        {
            for listing in exposure.used.listings() {
                let [services, files] = edits
                    .entry(commands(exposure, &listing, from, to, *major))
                    .or_default();
                services.insert(&exposure.service.name);
                files.insert(&exposure.service.inputs[listing.input].path);
            }
        }
    }
    let versions =
        crate::text::words::distinct(upgrades.iter().filter_map(|upgrade| upgrade.to.clone()));
    let edit = |(commands, places): (_, [BTreeSet<&String>; 2])| {
        let [services, files] = places.map(|names| Vec::from_iter(names.into_iter().cloned()));
        SketchEdit {
            commands,
            service_count: services.len() as u64,
            services,
            files,
        }
    };
    Sketch {
        rank: step.rank,
        title: match chosen {
            _ if !versions.is_empty() => format!("Upgrade {} to {}", step.package, some(&versions)),
            Some(option) => format!("{}: {}", step.package, option.title),
            None => format!("Remove or replace {}", step.package),
        },
        body: has_body.then(|| body(step, &upgrades, &report.findings(exposures.iter().copied()))),
        needs_decision: step.needs_decision,
        edits: edits.into_iter().map(edit).collect(),
    }
}
