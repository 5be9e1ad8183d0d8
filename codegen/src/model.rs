//! The checked spec, in which every name resolves. The checks build it and the emitters read it.

use std::{ops::RangeInclusive, path::PathBuf, rc::Rc};

use indexmap::IndexMap;
use nvd_mcp_arguments as arguments;
use serde_json::{Map, Value};

use crate::schema::{Object, Shape};

// The names of the records that the server wraps around every tool's own.
pub(crate) const META: &str = "Meta";
pub(crate) const PAGINATION: &str = "Pagination";
pub(crate) const BATCH: &str = "Batch";

/// All the files of a spec together, after their checks.
#[derive(Default)]
pub struct Spec {
    pub(crate) settings: Vec<Setting>,
    pub(crate) enums: IndexMap<String, Enum>,
    pub(crate) endpoints: Vec<Endpoint>,
    /// The groups of parameters that a parameter can have as its type.
    pub(crate) objects: IndexMap<String, Rc<Params>>,
    pub(crate) records: IndexMap<String, Record>,
    pub(crate) tools: Vec<Tool>,
    pub(crate) instructions: Vec<Line>,
    pub(crate) prompts: Vec<Prompt>,
    pub(crate) resources: Vec<Resource>,
    /// The schema files that were read.
    pub schema_files: Vec<PathBuf>,
}

/// An environment variable that the server reads.
pub(crate) struct Setting {
    pub name: String,
    pub description: String,
    pub default: Option<u64>,
    /// What holds when the variable is not set, in words or as the default number.
    pub unset: String,
    /// The numbers that it takes. A setting without a range is text.
    pub range: Option<RangeInclusive<u64>>,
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
    /// The Rust enum has a variant for each word.
    Words { default: String },
    /// The Rust enum has a variant for each enum that it joins. The first gives the default.
    Union { members: Vec<String> },
}

/// One endpoint of NVD's API.
pub(crate) struct Endpoint {
    pub name: String,
    pub path: String,
    pub schema_file: String,
    /// The shape of a whole reply.
    pub reply: Shape,
    /// The key of the reply's list of records.
    pub list_key: String,
    /// The key that wraps each record in that list.
    pub item_key: String,
    pub record: Rc<Object>,
    /// The key of a record's id.
    pub id_key: String,
    pub record_cache: Option<RecordCache>,
    /// Every filter that some tool sends to the endpoint, by its first NVD name.
    pub filters: IndexMap<String, Filter>,
}

/// How an endpoint's records are cached one by one, besides the pages that they came in.
pub(crate) struct RecordCache {
    /// The record's keys whose values it can be looked up by.
    pub keys: Vec<String>,
    /// The index of the setting that says how long a record stays fresh.
    pub ttl_setting: usize,
}

/// A field of an endpoint's typed query.
pub(crate) struct Filter {
    /// NVD's name for the filter, or its two names for the ends of a window.
    pub nvd_names: Vec<String>,
    pub rust_type: RustType,
    /// The warning for an empty result when this filter is set.
    pub if_empty: Option<String>,
}

/// The Rust type of an argument.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum RustType {
    Flag,
    Integer,
    Number,
    /// An integer that also tells whether the caller gave it.
    Defaulted,
    Text,
    /// A type of the arguments crate, by its name.
    Value(&'static str),
    /// An enum of the spec, by its name.
    Enum(String),
    List(Box<RustType>),
    /// An object of the spec, by its name.
    Object(String),
}

impl RustType {
    pub const WINDOW: Self = Self::Value("Window");
}

/// The parameters of a tool, a prompt or an object.
pub(crate) struct Params {
    /// What the server checks calls against.
    pub table: &'static arguments::Group,
    /// What only the generator needs to know, in the order of the table.
    pub params: Vec<Param>,
}

impl Params {
    /// Gives each parameter's row of the table together with the generator's facts about it.
    pub fn iter(&self) -> impl Iterator<Item = (&'static arguments::Param, &Param)> {
        self.table.params.iter().zip(&self.params)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.table.params.iter().map(|param| param.name)
    }
}

pub(crate) struct Param {
    /// Its type as the manual shows it.
    pub type_name: String,
    pub rust_type: RustType,
    pub destination: Destination,
    /// The warning for an empty result when this parameter is given.
    pub if_empty: Option<String>,
}

/// Where a parameter goes in its endpoint's query.
pub(crate) enum Destination {
    /// It is no filter, and the handler reads it.
    Handler,
    /// It is the filter with this NVD name, or with these two for a window.
    Filter(Vec<String>),
    /// The value of the parameter `by` chooses the filter's NVD name.
    ChosenFilter {
        by: String,
        names: IndexMap<String, String>,
    },
    /// It is an object, whose members each have a destination of their own.
    Members(Rc<Params>),
}

pub(crate) struct Tool {
    pub name: String,
    pub title: String,
    pub description: String,
    /// A tool that asks NVD nothing has none.
    pub endpoint: Option<ToolEndpoint>,
    pub toolset: String,
    pub scope: String,
    pub route: Option<Route>,
    pub effect: Effect,
    /// The name of the record that one result has.
    pub record: String,
    /// The name of the record that sums up all the items of a paged tool.
    pub data: Option<String>,
    /// Whether it has the parameter `fields`.
    pub has_fields: bool,
    pub returns: Returns,
    /// Numbers for the handler, by their names.
    pub limits: IndexMap<String, u64>,
    pub params: Params,
    pub examples: Vec<Map<String, Value>>,
}

/// Where a tool's data comes from.
#[derive(Clone, Copy)]
pub(crate) struct ToolEndpoint {
    /// The endpoint's index in the spec.
    pub index: usize,
    /// The index of the setting that says how long the tool's answers stay fresh.
    pub ttl_setting: usize,
}

/// A REST route that a tool has besides the common one.
#[derive(PartialEq)]
pub(crate) struct Route {
    pub method: &'static str,
    pub path: String,
}

/// What a tool does. The variants are named as those of the server's own `Effect`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    Read,
    Write,
    Run,
}

/// The envelope that a tool's record comes in.
pub(crate) enum Returns {
    /// One record, under `data`.
    One,
    /// The record itself, without `data` and `meta`, and with the keys of the record `header`.
    Plain { header: Option<String> },
    /// A record for each id that was asked for, under `items`.
    Batch,
    /// One page of records, under `items`.
    Page { ordering: String },
}

/// One line of the server's instructions or of a prompt.
pub(crate) struct Line {
    pub text: String,
    /// The tools that the line names. A client gets the line only if it is offered all of them.
    pub tools: Vec<String>,
}

pub(crate) struct Prompt {
    pub name: String,
    pub title: String,
    pub description: String,
    pub params: Params,
    pub lines: Vec<Line>,
}

/// A tool's answer under a URI, which is `prefix` and then the value of the tool's `param`.
pub(crate) struct Resource {
    pub name: String,
    pub title: String,
    pub description: String,
    pub prefix: String,
    pub param: String,
    pub tool: String,
}

/// A shape that tools answer with.
pub(crate) struct Record {
    /// A record without a source is built by hand.
    pub source: Option<Source>,
    /// Whether it can be read back from the state file.
    pub is_stored: bool,
    pub fields: Vec<Field>,
}

/// The object in NVD's data that a record is filled from.
pub(crate) struct Source {
    /// The endpoint's index in the spec.
    pub endpoint: usize,
    /// The keys that lead from the endpoint's record down to the object.
    pub path: Vec<String>,
    pub object: Rc<Object>,
}

pub(crate) struct Field {
    pub name: String,
    pub description: String,
    /// The field's type or, for a list, that of its items.
    pub kind: FieldKind,
    pub is_list: bool,
    pub presence: Presence,
    /// The most items or characters that the field shows.
    pub cut_at: Option<usize>,
    pub filling: Filling,
}

#[derive(PartialEq)]
pub(crate) enum FieldKind {
    /// A type of JSON Schema, such as `string`.
    Plain(&'static str),
    Enum(String),
    Record(String),
}

/// What a field looks like when there is no value for it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Presence {
    /// It is empty, false or its default.
    Always,
    /// It is null.
    Nullable,
    /// It is left out.
    Optional,
}

/// How a field gets its value.
pub(crate) enum Filling {
    /// Hand-written code makes the whole record, or adds this field from the mirror.
    ByHand,
    /// It is copied from one key of the record's source.
    Copied {
        key: String,
        default: Option<Value>,
        is_upper_cased: bool,
    },
    /// A hand-written function works it out from the paths in `reads`.
    Computed {
        function: String,
        reads: Vec<String>,
    },
    /// The handler adds NVD's own record.
    Original,
}
