//! A struct for each tool's arguments, and its way to a typed query.

use heck::ToShoutySnakeCase;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::{pascal, queries::field_name, snake};
use crate::{
    Spec,
    model::{Held, Params, Returns, Sends, Tool},
};

pub(super) fn emit(spec: &Spec) -> TokenStream {
    let groups = || {
        spec.tools
            .iter()
            .map(|tool| &tool.params)
            .chain(spec.objects.values().map(|object| &**object))
    };
    let is_used = |name: &String| {
        groups()
            .flat_map(|group| &group.params)
            .any(|param| param.held_as == Held::Object(name.clone()))
    };
    let objects = spec
        .objects
        .iter()
        .filter(|(name, _)| is_used(name))
        .map(|(name, params)| structure(&struct_name(name), params));
    objects
        .chain(spec.tools.iter().map(|tool| tool_arguments(tool, spec)))
        .collect()
}

pub(super) fn struct_name(name: &str) -> Ident {
    pascal(name, "Args")
}

pub(super) fn rust_type(held: &Held) -> TokenStream {
    match held {
        Held::Flag => quote!(bool),
        Held::Integer => quote!(u64),
        Held::Number => quote!(f64),
        Held::Text => quote!(String),
        Held::Defaulted => quote!(nvd_mcp_arguments::Defaulted),
        Held::Value(name) => {
            let name = pascal(name, "");
            quote!(nvd_mcp_arguments::#name)
        }
        Held::Enum(name) => {
            let name = pascal(name, "");
            quote!(super::enums::#name)
        }
        Held::List(item) => {
            let item = rust_type(item);
            quote!(Vec<#item>)
        }
        Held::Object(name) => {
            let name = struct_name(name);
            quote!(#name)
        }
    }
}

fn always_has_value(table: &nvd_mcp_arguments::Param, held: &Held) -> bool {
    table.required || matches!(held, Held::Flag | Held::Defaulted)
}

fn structure(name: &Ident, params: &Params) -> TokenStream {
    let (fields, values): (Vec<_>, Vec<_>) = params
        .iter()
        .enumerate()
        .map(|(index, (table, param))| {
            let (field, held, index) = (
                snake(table.name),
                rust_type(&param.held_as),
                Literal::usize_unsuffixed(index),
            );
            if always_has_value(table, &param.held_as) {
                (
                    quote!(pub #field: #held),
                    quote!(#field: arguments.take(#index)?),
                )
            } else {
                (
                    quote!(pub #field: Option<#held>),
                    quote!(#field: arguments.take(#index)),
                )
            }
        })
        .unzip();
    quote! {
        #[derive(Debug)]
        pub struct #name { #(#fields),* }

        impl nvd_mcp_arguments::FromArgument for #name {
            fn from_argument(argument: nvd_mcp_arguments::Argument) -> Option<Self> {
                let mut arguments = nvd_mcp_arguments::Arguments::from_argument(argument)?;
                Some(Self { #(#values),* })
            }
        }
    }
}

fn tool_arguments(tool: &Tool, spec: &Spec) -> TokenStream {
    let name = struct_name(&tool.name);
    let structure = structure(&name, &tool.params);
    let limits = tool.limits.iter().map(|(limit, value)| {
        let limit = format_ident!("{}", limit.to_shouty_snake_case());
        quote!(pub const #limit: u64 = #value;)
    });
    let assignments = assignments(&quote!(self), &tool.params);
    let query = tool
        .endpoint
        .filter(|_| !assignments.is_empty())
        .map(|(endpoint, _)| {
            let query = pascal(&spec.endpoints[endpoint].name, "Query");
            quote! {
                pub fn query(&self) -> super::queries::#query {
                    let mut query = super::queries::#query::default();
                    #assignments
                    query
                }
            }
        });
    let paging = matches!(tool.returns, Returns::Page { .. }).then(|| {
        quote! {
            pub fn paging(&self) -> crate::model::catalog::Paging<'_> {
                crate::model::catalog::Paging { size: self.page_size.value, cursor: self.cursor.as_deref() }
            }
        }
    });
    quote! {
        #structure
        impl #name { #(#limits)* #query #paging }
    }
}

fn assignments(owner: &TokenStream, params: &Params) -> TokenStream {
    let assignment = |(table, param): (&nvd_mcp_arguments::Param, &crate::model::Param)| {
        let field = snake(table.name);
        let set = |names: &[String]| {
            let target = field_name(names);
            if param.held_as == Held::Flag {
                quote!(query.#target |= *#field)
            } else {
                quote!(query.#target = Some(#field.to_owned()))
            }
        };
        let body = match &param.sends {
            Sends::Nothing => return None,
            Sends::As(names) => set(names),
            Sends::Members(members) => assignments(&quote!(#field), members),
            Sends::Chosen { by, names } => {
                let (by, values, sets) = (
                    snake(by),
                    names.keys(),
                    names.values().map(|name| set(std::slice::from_ref(name))),
                );
                quote!(match #owner.#by.as_str() { #(#values => #sets,)* _ => {} })
            }
        };
        Some(if always_has_value(table, &param.held_as) {
            quote!({ let #field = &#owner.#field; #body; })
        } else {
            quote!(if let Some(#field) = &#owner.#field { #body; })
        })
    };
    params.iter().filter_map(assignment).collect()
}
