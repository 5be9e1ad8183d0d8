//! Chooses the extractor for a file, and runs it.
//!
//! A lock file's name decides its format, as it does for the package manager, so that nothing
//! inside the file can make it pass for another. Any other file is known by its content.

use super::{
    Inventory,
    error::ReadError,
    extractors::{self, Extractor, LockFile, Sniff},
    limits::{LimitError, MAX_COMPONENTS, Syntax, check_lock_file},
    lines::has_line,
    neighbours::Neighbours,
    pattern::FileName,
    tree::decode,
    wrappers::unwrap_documents,
};

/// An inventory, with the extractor that read it.
pub struct Extracted {
    pub extractor: &'static Extractor,
    pub inventory: Inventory,
}

/// Reads the bytes of a file called `name` as an inventory.
pub fn extract(
    name: &FileName,
    bytes: Vec<u8>,
    neighbours: &mut Neighbours,
) -> Result<Extracted, ReadError> {
    let text = decode(bytes)?;
    if has_line(&text, "<<<<<<< ") {
        return Err(ReadError::MergeConflict);
    }
    let is_empty = text.trim_start().is_empty();
    let extracted = match extractors::lock_file_called(name) {
        Some((extractor, lock_file)) if is_empty && lock_file.may_be_empty => Extracted {
            extractor,
            inventory: Inventory::default(),
        },
        _ if is_empty => return Err(ReadError::Empty),
        Some((extractor, lock_file)) => read_lock_file(extractor, lock_file, &text, neighbours)?,
        None if is_json(&text) => sniff_json(&text, neighbours)?,
        None => sniff_other_text(&text, neighbours)?,
    };
    if extracted.inventory.items.len() > MAX_COMPONENTS {
        return Err(ReadError::Limit(LimitError::TooMany {
            limit: MAX_COMPONENTS,
            what: "components",
        }));
    }
    Ok(extracted)
}

/// Returns whether the text starts with an object or a list of objects. A bracket alone does not
/// tell, because TOML starts with one too.
fn is_json(text: &str) -> bool {
    let inside_lists = text.trim_start().trim_start_matches('[');
    inside_lists.trim_start().starts_with('{')
}

fn read_lock_file(
    extractor: &'static Extractor,
    lock_file: &LockFile,
    text: &str,
    neighbours: &mut Neighbours,
) -> Result<Extracted, ReadError> {
    check_lock_file(text, lock_file.syntax)?;
    let mut inventory = (lock_file.read)(text, neighbours)?;
    inventory.mark_development();
    Ok(Extracted {
        extractor,
        inventory,
    })
}

/// Reads JSON whose file name says nothing: a renamed lock file, or SBOMs.
fn sniff_json(text: &str, neighbours: &mut Neighbours) -> Result<Extracted, ReadError> {
    let is_object = text.trim_start().starts_with('{');
    match sniff_lock_file(text, |syntax| is_object && syntax == Syntax::Json) {
        Some((extractor, lock_file)) => read_lock_file(extractor, lock_file, text, neighbours),
        None => read_json_sboms(text),
    }
}

/// Returns the first format in one of the wanted syntaxes that knows the text for its own.
fn sniff_lock_file(
    text: &str,
    is_wanted: impl Fn(Syntax) -> bool,
) -> Option<(&'static Extractor, &'static LockFile)> {
    extractors::lock_files().find(|(_, lock_file)| {
        is_wanted(lock_file.syntax)
            && matches!(lock_file.sniff, Sniff::Text(is_in_format) if is_in_format(text))
    })
}

/// Reads a text that is not JSON, and whose file name says nothing.
fn sniff_other_text(text: &str, neighbours: &mut Neighbours) -> Result<Extracted, ReadError> {
    if let Some((extractor, lock_file)) = sniff_lock_file(text, |syntax| syntax == Syntax::Xml) {
        return read_lock_file(extractor, lock_file, text, neighbours);
    }
    for (extractor, sbom) in extractors::sboms() {
        if let Some(syntax) = &sbom.other_syntax
            && (syntax.sniff)(text)
        {
            let inventory = (sbom.read)(&(syntax.to_json)(text)?)?;
            return Ok(Extracted {
                extractor,
                inventory,
            });
        }
    }
    let is_lines = |syntax| matches!(syntax, Syntax::Toml | Syntax::Lines);
    if let Some((extractor, lock_file)) = sniff_lock_file(text, is_lines) {
        return read_lock_file(extractor, lock_file, text, neighbours);
    }
    for (extractor, lock_file) in extractors::lock_files() {
        if let Sniff::LastResort(is_plausible) = lock_file.sniff
            && let Ok(extracted) = read_lock_file(extractor, lock_file, text, neighbours)
            && is_plausible(&extracted.inventory)
        {
            return Ok(extracted);
        }
    }
    Err(ReadError::UnknownFormat)
}

/// Reads every SBOM in a JSON text, however it is wrapped, as one inventory. The first SBOM gives
/// the format's name.
fn read_json_sboms(text: &str) -> Result<Extracted, ReadError> {
    let unwrapped = unwrap_documents(text)?;
    let mut combined: Option<Extracted> = None;
    let mut has_vex = false;
    for document in &unwrapped.documents {
        let row = extractors::sboms().find(|(_, sbom)| (sbom.is_document)(document));
        let Some((extractor, sbom)) = row else {
            if document.get("statements").is_some() {
                has_vex = true;
            } else if !unwrapped.is_attested || document.get("artifacts").is_some() {
                // Beside an SBOM, a document that is not understood may be another one.
                return Err(ReadError::UnknownFormat);
            }
            continue;
        };
        match ((sbom.read)(document), &mut combined) {
            (Ok(inventory), Some(earlier)) => earlier.inventory.append(inventory),
            (Ok(inventory), None) => {
                combined = Some(Extracted {
                    extractor,
                    inventory,
                });
            }
            (Err(ReadError::IsVex), _) => has_vex = true,
            (Err(error), _) => return Err(error),
        }
    }
    match combined {
        Some(mut combined) => {
            combined.inventory.subjects.extend(unwrapped.subjects);
            Ok(combined)
        }
        None if has_vex => Err(ReadError::IsVex),
        None if unwrapped.is_attested => Err(ReadError::OtherAttestation),
        None => Err(ReadError::UnknownFormat),
    }
}
