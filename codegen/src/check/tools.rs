//! Checks one tool: its name, what it returns, its endpoint, its parameters and its examples.

mod access;
mod params;

use crate::{
    Mistake, Spec, SpecFile,
    emit::input_schema,
    mistake::Origin,
    model::{BATCH, Destination, META, PAGINATION, Params, Record, Returns, Tool, ToolEndpoint},
    parse::{self, Name},
};

use super::settings;

/// Above this, Codex drops every parameter description.
const MAX_INPUT_SCHEMA_BYTES: usize = 5000;
const MAX_NAME_LENGTH: usize = 40;

/// One tool as it is written, with everything that its checks look at.
pub(super) struct Checker<'a> {
    pub origin: Origin<'a>,
    /// The file that the tool stands in.
    pub file: &'a parse::Document,
    pub written: &'a parse::Tool,
    /// All the files, as the section `common` and earlier tools can be in any of them.
    pub files: &'a [SpecFile],
    /// The spec so far, which has the tools before this one.
    pub spec: &'a Spec,
}

impl<'a> Checker<'a> {
    /// `handlers` names the tools that have Rust code. Without it, the tool needs no handler.
    pub fn check(&self, handlers: Option<&[String]>) -> Result<Tool, Mistake> {
        let written = self.written;
        self.check_name(handlers)?;
        let record = self.record(&written.record)?;
        let endpoint = self.endpoint(record)?;
        let effect = access::effect(self.origin, &written.scope)?;
        self.check_header(record)?;
        let returns = self.returns()?;
        if let Some(data) = &written.data {
            self.record(data)?;
            self.origin
                .require(written.page.is_some(), data, "`data` is for a paged tool")?;
        }
        for limit in written.limits.keys() {
            self.origin.require_identifier(limit)?;
        }

        let params = self.params(record)?;
        let has_filters = params
            .params
            .iter()
            .any(|param| !matches!(param.destination, Destination::Handler));
        if endpoint.is_none() && (has_filters || written.ttl.is_some()) {
            return Err(self.mistake("a tool with filters or a `ttl` needs an `endpoint`"));
        }
        self.check_schema_size(&params)?;
        self.check_examples(&params)?;
        let route = match &written.route {
            Some(route) => Some(access::route(
                self.origin,
                route,
                &params,
                effect,
                self.spec,
            )?),
            None => None,
        };

        Ok(Tool {
            name: written.name.value.clone(),
            title: written.title.clone(),
            description: written.description.clone(),
            endpoint,
            toolset: self.file.toolset.clone().unwrap_or_default(),
            route,
            scope: written.scope.value.clone(),
            effect,
            record: written.record.value.clone(),
            data: written.data.as_ref().map(|data| data.value.clone()),
            has_fields: self.has_fields(),
            returns,
            limits: written
                .limits
                .iter()
                .map(|(name, value)| (name.value.clone(), *value))
                .collect(),
            params,
            examples: written
                .examples
                .iter()
                .map(|example| example.value.clone())
                .collect(),
        })
    }

    /// Makes a mistake that points at the tool's name.
    fn mistake(&self, message: impl std::fmt::Display) -> Mistake {
        self.origin.mistake(&self.written.name, message)
    }

    fn has_fields(&self) -> bool {
        self.written.fields.unwrap_or(true) && !self.file.plain
    }

    fn record(&self, name: &Name) -> Result<&'a Record, Mistake> {
        let records = &self.spec.records;
        let index = self
            .origin
            .find(name, "record", records.keys().map(String::as_str))?;
        Ok(&records[index])
    }

    fn check_name(&self, handlers: Option<&[String]>) -> Result<(), Mistake> {
        self.origin.require_identifier(&self.written.name)?;
        let name = &self.written.name.value;
        if name.len() > MAX_NAME_LENGTH || *name != name.to_lowercase() {
            return Err(self.mistake(format!(
                "clients need a name in lower case, of at most {MAX_NAME_LENGTH} characters"
            )));
        }
        if self.spec.tools.iter().any(|tool| tool.name == *name) {
            return Err(self.mistake(format!("duplicate tool `{name}`")));
        }
        if handlers.is_some_and(|handlers| !handlers.contains(name)) {
            return Err(self.mistake(format!(
                "`{name}` has no handler; write a function of that name and list it under \
                 `handlers`"
            )));
        }
        Ok(())
    }

    /// Finds the tool's endpoint, if it names one, and the setting for how long answers stay fresh.
    fn endpoint(&self, record: &Record) -> Result<Option<ToolEndpoint>, Mistake> {
        let Self {
            origin,
            written,
            spec,
            ..
        } = *self;
        let Some(name) = &written.endpoint else {
            return Ok(None);
        };
        let endpoint_names = spec.endpoints.iter().map(|endpoint| endpoint.name.as_str());
        let index = origin.find(name, "endpoint", endpoint_names)?;
        if let Some(source) = &record.source
            && (source.endpoint != index || !source.path.is_empty())
        {
            let message = format!("this record must have `source: {}`", name.value);
            return Err(origin.mistake(&written.record, message));
        }
        let is_paged = written.page.is_some();
        let ttl_setting = match (&written.ttl, &spec.endpoints[index].record_cache) {
            (Some(ttl), _) if is_paged => settings::find_numeric(origin, ttl, &ttl.value, spec)?,
            (None, Some(cache)) if !is_paged => cache.ttl_setting,
            _ => {
                return Err(self.mistake(
                    "a paged tool has a `ttl`; any other takes that of its endpoint's `keep`",
                ));
            }
        };
        Ok(Some(ToolEndpoint { index, ttl_setting }))
    }

    /// A header's keys stand beside the record's own in the answer, so the two must share none.
    fn check_header(&self, record: &Record) -> Result<(), Mistake> {
        let Some(name) = &self.written.header else {
            return Ok(());
        };
        let header = self.record(name)?;
        self.origin.require(
            self.file.plain,
            name,
            "`header` is for a file that is `plain`",
        )?;
        for field in &header.fields {
            if record.fields.iter().any(|own| own.name == field.name) {
                return Err(self
                    .origin
                    .mistake(name, "the header and the record share a key"));
            }
        }
        Ok(())
    }

    /// Works out the tool's envelope, and checks that the spec has the records that it is made of.
    fn returns(&self) -> Result<Returns, Mistake> {
        let written = self.written;
        let returns = match (&written.page, written.batch) {
            (None, false) if self.file.plain => Returns::Plain {
                header: written.header.as_ref().map(|header| header.value.clone()),
            },
            _ if self.file.plain => {
                return Err(self.mistake("a plain tool has neither `page` nor `batch`"));
            }
            (None, false) => Returns::One,
            (None, true) => Returns::Batch,
            (Some(page), false) => Returns::Page {
                ordering: page.ordering.clone(),
            },
            (Some(_), true) => return Err(self.mistake("give at most one of `page` and `batch`")),
        };
        let needed_records: &[&str] = match returns {
            Returns::One | Returns::Plain { .. } => &[META],
            Returns::Batch => &[META, BATCH],
            Returns::Page { .. } => &[META, PAGINATION],
        };
        for needed in needed_records {
            if !self.spec.records.contains_key(*needed) {
                return Err(self.mistake(format!("this tool needs the record `{needed}`")));
            }
        }
        Ok(returns)
    }

    fn check_schema_size(&self, params: &Params) -> Result<(), Mistake> {
        let bytes = input_schema(params.table).to_string().len();
        if bytes >= MAX_INPUT_SCHEMA_BYTES {
            return Err(self.mistake(format!(
                "the input schema has {bytes} bytes, and clients need under \
                 {MAX_INPUT_SCHEMA_BYTES}; shorten the descriptions"
            )));
        }
        Ok(())
    }

    /// Each example has to pass the same checks as a real call.
    fn check_examples(&self, params: &Params) -> Result<(), Mistake> {
        if self.written.examples.is_empty() {
            return Err(self.mistake("give at least one example"));
        }
        for example in &self.written.examples {
            if let Err(rejection) =
                nvd_mcp_arguments::check(params.table, example.value.clone(), &[])
            {
                let message = format!("invalid example: {}", rejection.message);
                return Err(self.origin.mistake(example, message));
            }
        }
        Ok(())
    }
}
