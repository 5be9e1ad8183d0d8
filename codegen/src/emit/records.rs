//! A struct for each record and, where it has a source, the conversion from NVD's model.

use heck::ToShoutySnakeCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;

use super::{models, pascal, snake};
use crate::{
    Spec,
    model::{Field, FieldKind, Filled, Presence, Record, Source},
};

pub(super) fn emit(spec: &Spec) -> TokenStream {
    spec.records
        .iter()
        .map(|(name, its_record)| record(name, its_record, spec))
        .collect()
}

fn record(name: &str, record: &Record, spec: &Spec) -> TokenStream {
    let name = pascal(name, "");
    let fields = record.fields.iter().map(declaration);
    let cuts = record.fields.iter().filter_map(|field| {
        let (constant, limit) = (
            format_ident!("{}_CUT_AT", field.name.to_shouty_snake_case()),
            field.cut_at?,
        );
        Some(quote!(impl #name { pub const #constant: usize = #limit; }))
    });
    let read_back = record
        .is_stored
        .then(|| quote!(#[derive(serde::Deserialize)] #[serde(default)]));
    let conversion = record.source.as_ref().map(|source| {
        let model = models::path(&spec.endpoints[source.endpoint], &source.object);
        let names = record.fields.iter().map(|field| snake(&field.name));
        let values = record.fields.iter().map(|field| value(field, source, spec));
        quote! {
            impl From<&#model> for #name {
                fn from(source: &#model) -> Self {
                    Self { #(#names: #values),* }
                }
            }
        }
    });
    quote! {
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
        #read_back
        pub struct #name { #(#fields),* }
        #(#cuts)*
        #conversion
    }
}

fn declaration(field: &Field) -> TokenStream {
    let (key, name) = (&field.name, snake(&field.name));
    let element = match &field.kind {
        FieldKind::Plain("string") => quote!(String),
        FieldKind::Plain("integer") => quote!(u64),
        FieldKind::Plain("number") => quote!(f64),
        FieldKind::Plain("boolean") => quote!(bool),
        FieldKind::Plain(_) => quote!(serde_json::Map<String, serde_json::Value>),
        FieldKind::Enum(name) => {
            let name = pascal(name, "");
            quote!(super::enums::#name)
        }
        FieldKind::Record(record) => {
            let record = pascal(record, "");
            quote!(#record)
        }
    };
    let held = if field.is_list {
        quote!(Vec<#element>)
    } else {
        element
    };
    match field.presence {
        Presence::Always => quote!(#[serde(rename = #key)] pub #name: #held),
        Presence::Nullable => quote!(#[serde(rename = #key)] pub #name: Option<#held>),
        Presence::Optional => {
            quote!(#[serde(rename = #key, skip_serializing_if = "Option::is_none")] pub #name: Option<#held>)
        }
    }
}

fn value(field: &Field, source: &Source, spec: &Spec) -> TokenStream {
    let endpoint = &spec.endpoints[source.endpoint];
    let (key, default, upper) = match &field.filled {
        Filled::ByHand | Filled::Original => return quote!(None),
        Filled::Computed { function, .. } => {
            let (module, function) = (snake(&endpoint.name), snake(function));
            return quote!(crate::model::records::#module::#function(source));
        }
        Filled::Copied {
            key,
            default,
            upper,
        } => (key, default, *upper),
    };
    let is_id = source.path.is_empty() && *key == endpoint.id;
    let key = snake(key);
    let found = if is_id {
        quote!(Some(&source.#key))
    } else {
        quote!(source.#key.as_ref())
    };
    let is_sized = field.is_list || field.kind == FieldKind::Plain("string");
    let not_empty = (field.presence == Presence::Optional && is_sized)
        .then(|| quote!(.filter(|found| !found.is_empty())));
    let converted = match &field.kind {
        FieldKind::Record(_) => quote!(.map(|found| found.iter().map(From::from).collect())),
        FieldKind::Plain("object") => {
            quote!(.map(|found| found.iter().map(crate::model::records::object).collect()))
        }
        _ if upper => quote!(.map(|found| found.to_uppercase())),
        _ => quote!(.cloned()),
    };
    let otherwise = match (field.presence, default) {
        (Presence::Always, Some(Value::String(text))) => {
            quote!(.unwrap_or_else(|| #text.to_owned()))
        }
        (Presence::Always, Some(Value::Bool(flag))) => quote!(.unwrap_or(#flag)),
        (Presence::Always, _) => quote!(.unwrap_or_default()),
        _ => quote!(),
    };
    quote!(#found #not_empty #converted #otherwise)
}
