//! Puts SPDX 2's tag-value syntax into the shape of its JSON.

use serde_json::{Value, json};

use crate::inventory::{
    error::{FormatError, ReadError},
    limits::Budget,
    lines::{is_comment, numbered_lines},
};

#[derive(Debug, thiserror::Error)]
#[error("the <text> of line {line} does not end")]
struct UnendedText {
    line: usize,
}

impl FormatError for UnendedText {}

/// Converts the packages and the relationships of a document.
pub fn to_json(text: &str) -> Result<Value, ReadError> {
    let budget = Budget::default();
    let mut packages: Vec<Value> = Vec::new();
    let mut relationships = Vec::new();
    let mut is_in_package = false;
    let mut lines = numbered_lines(text);
    while let Some((number, line)) = lines.next() {
        if is_comment(line) {
            continue;
        }
        let bad_line = |expected| ReadError::BadLine { number, expected };
        let Some((tag, value)) = line.split_once(':') else {
            return Err(bad_line("a tag with its value"));
        };
        if value.contains("<text>") && !value.contains("</text>") {
            let last_line_of_text = lines.find(|(_, line)| line.contains("</text>"));
            if last_line_of_text.is_none() {
                return Err(UnendedText { line: number }.into());
            }
        }
        let tag = tag.trim();
        if matches!(tag, "PackageName" | "ExternalRef" | "Relationship") {
            budget.take_container()?;
        }
        let package = packages.last_mut().filter(|_| is_in_package);
        match (tag, package) {
            ("PackageName", _) => {
                packages.push(json!({"name": value, "externalRefs": []}));
                is_in_package = true;
            }
            ("FileName" | "SnippetSPDXID", _) => is_in_package = false,
            // The tag that would begin the next package is missing.
            ("SPDXID", Some(package)) if package.get("SPDXID").is_some() => {
                return Err(bad_line("in a package"));
            }
            ("SPDXID", Some(package)) => package["SPDXID"] = value.into(),
            ("PackageVersion", Some(package)) => package["versionInfo"] = value.into(),
            ("PrimaryPackagePurpose", Some(package)) => {
                package["primaryPackagePurpose"] = value.into();
            }
            ("ExternalRef", Some(package)) => {
                if let Some([_category, kind, locator]) = three_words(value)
                    && let Some(references) = package["externalRefs"].as_array_mut()
                {
                    references.push(json!({"referenceType": kind, "referenceLocator": locator}));
                }
            }
            ("ExternalRef", None) => return Err(bad_line("in a package")),
            ("Relationship", _) => {
                if let Some([element, kind, related]) = three_words(value) {
                    relationships.push(json!({
                        "spdxElementId": element,
                        "relationshipType": kind,
                        "relatedSpdxElement": related,
                    }));
                }
            }
            _ => {}
        }
    }
    Ok(Value::from_iter([
        ("packages", packages),
        ("relationships", relationships),
    ]))
}

/// Returns the words of a value if there are exactly three.
fn three_words(value: &str) -> Option<[&str; 3]> {
    let mut words = value.split_whitespace();
    let three = [words.next()?, words.next()?, words.next()?];
    words.next().is_none().then_some(three)
}
