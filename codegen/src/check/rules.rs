use nvd_mcp_arguments::{Format, Kind, Param, Rule};
use serde_saphyr::Spanned;

use super::settings;
use crate::{
    Mistake, Spec,
    mistake::Origin,
    parse::{self, Name},
};

const FORMS: &str = "a rule is one of {param, needs}, {param, excludes}, {atLeastOne}, {exactlyOne}, \
    {window: [Date, Date], maxDays} and {cvss: [Choice, Choice, CvssVector]}";

pub(super) fn check<'r>(
    origin: Origin,
    written: impl IntoIterator<Item = &'r Spanned<parse::Rule>>,
    params: &[Param],
    spec: &Spec,
) -> Result<Vec<Rule>, Mistake> {
    let index = |name: &Name| origin.find(name, "parameter", params.iter().map(|param| param.name));
    let mut rules = Vec::new();
    for place in written {
        let rule = &place.value;
        let lists = [
            ("needs", &rule.needs),
            ("excludes", &rule.excludes),
            ("atLeastOne", &rule.at_least_one),
            ("exactlyOne", &rule.exactly_one),
            ("window", &rule.window),
            ("cvss", &rule.cvss),
        ];
        let given: Vec<_> = lists
            .iter()
            .filter_map(|(form, names)| Some((*form, names.as_ref()?)))
            .collect();
        let [(form, names)] = given[..] else {
            return Err(origin.mistake(place, FORMS));
        };
        let subject = rule.param.as_ref().map(index).transpose()?;
        let others = names.iter().map(index).collect::<Result<Vec<_>, _>>()?;
        let kinds: Vec<Kind> = others.iter().map(|&other| params[other].kind).collect();
        match (form, subject, &rule.max_days, &kinds[..]) {
            ("needs", Some(param), None, [_, ..]) => {
                rules.extend(others.iter().map(|&other| Rule::Needs { param, other }))
            }
            ("excludes", Some(param), None, [_, ..]) => {
                rules.extend(others.iter().map(|&other| Rule::Excludes { param, other }))
            }
            ("atLeastOne", None, None, [_, ..]) => rules.push(Rule::AtLeastOne(others.leak())),
            ("exactlyOne", None, None, [_, ..]) => rules.push(Rule::ExactlyOne(others.leak())),
            (
                "window",
                None,
                Some(limit),
                [Kind::Format(Format::Date), Kind::Format(Format::Date)],
            ) => {
                rules.push(Rule::Window {
                    start: others[0],
                    end: others[1],
                    max_days: settings::bound(origin, limit, spec)?,
                });
            }
            (
                "cvss",
                None,
                None,
                [
                    Kind::Choice(_),
                    Kind::Choice(_),
                    Kind::Format(Format::CvssVector),
                ],
            ) => {
                rules.push(Rule::Cvss {
                    version: others[0],
                    severity: others[1],
                    vector: others[2],
                });
            }
            _ => return Err(origin.mistake(place, FORMS)),
        }
    }
    Ok(rules)
}
