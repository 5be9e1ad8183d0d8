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

/// Gives a schema file by its address under [`NIST_URL`].
pub trait Schemas {
    fn load(&mut self, address: &str) -> Result<SchemaFile, Mistake>;
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Shape {
    /// A string, number, integer or boolean.
    Scalar(&'static str),
    List(Box<Shape>),
    Object(Rc<Object>),
    /// Kept as JSON. The text says which types the schema allows.
    Open(String),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Object {
    /// The name of its Rust model.
    pub name: String,
    pub keys: IndexMap<String, Shape>,
}

impl Shape {
    /// The shape itself, or that of its items.
    pub fn element(&self) -> &Shape {
        match self {
            Self::List(item) => item.element(),
            other => other,
        }
    }

    pub fn object(&self) -> Option<&Rc<Object>> {
        match self.element() {
            Self::Object(object) => Some(object),
            _ => None,
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::Scalar(name) => (*name).to_owned(),
            Self::List(item) => format!("list of {}", item.label()),
            Self::Object(_) => "object".to_owned(),
            Self::Open(types) => types.clone(),
        }
    }
}

pub(crate) struct Reader<'a> {
    schemas: &'a mut dyn Schemas,
    pub files: IndexMap<String, Rc<SchemaFile>>,
    /// References being followed, so that a recursive one ends.
    following: Vec<String>,
}

/// The file that a reference is relative to, and what keeps its model names apart from others.
#[derive(Clone, Copy)]
struct Scope<'a> {
    file: &'a SchemaFile,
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

    /// CVSS 4.0 declares its scores only inside `allOf` and `anyOf`.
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
        let prefix = format!(
            "{}Data",
            file_name(address)
                .trim_end_matches(".json")
                .replace('.', "")
                .to_pascal_case()
        );
        let inner = other_file.as_deref().map_or(scope, |file| Scope {
            file,
            prefix: &prefix,
        });
        let target = inner.file.json.pointer(pointer);
        let target = target.ok_or_else(|| {
            Mistake::in_file(
                scope.file.path.display(),
                format!("`{reference}` points at nothing"),
            )
        })?;
        self.following.push(identity);
        let shape = self.shape(
            target,
            inner,
            &format!("{}{}", inner.prefix, file_name(pointer).to_pascal_case()),
        );
        self.following.pop();
        shape
    }
}

/// The last part of an address: files lie side by side on disk.
pub fn file_name(address: &str) -> &str {
    address.rsplit(['/', '\\']).next().unwrap_or(address)
}

/// The types that a schema allows, in a fixed order and without `null`.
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
