use proc_macro2::TokenStream;
use quote::quote;

use super::{option, pascal};
use crate::Spec;

pub(super) fn variant(spec: &Spec, index: usize) -> TokenStream {
    let name = pascal(&spec.settings[index].name, "");
    quote!(super::settings::Setting::#name)
}

pub(super) fn emit(spec: &Spec) -> TokenStream {
    let variants = spec
        .settings
        .iter()
        .map(|setting| pascal(&setting.name, ""));
    let rows = spec.settings.iter().map(|setting| {
        let (name, unset, default) = (&setting.name, &setting.unset, option(setting.default));
        let range = option(setting.range.map(|(min, max)| quote!(#min..=#max)));
        let any_env_file = setting.any_env_file;
        quote!(crate::model::settings::Declared {
            name: #name, unset: #unset, default: #default, range: #range, any_env_file: #any_env_file
        })
    });
    quote! {
        /// An index into [`SETTINGS`].
        #[derive(Debug, Clone, Copy)]
        #[allow(dead_code, reason = "limits on arguments are read by index")]
        pub enum Setting { #(#variants),* }

        pub static SETTINGS: &[crate::model::settings::Declared] = &[#(#rows),*];
    }
}
