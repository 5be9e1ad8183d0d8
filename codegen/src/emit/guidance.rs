//! Writes the tables of instructions, prompts and resources.

use proc_macro2::TokenStream;
use quote::quote;

use super::tables;
use crate::{
    Spec,
    model::{Line, Prompt, Resource},
};

pub(super) fn emit(spec: &Spec) -> TokenStream {
    let instructions = lines(&spec.instructions);
    let prompts = spec.prompts.iter().map(prompt);
    let resources = spec.resources.iter().map(resource);
    quote! {
        use nvd_mcp_arguments as table;
        use crate::model::guidance::{Line, Prompt, Resource};

        pub static INSTRUCTIONS: &[Line] = #instructions;
        pub static PROMPTS: &[Prompt] = &[#(#prompts),*];
        pub static RESOURCES: &[Resource] = &[#(#resources),*];
    }
}

fn lines(lines: &[Line]) -> TokenStream {
    let rows = lines
        .iter()
        .map(|Line { text, tools }| quote!(Line { text: #text, tools: &[#(#tools),*] }));
    quote!(&[#(#rows),*])
}

fn prompt(prompt: &Prompt) -> TokenStream {
    let Prompt {
        name,
        title,
        description,
        ..
    } = prompt;
    let params = tables::group(prompt.params.table);
    let lines = lines(&prompt.lines);
    quote! {
        Prompt {
            name: #name,
            title: #title,
            description: #description,
            params: #params,
            lines: #lines
        }
    }
}

fn resource(resource: &Resource) -> TokenStream {
    let Resource {
        name,
        title,
        description,
        prefix,
        param,
        tool,
    } = resource;
    quote! {
        Resource {
            name: #name,
            title: #title,
            description: #description,
            prefix: #prefix,
            param: #param,
            tool: #tool
        }
    }
}
