//! `nvd_check_product`: is this version of this product affected?

mod live;
mod package;
mod typed;

use std::sync::Arc;

use nvd_mcp_arguments::quoted;
use serde_json::json;
use typed::Typed;

use super::{Answer, Call, paging::Walk};
use crate::{
    matching::{Name, Platforms},
    mirror::{Checked, Judged, Question, Table},
    model::{
        Gap, Kind, Purl, Verdict,
        error::{Code, ToolError},
        generated::{
            arguments::NvdCheckProductArgs,
            records::{Candidate, Evidence, ProductCheck, ProductFinding},
        },
        records::object,
    },
    scan::severity_of,
};

const BACKPORTS: &str = "product is a distribution's package, whose backported fixes neither NVD nor these advisories know. \
    Ask its security tracker, or send the upstream product's name and version.";

fn invalid(field: &str, message: String) -> ToolError {
    ToolError::new(Code::InvalidInput, message).with("field", field)
}

pub async fn nvd_check_product(
    call: &mut Call<'_>,
    mut args: NvdCheckProductArgs,
) -> Result<Answer, ToolError> {
    if args
        .product
        .get(.."pkg:".len())
        .is_some_and(|scheme| scheme.eq_ignore_ascii_case("pkg:"))
    {
        let malformed = |problem| {
            invalid(
                "product",
                format!(
                    "product is no valid purl ({problem}). Send one such as pkg:npm/lodash@4.17.20."
                ),
            )
        };
        let purl = Purl::parse(&args.product).map_err(malformed)?;
        match &purl.kind {
            Kind::Package(ecosystem) => return package::check(call, *ecosystem, purl, &args).await,
            Kind::Other(kind) if kind == "generic" => {
                (args.product, args.version) = (purl.name, args.version.or(purl.version))
            }
            Kind::Distribution(_) => return Err(invalid("product", BACKPORTS.to_owned())),
            Kind::Other(kind) => {
                return Err(invalid(
                    "product",
                    format!(
                        "Purls of the type {} are not matched. Send the product's name.",
                        quoted(kind)
                    ),
                ));
            }
        }
    }
    let typed = Typed::new(&args)?;
    let asked = json!([
        typed.vendor,
        typed.product,
        typed.version,
        typed.platform,
        typed.edition,
        args.cve_id.as_ref().map(ToString::to_string)
    ]);
    let walk = Walk::over(call, &asked.to_string(), args.paging()).await?;
    let only = match &args.cve_id {
        Some(id) => Some(super::lookup::record(call, id).await?),
        None => None,
    };
    let name = Name::of_cpe(&typed.vendor, &typed.product);
    let platforms = Platforms::new(&typed.platform).in_edition(typed.edition.clone());
    let question = Arc::new(Question {
        name,
        installed: typed.installed()?,
        platforms,
        only,
    });
    let asking = question.clone();
    let checked = match call
        .service
        .source
        .mirrored(&mut call.trace, Table::Cves, move |snapshot| {
            snapshot.check(&asking)
        })
        .await
    {
        Some(checked) => checked,
        None => live::check(call, &typed.vendor, &typed.product, question.clone()).await?,
    };
    call.trace.warnings.extend(checked.warning.clone());
    if checked.names.is_empty() && checked.judged.is_empty() {
        return Err(unresolved(&args.product, &checked, call));
    }
    warn(call, &question, &checked);
    let count = |verdict| {
        checked
            .judged
            .iter()
            .filter(|cve| cve.verdict == verdict)
            .count() as u64
    };
    let data = ProductCheck {
        resolved: checked
            .names
            .iter()
            .take(NvdCheckProductArgs::NAMES_SHOWN as usize)
            .map(ToString::to_string)
            .collect(),
        version: question
            .installed
            .as_ref()
            .map(|installed| installed.text.clone()),
        affected: count(Verdict::Affected),
        conditional: count(Verdict::Conditional),
        unknown: count(Verdict::Unknown),
        not_affected: count(Verdict::NotAffected),
        upgrade_to: checked.upgrade_to.clone(),
        candidates: Some(candidates(&checked)).filter(|candidates| !candidates.is_empty()),
        unchecked: gap(&question, &checked, call),
        kev_as_of: None,
    };
    let listed = if question.only.is_some() {
        checked.judged.len()
    } else {
        checked.judged.len() - data.not_affected as usize
    };
    let items = &checked.judged[..listed];
    walk.cut(call, object(&data), items, args.page_size.given, |cve| {
        object(&item(cve, &question))
    })
    .await
}

/// Why a scan would count this product as not checked, if it would.
fn gap(question: &Question, checked: &Checked, call: &Call) -> Option<Gap> {
    let lacks_cves =
        question.only.is_none() && (checked.is_cut || call.trace.rests_on_a_partial_mirror());
    match &question.installed {
        _ if checked.names.is_empty() => Some(Gap::UnknownProduct),
        None => Some(Gap::NoVersion),
        Some(installed) if installed.is_packaged => Some(Gap::DistributionPackage),
        Some(_) => lacks_cves.then_some(Gap::NoEcosystemData),
    }
}

fn item(cve: &Judged, question: &Question) -> ProductFinding {
    let finding = cve.finding(question.installed.as_ref());
    let evidence = |(source, verdict, range): (String, Verdict, _)| Evidence {
        source,
        verdict,
        range,
    };
    ProductFinding {
        id: cve.id.clone(),
        ids: None,
        verdict: finding.verdict,
        platform: finding.platform,
        reason: finding.reason,
        matches: finding.evidence.into_iter().map(evidence).collect(),
        fixed_in: finding.fixed_in,
        priority: cve.risk.priority(),
        severity: severity_of(&cve.risk),
        score: cve.risk.score,
        is_known_exploited: cve.risk.kev_due.is_some(),
        summary: cve.excerpt.clone(),
    }
}

fn candidates(checked: &Checked) -> Vec<Candidate> {
    checked
        .candidates
        .iter()
        .map(|(name, cves)| Candidate {
            product: name.to_string(),
            cves: *cves,
        })
        .collect()
}

fn unresolved(typed: &str, checked: &Checked, call: &Call) -> ToolError {
    let names: Vec<String> = checked
        .candidates
        .iter()
        .map(|(name, _)| name.to_string())
        .collect();
    let (code, problem) = match checked.is_ambiguous {
        true => (
            Code::ProductAmbiguous,
            "could be several products, so nothing was checked",
        ),
        false => (
            Code::ProductNotFound,
            "is no product that the data names, which does not mean that it has no vulnerabilities",
        ),
    };
    let remedy = match names.is_empty() {
        true => "Try another spelling, or nvd_search_cves with a keyword.".to_owned(),
        false => format!(
            "Send one of these as product, if it is yours: {}.",
            names.join(", ")
        ),
    };
    let gaps: String = call
        .trace
        .gaps()
        .iter()
        .map(|gap| format!(" {gap}"))
        .collect();
    ToolError::new(code, format!("{} {problem}. {remedy}{gaps}", quoted(typed)))
        .with("candidates", json!(candidates(checked)))
}

fn warn(call: &mut Call, question: &Question, checked: &Checked) {
    if let Some(installed) = question
        .installed
        .as_ref()
        .filter(|installed| installed.is_packaged)
    {
        call.warn(format!(
            "This is a distribution's version, compared as {}. Distributions backport fixes, which NVD does not know of, \
             so some of these may be fixed already: ask its security tracker.",
            installed.text
        ));
    }
    if question
        .installed
        .as_ref()
        .is_some_and(|installed| installed.is_build && !installed.is_packaged)
    {
        call.warn("If this version is a distribution's, it may have backported fixes that NVD does not know of.");
    }
    if checked.only_newer_listed > 0 {
        call.warn(format!(
            "{} of those not affected list only single versions, some newer than this one. Vendors such as Oracle list \
             only what they still support, so an older release may be affected too.",
            checked.only_newer_listed
        ));
    }
    match (checked.names.first(), &question.only) {
        (None, _) => {
            call.warn("No product of this name is known, so no version was checked. These CVEs only mention it.")
        }
        (Some(_), Some(_)) if checked.judged.is_empty() => call.warn("That CVE was rejected."),
        (Some(name), None) if checked.judged.is_empty() => {
            call.warn(format!("No CVE names {name}. That is no proof of safety: it may be filed under another name."));
        }
        (Some(name), _) if !checked.candidates.is_empty() => {
            call.warn(format!(
                "Taken as {name}. The products in candidates were not checked, and NVD may file some of its CVEs there."
            ));
        }
        _ => {}
    }
}
