//! Collects what the tools send to each endpoint, which becomes the fields of its typed query.

use nvd_mcp_arguments::Rule;

use crate::{
    Mistake,
    mistake::Origin,
    model::{Destination, Endpoint, Filter, Params, Tool},
    parse,
};

#[derive(Debug, thiserror::Error)]
enum Conflict {
    #[error(
        "duplicate NVD parameter `{0}`; two parameters may share one only if one `excludes` the other"
    )]
    SentTwice(String),
    #[error("another parameter sends `{0}` with a different type")]
    OtherType(String),
}

/// A parameter of the tool at hand, with the NVD name that it is sent under.
struct Sender<'a> {
    nvd_name: String,
    group: &'a Params,
    /// The parameter's position in its group.
    index: usize,
}

/// Adds the filters of the parameters that the tool declares itself to its endpoint.
pub(super) fn add(
    origin: Origin,
    written: &parse::Tool,
    tool: &Tool,
    endpoint: &mut Endpoint,
) -> Result<(), Mistake> {
    let mut senders = Vec::new();
    for (index, name) in written.params.keys().enumerate() {
        add_param(&tool.params, index, endpoint, &mut senders)
            .map_err(|conflict| origin.mistake(name, conflict))?;
    }
    Ok(())
}

/// Lists the filters that a parameter can become. Each is one NVD name, or a window's two.
pub(super) fn possible_filters(destination: &Destination) -> Vec<Vec<String>> {
    let mut filters = match destination {
        Destination::Filter(names) => vec![names.clone()],
        Destination::ChosenFilter { names, .. } => {
            names.values().map(|name| vec![name.clone()]).collect()
        }
        Destination::Handler | Destination::Members(_) => Vec::new(),
    };
    filters.dedup();
    filters
}

/// Adds the filters of the parameter at `index` of `group`, or of its members if it is an object.
fn add_param<'a>(
    group: &'a Params,
    index: usize,
    endpoint: &mut Endpoint,
    senders: &mut Vec<Sender<'a>>,
) -> Result<(), Conflict> {
    let param = &group.params[index];
    if let Destination::Members(members) = &param.destination {
        for member in 0..members.params.len() {
            add_param(members, member, endpoint, senders)?;
        }
    }
    for nvd_names in possible_filters(&param.destination) {
        let sender = Sender {
            nvd_name: nvd_names[0].clone(),
            group,
            index,
        };
        if senders
            .iter()
            .any(|earlier| sender.could_overwrite(earlier))
        {
            return Err(Conflict::SentTwice(sender.nvd_name));
        }
        let filter = endpoint
            .filters
            .entry(sender.nvd_name.clone())
            .or_insert_with(|| Filter {
                nvd_names: nvd_names.clone(),
                rust_type: param.rust_type.clone(),
                if_empty: None,
            });
        if filter.nvd_names != nvd_names || filter.rust_type != param.rust_type {
            return Err(Conflict::OtherType(sender.nvd_name));
        }
        if filter.if_empty.is_none() {
            filter.if_empty = param.if_empty.clone();
        }
        senders.push(sender);
    }
    Ok(())
}

impl Sender<'_> {
    /// Whether one call could give both parameters, so that one value would replace the other.
    fn could_overwrite(&self, earlier: &Self) -> bool {
        if self.nvd_name != earlier.nvd_name {
            return false;
        }
        if !std::ptr::eq(self.group, earlier.group) {
            return true;
        }
        let keeps_them_apart = |rule: &Rule| match *rule {
            Rule::Excludes { param, other } => {
                let pair = [self.index, earlier.index];
                pair == [param, other] || pair == [other, param]
            }
            _ => false,
        };
        self.index != earlier.index && !self.group.table.rules.iter().any(keeps_them_apart)
    }
}
