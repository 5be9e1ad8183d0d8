//! Writes NVD's records as Rust structs, through typify.
//!
//! Real replies break NIST's `required` lists, so only a record's id is required. Unknown keys are
//! kept.

use std::{error::Error, rc::Rc};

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

/// The objects of one endpoint's record, by the names of their structs.
type Objects = IndexMap<String, Rc<Object>>;

pub(super) fn emit(spec: &Spec) -> Result<TokenStream, Mistake> {
    let mut code = TokenStream::new();
    for endpoint in &spec.endpoints {
        code.extend(
            module(endpoint).map_err(|error| Mistake::in_file(&endpoint.schema_file, error))?,
        );
    }
    Ok(code)
}

/// Writes the path of an object's struct, as a sibling module sees it.
pub(super) fn path(endpoint: &Endpoint, object: &Object) -> TokenStream {
    let module = snake(&endpoint.name);
    let name = pascal(&object.name);
    quote!(super::models::#module::#name)
}

/// Writes one endpoint's module. Of typify's output only the structs are kept.
fn module(endpoint: &Endpoint) -> Result<TokenStream, Box<dyn Error>> {
    let mut objects = Objects::new();
    gather_objects(&endpoint.record, &mut objects);
    let mut definitions = Map::new();
    for object in objects.values() {
        definitions.insert(object.name.clone(), definition(object, endpoint));
    }
    let mut types = TypeSpace::default();
    types.add_root_schema(serde_json::from_value(json!({"definitions": definitions}))?)?;

    let file: syn::File = syn::parse2(types.to_stream())?;
    let structs = file.items.into_iter().filter_map(|item| match item {
        syn::Item::Struct(model) => Some(tidied(model, &objects)),
        _ => None,
    });
    let name = snake(&endpoint.name);
    let record = pascal(&endpoint.record.name);
    Ok(quote! {
        pub mod #name {
            pub type Model = #record;
            #(#structs)*
        }
    })
}

/// Adds the object and all the objects inside it to `found`.
fn gather_objects(object: &Rc<Object>, found: &mut Objects) {
    found.insert(pascal(&object.name).to_string(), object.clone());
    for inner in object.keys.values().filter_map(Shape::object) {
        gather_objects(inner, found);
    }
}

/// Makes the JSON schema that typify gets for one object.
fn definition(object: &Rc<Object>, endpoint: &Endpoint) -> Value {
    let properties: Map<String, Value> = object
        .keys
        .iter()
        .map(|(key, shape)| (key.clone(), property_schema(shape)))
        .collect();
    let is_whole_record = Rc::ptr_eq(object, &endpoint.record);
    let required = if is_whole_record {
        vec![&endpoint.id_key]
    } else {
        Vec::new()
    };
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": {},
    })
}

/// A list that may be null becomes an `Option`, which tells an empty list from an absent one.
fn property_schema(shape: &Shape) -> Value {
    match shape {
        Shape::List(item) => json!({"type": ["array", "null"], "items": value_schema(item)}),
        other => value_schema(other),
    }
}

fn value_schema(shape: &Shape) -> Value {
    match shape {
        Shape::Scalar(name) => json!({"type": name}),
        Shape::List(item) => json!({"type": "array", "items": value_schema(item)}),
        Shape::Object(object) => json!({"$ref": format!("#/definitions/{}", object.name)}),
        Shape::Open(_) => json!({}),
    }
}

/// Puts a struct's fields back into the schema's order, as typify sorts them by name, and drops the
/// doc comment in which typify quotes the schema.
fn tidied(mut model: syn::ItemStruct, objects: &Objects) -> syn::ItemStruct {
    model
        .attrs
        .retain(|attribute| !attribute.path().is_ident("doc"));
    if let syn::Fields::Named(fields) = &mut model.fields
        && let Some(object) = objects.get(&model.ident.to_string())
    {
        let order: Vec<_> = object.keys.keys().map(|key| Some(snake(key))).collect();
        let mut sorted: Vec<_> = std::mem::take(&mut fields.named).into_iter().collect();
        // The field for unknown keys is not in the schema, and comes last.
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
