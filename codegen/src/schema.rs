//! NVD's JSON schemas, reduced to paths and types.
//!
//! Real replies break the formats, enums, bounds and `required` lists that NIST declares, so none
//! of those survive here.

mod folder;

use std::rc::Rc;

use heck::ToPascalCase;
use indexmap::IndexMap;
use serde_json::Value;

pub use folder::{Folder, SchemaFile};

use crate::Mistake;

/// Where NIST publishes the files. References to other sites are read as "any value".
pub const NIST_URL: &str = "https://csrc.nist.gov/schema/nvd/api/2.0/";

/// A place that schema files can be read from.
pub trait Schemas {
    /// Reads the file that has this address under [`NIST_URL`].
    fn load(&mut self, address: &str) -> Result<SchemaFile, Mistake>;
}

/// What a schema says about the type of one value.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Shape {
    /// A string, number, integer or boolean.
    Scalar(&'static str),
    List(Box<Shape>),
    Object(Rc<Object>),
    /// A value that stays JSON. The text says which types the schema allows.
    Open(String),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Object {
    /// The name of its Rust model.
    pub name: String,
    pub keys: IndexMap<String, Shape>,
}

impl Shape {
    /// Returns the shape of the items if this is a list, and otherwise the shape itself.
    pub fn element(&self) -> &Shape {
        match self {
            Self::List(item) => item.element(),
            other => other,
        }
    }

    /// Returns the object that this is, or that this is a list of.
    pub fn object(&self) -> Option<&Rc<Object>> {
        match self.element() {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    /// Names the type for a message.
    pub fn label(&self) -> String {
        match self {
            Self::Scalar(name) => (*name).to_owned(),
            Self::List(item) => format!("list of {}", item.label()),
            Self::Object(_) => "object".to_owned(),
            Self::Open(types) => types.clone(),
        }
    }
}

/// Turns schemas into shapes, following their references from file to file.
pub(crate) struct Reader<'a> {
    schemas: &'a mut dyn Schemas,
    /// The files that have been read, by their addresses.
    pub files: IndexMap<String, Rc<SchemaFile>>,
    /// The references that are being followed, so that a recursive one ends.
    following: Vec<String>,
}

/// Where a part of a schema stands.
#[derive(Clone, Copy)]
struct Scope<'a> {
    /// The file that references are relative to.
    file: &'a SchemaFile,
    /// The start of the file's model names, which keeps them apart from those of other files.
    prefix: &'a str,
}

impl<'a> Reader<'a> {
    pub fn new(schemas: &'a mut dyn Schemas) -> Self {
        Self {
            schemas,
            files: IndexMap::new(),
            following: Vec::new(),
        }
    }

    /// Returns the shape of the whole reply that the file at this address describes.
    pub fn reply(&mut self, address: &str) -> Result<Shape, Mistake> {
        let file = self.file(address)?;
        self.shape(
            &file.json,
            Scope {
                file: &file,
                prefix: "",
            },
            "Reply",
        )
    }

    fn file(&mut self, address: &str) -> Result<Rc<SchemaFile>, Mistake> {
        if !self.files.contains_key(address) {
            self.files
                .insert(address.to_owned(), Rc::new(self.schemas.load(address)?));
        }
        Ok(self.files[address].clone())
    }

    /// Reduces a part of a schema to its shape. If it is an object, its model is called `name`.
    fn shape(&mut self, schema: &Value, scope: Scope, name: &str) -> Result<Shape, Mistake> {
        if let Some(reference) = schema["$ref"].as_str() {
            return self.follow(reference, scope);
        }
        let mut keys = IndexMap::new();
        self.gather_keys(schema, scope, name, &mut keys)?;
        Ok(match declared_types(schema)[..] {
            [] | ["object"] if !keys.is_empty() => Shape::Object(Rc::new(Object {
                name: name.to_owned(),
                keys,
            })),
            [] => Shape::Open("any".to_owned()),
            ["array"] => Shape::List(Box::new(self.shape(&schema["items"], scope, name)?)),
            [scalar @ ("string" | "number" | "integer" | "boolean")] => Shape::Scalar(scalar),
            ref several => Shape::Open(several.join(" or ")),
        })
    }

    /// Adds an object's keys to `keys`, also those of its branches, because CVSS 4.0 declares its
    /// scores only inside `allOf` and `anyOf`.
    fn gather_keys(
        &mut self,
        schema: &Value,
        scope: Scope,
        name: &str,
        keys: &mut IndexMap<String, Shape>,
    ) -> Result<(), Mistake> {
        for (key, value) in schema["properties"].as_object().into_iter().flatten() {
            if !keys.contains_key(key) {
                keys.insert(
                    key.clone(),
                    self.shape(value, scope, &format!("{name}{}", key.to_pascal_case()))?,
                );
            }
        }
        for branch in ["allOf", "anyOf", "oneOf"]
            .iter()
            .filter_map(|word| schema[word].as_array())
            .flatten()
        {
            if let Shape::Object(object) = self.shape(branch, scope, name)? {
                for (key, shape) in &object.keys {
                    keys.entry(key.clone()).or_insert_with(|| shape.clone());
                }
            }
        }
        Ok(())
    }

    /// Returns the shape that a `$ref` points at. One that leads to another site, or back into
    /// itself, stands for any value.
    fn follow(&mut self, reference: &str, scope: Scope) -> Result<Shape, Mistake> {
        let (url, pointer) = reference.split_once('#').unwrap_or((reference, ""));
        let address = url.strip_prefix(NIST_URL).unwrap_or(url);
        let identity = format!("{}{reference}", scope.file.path.display());
        if address.contains("://") || self.following.contains(&identity) {
            return Ok(Shape::Open("any".to_owned()));
        }
        let other_file = if address.is_empty() {
            None
        } else {
            Some(self.file(address)?)
        };
        let prefix = model_prefix(address);
        let target_scope = match &other_file {
            Some(file) => Scope {
                file,
                prefix: &prefix,
            },
            None => scope,
        };
        let Some(target) = target_scope.file.json.pointer(pointer) else {
            let message = format!("`{reference}` points at nothing");
            return Err(Mistake::in_file(scope.file.path.display(), message));
        };
        let name = format!(
            "{}{}",
            target_scope.prefix,
            file_name(pointer).to_pascal_case()
        );
        self.following.push(identity);
        let shape = self.shape(target, target_scope, &name);
        self.following.pop();
        shape
    }
}

/// Returns the start of the model names in another file: `CvssV31Data` for `cvss-v3.1.json`.
fn model_prefix(address: &str) -> String {
    let stem = file_name(address)
        .trim_end_matches(".json")
        .replace('.', "");
    format!("{}Data", stem.to_pascal_case())
}

/// Returns the last part of an address, which is enough because the files lie side by side on disk.
pub fn file_name(address: &str) -> &str {
    address.rsplit(['/', '\\']).next().unwrap_or(address)
}

/// Lists the types that a schema allows, in a fixed order and without `null`. Where it declares
/// none, its constant or its first enum value shows the type.
fn declared_types(schema: &Value) -> Vec<&'static str> {
    let sample = schema.get("const").unwrap_or(&schema["enum"][0]);
    let allows = |name: &&str| match &schema["type"] {
        Value::Array(names) => names.iter().any(|declared| declared == name),
        Value::String(declared) => declared == name,
        _ => *name == "string" && sample.is_string() || *name == "number" && sample.is_number(),
    };
    ["string", "number", "integer", "boolean", "array", "object"]
        .into_iter()
        .filter(allows)
        .collect()
}
