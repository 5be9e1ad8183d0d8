//! The checked spec: every name in it resolves.

use std::{path::PathBuf, rc::Rc};

use indexmap::IndexMap;
use nvd_mcp_arguments as arguments;
use serde_json::{Map, Value};

use crate::schema::{Object, Shape};

/// Records that the server wraps around every tool's own.
pub(crate) const META: &str = "Meta";
pub(crate) const PAGINATION: &str = "Pagination";
pub(crate) const BATCH: &str = "Batch";

#[derive(Default)]
pub struct Spec {
    pub(crate) settings: Vec<Setting>,
    pub(crate) enums: IndexMap<String, Enum>,
    pub(crate) endpoints: Vec<Endpoint>,
    pub(crate) objects: IndexMap<String, Rc<Params>>,
    pub(crate) records: IndexMap<String, Record>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) instructions: Vec<Line>,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) resources: Vec<Resource>,
    /// The schema files that were read.
    pub schema_files: Vec<PathBuf>,
}

pub(crate) struct Setting {
    pub name: String,
    pub description: String,
    pub default: Option<u64>,
    pub unset: String,
    /// `None` for text.
    pub range: Option<(u64, u64)>,
    /// Whether a `.env` that was only found in the working directory may set it.
    pub any_env_file: bool,
}

/// A closed set of words.
pub(crate) struct Enum {
    pub description: String,
    /// Every word with its meaning, also for a union.
    pub values: IndexMap<String, String>,
    pub form: EnumForm,
}

pub(crate) enum EnumForm {
    /// It has a variant for each word.
    Words { default: String },
    /// It has a variant for each of the enums that it joins. The first gives the default.
    Union { members: Vec<String> },
}

pub(crate) struct Endpoint {
    pub name: String,
    pub path: String,
    pub schema_file: String,
    pub reply: Shape,
    /// The reply's list, and the key that wraps each record in it.
    pub items: (String, String),
    pub record: Rc<Object>,
    pub id: String,
    /// The keys under which single records are cached, and the setting for how long.
    pub keep: Option<(Vec<String>, usize)>,
    /// What all the tools together can ask of it, by the first NVD name.
    pub filters: IndexMap<String, Filter>,
}

pub(crate) struct Filter {
    /// One name, or those of a window's ends.
    pub names: Vec<String>,
    pub held_as: Held,
    pub if_empty: Option<String>,
}

/// The Rust type of an argument.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Held {
    Flag,
    Integer,
    Number,
    Defaulted,
    Text,
    /// A type of the arguments crate.
    Value(&'static str),
    /// An enum of the spec.
    Enum(String),
    List(Box<Held>),
    Object(String),
}

impl Held {
    pub const WINDOW: Self = Self::Value("Window");
}

pub(crate) struct Params {
    pub table: &'static arguments::Group,
    pub params: Vec<Param>,
}

impl Params {
    pub fn iter(&self) -> impl Iterator<Item = (&'static arguments::Param, &Param)> {
        self.table.params.iter().zip(&self.params)
    }
}

pub(crate) struct Param {
    pub type_name: String,
    pub held_as: Held,
    pub sends: Sends,
    pub if_empty: Option<String>,
}

/// How a parameter reaches its endpoint's query.
pub(crate) enum Sends {
    /// The handler deals with it.
    Nothing,
    As(Vec<String>),
    /// Under a name that depends on the value of the parameter `by`.
    Chosen {
        by: String,
        names: IndexMap<String, String>,
    },
    Members(Rc<Params>),
}

pub(crate) struct Tool {
    pub name: String,
    pub title: String,
    pub description: String,
    /// With the setting for how long its answers stay fresh. `None` for a tool that asks NVD nothing.
    pub endpoint: Option<(usize, usize)>,
    pub toolset: String,
    pub scope: String,
    /// A REST method and path of its own.
    pub route: Option<(String, String)>,
    /// A variant of the server's `Effect`.
    pub effect: &'static str,
    pub record: String,
    /// The record that sums up its items.
    pub data: Option<String>,
    pub has_fields: bool,
    pub returns: Returns,
    pub limits: Vec<(String, u64)>,
    pub params: Params,
    pub examples: Vec<Map<String, Value>>,
}

pub(crate) struct Line {
    pub text: String,
    /// Those that it names.
    pub tools: Vec<String>,
}

pub(crate) struct Prompt {
    pub name: String,
    pub title: String,
    pub description: String,
    pub params: Params,
    pub lines: Vec<Line>,
}

/// Its URI is `prefix`, then the value of the tool's `param`.
pub(crate) struct Resource {
    pub name: String,
    pub title: String,
    pub description: String,
    pub prefix: String,
    pub param: String,
    pub tool: String,
}

pub(crate) enum Returns {
    One,
    /// The record itself, without `data` and `meta`, and with the keys of the header.
    Plain {
        header: Option<String>,
    },
    Batch,
    Page {
        ordering: String,
    },
}

pub(crate) struct Record {
    pub source: Option<Source>,
    pub is_stored: bool,
    pub fields: Vec<Field>,
}

pub(crate) struct Source {
    pub endpoint: usize,
    /// Keys from the endpoint's record down to the object.
    pub path: Vec<String>,
    pub object: Rc<Object>,
}

pub(crate) struct Field {
    pub name: String,
    pub description: String,
    pub kind: FieldKind,
    pub is_list: bool,
    pub presence: Presence,
    pub cut_at: Option<usize>,
    pub filled: Filled,
}

#[derive(PartialEq)]
pub(crate) enum FieldKind {
    /// A JSON Schema type.
    Plain(&'static str),
    Enum(String),
    Record(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Presence {
    Always,
    Nullable,
    Optional,
}

pub(crate) enum Filled {
    /// Hand-written code makes the whole record, or adds this from the mirror.
    ByHand,
    Copied {
        key: String,
        default: Option<Value>,
        upper: bool,
    },
    Computed {
        function: String,
        reads: Vec<String>,
    },
    /// The handler adds NVD's own record.
    Original,
}
