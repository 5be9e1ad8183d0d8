//! Collects what the tools send to each endpoint: the fields of its typed query.

use nvd_mcp_arguments::Rule;

use crate::{
    Mistake,
    mistake::Origin,
    model::{Endpoint, Filter, Params, Sends, Tool},
    parse,
};

pub(super) fn add(
    origin: Origin,
    written: &parse::Tool,
    tool: &Tool,
    endpoint: &mut Endpoint,
) -> Result<(), Mistake> {
    let mut sent = Vec::new();
    for (index, name) in written.params.keys().enumerate() {
        add_param(&tool.params, index, endpoint, &mut sent)
            .map_err(|message| origin.mistake(name, message))?;
    }
    Ok(())
}

/// The NVD names that a parameter can go out under: each set is one name, or a window's two.
pub(super) fn name_sets(sends: &Sends) -> Vec<Vec<String>> {
    let mut sets = match sends {
        Sends::As(names) => vec![names.clone()],
        Sends::Chosen { names, .. } => names.values().map(|name| vec![name.clone()]).collect(),
        Sends::Nothing | Sends::Members(_) => Vec::new(),
    };
    sets.dedup();
    sets
}

fn add_param<'a>(
    group: &'a Params,
    index: usize,
    endpoint: &mut Endpoint,
    sent: &mut Vec<(String, &'a Params, usize)>,
) -> Result<(), String> {
    let param = &group.params[index];
    if let Sends::Members(members) = &param.sends {
        return (0..members.params.len())
            .try_for_each(|member| add_param(members, member, endpoint, sent));
    }
    for names in name_sets(&param.sends) {
        let name = names[0].clone();
        let overwrites = |(earlier, its_group, its_index): &(String, &Params, usize)| {
            *earlier == name
                && !(std::ptr::eq(*its_group, group) && never_together(group, index, *its_index))
        };
        if sent.iter().any(overwrites) {
            return Err(format!(
                "duplicate NVD parameter `{name}`; two parameters may share one only if one `excludes` the other"
            ));
        }
        let filter = endpoint
            .filters
            .entry(name.clone())
            .or_insert_with(|| Filter {
                names: names.clone(),
                held_as: param.held_as.clone(),
                if_empty: None,
            });
        if filter.names != names || filter.held_as != param.held_as {
            return Err(format!(
                "another parameter sends `{name}` with a different type"
            ));
        }
        filter.if_empty = filter.if_empty.take().or_else(|| param.if_empty.clone());
        sent.push((name, group, index));
    }
    Ok(())
}

fn never_together(group: &Params, one: usize, another: usize) -> bool {
    let separates = |rule: &Rule| matches!(*rule, Rule::Excludes { param, other } if [param, other] == [one, another] || [other, param] == [one, another]);
    one == another || group.table.rules.iter().any(separates)
}
