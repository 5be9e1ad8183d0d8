//! `nvd_check_product` for a product's name or a CPE name, from NVD's CVEs.

use std::sync::Arc;

use itertools::Itertools;
use nvd_mcp_arguments::quoted;
use serde_json::json;

use super::{live, typed::TypedProduct};
use crate::{
    matching::{self, CheckedProduct, JudgedCve, Name, Platforms, ProductQuery},
    mirror::{Snapshot, Table},
    model::{
        Gap, Verdict,
        error::{Code, ToolError},
        generated::{
            arguments::NvdCheckProductArgs,
            records::{Candidate, ProductCheck, ProductFinding},
        },
        records::object,
    },
    scan::severity_of,
    tools::{Answer, Call, lookup::fetch_cve, paging::Pager},
};

/// Judges the CVEs of the product that `args` name. Fails if the name leads to no one product.
pub async fn check(call: &mut Call<'_>, args: &NvdCheckProductArgs) -> Result<Answer, ToolError> {
    let typed = TypedProduct::read(args)?;
    let cursor_binding = json!([
        typed.vendor,
        typed.product,
        typed.version,
        typed.platform,
        typed.edition,
        args.cve_id.as_ref().map(ToString::to_string)
    ]);
    let pager = Pager::new(call, &cursor_binding.to_string(), args.paging()).await?;
    let only = match &args.cve_id {
        Some(id) => Some(fetch_cve(call, id).await?),
        None => None,
    };
    let question = Arc::new(ProductQuery {
        name: Name::of_cpe(&typed.vendor, &typed.product),
        installed: typed.installed()?,
        platforms: Platforms::new(&typed.platform).in_edition(typed.edition.clone()),
        only,
    });

    let checked = match check_in_mirror(call, question.clone()).await {
        Some(checked) => checked,
        None => live::check(call, &typed, question.clone()).await?,
    };
    if let Some(warning) = &checked.warning {
        call.warn(warning);
    }
    if checked.names.is_empty() && checked.judged.is_empty() {
        return Err(unresolved(call, &args.product, &checked));
    }
    warn_about_version(call, &question, &checked);
    warn_about_name(call, &question, &checked);

    let summary = summarize(call, &question, &checked);
    // The CVEs that do not apply come last, and are listed only if one was asked about by its id.
    let mut listed = checked.judged.len();
    if question.only.is_none() {
        listed -= summary.not_affected as usize;
    }
    let cves = &checked.judged[..listed];
    let to_item = |cve: &JudgedCve| object(&item(cve, &question));
    pager
        .answer_with_list(call, object(&summary), cves, args.page_size, to_item)
        .await
}

/// Returns `None` if the mirror cannot answer.
async fn check_in_mirror(
    call: &mut Call<'_>,
    question: Arc<ProductQuery>,
) -> Option<CheckedProduct> {
    let source = &call.service.source;
    let check = move |snapshot: &Snapshot| matching::check(snapshot, &question);
    source
        .answer_from_mirror(&mut call.trace, Table::Cves, check)
        .await
}

fn summarize(call: &Call, question: &ProductQuery, checked: &CheckedProduct) -> ProductCheck {
    let count = |verdict: Verdict| {
        let cves = checked.judged.iter();
        cves.filter(|cve| cve.verdict == verdict).count() as u64
    };
    let names = checked.names.iter();
    let installed = question.installed.as_ref();
    ProductCheck {
        resolved: names
            .take(NvdCheckProductArgs::NAMES_SHOWN as usize)
            .map(ToString::to_string)
            .collect(),
        version: installed.map(|installed| installed.text.clone()),
        affected: count(Verdict::Affected),
        conditional: count(Verdict::Conditional),
        unknown: count(Verdict::Unknown),
        not_affected: count(Verdict::NotAffected),
        upgrade_to: checked.upgrade_to.clone(),
        candidates: (!checked.candidates.is_empty()).then(|| candidates(checked)),
        unchecked: gap(call, question, checked),
        kev_as_of: None,
    }
}

/// Returns the reason for which a scan would count this product as not checked, if it would.
fn gap(call: &Call, question: &ProductQuery, checked: &CheckedProduct) -> Option<Gap> {
    if checked.names.is_empty() {
        return Some(Gap::UnknownProduct);
    }
    let Some(installed) = &question.installed else {
        return Some(Gap::NoVersion);
    };
    if installed.is_packaged {
        return Some(Gap::DistributionPackage);
    }
    let lacks_cves = checked.is_incomplete || call.trace.rests_on_a_partial_mirror();
    if lacks_cves && question.only.is_none() {
        return Some(Gap::NoEcosystemData);
    }
    None
}

fn item(cve: &JudgedCve, question: &ProductQuery) -> ProductFinding {
    let finding = cve.explain(question.installed.as_ref());
    ProductFinding {
        id: cve.id.clone(),
        ids: None,
        verdict: finding.verdict,
        platform: finding.platform,
        reason: finding.reason,
        matches: finding.evidence,
        fixed_in: finding.fixed_in,
        priority: cve.risk.priority(),
        severity: severity_of(&cve.risk),
        score: cve.risk.score,
        is_known_exploited: cve.risk.kev_due.is_some(),
        summary: cve.excerpt.clone(),
    }
}

/// Lists the products with a similar name, which were not checked.
fn candidates(checked: &CheckedProduct) -> Vec<Candidate> {
    checked
        .candidates
        .iter()
        .map(|candidate| Candidate {
            product: candidate.name.to_string(),
            cves: candidate.count,
        })
        .collect()
}

/// Makes the error for a `typed_name` that fits no product, or several.
fn unresolved(call: &Call, typed_name: &str, checked: &CheckedProduct) -> ToolError {
    let code = if checked.is_ambiguous {
        Code::ProductAmbiguous
    } else {
        Code::ProductNotFound
    };
    let mut message = quoted(typed_name);
    message += if checked.is_ambiguous {
        " could be several products, so nothing was checked."
    } else {
        " is no product that the data names, which does not mean that it has no vulnerabilities."
    };
    let candidates = candidates(checked);
    if candidates.is_empty() {
        message += " Try another spelling, or nvd_search_cves with a keyword.";
    } else {
        let mut names = candidates.iter().map(|candidate| &candidate.product);
        let names = names.join(", ");
        message += &format!(" Send one of these as product, if it is yours: {names}.");
    }
    // An error has no warnings, so the gaps in the data go into its message.
    for gap in call.trace.gaps() {
        message += &format!(" {gap}");
    }
    ToolError::new(code, message).with("candidates", json!(candidates))
}

/// Warns where comparing version numbers may give the wrong verdict.
fn warn_about_version(call: &mut Call, question: &ProductQuery, checked: &CheckedProduct) {
    match &question.installed {
        Some(installed) if installed.is_packaged => call.warn(format!(
            "This is a distribution's version, compared as {}. Distributions backport fixes, which \
             NVD does not know of, so some of these may be fixed already: ask its security \
             tracker.",
            installed.text
        )),
        Some(installed) if installed.is_build => call.warn(
            "If this version is a distribution's, it may have backported fixes that NVD does not \
             know of.",
        ),
        _ => {}
    }
    if checked.only_newer_listed > 0 {
        call.warn(format!(
            "{} of those not affected list only single versions, some newer than this one. Vendors \
             such as Oracle list only what they still support, so an older release may be affected \
             too.",
            checked.only_newer_listed
        ));
    }
}

/// Warns where the product may be filed under another name, and explains an empty list.
fn warn_about_name(call: &mut Call, question: &ProductQuery, checked: &CheckedProduct) {
    let Some(name) = checked.names.first() else {
        call.warn(
            "No product of this name is known, so no version was checked. These CVEs only mention \
             it.",
        );
        return;
    };
    if checked.judged.is_empty() && question.only.is_some() {
        call.warn("That CVE was rejected.");
    } else if checked.judged.is_empty() {
        call.warn(format!(
            "No CVE names {name}. That is no proof of safety: it may be filed under another name."
        ));
    } else if !checked.candidates.is_empty() {
        call.warn(format!(
            "Taken as {name}. The products in candidates were not checked, and NVD may file some \
             of its CVEs there."
        ));
    }
}
