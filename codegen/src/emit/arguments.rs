//! Writes a struct for each tool's arguments, and the method that turns it into a typed query.

use heck::ToShoutySnakeCase;
use nvd_mcp_arguments as arguments;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::{pascal, queries, snake};
use crate::{
    Spec,
    model::{Destination, Param, Params, Returns, RustType, Tool},
};

pub(super) fn emit(spec: &Spec) -> TokenStream {
    let mut code = TokenStream::new();
    for (name, params) in &spec.objects {
        if needs_struct(name, spec) {
            code.extend(structure(&struct_name(name), params));
        }
    }
    for tool in &spec.tools {
        code.extend(structure(&struct_name(&tool.name), &tool.params));
        code.extend(methods(tool, spec));
    }
    code
}

/// Whether some parameter is handed over as this object's own struct. A window's is not.
fn needs_struct(object_name: &str, spec: &Spec) -> bool {
    let of_tools = spec.tools.iter().flat_map(|tool| &tool.params.params);
    let of_objects = spec.objects.values().flat_map(|object| &object.params);
    let wanted = RustType::Object(object_name.to_owned());
    let list_of_wanted = RustType::List(Box::new(wanted.clone()));
    of_tools
        .chain(of_objects)
        .any(|param| param.rust_type == wanted || param.rust_type == list_of_wanted)
}

/// Returns the name of the struct for a tool's or an object's arguments.
pub(super) fn struct_name(name: &str) -> Ident {
    format_ident!("{}Args", pascal(name))
}

pub(super) fn type_tokens(rust_type: &RustType) -> TokenStream {
    match rust_type {
        RustType::Flag => quote!(bool),
        RustType::Integer => quote!(u64),
        RustType::Number => quote!(f64),
        RustType::Text => quote!(String),
        RustType::Defaulted => quote!(nvd_mcp_arguments::Defaulted),
        RustType::Value(name) => {
            let name = pascal(name);
            quote!(nvd_mcp_arguments::#name)
        }
        RustType::Enum(name) => {
            let name = pascal(name);
            quote!(super::enums::#name)
        }
        RustType::List(item) => {
            let item = type_tokens(item);
            quote!(Vec<#item>)
        }
        RustType::Object(name) => {
            let name = struct_name(name);
            quote!(#name)
        }
    }
}

/// Whether the parameter's field needs no `Option`.
fn always_has_value(row: &arguments::Param, param: &Param) -> bool {
    row.required || matches!(param.rust_type, RustType::Flag | RustType::Defaulted)
}

/// Writes the struct for a group of parameters, and its conversion from checked arguments.
fn structure(name: &Ident, params: &Params) -> TokenStream {
    let mut fields = Vec::new();
    let mut values = Vec::new();
    for (index, (row, param)) in params.iter().enumerate() {
        let field = snake(row.name);
        let field_type = type_tokens(&param.rust_type);
        let index = Literal::usize_unsuffixed(index);
        if always_has_value(row, param) {
            fields.push(quote!(pub #field: #field_type));
            values.push(quote!(#field: arguments.take(#index)?));
        } else {
            fields.push(quote!(pub #field: Option<#field_type>));
            values.push(quote!(#field: arguments.take(#index)));
        }
    }
    quote! {
        #[derive(Debug, Clone)]
        pub struct #name { #(#fields),* }

        impl nvd_mcp_arguments::FromArgument for #name {
            fn from_argument(argument: nvd_mcp_arguments::Argument) -> Option<Self> {
                let mut arguments = nvd_mcp_arguments::Arguments::from_argument(argument)?;
                Some(Self { #(#values),* })
            }
        }
    }
}

/// Writes the tool's limits as constants, and `query` and `paging` where it has filters or pages.
fn methods(tool: &Tool, spec: &Spec) -> TokenStream {
    let mut items = TokenStream::new();
    for (limit, value) in &tool.limits {
        let constant = format_ident!("{}", limit.to_shouty_snake_case());
        items.extend(quote!(pub const #constant: u64 = #value;));
    }
    let statements = set_filters(&quote!(self), &tool.params);
    if let Some(endpoint) = tool.endpoint
        && !statements.is_empty()
    {
        let query = queries::struct_name(&spec.endpoints[endpoint.index]);
        items.extend(quote! {
            pub fn query(&self) -> super::queries::#query {
                let mut query = super::queries::#query::default();
                #statements
                query
            }
        });
    }
    if matches!(tool.returns, Returns::Page { .. }) {
        items.extend(quote! {
            pub fn paging(&self) -> crate::model::catalog::Paging<'_> {
                crate::model::catalog::Paging {
                    size: self.page_size.value,
                    cursor: self.cursor.as_deref()
                }
            }
        });
    }
    let name = struct_name(&tool.name);
    quote!(impl #name { #items })
}

/// Writes the statements that copy each filter among `params` into the variable `query`. `owner` is
/// the expression for the struct that has those parameters.
fn set_filters(owner: &TokenStream, params: &Params) -> TokenStream {
    let mut statements = TokenStream::new();
    for (row, param) in params.iter() {
        let field = snake(row.name);
        let statement = match &param.destination {
            Destination::Handler => continue,
            Destination::Filter(nvd_names) => set_filter(nvd_names, &field, param),
            Destination::Members(members) => set_filters(&quote!(#field), members),
            Destination::ChosenFilter { by, names } => {
                let chooser = snake(by);
                let choices = names.keys();
                let arms = names
                    .values()
                    .map(|name| set_filter(std::slice::from_ref(name), &field, param));
                quote!(match #owner.#chooser.as_str() { #(#choices => #arms,)* _ => {} })
            }
        };
        statements.extend(if always_has_value(row, param) {
            quote!({ let #field = &#owner.#field; #statement; })
        } else {
            quote!(if let Some(#field) = &#owner.#field { #statement; })
        });
    }
    statements
}

/// Writes the expression that copies the variable `value` into the filter with these NVD names.
fn set_filter(nvd_names: &[String], value: &Ident, param: &Param) -> TokenStream {
    let filter = queries::field_name(nvd_names);
    if param.rust_type == RustType::Flag {
        quote!(query.#filter |= *#value)
    } else {
        quote!(query.#filter = Some(#value.to_owned()))
    }
}
