//! Writes the parameter tables as constants. Checks and command-line flags both read them.

use nvd_mcp_arguments::{Bound, Choices, Group, Kind, Literal, OnMirror, Param, Rule};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::option;

/// Writes a group's table, for a module that has the arguments crate in scope as `table`.
pub(super) fn group(group: &Group) -> TokenStream {
    let params = group.params.iter().map(param);
    let rules = group.rules.iter().map(rule);
    quote!(&table::Group { params: &[#(#params),*], rules: &[#(#rules),*] })
}

fn param(param: &Param) -> TokenStream {
    let Param {
        name,
        description,
        required,
        default,
        on_mirror,
        ..
    } = param;
    let kind = kind(&param.kind);
    let default = option(default.map(|literal| match literal {
        Literal::Boolean(value) => quote!(table::Literal::Boolean(#value)),
        Literal::Integer(value) => quote!(table::Literal::Integer(#value)),
    }));
    let on_mirror = match on_mirror {
        OnMirror::Same => quote!(Same),
        OnMirror::Only => quote!(Only),
        OnMirror::UpTo(max) => quote!(UpTo(#max)),
    };
    quote! {
        table::Param {
            name: #name,
            description: #description,
            kind: #kind,
            required: #required,
            default: #default,
            on_mirror: table::OnMirror::#on_mirror,
        }
    }
}

fn bound(Bound { ceiling, setting }: Bound) -> TokenStream {
    let setting = option(setting);
    quote!(table::Bound { ceiling: #ceiling, setting: #setting })
}

fn kind(checked_kind: &Kind) -> TokenStream {
    let variant = match *checked_kind {
        Kind::Boolean => quote!(Boolean),
        Kind::Integer { min, max } => {
            let max = bound(max);
            quote!(Integer { min: #min, max: #max })
        }
        Kind::Number { min, max } => quote!(Number { min: #min, max: #max }),
        Kind::Text { min, max, form } => {
            let max = bound(max);
            let form = quote::format_ident!("{}", format!("{form:?}"));
            quote!(Text { min: #min, max: #max, form: table::TextForm::#form })
        }
        Kind::Choice(Choices {
            values,
            aliases,
            open,
        }) => {
            let aliases = aliases
                .iter()
                .map(|(spelling, value)| quote!((#spelling, #value)));
            quote!(Choice(table::Choices { values: &[#(#values),*], aliases: &[#(#aliases),*], open: #open }))
        }
        Kind::Format(format) => {
            let format = format_ident!("{format:?}");
            quote!(Format(table::Format::#format))
        }
        Kind::List { item, max } => {
            let item = kind(item);
            let max = bound(max);
            quote!(List { item: &#item, max: #max })
        }
        Kind::Fields(keys) => quote!(Fields(&[#(#keys),*])),
        Kind::Group(members) => {
            let members = group(members);
            quote!(Group(#members))
        }
    };
    quote!(table::Kind::#variant)
}

fn rule(rule: &Rule) -> TokenStream {
    let variant = match *rule {
        Rule::Needs { param, other } => quote!(Needs { param: #param, other: #other }),
        Rule::Excludes { param, other } => quote!(Excludes { param: #param, other: #other }),
        Rule::AtLeastOne(params) => quote!(AtLeastOne(&[#(#params),*])),
        Rule::ExactlyOne(params) => quote!(ExactlyOne(&[#(#params),*])),
        Rule::Window {
            start,
            end,
            max_days,
        } => {
            let max_days = bound(max_days);
            quote!(Window { start: #start, end: #end, max_days: #max_days })
        }
        Rule::Cvss {
            version,
            severity,
            vector,
        } => {
            quote!(Cvss { version: #version, severity: #severity, vector: #vector })
        }
    };
    quote!(table::Rule::#variant)
}
