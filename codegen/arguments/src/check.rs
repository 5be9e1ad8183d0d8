//! Takes JSON arguments as they were meant: clients send `null` or `""` for what is unset, and
//! numbers, lists and objects as text.

use serde_json::{Map, Value};

use crate::{
    Argument, Arguments, Bound, Choices, Cpe, Date, Defaulted, Format, Group, Kind, Literal,
    OnMirror, Param, Rejection, RejectionCode,
    cpe::CpeProblem,
    rules::{Given, path},
    text::{folded, nearest, quoted, shortened, tidy},
};

pub struct Checked {
    pub arguments: Arguments,
    /// Readings that the caller may not have meant.
    pub warnings: Vec<String>,
    /// Why the call must be refused unless the mirror answers it.
    pub needs_mirror: Option<Rejection>,
}

/// Checks a call's arguments. `settings` holds the values that [`crate::Bound`]s refer to.
pub fn check(
    group: &Group,
    given: Map<String, Value>,
    settings: &[u64],
) -> Result<Checked, Rejection> {
    let mut reader = Reader {
        settings,
        warnings: Vec::new(),
        needs_mirror: None,
    };
    let values = reader.members(group, "", given)?;
    let arguments = reader.complete(group, "", values)?;
    Ok(Checked {
        arguments,
        warnings: reader.warnings,
        needs_mirror: reader.needs_mirror,
    })
}

struct Reader<'a> {
    settings: &'a [u64],
    warnings: Vec<String>,
    needs_mirror: Option<Rejection>,
}

type Read = Result<Option<Argument>, Rejection>;

impl Reader<'_> {
    fn members(
        &mut self,
        group: &Group,
        place: &str,
        given: Map<String, Value>,
    ) -> Result<Vec<Option<Argument>>, Rejection> {
        let mut values = vec![None; group.params.len()];
        for (name, value) in given {
            let Some(index) = group.params.iter().position(|param| param.name == name) else {
                return Err(unknown_parameter(group, place, &name));
            };
            values[index] = self.member(&group.params[index], &path(place, &name), value)?;
        }
        Ok(values)
    }

    fn member(&mut self, param: &Param, field: &str, value: Value) -> Read {
        let (read, refusal) = match (param.on_mirror, param.kind) {
            (OnMirror::UpTo(ceiling), Kind::Integer { min, .. }) => {
                let on_api = self.value(&param.kind, field, value.clone());
                (
                    self.value(
                        &Kind::Integer {
                            min,
                            max: Bound {
                                ceiling,
                                setting: None,
                            },
                        },
                        field,
                        value,
                    )?,
                    on_api.err(),
                )
            }
            (on_mirror, _) => {
                let read = self.value(&param.kind, field, value)?;
                let is_refused = on_mirror == OnMirror::Only
                    && !matches!(read, None | Some(Argument::Boolean(false)));
                (
                    read,
                    is_refused.then(|| {
                        Rejection::invalid(field, format!("NVD's API has nothing like {field}."))
                    }),
                )
            }
        };
        self.needs_mirror = self.needs_mirror.take().or(refusal);
        Ok(read)
    }

    fn complete(
        &mut self,
        group: &Group,
        place: &str,
        mut values: Vec<Option<Argument>>,
    ) -> Result<Arguments, Rejection> {
        if let Some((param, _)) = group
            .params
            .iter()
            .zip(&values)
            .find(|(param, value)| param.required && value.is_none())
        {
            let field = path(place, param.name);
            return Err(Rejection::schema(
                &field,
                format!("{field} is required, so add it: {}", param.description),
            ));
        }
        let mut given = Given {
            group,
            place,
            values: &mut values,
        };
        for rule in group.rules {
            match given.obeys(rule, self.settings) {
                Err(rejection) if rejection.code == RejectionCode::RangeTooLarge => {
                    self.needs_mirror.get_or_insert(rejection);
                }
                outcome => outcome?,
            }
        }
        let filled = group
            .params
            .iter()
            .zip(values)
            .map(|(param, value)| value.or_else(|| self.default(param)));
        Ok(Arguments(filled.collect()))
    }

    fn default(&self, param: &Param) -> Option<Argument> {
        match (param.default, param.kind) {
            (Some(Literal::Boolean(value)), _) => Some(Argument::Boolean(value)),
            (None, Kind::Boolean) => Some(Argument::Boolean(false)),
            (Some(Literal::Integer(value)), Kind::Integer { max, .. }) => {
                Some(Argument::Integer(Defaulted {
                    value: value.min(max.under(self.settings)),
                    given: false,
                }))
            }
            _ => None,
        }
    }

    fn value(&mut self, kind: &Kind, field: &str, value: Value) -> Read {
        let value = match value {
            Value::String(text) => self.decoded(kind, field, tidy(&text)),
            other => other,
        };
        match (kind, value) {
            (_, Value::Null) => Ok(None),
            (_, Value::Array(items)) if items.is_empty() => Ok(None),
            (_, Value::Object(members)) if members.is_empty() => Ok(None),
            (Kind::Group(group), Value::Object(members)) => {
                let values = self.members(group, field, members)?;
                if values.iter().all(Option::is_none) {
                    return Ok(None);
                }
                Ok(Some(Argument::Group(self.complete(group, field, values)?)))
            }
            (Kind::List { item, max }, value) => {
                self.list(item, max.under(self.settings), field, value)
            }
            (Kind::Fields(allowed), value) => fields(allowed, field, value),
            (_, Value::String(text)) => self.scalar(kind, field, text).map(Some),
            (Kind::Boolean, Value::Bool(flag)) => Ok(Some(Argument::Boolean(flag))),
            (Kind::Text { .. }, Value::Number(number)) if number.is_f64() => {
                let problem = "was sent as a number, so 5.10 cannot be told from 5.1. Send it as a string, in quotes.";
                Err(Rejection::malformed(field, &number.to_string(), problem))
            }
            (_, Value::Number(number)) => self.scalar(kind, field, number.to_string()).map(Some),
            (_, other) => Err(wrong_type(kind, field, &other.to_string())),
        }
    }

    /// What a string stands for: nothing, the JSON inside it, or itself.
    fn decoded(&mut self, kind: &Kind, field: &str, text: String) -> Value {
        if text == "null" && matches!(kind, Kind::Text { min: ..=4, .. }) {
            self.warnings.push(format!(
                "{field} \"null\" was read as unset. Send \"NULL\" if you meant the word."
            ));
        }
        let is_container = matches!(kind, Kind::List { .. } | Kind::Fields(_) | Kind::Group(_));
        let may_be_json = !matches!(kind, Kind::Text { .. }) && text.starts_with('"')
            || is_container && text.starts_with(['[', '{']);
        match text.as_str() {
            "" | "null" => Value::Null,
            _ if may_be_json => match serde_json::from_str(&text) {
                Ok(Value::String(inner)) => self.decoded(kind, field, tidy(&inner)),
                parsed => parsed.unwrap_or(Value::String(text)),
            },
            _ => Value::String(text),
        }
    }

    fn list(&mut self, item: &Kind, max: u64, field: &str, value: Value) -> Read {
        let items = items_of(value);
        if items.len() as u64 > max {
            let message = format!(
                "{field} has {} items; the limit is {max}. Split it over several calls.",
                items.len()
            );
            return Err(Rejection::schema(field, message).with("max", max));
        }
        let read: Result<Vec<_>, _> = items
            .into_iter()
            .filter_map(|value| self.value(item, field, value).transpose())
            .collect();
        Ok(Some(read?)
            .filter(|items| !items.is_empty())
            .map(Argument::List))
    }

    fn scalar(&self, kind: &Kind, field: &str, text: String) -> Result<Argument, Rejection> {
        match *kind {
            Kind::Boolean => match text.to_ascii_lowercase().as_str() {
                "true" | "1" => Ok(Argument::Boolean(true)),
                "false" | "0" => Ok(Argument::Boolean(false)),
                _ => Err(wrong_type(kind, field, &text)),
            },
            Kind::Integer { min, max } => {
                let max = max.under(self.settings);
                match text.strip_suffix(".0").unwrap_or(&text).parse() {
                    Ok(value) if (min..=max).contains(&value) => {
                        Ok(Argument::Integer(Defaulted { value, given: true }))
                    }
                    _ => Err(Rejection::malformed(
                        field,
                        &text,
                        &format!("is not allowed. Use a whole number from {min} to {max}."),
                    )
                    .with("max", max)),
                }
            }
            Kind::Number { min, max } => {
                let number = text
                    .parse()
                    .ok()
                    .filter(|number| (min as f64..=max as f64).contains(number));
                number.map(Argument::Number).ok_or_else(|| {
                    let problem = format!(
                        "is not allowed. Use a number from {min} to {max}, with a decimal point."
                    );
                    Rejection::malformed(field, &text, &problem)
                })
            }
            Kind::Text {
                is_keyword: true, ..
            } if !text.contains(char::is_alphanumeric) => Err(Rejection::malformed(
                field,
                &text,
                "has no letter or digit. Send words; there are no operators.",
            )),
            Kind::Text { min, max, .. } => {
                let max = max.under(self.settings);
                if (min..=max).contains(&(text.chars().count() as u64)) {
                    return Ok(Argument::Text(text));
                }
                Err(Rejection::malformed(
                    field,
                    &text,
                    &format!("has the wrong length. Use {min} to {max} characters."),
                ))
            }
            Kind::Choice(choices) => choice(choices, field, &text),
            Kind::Format(format) => formatted(format, field, &text),
            Kind::List { .. } | Kind::Fields(_) | Kind::Group(_) => {
                Err(wrong_type(kind, field, &text))
            }
        }
    }
}

/// A list, a lone item, or items with commas between them.
fn items_of(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        Value::String(text) => text
            .split([',', ';'])
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .take(10_000)
            .map(Value::from)
            .collect(),
        other => vec![other],
    }
}

fn fields(allowed: &[&str], field: &str, value: Value) -> Read {
    let (mut chosen, mut unsupported) = (Vec::new(), Vec::new());
    for item in items_of(value).into_iter().filter(|item| !item.is_null()) {
        let name = item.as_str().map_or_else(|| item.to_string(), tidy);
        let list = if allowed.contains(&name.as_str()) {
            &mut chosen
        } else {
            &mut unsupported
        };
        if !name.is_empty() && list.len() < allowed.len() && !list.contains(&shortened(&name)) {
            list.push(shortened(&name));
        }
    }
    let Some(first) = unsupported.first() else {
        return Ok((!chosen.is_empty())
            .then(|| Argument::List(chosen.into_iter().map(Argument::Text).collect())));
    };
    let hint = nearest(first, allowed.iter().copied()).unwrap_or_default();
    let message = format!(
        "{field} names the unknown key {}. Did you mean {hint}? Choose from {}.",
        quoted(first),
        allowed.join(", ")
    );
    Err(Rejection::schema(field, message)
        .with("unsupported", unsupported)
        .with("allowedFields", allowed.to_vec()))
}

fn choice(choices: Choices, field: &str, text: &str) -> Result<Argument, Rejection> {
    let wanted = folded(text);
    let mut spellings = choices
        .values
        .iter()
        .map(|value| (*value, *value))
        .chain(choices.aliases.iter().copied());
    match spellings.find(|(spelling, _)| folded(spelling) == wanted) {
        Some((_, value)) => Ok(Argument::Text(value.to_owned())),
        None if choices.open && text.len() <= 64 => Ok(Argument::Text(text.replace(' ', ""))),
        None => Err(Rejection::malformed(
            field,
            text,
            &format!("is not allowed. Use one of {}.", choices.values.join(", ")),
        )),
    }
}

fn formatted(format: Format, field: &str, text: &str) -> Result<Argument, Rejection> {
    let parsed = match format {
        Format::CveId => text.parse().map(Argument::CveId),
        Format::CweId => text.parse().map(Argument::CweId),
        Format::Uuid => text.parse().map(Argument::Uuid),
        Format::CvssVector => text.parse().map(Argument::CvssVector),
        Format::Date => text.parse().map(Argument::Date),
        Format::Day => text.parse().and_then(|day: Date| {
            if day.has_time() { Err("has a time. Use a day alone, as YYYY-MM-DD.") } else { Ok(Argument::Date(day)) }
        }),
        Format::Cpe => Ok(Argument::Cpe(cpe(field, text)?)),
        // NVD refuses short names here, although it documents them.
        Format::VersionedCpe => Some(cpe(field, text)?)
            .filter(Cpe::names_a_version)
            .map(|name| Argument::Cpe(name.completed()))
            .ok_or("must name a part, vendor, product and version. For all versions, search with virtualMatchString."),
    };
    parsed.map_err(|problem| Rejection::malformed(field, text, problem))
}

fn cpe(field: &str, text: &str) -> Result<Cpe, Rejection> {
    text.parse().map_err(|problem: CpeProblem| {
        let rejection = Rejection::malformed(field, text, &problem.describe());
        match problem {
            CpeProblem::TooManyComponents(count) => rejection
                .with("components", count)
                .with("maxComponents", CpeProblem::MAX_COMPONENTS),
            _ => rejection,
        }
    })
}

fn wrong_type(kind: &Kind, field: &str, text: &str) -> Rejection {
    let expected = match kind {
        Kind::Boolean => "true or false".into(),
        Kind::Integer { .. } => "a whole number".into(),
        Kind::Number { .. } => "a number".into(),
        Kind::Group(group) => format!("an object with the keys {}", names(group)),
        _ => "one string".into(),
    };
    Rejection::malformed(
        field,
        text,
        &format!("has the wrong type. Send {expected}."),
    )
}

fn names(group: &Group) -> String {
    group
        .params
        .iter()
        .map(|param| param.name)
        .collect::<Vec<_>>()
        .join(", ")
}

fn unknown_parameter(group: &Group, place: &str, name: &str) -> Rejection {
    let field = path(place, name);
    // A key that belongs inside an object, such as `severity`, is nearer than any look-alike.
    let nested = group.params.iter().filter_map(|param| match param.kind {
        Kind::Group(inner) => inner
            .params
            .iter()
            .find(|member| name.rsplit('.').next() == Some(member.name))
            .map(|member| path(param.name, member.name)),
        _ => None,
    });
    let nested: Vec<String> = nested.collect();
    let inside = nearest(name, nested.iter().map(String::as_str));
    let hint = path(
        place,
        inside
            .or_else(|| nearest(name, group.params.iter().map(|param| param.name)))
            .unwrap_or_default(),
    );
    let how = if inside.is_some() {
        ", as a key of that object"
    } else {
        ""
    };
    let message = format!(
        "unknown parameter {}. Did you mean {hint}{how}? The parameters here are {}.",
        quoted(&field),
        names(group)
    );
    Rejection::schema(&field, message).with("suggestion", hint)
}
