//! Writes the table of settings, and the enum that indexes it.

use proc_macro2::TokenStream;
use quote::quote;

use super::{option, pascal};
use crate::{Spec, model::Setting};

pub(super) fn emit(spec: &Spec) -> TokenStream {
    let variants = spec.settings.iter().map(|setting| pascal(&setting.name));
    let rows = spec.settings.iter().map(row);
    quote! {
        /// An index into [`SETTINGS`].
        #[derive(Debug, Clone, Copy)]
        #[allow(dead_code, reason = "limits on arguments are read by index")]
        pub enum Setting { #(#variants),* }

        pub static SETTINGS: &[crate::model::settings::DeclaredSetting] = &[#(#rows),*];
    }
}

/// Writes the path of the variant for the setting at `index`, as a sibling module sees it.
pub(super) fn variant(spec: &Spec, index: usize) -> TokenStream {
    let name = pascal(&spec.settings[index].name);
    quote!(super::settings::Setting::#name)
}

fn row(setting: &Setting) -> TokenStream {
    let Setting {
        name,
        unset,
        any_env_file,
        ..
    } = setting;
    let default = option(setting.default);
    let range = option(setting.range.clone().map(|range| {
        let (min, max) = range.into_inner();
        quote!(#min..=#max)
    }));
    quote! {
        crate::model::settings::DeclaredSetting {
            name: #name,
            unset: #unset,
            default: #default,
            range: #range,
            any_env_file: #any_env_file
        }
    }
}
