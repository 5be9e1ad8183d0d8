//! Writes the table of tools, with each tool's parameters and schemas.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;

use super::{json_schema, listing::Listing, option, settings, tables};
use crate::{
    Spec,
    model::{Returns, Route, Tool},
};

pub(super) fn emit(spec: &Spec) -> TokenStream {
    let mut listing = Listing::default();
    let rows = spec.tools.iter().map(|tool| row(tool, spec, &mut listing));
    quote! {
        use nvd_mcp_arguments as table;

        pub static TOOLS: &[crate::model::catalog::Tool] = &[#(#rows),*];
    }
}

fn row(tool: &Tool, spec: &Spec, listing: &mut Listing) -> TokenStream {
    let Tool {
        name,
        title,
        description,
        toolset,
        scope,
        ..
    } = tool;
    let effect = format_ident!("{}", format!("{:?}", tool.effect));
    let route = option(
        tool.route
            .as_ref()
            .map(|Route { method, path }| quote!((#method, #path))),
    );
    let params = tables::group(tool.params.table);
    let ttl = option(
        tool.endpoint
            .map(|endpoint| settings::variant(spec, endpoint.ttl_setting)),
    );
    let input_schema = json_schema::input_schema(tool.params.table);
    let listed_schema = match tool.returns {
        // These tools are listed only when they are in use, and have few parameters.
        Returns::Plain { .. } => input_schema.to_string(),
        _ => listing.shorten(name, input_schema.clone()).to_string(),
    };
    let input_schema = input_schema.to_string();
    let output_schema = json_schema::output_schema(tool, spec).to_string();
    let ordering = option(match &tool.returns {
        Returns::Page { ordering } => Some(ordering),
        _ => None,
    });
    let examples = tool
        .examples
        .iter()
        .map(|example| Value::Object(example.clone()).to_string());
    quote! {
        crate::model::catalog::Tool {
            name: #name,
            toolset: #toolset,
            scope: #scope,
            route: #route,
            effect: crate::model::catalog::Effect::#effect,
            title: #title,
            description: #description,
            params: #params,
            input_schema: #input_schema,
            listed_schema: #listed_schema,
            output_schema: #output_schema,
            ordering: #ordering,
            ttl: #ttl,
            examples: &[#(#examples),*],
        }
    }
}
