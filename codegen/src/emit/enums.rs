//! Writes a Rust enum for each closed set of words in the spec.

use proc_macro2::TokenStream;
use quote::quote;

use super::pascal;
use crate::{
    Spec,
    model::{Enum, EnumForm},
};

pub(super) fn emit(spec: &Spec) -> TokenStream {
    let emit_one = |(name, declared): (&String, &Enum)| {
        let description = &declared.description;
        let definition = match &declared.form {
            EnumForm::Words { default } => words(name, declared, default),
            EnumForm::Union { members } => union(name, members),
        };
        quote! {
            #[doc = #description]
            #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
            #[derive(serde::Serialize, serde::Deserialize, strum::Display)]
            #definition
        }
    };
    spec.enums.iter().map(emit_one).collect()
}

fn words(name: &str, declared: &Enum, default: &str) -> TokenStream {
    let name = pascal(name);
    let variants = declared.values.iter().map(|(value, meaning)| {
        let variant = pascal(value);
        let default_mark = (value == default).then(|| quote!(#[default]));
        quote!(#[doc = #meaning] #[serde(rename = #value)] #[strum(serialize = #value)] #default_mark #variant)
    });
    quote! {
        #[derive(Default, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        pub enum #name { #(#variants),* }

        impl nvd_mcp_arguments::FromArgument for #name {
            fn from_argument(argument: nvd_mcp_arguments::Argument) -> Option<Self> {
                <String as nvd_mcp_arguments::FromArgument>::from_argument(argument)?.parse().ok()
            }
        }
    }
}

fn union(name: &str, members: &[String]) -> TokenStream {
    let name = pascal(name);
    let members: Vec<_> = members.iter().map(|member| pascal(member)).collect();
    let first = &members[0];
    quote! {
        #[serde(untagged)]
        pub enum #name { #(#[strum(transparent)] #members(#members)),* }

        impl Default for #name {
            fn default() -> Self {
                Self::#first(#first::default())
            }
        }
    }
}
