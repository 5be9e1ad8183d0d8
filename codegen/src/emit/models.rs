//! NVD's records as Rust structs, through typify. Only the id is required, and unknown keys stay.

use std::rc::Rc;

use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::quote;
use serde_json::{Map, Value, json};
use typify::TypeSpace;

use super::{pascal, snake};
use crate::{
    Mistake, Spec,
    model::Endpoint,
    schema::{Object, Shape},
};

type Objects = IndexMap<String, Rc<Object>>;

pub(super) fn emit(spec: &Spec) -> Result<TokenStream, Mistake> {
    spec.endpoints
        .iter()
        .map(|endpoint| {
            module(endpoint).map_err(|error| Mistake::in_file(&endpoint.schema_file, error))
        })
        .collect()
}

pub(super) fn path(endpoint: &Endpoint, object: &Object) -> TokenStream {
    let (module, name) = (snake(&endpoint.name), pascal(&object.name, ""));
    quote!(super::models::#module::#name)
}

fn module(endpoint: &Endpoint) -> Result<TokenStream, Box<dyn std::error::Error>> {
    let mut objects = Objects::new();
    gather(&endpoint.record, &mut objects);
    let definitions: Map<String, Value> = objects
        .values()
        .map(|object| (object.name.clone(), definition(object, endpoint)))
        .collect();
    let mut types = TypeSpace::default();
    types.add_root_schema(serde_json::from_value(json!({"definitions": definitions}))?)?;
    let file: syn::File = syn::parse2(types.to_stream())?;
    let structs = file.items.into_iter().filter_map(|item| match item {
        syn::Item::Struct(model) => Some(tidied(model, &objects)),
        _ => None,
    });
    let (name, record) = (snake(&endpoint.name), pascal(&endpoint.record.name, ""));
    Ok(quote! {
        pub mod #name {
            pub type Model = #record;
            #(#structs)*
        }
    })
}

fn gather(object: &Rc<Object>, found: &mut Objects) {
    found.insert(pascal(&object.name, "").to_string(), object.clone());
    object
        .keys
        .values()
        .filter_map(Shape::object)
        .for_each(|inner| gather(inner, found));
}

fn definition(object: &Rc<Object>, endpoint: &Endpoint) -> Value {
    let properties: Map<String, Value> = object
        .keys
        .iter()
        .map(|(key, shape)| (key.clone(), property(shape)))
        .collect();
    let required: Vec<&String> = Rc::ptr_eq(object, &endpoint.record)
        .then_some(&endpoint.id)
        .into_iter()
        .collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": {}})
}

/// A list that may be null becomes an `Option`, which tells an empty list from an absent one.
fn property(shape: &Shape) -> Value {
    match shape {
        Shape::List(item) => json!({"type": ["array", "null"], "items": relaxed(item)}),
        other => relaxed(other),
    }
}

fn relaxed(shape: &Shape) -> Value {
    match shape {
        Shape::Scalar(name) => json!({"type": name}),
        Shape::List(item) => json!({"type": "array", "items": relaxed(item)}),
        Shape::Object(object) => json!({"$ref": format!("#/definitions/{}", object.name)}),
        Shape::Open(_) => json!({}),
    }
}

/// Typify sorts fields by name, and quotes each schema in a doc comment.
fn tidied(mut model: syn::ItemStruct, objects: &Objects) -> syn::ItemStruct {
    model
        .attrs
        .retain(|attribute| !attribute.path().is_ident("doc"));
    if let (syn::Fields::Named(fields), Some(object)) =
        (&mut model.fields, objects.get(&model.ident.to_string()))
    {
        let order: Vec<_> = object.keys.keys().map(|key| Some(snake(key))).collect();
        let mut sorted: Vec<_> = std::mem::take(&mut fields.named).into_iter().collect();
        sorted.sort_by_key(|field| {
            order
                .iter()
                .position(|name| *name == field.ident)
                .unwrap_or(usize::MAX)
        });
        fields.named = sorted.into_iter().collect();
    }
    model
}
