//! Writes a typed query for each endpoint, with a field for every filter that some tool sends.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::{arguments::type_tokens, models, option, pascal, settings, snake};
use crate::{
    Spec,
    model::{Endpoint, Filter, RustType},
};

pub(super) fn emit(spec: &Spec) -> TokenStream {
    spec.endpoints
        .iter()
        .map(|endpoint| query(endpoint, spec))
        .collect()
}

pub(super) fn struct_name(endpoint: &Endpoint) -> Ident {
    format_ident!("{}Query", pascal(&endpoint.name))
}

/// Returns a filter's field in the query. `pubStartDate` and `pubEndDate` become `pub_window`.
pub(super) fn field_name(nvd_names: &[String]) -> Ident {
    match nvd_names {
        [start, _end] => snake(&format!("{}Window", start.trim_end_matches("StartDate"))),
        _ => snake(&nvd_names[0]),
    }
}

fn query(endpoint: &Endpoint, spec: &Spec) -> TokenStream {
    let Endpoint {
        path,
        list_key,
        item_key,
        id_key,
        ..
    } = endpoint;
    let name = struct_name(endpoint);
    let model = models::path(endpoint, &endpoint.record);
    let fields = endpoint.filters.values().map(field);
    let write_parameters = endpoint.filters.values().map(write_parameter);
    let blind_spots = endpoint.filters.values().filter_map(blind_spot);
    let record_cache = endpoint.record_cache.as_ref();
    let kept_by = record_cache
        .into_iter()
        .flat_map(|cache| &cache.keys)
        .map(|key| lookup_value(key, endpoint));
    let kept_for = option(record_cache.map(|cache| settings::variant(spec, cache.ttl_setting)));
    quote! {
        #[derive(Debug, Clone, Default)]
        pub struct #name { #(#fields),* }

        impl crate::model::nvd::Query for #name {
            type Model = #model;
            const ENDPOINT: crate::model::nvd::Endpoint = crate::model::nvd::Endpoint {
                path: #path,
                list: #list_key,
                item: #item_key,
                id: #id_key,
                kept_for: #kept_for
            };

            fn write(&self, parameters: &mut crate::model::nvd::Parameters) {
                #(#write_parameters)*
            }

            fn blind_spots(&self) -> Vec<Option<&'static str>> { vec![#(#blind_spots),*] }

            #[allow(unused_variables)]
            fn kept_by(model: &Self::Model) -> Vec<Option<&str>> { vec![#(#kept_by),*] }
        }
    }
}

fn field(filter: &Filter) -> TokenStream {
    let field = field_name(&filter.nvd_names);
    let field_type = type_tokens(&filter.rust_type);
    match filter.rust_type {
        RustType::Flag => quote!(pub #field: bool),
        _ => quote!(pub #field: Option<#field_type>),
    }
}

/// Writes the statement that adds the filter to the query string, if it is set.
fn write_parameter(filter: &Filter) -> TokenStream {
    let names = &filter.nvd_names;
    let field = field_name(names);
    match &filter.rust_type {
        RustType::Flag => quote!(parameters.flag(#(#names,)* self.#field);),
        RustType::List(_) => quote!(parameters.list(#(#names,)* self.#field.as_deref());),
        other if *other == RustType::WINDOW => quote!(parameters.window(#(#names,)* self.#field);),
        _ => quote!(parameters.value(#(#names,)* self.#field.as_ref());),
    }
}

/// Writes the expression that gives the filter's `ifEmpty` warning, if it has one and is set.
fn blind_spot(filter: &Filter) -> Option<TokenStream> {
    let warning = filter.if_empty.as_ref()?;
    let field = field_name(&filter.nvd_names);
    Some(match filter.rust_type {
        RustType::Flag => quote!(self.#field.then_some(#warning)),
        _ => quote!(self.#field.is_some().then_some(#warning)),
    })
}

/// Writes the expression for the record's value under `key`. Only the id is never absent.
fn lookup_value(key: &str, endpoint: &Endpoint) -> TokenStream {
    let field = snake(key);
    if key == endpoint.id_key {
        quote!(Some(model.#field.as_str()))
    } else {
        quote!(model.#field.as_deref())
    }
}
