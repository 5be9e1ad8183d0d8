//! `nvd_check_product` for a package URL, from OSV's advisories.

use nvd_mcp_arguments::quoted;

use super::invalid;
use crate::{
    host::{config::Mode, progress::Progress},
    inventory::Component,
    model::{
        Advisory, Ecosystem, Gap, Priority, Purl, Severity, Verdict,
        error::{Code, ToolError},
        generated::{
            arguments::NvdCheckProductArgs,
            records::{Evidence, Finding, ProductCheck, ProductFinding},
        },
        records::object,
    },
    report::Report,
    scan::Scanner,
    tools::{Answer, Call, downloads::nothing_was_checked, paging::Walk},
};

pub async fn check(
    call: &mut Call<'_>,
    ecosystem: Ecosystem,
    purl: Purl,
    args: &NvdCheckProductArgs,
) -> Result<Answer, ToolError> {
    let version = args.version.as_ref().or(purl.version.as_ref());
    let (component, name) = (
        Component::package(ecosystem, &purl.name, version.map(String::as_str)),
        format!("{}:{}", ecosystem.name(), purl.name),
    );
    let walk = Walk::over(
        call,
        &format!("{name} {version:?} {:?}", args.cve_id),
        args.paging(),
    )
    .await?;
    let (scanner, only) = (
        Scanner::new(&call.service.source, Progress::Log),
        args.cve_id.as_ref().map(ToString::to_string),
    );
    let asked = only.clone();
    let failures = call
        .service
        .downloads
        .supply(&call.service.source, &call.trace, ecosystem)
        .await?;
    let assessed = call.service.source.on_mirrors_disk(&call.trace, move || {
        let mut report = Report::new();
        report.failures.extend(failures);
        let assessed = scanner.assess_held(&mut report, |assessor, _| {
            let called = asked
                .as_ref()
                .map(|id| assessor.snapshot.advisories_called(id))
                .transpose()?;
            let is_of_it = |json: &String| {
                let advisory = serde_json::from_str::<Advisory>(json).unwrap_or_default();
                !advisory.is_withdrawn() && !advisory.about(ecosystem, &component.key()).is_empty()
            };
            let is_known = called.is_none_or(|found| found.iter().any(is_of_it));
            Ok((
                assessor
                    .all(std::slice::from_ref(&component))?
                    .pop()
                    .unwrap_or_default(),
                is_known,
            ))
        });
        assessed.map(|assessed| (assessed, report))
    });
    let ((package, is_known), report) = assessed.await?.map_err(nothing_was_checked)?;
    match &package.gap {
        // Every version of it is malware, so it takes none to know that.
        Some((Gap::NoVersion, _)) if !package.flaws.is_empty() && only.is_none() => {}
        Some((Gap::NoVersion, _)) => {
            let given = version.map_or("It has none".to_owned(), |version| {
                format!("{} is not one", quoted(version))
            });
            return Err(invalid(
                "version",
                format!(
                    "A package needs one release to check. {given}. Add it to the purl after @."
                ),
            ));
        }
        Some((Gap::NoIdentifier, detail)) => {
            return Err(invalid(
                "product",
                format!("Nothing was checked, as {detail}. Send pkg:maven/GROUP/ARTIFACT@VERSION."),
            ));
        }
        Some((_, detail)) => {
            let code = if call.service.config.mode == Mode::Online {
                Code::UpstreamUnavailable
            } else {
                Code::NotAvailableOffline
            };
            return Err(ToolError::new(
                code,
                format!(
                    "Nothing is known about {name}: {detail}. {}",
                    report.failures.join(" ")
                )
                .trim_end(),
            ));
        }
        None => {}
    }
    call.trace.rests_on_data_of(report.data_as_of);
    call.trace
        .warnings
        .extend(report.warnings.into_iter().chain(report.failures));
    if package.advisories == 0 && package.flaws.is_empty() {
        call.warn(format!("No advisory names {name}. Check its spelling: OSV does not say whether a package exists."));
    }
    let is_wanted = |finding: &&Finding| only.as_ref().is_none_or(|id| finding.ids.contains(id));
    let mut items: Vec<_> = package
        .flaws
        .iter()
        .map(|flaw| &flaw.finding)
        .filter(is_wanted)
        .map(item)
        .collect();
    items.extend(
        only.clone()
            .filter(|_| items.is_empty())
            .map(|id| absent(id, is_known)),
    );
    let count =
        |verdict: Verdict| items.iter().filter(|item| item.verdict == verdict).count() as u64;
    let matched: usize = package
        .flaws
        .iter()
        .map(|flaw| flaw.finding.advisories.len())
        .sum();
    let data = ProductCheck {
        resolved: vec![name],
        version: package.version.clone(),
        affected: count(Verdict::Affected),
        unknown: count(Verdict::Unknown),
        not_affected: if only.is_some() {
            count(Verdict::NotAffected)
        } else {
            package.advisories.saturating_sub(matched) as u64
        },
        upgrade_to: if only.is_some() {
            items[0].fixed_in.clone()
        } else {
            package.clear_version()
        },
        unchecked: package.gap.as_ref().map(|(gap, _)| *gap),
        kev_as_of: report.kev_as_of.map(|as_of| as_of.to_string()),
        ..ProductCheck::default()
    };
    walk.cut(call, object(&data), &items, args.page_size.given, object)
        .await
}

fn item(finding: &Finding) -> ProductFinding {
    let Finding {
        id,
        ids,
        verdict,
        range,
        fixed_in,
        priority,
        severity,
        score,
        kev,
        summary,
        ..
    } = finding.clone();
    ProductFinding {
        reason: (verdict == Verdict::Unknown)
            .then(|| "Its advisory gives no range of versions that can be read.".to_owned()),
        matches: vec![Evidence {
            source: "osv".to_owned(),
            verdict,
            range,
        }],
        ids: Some(ids),
        is_known_exploited: kev,
        platform: None,
        id,
        verdict,
        fixed_in,
        priority,
        severity,
        score,
        summary,
    }
}

/// For a CVE that was asked about, and that no advisory of this version has.
fn absent(id: String, is_known: bool) -> ProductFinding {
    let reason = (!is_known).then(|| {
        "No advisory of this package has this id. It may still include what that CVE names."
            .to_owned()
    });
    let verdict = if is_known {
        Verdict::NotAffected
    } else {
        Verdict::Unknown
    };
    ProductFinding {
        id,
        verdict,
        reason,
        priority: Priority::Unscored,
        severity: Severity::Unscored,
        ..ProductFinding::default()
    }
}
