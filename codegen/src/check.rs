//! Turns parsed files into a [`Spec`], or reports the first mistake in them.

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

use serde_saphyr::Spanned;

use crate::{
    Mistake, Spec, SpecFile,
    mistake::Origin,
    parse::{Document, Name, Named},
    schema::{Reader, Schemas},
};

/// Checks all the files as one spec. Each section can refer to those that are checked before it.
///
/// `handlers` names the tools that have Rust code. Without it, a tool needs no handler.
pub fn check(
    files: &[SpecFile],
    schemas: &mut dyn Schemas,
    handlers: Option<&[String]>,
) -> Result<Spec, Mistake> {
    let mut spec = Spec::default();
    for declared in section(files, "setting", |document| &document.settings)? {
        spec.settings.push(settings::check(declared)?);
    }
    for declared in section(files, "enum", |document| &document.enums)? {
        let name = declared.name.value.clone();
        spec.enums.insert(name, enums::check(declared, &spec)?);
    }

    let mut reader = Reader::new(schemas);
    for declared in section(files, "endpoint", |document| &document.endpoints)? {
        spec.endpoints
            .push(endpoints::check(declared, &spec, &mut reader)?);
    }
    spec.schema_files = reader
        .files
        .values()
        .map(|file| file.path.clone())
        .collect();

    let declared_records = section(files, "record", |document| &document.records)?;
    spec.records = records::check(&declared_records, &spec)?;
    for Declared {
        origin,
        name,
        written,
    } in section(files, "object", |document| &document.objects)?
    {
        let mut builder = params::Builder::new(&spec);
        builder.add_all(origin, &written.params)?;
        let params = builder.finish(origin, &written.rules)?;
        spec.objects.insert(name.value.clone(), Rc::new(params));
    }
    add_tools(files, handlers, &mut spec)?;
    add_guidance(files, &mut spec)?;
    Ok(spec)
}

/// Checks each tool, and adds its filters to the query of its endpoint.
fn add_tools(
    files: &[SpecFile],
    handlers: Option<&[String]>,
    spec: &mut Spec,
) -> Result<(), Mistake> {
    for file in files {
        for written in &file.document.tools {
            let checker = tools::Checker {
                origin: Origin(&file.label),
                file: &file.document,
                written,
                files,
                spec,
            };
            let tool = checker.check(handlers)?;
            if let Some(endpoint) = tool.endpoint {
                filters::add(
                    Origin(&file.label),
                    written,
                    &tool,
                    &mut spec.endpoints[endpoint.index],
                )?;
            }
            spec.tools.push(tool);
        }
    }
    Ok(())
}

fn add_guidance(files: &[SpecFile], spec: &mut Spec) -> Result<(), Mistake> {
    for file in files {
        for text in &file.document.instructions {
            let line = guidance::line(Origin(&file.label), text, &[], spec)?;
            spec.instructions.push(line);
        }
    }
    for declared in section(files, "prompt", |document| &document.prompts)? {
        spec.prompts.push(guidance::prompt(declared, spec)?);
    }
    for declared in section(files, "resource", |document| &document.resources)? {
        spec.resources.push(guidance::resource(declared, spec)?);
    }
    Ok(())
}

/// One named entry of a section, with the file that it stands in.
struct Declared<'a, T> {
    origin: Origin<'a>,
    name: &'a Name,
    written: &'a T,
}

/// Gathers one section from all the files, and checks that its names are valid and unique.
///
/// `noun` is what a message calls an entry of the section.
fn section<'a, T>(
    files: &'a [SpecFile],
    noun: &str,
    entries_of: fn(&Document) -> &Named<T>,
) -> Result<Vec<Declared<'a, T>>, Mistake> {
    let mut names = HashSet::new();
    let mut entries = Vec::new();
    for file in files {
        let origin = Origin(&file.label);
        for (name, written) in entries_of(&file.document) {
            origin.require_identifier(name)?;
            if !names.insert(&name.value) {
                return Err(origin.mistake(name, format!("duplicate {noun} `{}`", name.value)));
            }
            entries.push(Declared {
                origin,
                name,
                written,
            });
        }
    }
    Ok(entries)
}

/// The type that a parameter or a field is written with.
struct WrittenType<'a> {
    /// The name of the type or, for a list, of its items' type.
    name: &'a Name,
    is_list: bool,
}

impl<'a> WrittenType<'a> {
    /// Takes the one of the keys `type` and `list` that is given. A mistake points at `place`.
    fn new<T>(
        origin: Origin,
        place: &Spanned<T>,
        single: &'a Option<Name>,
        list: &'a Option<Name>,
    ) -> Result<Self, Mistake> {
        match (single, list) {
            (Some(name), None) => Ok(Self {
                name,
                is_list: false,
            }),
            (None, Some(name)) => Ok(Self {
                name,
                is_list: true,
            }),
            _ => Err(origin.mistake(place, "give exactly one of `type` and `list`")),
        }
    }
}
