//! Checks the rules that hold between the parameters of one group.

use nvd_mcp_arguments::{Format, Kind, Param, Rule};
use serde_saphyr::Spanned;

use super::settings;
use crate::{
    Mistake, Spec,
    mistake::Origin,
    parse::{self, Name},
};

const FORMS: &str = "a rule is one of {param, needs}, {param, excludes}, {atLeastOne}, \
    {exactlyOne}, {window: [Date, Date], maxDays} and {cvss: [Choice, Choice, CvssVector]}";

/// The key under which a rule lists its parameters, which decides what the rule means.
#[derive(Clone, Copy)]
enum Form {
    Needs,
    Excludes,
    AtLeastOne,
    ExactlyOne,
    Window,
    Cvss,
}

/// Turns one written rule into rows of the table, which name parameters by their index in
/// `params`. `needs` and `excludes` give a row for each parameter that they list.
pub(super) fn check(
    origin: Origin,
    written: &Spanned<parse::Rule>,
    params: &[Param],
    spec: &Spec,
) -> Result<Vec<Rule>, Mistake> {
    let rule = &written.value;
    let malformed = || origin.mistake(written, FORMS);
    let index_of =
        |name: &Name| origin.find(name, "parameter", params.iter().map(|param| param.name));

    let (form, names) = only_form(rule).ok_or_else(malformed)?;
    let subject = rule.param.as_ref().map(index_of).transpose()?;
    let listed: Vec<usize> = names.iter().map(index_of).collect::<Result<_, _>>()?;
    let kinds: Vec<Kind> = listed.iter().map(|&index| params[index].kind).collect();
    let are_two_dates = matches!(
        kinds[..],
        [Kind::Format(Format::Date), Kind::Format(Format::Date)]
    );
    let are_cvss_parts = matches!(
        kinds[..],
        [
            Kind::Choice(_),
            Kind::Choice(_),
            Kind::Format(Format::CvssVector)
        ]
    );
    if listed.is_empty() {
        return Err(malformed());
    }

    Ok(match (form, subject, &rule.max_days) {
        (Form::Needs, Some(param), None) => listed
            .iter()
            .map(|&other| Rule::Needs { param, other })
            .collect(),
        (Form::Excludes, Some(param), None) => listed
            .iter()
            .map(|&other| Rule::Excludes { param, other })
            .collect(),
        (Form::AtLeastOne, None, None) => vec![Rule::AtLeastOne(listed.leak())],
        (Form::ExactlyOne, None, None) => vec![Rule::ExactlyOne(listed.leak())],
        (Form::Window, None, Some(limit)) if are_two_dates => vec![Rule::Window {
            start: listed[0],
            end: listed[1],
            max_days: settings::bound(origin, limit, spec)?,
        }],
        (Form::Cvss, None, None) if are_cvss_parts => vec![Rule::Cvss {
            version: listed[0],
            severity: listed[1],
            vector: listed[2],
        }],
        _ => return Err(malformed()),
    })
}

/// Returns the rule's form and its list of parameters, unless it has no list or several.
fn only_form(rule: &parse::Rule) -> Option<(Form, &[Name])> {
    let lists = [
        (Form::Needs, &rule.needs),
        (Form::Excludes, &rule.excludes),
        (Form::AtLeastOne, &rule.at_least_one),
        (Form::ExactlyOne, &rule.exactly_one),
        (Form::Window, &rule.window),
        (Form::Cvss, &rule.cvss),
    ];
    let mut given = lists
        .into_iter()
        .filter_map(|(form, names)| Some((form, names.as_deref()?)));
    let first = given.next()?;
    given.next().is_none().then_some(first)
}
