//! SBOMs and VEX documents inside other JSON: signed attestations, and the replies of APIs and build tools.

use base64::{
    Engine,
    engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD},
};
use serde_json::Value;

use super::{Subject, component::Described, items, limits::Budget, text};

/// GitHub's API, Docker's buildx, in-toto, cosign, and Sigstore's bundles as tools print them.
const WRAPPING_KEYS: [&str; 8] = [
    "sbom",
    "SPDX",
    "predicate",
    "Data",
    "dsseEnvelope",
    "bundle",
    "attestation",
    "attestations",
];
/// A document with one of these is an SBOM or a VEX itself.
const DOCUMENT_KEYS: [&str; 8] = [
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

#[derive(Default)]
pub struct Unwrapped {
    /// Everything that is no wrapper, whether or not it is in a known format.
    pub documents: Vec<Value>,
    /// What the in-toto statements around them are about.
    pub subjects: Vec<Subject>,
    /// Whether the documents came out of an attestation, which may as well be about something else than an SBOM.
    pub is_attested: bool,
}

/// Signatures are not checked.
pub fn unwrapped(json: &str) -> Result<Unwrapped, String> {
    let budget = Budget::default();
    let mut found = Unwrapped::default();
    found.open(budget.json_documents(json)?.into(), &budget, 0)?;
    Ok(found)
}

impl Unwrapped {
    fn open(&mut self, value: Value, budget: &Budget, layer: usize) -> Result<(), String> {
        if layer > MAX_LAYERS {
            return Err(format!(
                "it is wrapped more than {MAX_LAYERS} times. Unpack it first"
            ));
        }
        let inner = match value {
            Value::Array(list) => list,
            Value::String(json) if json.trim_start().starts_with('{') => {
                budget.json_documents(&json)?
            }
            document
                if !document.is_object()
                    || DOCUMENT_KEYS.iter().any(|key| document.get(key).is_some()) =>
            {
                self.documents.push(document);
                return Ok(());
            }
            envelope if envelope.get("payloadType").is_some() => {
                budget.json_documents(&payload(&envelope)?)?
            }
            wrapper => self.contents(wrapper),
        };
        inner
            .into_iter()
            .try_for_each(|value| self.open(value, budget, layer + 1))
    }

    fn contents(&mut self, mut wrapper: Value) -> Vec<Value> {
        if wrapper.get("predicateType").is_some() {
            self.is_attested = true;
            self.subjects
                .extend(items(&wrapper["subject"]).iter().filter_map(attested_image));
        }
        let members = wrapper.as_object_mut().into_iter().flatten();
        // For an image of several platforms, buildx has an SBOM under each platform's name.
        let wrapped = members.filter(|(key, value)| {
            WRAPPING_KEYS.contains(&key.as_str()) || value.get("SPDX").is_some()
        });
        let contents: Vec<Value> = wrapped.map(|(_, value)| value.take()).collect();
        if contents.is_empty() {
            self.documents.push(wrapper);
        }
        contents
    }
}

/// DSSE allows either alphabet of base64.
fn payload(envelope: &Value) -> Result<String, String> {
    let encoded = text(&envelope["payload"])
        .unwrap_or_default()
        .trim_end_matches('=');
    let bytes = STANDARD_NO_PAD
        .decode(encoded)
        .or_else(|_| URL_SAFE_NO_PAD.decode(encoded));
    let decoded = bytes
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok())
        .filter(|json| !json.is_empty());
    decoded.ok_or_else(|| {
        "the payload of its envelope is not text in base64. Download it again".to_owned()
    })
}

fn attested_image(subject: &Value) -> Option<Subject> {
    let digest = format!("sha256:{}", text(&subject["digest"]["sha256"])?);
    let name = text(&subject["name"])?;
    Some(
        Described {
            name: Some(name),
            version: Some(&digest),
            role: "container",
            ..Described::default()
        }
        .into(),
    )
}
