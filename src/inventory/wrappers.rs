//! Takes SBOMs and VEX documents out of other JSON: signed attestations, and the replies of APIs
//! and build tools. Signatures are not checked.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD},
};
use serde_json::Value;

use super::{
    Component,
    component::Description,
    error::{FormatError, ReadError},
    json::{items, parse_documents, string},
    limits::Budget,
};

/// The keys under which GitHub's API, Docker's buildx, in-toto, cosign and Sigstore's bundles hold
/// what they wrap.
const WRAPPING_KEYS: &[&str] = &[
    "sbom",
    "SPDX",
    "predicate",
    "Data",
    "dsseEnvelope",
    "bundle",
    "attestation",
    "attestations",
];
/// An object with one of these keys is an inventory or a VEX document itself.
const DOCUMENT_KEYS: &[&str] = &[
    "bomFormat",
    "specVersion",
    "spdxVersion",
    "SPDXID",
    "@graph",
    "statements",
    "lockfileVersion",
    "components",
];
const MAX_LAYERS: usize = 10;

#[derive(Debug, thiserror::Error)]
enum WrapperError {
    #[error("it is wrapped more than {MAX_LAYERS} times. Unpack it first")]
    TooManyLayers,
    #[error("the payload of its envelope is not text in base64. Download it again")]
    InvalidPayload,
}

impl FormatError for WrapperError {}

/// What is left of a JSON text once its wrappers are gone.
#[derive(Default)]
pub struct Unwrapped {
    /// Everything that is not a wrapper, whether or not it is in a known format.
    pub documents: Vec<Value>,
    /// The images that the in-toto statements around the documents are about.
    pub subjects: Vec<Component>,
    /// Whether the documents came out of an attestation, which need not be about an SBOM.
    pub is_attested: bool,
}

/// Parses a JSON text, and removes every wrapper from the documents in it.
pub fn unwrap_documents(text: &str) -> Result<Unwrapped, ReadError> {
    let budget = Budget::default();
    let documents = parse_documents(text, &budget)?;
    let mut unwrapped = Unwrapped::default();
    unwrapped.add(Value::Array(documents), &budget, 0)?;
    Ok(unwrapped)
}

impl Unwrapped {
    /// Adds the documents in `value`, which is inside as many wrappers as `layer` says.
    fn add(&mut self, value: Value, budget: &Budget, layer: usize) -> Result<(), ReadError> {
        if layer > MAX_LAYERS {
            return Err(WrapperError::TooManyLayers.into());
        }
        let contents = match value {
            Value::Array(list) => list,
            Value::String(text) if text.trim_start().starts_with('{') => {
                parse_documents(&text, budget)?
            }
            document if !may_be_wrapper(&document) => {
                self.documents.push(document);
                return Ok(());
            }
            envelope if envelope.get("payloadType").is_some() => {
                parse_documents(&dsse_payload(&envelope)?, budget)?
            }
            wrapper => self.take_contents(wrapper),
        };
        for inner in contents {
            self.add(inner, budget, layer + 1)?;
        }
        Ok(())
    }

    /// Returns what an object wraps. An object that wraps nothing is kept as a document.
    fn take_contents(&mut self, mut wrapper: Value) -> Vec<Value> {
        if wrapper.get("predicateType").is_some() {
            self.is_attested = true;
            let subjects = items(&wrapper["subject"]);
            self.subjects
                .extend(subjects.iter().filter_map(attested_image));
        }
        let mut contents = Vec::new();
        for (key, value) in wrapper.as_object_mut().into_iter().flatten() {
            // For an image of several platforms, buildx has an SBOM under each platform's name.
            if WRAPPING_KEYS.contains(&key.as_str()) || value.get("SPDX").is_some() {
                contents.push(value.take());
            }
        }
        if contents.is_empty() {
            self.documents.push(wrapper);
        }
        contents
    }
}

fn may_be_wrapper(value: &Value) -> bool {
    value.is_object() && DOCUMENT_KEYS.iter().all(|key| value.get(key).is_none())
}

/// Decodes the payload of a DSSE envelope, which may be in either alphabet of base64.
fn dsse_payload(envelope: &Value) -> Result<String, WrapperError> {
    let encoded = string(&envelope["payload"]).unwrap_or_default();
    let encoded = encoded.trim_end_matches('=');
    let bytes = STANDARD_NO_PAD
        .decode(encoded)
        .or_else(|_| URL_SAFE_NO_PAD.decode(encoded))
        .map_err(|_| WrapperError::InvalidPayload)?;
    match String::from_utf8(bytes) {
        Ok(text) if !text.is_empty() => Ok(text),
        _ => Err(WrapperError::InvalidPayload),
    }
}

/// Returns the image that a subject of an in-toto statement names, if it has a name and a digest.
fn attested_image(subject: &Value) -> Option<Component> {
    let digest = format!("sha256:{}", string(&subject["digest"]["sha256"])?);
    Some(Component::from(Description {
        name: Some(string(&subject["name"])?),
        version: Some(&digest),
        role: "container",
        ..Description::default()
    }))
}
