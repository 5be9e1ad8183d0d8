//! From parsed files to a [`Spec`], or to the first mistake.

mod endpoints;
mod enums;
mod filters;
mod guidance;
mod params;
mod records;
mod rules;
mod settings;
mod tools;

use std::{collections::HashSet, rc::Rc};

use crate::{
    Mistake, Spec, SpecFile,
    mistake::Origin,
    parse::{Document, Name, Named},
    schema::{Reader, Schemas},
};

/// `handlers` names the tools that have Rust code; `None` leaves that unchecked.
pub fn check(
    files: &[SpecFile],
    schemas: &mut dyn Schemas,
    handlers: Option<&[String]>,
) -> Result<Spec, Mistake> {
    let mut spec = Spec::default();
    let mut reader = Reader::new(schemas);
    for (origin, name, setting) in declared(files, "setting", |document| &document.settings)? {
        spec.settings.push(settings::check(origin, name, setting)?);
    }
    for (origin, name, written) in declared(files, "enum", |document| &document.enums)? {
        let checked = enums::check(origin, name, written, &spec)?;
        spec.enums.insert(name.value.clone(), checked);
    }
    for (origin, name, endpoint) in declared(files, "endpoint", |document| &document.endpoints)? {
        spec.endpoints.push(endpoints::check(
            origin,
            name,
            endpoint,
            &spec,
            &mut reader,
        )?);
    }
    spec.schema_files = reader
        .files
        .values()
        .map(|file| file.path.clone())
        .collect();
    spec.records = records::check(
        &declared(files, "record", |document| &document.records)?,
        &spec,
    )?;
    for (origin, name, object) in declared(files, "object", |document| &document.objects)? {
        let params = params::Builder::new(origin, &spec)
            .declared(&object.params)?
            .finish(&object.rules)?;
        spec.objects.insert(name.value.clone(), Rc::new(params));
    }
    let common = files
        .iter()
        .find_map(|file| Some((Origin(&file.label), file.document.common.as_ref()?)));
    let mut earlier = Vec::new();
    for file in files {
        for written in &file.document.tools {
            let origin = Origin(&file.label);
            let tool = tools::check(
                origin,
                &file.document,
                written,
                common,
                &earlier,
                &spec,
                handlers,
            )?;
            if let Some((endpoint, _)) = tool.endpoint {
                filters::add(origin, written, &tool, &mut spec.endpoints[endpoint])?;
            }
            spec.tools.push(tool);
            earlier.push(written);
        }
    }
    for (file, text) in files.iter().flat_map(|file| {
        file.document
            .instructions
            .iter()
            .map(move |text| (file, text))
    }) {
        spec.instructions
            .push(guidance::line(Origin(&file.label), text, &[], &spec)?);
    }
    for (origin, name, prompt) in declared(files, "prompt", |document| &document.prompts)? {
        spec.prompts
            .push(guidance::prompt(origin, name, prompt, &spec)?);
    }
    for (origin, name, resource) in declared(files, "resource", |document| &document.resources)? {
        spec.resources
            .push(guidance::resource(origin, name, resource, &spec)?);
    }
    Ok(spec)
}

type Declared<'a, T> = (Origin<'a>, &'a Name, &'a T);

/// One section of all the files together.
fn declared<'a, T>(
    files: &'a [SpecFile],
    what: &str,
    section: fn(&Document) -> &Named<T>,
) -> Result<Vec<Declared<'a, T>>, Mistake> {
    let mut seen = HashSet::new();
    let entries = files.iter().flat_map(|file| {
        section(&file.document)
            .iter()
            .map(|(name, value)| (Origin(&file.label), name, value))
    });
    entries
        .map(|(origin, name, value)| {
            origin.plain_name(name)?;
            origin.require(
                seen.insert(&name.value),
                name,
                format!("duplicate {what} `{}`", name.value),
            )?;
            Ok((origin, name, value))
        })
        .collect()
}

/// The one of `type` and `list` that is written, and whether it is `list`.
fn type_or_list<'a, T>(
    origin: Origin,
    place: &serde_saphyr::Spanned<T>,
    kind: &'a Option<Name>,
    list: &'a Option<Name>,
) -> Result<(&'a Name, bool), Mistake> {
    match (kind, list) {
        (Some(kind), None) => Ok((kind, false)),
        (None, Some(item)) => Ok((item, true)),
        _ => Err(origin.mistake(place, "give exactly one of `type` and `list`")),
    }
}
