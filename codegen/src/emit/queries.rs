//! One typed query for each endpoint, with a field for every filter that some tool sends.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::{arguments::rust_type, models, option, pascal, settings, snake};
use crate::{
    Spec,
    model::{Endpoint, Held},
};

pub(super) fn emit(spec: &Spec) -> TokenStream {
    spec.endpoints
        .iter()
        .map(|endpoint| query(endpoint, spec))
        .collect()
}

/// `pubStartDate` and `pubEndDate` become `pub_window`.
pub(super) fn field_name(names: &[String]) -> Ident {
    match names {
        [start, _] => snake(&format!("{}Window", start.trim_end_matches("StartDate"))),
        _ => snake(&names[0]),
    }
}

fn query(endpoint: &Endpoint, spec: &Spec) -> TokenStream {
    let name = pascal(&endpoint.name, "Query");
    let filters = || {
        endpoint
            .filters
            .values()
            .map(|filter| (field_name(&filter.names), filter))
    };
    let fields = filters().map(|(field, filter)| {
        let held = rust_type(&filter.held_as);
        if filter.held_as == Held::Flag {
            quote!(pub #field: bool)
        } else {
            quote!(pub #field: Option<#held>)
        }
    });
    let parameters = filters().map(|(field, filter)| {
        let names = &filter.names;
        match &filter.held_as {
            Held::Flag => quote!(parameters.flag(#(#names,)* self.#field);),
            Held::List(_) => quote!(parameters.list(#(#names,)* self.#field.as_deref());),
            held if *held == Held::WINDOW => quote!(parameters.window(#(#names,)* self.#field);),
            _ => quote!(parameters.value(#(#names,)* self.#field.as_ref());),
        }
    });
    let blind_spots = filters().filter_map(|(field, filter)| {
        let warning = filter.if_empty.as_ref()?;
        let is_set = if filter.held_as == Held::Flag {
            quote!(self.#field)
        } else {
            quote!(self.#field.is_some())
        };
        Some(quote!(#is_set.then_some(#warning)))
    });
    let (path, (list, item), id) = (&endpoint.path, &endpoint.items, &endpoint.id);
    let model = models::path(endpoint, &endpoint.record);
    let kept_by = endpoint.keep.iter().flat_map(|(keys, _)| keys).map(|key| {
        let field = snake(key);
        if key == id {
            quote!(Some(model.#field.as_str()))
        } else {
            quote!(model.#field.as_deref())
        }
    });
    let kept_for = option(
        endpoint
            .keep
            .as_ref()
            .map(|(_, ttl)| settings::variant(spec, *ttl)),
    );
    quote! {
        #[derive(Debug, Clone, Default)]
        pub struct #name { #(#fields),* }

        impl crate::model::nvd::Query for #name {
            type Model = #model;
            const ENDPOINT: crate::model::nvd::Endpoint = crate::model::nvd::Endpoint { path: #path, list: #list, item: #item, id: #id, kept_for: #kept_for };

            fn write(&self, parameters: &mut crate::model::nvd::Parameters) { #(#parameters)* }

            fn blind_spots(&self) -> Vec<Option<&'static str>> { vec![#(#blind_spots),*] }

            #[allow(unused_variables)]
            fn kept_by(model: &Self::Model) -> Vec<Option<&str>> { vec![#(#kept_by),*] }
        }
    }
}
