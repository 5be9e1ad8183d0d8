//! Checks a parameter's keys `nvd` and `mirror`, which say what filter it becomes.

use nvd_mcp_arguments::{self as arguments, Kind, OnMirror};
use serde_saphyr::Spanned;

use crate::{
    Mistake, Spec,
    check::filters::possible_filters,
    mistake::Origin,
    model::{Destination, RustType},
    parse::{self, NvdNames},
};

/// Works out where the parameter goes. `earlier` are the parameters before it in its group.
pub(super) fn check(
    origin: Origin,
    written: &parse::Param,
    rust_type: &RustType,
    earlier: &[arguments::Param],
    spec: &Spec,
) -> Result<Destination, Mistake> {
    if let Some(mirror) = &written.mirror
        && let parse::OnMirror::Filter(name) = &mirror.value
    {
        require_identifier(origin, name, mirror)?;
        return Ok(Destination::Filter(vec![name.clone()]));
    }
    match (&written.nvd, rust_type) {
        (Some(nvd), _) => nvd_filter(origin, nvd, rust_type, earlier),
        (None, RustType::Object(name)) => Ok(Destination::Members(spec.objects[name].clone())),
        (None, _) => Ok(Destination::Handler),
    }
}

fn nvd_filter(
    origin: Origin,
    nvd: &Spanned<NvdNames>,
    rust_type: &RustType,
    earlier: &[arguments::Param],
) -> Result<Destination, Mistake> {
    if matches!(
        rust_type,
        RustType::Object(_) | RustType::Defaulted | RustType::Value("Date")
    ) {
        return Err(origin.mistake(nvd, "this type cannot go to NVD as it is"));
    }
    let has_two_names = matches!(nvd.value, NvdNames::Pair(..));
    if has_two_names != (*rust_type == RustType::WINDOW) {
        return Err(origin.mistake(
            nvd,
            "a window or day takes two NVD names, and any other type one",
        ));
    }
    let destination = match &nvd.value {
        NvdNames::One(name) => Destination::Filter(vec![name.clone()]),
        NvdNames::Pair(start, end) => Destination::Filter(vec![start.clone(), end.clone()]),
        NvdNames::Chosen { by, names } => {
            let chooser = earlier
                .iter()
                .find(|param| param.name == by && param.required);
            let names_every_choice = match chooser.map(|param| param.kind) {
                Some(Kind::Choice(choices)) => !choices.open && names.keys().eq(choices.values),
                _ => false,
            };
            origin.require(names_every_choice, nvd, "`by` must name an earlier, required `Choice`, and `names` list its values in order")?;
            Destination::ChosenFilter {
                by: by.clone(),
                names: names.clone(),
            }
        }
    };
    for name in possible_filters(&destination).iter().flatten() {
        require_identifier(origin, name, nvd)?;
    }
    Ok(destination)
}

/// A filter's name becomes a field of the query. It has no place of its own, so a mistake points at
/// the value that it is part of.
fn require_identifier<T>(origin: Origin, name: &str, place: &Spanned<T>) -> Result<(), Mistake> {
    origin.require_identifier(&Spanned::new(
        name.to_owned(),
        place.referenced,
        place.defined,
    ))
}

/// Works out what the mirror allows for the parameter beyond what NVD's API does.
pub(super) fn on_mirror(
    origin: Origin,
    written: &parse::Param,
    kind: Kind,
) -> Result<OnMirror, Mistake> {
    let Some(mirror) = &written.mirror else {
        return Ok(OnMirror::Same);
    };
    let problem = match (&mirror.value, kind) {
        (parse::OnMirror::UpTo { max: higher }, Kind::Integer { max, .. })
            if *higher > max.ceiling =>
        {
            return Ok(OnMirror::UpTo(*higher));
        }
        (parse::OnMirror::UpTo { .. }, _) => "this must raise the `max` of an `Integer`",
        (_, Kind::Group(_)) => "put `mirror` on the members of an object",
        _ if written.nvd.is_some() => "a filter with `nvd` is the mirror's too",
        _ => return Ok(OnMirror::Only),
    };
    Err(origin.mistake(mirror, problem))
}
