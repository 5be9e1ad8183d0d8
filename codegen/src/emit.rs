//! Rust and docs from a checked [`Spec`].
//!
//! The Rust expects to stand in a module of `nvd-mcp`, whose small hand-written functions it calls.

mod arguments;
mod docs;
mod enums;
mod guidance;
mod json_schema;
mod models;
mod queries;
mod records;
mod settings;
mod tables;
mod tools;

use heck::{ToPascalCase, ToSnakeCase};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

pub use docs::documents;
pub(crate) use json_schema::input_schema;
pub use tools::dispatch;

use crate::{Mistake, Spec};

/// The types and tables of a spec. Only typify can refuse its input.
pub fn rust(spec: &Spec) -> Result<TokenStream, Mistake> {
    let models = models::emit(spec)?;
    let (settings, queries, records) = (
        settings::emit(spec),
        queries::emit(spec),
        records::emit(spec),
    );
    let (arguments, tools, guidance) = (
        arguments::emit(spec),
        tools::emit(spec),
        guidance::emit(spec),
    );
    let enums = enums::emit(spec);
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

/// A field or module name; keywords gain an underscore, as typify writes them.
fn snake(name: &str) -> Ident {
    let name = name.to_snake_case();
    syn::parse_str(&name).unwrap_or_else(|_| Ident::new(&format!("{name}_"), Span::call_site()))
}

fn pascal(name: &str, suffix: &str) -> Ident {
    Ident::new(
        &format!("{}{suffix}", name.to_pascal_case()),
        Span::call_site(),
    )
}

fn option(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}
