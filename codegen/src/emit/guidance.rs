//! The tables of instructions, prompts and resources.

use proc_macro2::TokenStream;
use quote::quote;

use super::tables;
use crate::{
    Spec,
    model::{Line, Prompt, Resource},
};

fn lines(lines: &[Line]) -> TokenStream {
    let lines = lines
        .iter()
        .map(|Line { text, tools }| quote!(Line { text: #text, tools: &[#(#tools),*] }));
    quote!(&[#(#lines),*])
}

pub(super) fn emit(spec: &Spec) -> TokenStream {
    let instructions = lines(&spec.instructions);
    let prompts = spec.prompts.iter().map(|Prompt { name, title, description, params, lines: text }| {
        let (params, lines) = (tables::group(params.table), lines(text));
        quote!(Prompt { name: #name, title: #title, description: #description, params: #params, lines: #lines })
    });
    let resources = spec.resources.iter().map(|Resource { name, title, description, prefix, param, tool }| {
        quote!(Resource { name: #name, title: #title, description: #description, prefix: #prefix, param: #param, tool: #tool })
    });
    quote! {
        use nvd_mcp_arguments as table;
        use crate::model::guidance::{Line, Prompt, Resource};

        pub static INSTRUCTIONS: &[Line] = #instructions;
        pub static PROMPTS: &[Prompt] = &[#(#prompts),*];
        pub static RESOURCES: &[Resource] = &[#(#resources),*];
    }
}
