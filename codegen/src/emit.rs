//! Writes Rust and docs from a checked [`Spec`].
//!
//! The Rust expects to stand in a module of `nvd-mcp`, whose small hand-written functions it calls.

mod arguments;
mod dispatch;
mod docs;
mod enums;
mod guidance;
mod json_schema;
mod listing;
mod models;
mod queries;
mod records;
mod settings;
mod tables;
mod tools;

pub use dispatch::dispatch;
pub use docs::documents;
use heck::{ToPascalCase, ToSnakeCase};
pub(crate) use json_schema::input_schema;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

use crate::{Mistake, Spec};

/// Writes the types and tables of a spec. It fails only if typify refuses one of NVD's schemas.
pub fn rust(spec: &Spec) -> Result<TokenStream, Mistake> {
    let enums = enums::emit(spec);
    let models = models::emit(spec)?;
    let settings = settings::emit(spec);
    let queries = queries::emit(spec);
    let records = records::emit(spec);
    let arguments = arguments::emit(spec);
    let tools = tools::emit(spec);
    let guidance = guidance::emit(spec);
    Ok(quote! {
        pub mod enums { #enums }
        pub mod models { #models }
        pub mod settings { #settings }
        pub mod queries { #queries }
        pub mod records { #records }
        pub mod arguments { #arguments }
        pub mod tools { #tools }
        pub mod guidance { #guidance }
    })
}

/// Makes the name of a field or a module. Keywords gain an underscore, as typify writes them.
fn snake(name: &str) -> Ident {
    let name = name.to_snake_case();
    syn::parse_str(&name).unwrap_or_else(|_| format_ident!("{name}_"))
}

/// Makes the name of a type or a variant.
fn pascal(name: &str) -> Ident {
    format_ident!("{}", name.to_pascal_case())
}

/// Writes an `Option` as an expression.
fn option(value: Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote!(Some(#value)),
        None => quote!(None),
    }
}
