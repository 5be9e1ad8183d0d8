//! Writes a struct for each record and, where it has a source, the conversion from NVD's model.

use heck::ToShoutySnakeCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;

use super::{models, pascal, snake};
use crate::{
    Spec,
    model::{Field, FieldKind, Filling, Presence, Record, Source},
};

pub(super) fn emit(spec: &Spec) -> TokenStream {
    let mut code = TokenStream::new();
    for (name, record) in &spec.records {
        code.extend(structure(name, record));
        if let Some(source) = &record.source {
            code.extend(conversion(name, record, source, spec));
        }
    }
    code
}

/// Writes the record's struct, with a constant for each field's `cutAt`.
fn structure(name: &str, record: &Record) -> TokenStream {
    let name = pascal(name);
    let fields = record.fields.iter().map(declaration);
    // A field that a later release adds is missing from what was stored, and takes its default.
    let deserialize = record
        .is_stored
        .then(|| quote!(#[derive(serde::Deserialize)] #[serde(default)]));
    let mut code = quote! {
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
        #deserialize
        pub struct #name { #(#fields),* }
    };
    for field in &record.fields {
        if let Some(limit) = field.cut_at {
            let constant = format_ident!("{}_CUT_AT", field.name.to_shouty_snake_case());
            code.extend(quote!(impl #name { pub const #constant: usize = #limit; }));
        }
    }
    code
}

fn declaration(field: &Field) -> TokenStream {
    let key = &field.name;
    let name = snake(key);
    let mut field_type = element_type(&field.kind);
    if field.is_list {
        field_type = quote!(Vec<#field_type>);
    }
    match field.presence {
        Presence::Always => quote!(#[serde(rename = #key)] pub #name: #field_type),
        Presence::Nullable => quote!(#[serde(rename = #key)] pub #name: Option<#field_type>),
        Presence::Optional => quote! {
            #[serde(rename = #key, skip_serializing_if = "Option::is_none")]
            pub #name: Option<#field_type>
        },
    }
}

fn element_type(kind: &FieldKind) -> TokenStream {
    match kind {
        FieldKind::Plain("string") => quote!(String),
        FieldKind::Plain("integer") => quote!(u64),
        FieldKind::Plain("number") => quote!(f64),
        FieldKind::Plain("boolean") => quote!(bool),
        FieldKind::Plain(_) => quote!(serde_json::Map<String, serde_json::Value>),
        FieldKind::Enum(name) => {
            let name = pascal(name);
            quote!(super::enums::#name)
        }
        FieldKind::Record(name) => {
            let name = pascal(name);
            quote!(#name)
        }
    }
}

/// Writes `From` for the record, from the model of its source.
fn conversion(name: &str, record: &Record, source: &Source, spec: &Spec) -> TokenStream {
    let name = pascal(name);
    let model = models::path(&spec.endpoints[source.endpoint], &source.object);
    let fields = record.fields.iter().map(|field| snake(&field.name));
    let values = record.fields.iter().map(|field| value(field, source, spec));
    quote! {
        impl From<&#model> for #name {
            fn from(source: &#model) -> Self {
                Self { #(#fields: #values),* }
            }
        }
    }
}

/// Writes the expression that gets a field's value from the variable `source`.
fn value(field: &Field, source: &Source, spec: &Spec) -> TokenStream {
    let endpoint = &spec.endpoints[source.endpoint];
    match &field.filling {
        Filling::ByHand | Filling::Original => quote!(None),
        Filling::Computed { function, .. } => {
            let module = snake(&endpoint.name);
            let function = snake(function);
            quote!(crate::model::records::#module::#function(source))
        }
        Filling::Copied {
            key,
            default,
            is_upper_cased,
        } => {
            // In the models, every key but a record's id is an `Option`.
            let is_id = source.path.is_empty() && *key == endpoint.id_key;
            let key = snake(key);
            let found = if is_id {
                quote!(Some(&source.#key))
            } else {
                quote!(source.#key.as_ref())
            };
            let drop_if_empty = drop_if_empty(field);
            let to_owned = if *is_upper_cased {
                quote!(.map(|found| found.to_uppercase()))
            } else {
                to_owned(&field.kind)
            };
            let or_default =
                (field.presence == Presence::Always).then(|| or_default(default.as_ref()));
            quote!(#found #drop_if_empty #to_owned #or_default)
        }
    }
}

/// An optional list or string is left out when it is empty.
fn drop_if_empty(field: &Field) -> Option<TokenStream> {
    let can_be_empty = field.is_list || field.kind == FieldKind::Plain("string");
    (field.presence == Presence::Optional && can_be_empty)
        .then(|| quote!(.filter(|found| !found.is_empty())))
}

/// Writes the call that turns the model's borrowed value into the record's own.
fn to_owned(kind: &FieldKind) -> TokenStream {
    match kind {
        FieldKind::Record(_) => quote!(.map(|found| found.iter().map(From::from).collect())),
        FieldKind::Plain("object") => {
            quote!(.map(|found| found.iter().map(crate::model::records::object).collect()))
        }
        _ => quote!(.cloned()),
    }
}

/// Writes the call that gives a value where NVD's record has none.
fn or_default(default: Option<&Value>) -> TokenStream {
    match default {
        Some(Value::String(text)) => quote!(.unwrap_or_else(|| #text.to_owned())),
        Some(Value::Bool(flag)) => quote!(.unwrap_or(#flag)),
        _ => quote!(.unwrap_or_default()),
    }
}
