use nvd_mcp_arguments::{Kind, Literal};

use super::{
    params::{Builder, leak},
    settings,
};
use crate::{
    Mistake, Spec,
    emit::input_schema,
    mistake::Origin,
    model::{BATCH, META, PAGINATION, Params, Record, Returns, Sends, Tool},
    parse::{self, Common, Name},
};

/// Above this, Codex drops every parameter description.
const MAX_INPUT_SCHEMA_BYTES: usize = 5000;
const MAX_NAME_LENGTH: usize = 40;
const COMMON_NAMES: [&str; 4] = ["fields", "metaOnly", "pageSize", "cursor"];

pub(super) fn check(
    origin: Origin,
    file: &parse::Document,
    written: &parse::Tool,
    common: Option<(Origin, &Common)>,
    earlier: &[&parse::Tool],
    spec: &Spec,
    handlers: Option<&[String]>,
) -> Result<Tool, Mistake> {
    let name = &written.name;
    origin.plain_name(name)?;
    let suits_clients =
        name.value.len() <= MAX_NAME_LENGTH && name.value == name.value.to_lowercase();
    origin.require(
        suits_clients,
        name,
        format!("clients need a name in lower case, of at most {MAX_NAME_LENGTH} characters"),
    )?;
    origin.require(
        spec.tools.iter().all(|tool| tool.name != name.value),
        name,
        format!("duplicate tool `{}`", name.value),
    )?;
    let has_handler = handlers.is_none_or(|handlers| handlers.contains(&name.value));
    origin.require(
        has_handler,
        name,
        format!(
            "`{}` has no handler; write a function of that name and list it under `handlers`",
            name.value
        ),
    )?;

    let record = &spec.records[origin.find(
        &written.record,
        "record",
        spec.records.keys().map(String::as_str),
    )?];
    let endpoint = written
        .endpoint
        .as_ref()
        .map(|name| endpoint(origin, name, written, record, spec))
        .transpose()?;
    let effect = effect(origin, &written.scope)?;
    if let Some(header) = &written.header {
        let keys = &spec.records
            [origin.find(header, "record", spec.records.keys().map(String::as_str))?]
        .fields;
        origin.require(file.plain, header, "`header` is for a file that is `plain`")?;
        origin.require(
            keys.iter()
                .all(|key| record.fields.iter().all(|own| own.name != key.name)),
            header,
            "the header and the record share a key",
        )?;
    }
    let (returns, envelope) = match (&written.page, written.batch) {
        (None, false) if file.plain => (
            Returns::Plain {
                header: written.header.as_ref().map(|header| header.value.clone()),
            },
            META,
        ),
        _ if file.plain => {
            return Err(origin.mistake(name, "a plain tool has neither `page` nor `batch`"));
        }
        (None, false) => (Returns::One, META),
        (None, true) => (Returns::Batch, BATCH),
        (Some(page), false) => (
            Returns::Page {
                ordering: page.ordering.clone(),
            },
            PAGINATION,
        ),
        (Some(_), true) => {
            return Err(origin.mistake(name, "give at most one of `page` and `batch`"));
        }
    };
    for needed in [META, envelope] {
        origin.require(
            spec.records.contains_key(needed),
            name,
            format!("this tool needs the record `{needed}`"),
        )?;
    }
    if let Some(data) = &written.data {
        origin.find(data, "record", spec.records.keys().map(String::as_str))?;
        origin.require(written.page.is_some(), data, "`data` is for a paged tool")?;
    }
    written
        .limits
        .keys()
        .try_for_each(|limit| origin.plain_name(limit))?;

    let keys: Vec<&str> = record
        .fields
        .iter()
        .map(|field| leak(&field.name))
        .collect();
    let has_fields = written.fields.unwrap_or(true) && !file.plain;
    let params = match file.plain {
        true => Builder::new(origin, spec)
            .declared(&written.params)?
            .finish(&written.rules)?,
        false => params(origin, written, common, earlier, keys.leak(), spec)?,
    };
    let sends_nothing = params
        .params
        .iter()
        .all(|param| matches!(param.sends, Sends::Nothing));
    origin.require(
        endpoint.is_some() || sends_nothing && written.ttl.is_none(),
        name,
        "a tool with filters or a `ttl` needs an `endpoint`",
    )?;
    let schema_bytes = input_schema(params.table).to_string().len();
    let too_long = format!(
        "the input schema has {schema_bytes} bytes, and clients need under {MAX_INPUT_SCHEMA_BYTES}; shorten \
         the descriptions"
    );
    origin.require(schema_bytes < MAX_INPUT_SCHEMA_BYTES, name, too_long)?;
    origin.require(
        !written.examples.is_empty(),
        name,
        "give at least one example",
    )?;
    for example in &written.examples {
        nvd_mcp_arguments::check(params.table, example.value.clone(), &[]).map_err(
            |rejection| origin.mistake(example, format!("invalid example: {}", rejection.message)),
        )?;
    }
    Ok(Tool {
        name: name.value.clone(),
        title: written.title.clone(),
        description: written.description.clone(),
        endpoint,
        toolset: file.toolset.clone().unwrap_or_default(),
        route: written
            .route
            .as_ref()
            .map(|route| checked_route(origin, route, &params, effect, spec))
            .transpose()?,
        scope: written.scope.value.clone(),
        effect,
        record: written.record.value.clone(),
        data: written.data.as_ref().map(|data| data.value.clone()),
        has_fields,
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

fn checked_route(
    origin: Origin,
    route: &Name,
    params: &Params,
    effect: &str,
    spec: &Spec,
) -> Result<(String, String), Mistake> {
    let method = if effect == "Read" { "GET" } else { "POST" };
    let path = route
        .value
        .strip_prefix(method)
        .and_then(|rest| rest.strip_prefix(' '))
        .filter(|path| path.starts_with('/'));
    let path = path.ok_or_else(|| {
        origin.mistake(
            route,
            format!("under this scope, a route is `{method} /path`"),
        )
    })?;
    for name in path
        .split('/')
        .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'))
    {
        let names = || params.table.params.iter().map(|param| param.name);
        names()
            .find(|known| *known == name)
            .ok_or_else(|| origin.unknown(route, "parameter", name, names()))?;
    }
    let checked = (method.to_owned(), path.to_owned());
    origin.require(
        spec.tools
            .iter()
            .all(|tool| tool.route.as_ref() != Some(&checked)),
        route,
        "duplicate route",
    )?;
    Ok(checked)
}

/// A scope's verb says what its tools do, and so which of a key's limits they count against.
fn effect(origin: Origin, scope: &Name) -> Result<&'static str, Mistake> {
    let is_plain =
        |noun: &str| !noun.is_empty() && noun.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    match scope
        .value
        .split_once(':')
        .filter(|(noun, _)| is_plain(noun))
    {
        Some((_, "read" | "download")) => Ok("Read"),
        Some((_, "write")) => Ok("Write"),
        Some((_, "create")) => Ok("Run"),
        _ => Err(origin.mistake(
            scope,
            "a scope is a noun, a colon, and one of read, download, write and create",
        )),
    }
}

/// The indexes of the endpoint and of the TTL's setting.
fn endpoint(
    origin: Origin,
    name: &Name,
    tool: &parse::Tool,
    record: &Record,
    spec: &Spec,
) -> Result<(usize, usize), Mistake> {
    let endpoint = origin.find(
        name,
        "endpoint",
        spec.endpoints.iter().map(|endpoint| endpoint.name.as_str()),
    )?;
    let is_whole_record = record
        .source
        .as_ref()
        .is_none_or(|source| source.endpoint == endpoint && source.path.is_empty());
    origin.require(
        is_whole_record,
        &tool.record,
        format!("this record must have `source: {}`", name.value),
    )?;
    match (&tool.ttl, &spec.endpoints[endpoint].keep) {
        (Some(ttl), _) if tool.page.is_some() => {
            Ok((endpoint, settings::number(origin, ttl, &ttl.value, spec)?))
        }
        (None, Some((_, ttl))) if tool.page.is_none() => Ok((endpoint, *ttl)),
        _ => Err(origin.mistake(
            &tool.name,
            "a paged tool has a `ttl`; any other takes that of its endpoint's `keep`",
        )),
    }
}

fn params(
    origin: Origin,
    written: &parse::Tool,
    common: Option<(Origin, &Common)>,
    earlier: &[&parse::Tool],
    keys: &'static [&'static str],
    spec: &Spec,
) -> Result<Params, Mistake> {
    if let Some(taken) = written
        .params
        .keys()
        .find(|name| COMMON_NAMES.contains(&name.value.as_str()))
    {
        return Err(origin.mistake(
            taken,
            format!(
                "duplicate parameter `{}`: it comes from `common`",
                taken.value
            ),
        ));
    }
    let [fields, meta_only, page_size, cursor] = COMMON_NAMES;
    let common = || {
        common.ok_or_else(|| origin.mistake(&written.name, "this tool needs the section `common`"))
    };
    let mut builder = Builder::new(origin, spec).declared(&written.params)?;
    let mut rules: Vec<_> = written.rules.iter().collect();
    if let Some(parse::FiltersOf { tool, without }) = &written.filters_of {
        let other = earlier[origin.find(
            tool,
            "tool",
            earlier.iter().map(|other| other.name.value.as_str()),
        )?];
        let names = || other.params.keys().map(|name| name.value.as_str());
        without
            .iter()
            .try_for_each(|name| origin.find(name, "parameter", names()).map(drop))?;
        builder = builder.declared(
            other
                .params
                .iter()
                .filter(|(name, _)| without.iter().all(|left| left.value != name.value)),
        )?;
        rules.extend(&other.rules);
    }
    if written.fields.unwrap_or(true) {
        builder.add_common(
            fields,
            &common()?.1.fields.description,
            Kind::Fields(keys),
            None,
        );
    }
    if written.batch || written.page.is_some() {
        builder.add_common(
            meta_only,
            &common()?.1.meta_only.description,
            Kind::Boolean,
            None,
        );
    }
    if let Some(page) = &written.page {
        let (common_origin, common) = common()?;
        let max = settings::bound(origin, &page.max, spec)?;
        settings::default_within(origin, &page.default, page.default.value, 1, max.ceiling)?;
        builder.add_common(
            page_size,
            &common.page_size.description,
            Kind::Integer { min: 1, max },
            Some(Literal::Integer(page.default.value)),
        );
        builder.origin = Origin(leak(common_origin.0));
        builder.add(cursor, &common.cursor, &common.cursor.value)?;
        builder.origin = origin;
    }
    builder.finish(rules)
}
