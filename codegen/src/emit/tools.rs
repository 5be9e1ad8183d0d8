//! The table of tools, and dispatch to their handlers.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;

use super::{arguments::struct_name, json_schema, option, settings, tables};
use crate::{
    Spec,
    model::{Returns, Tool},
};

pub(super) fn emit(spec: &Spec) -> TokenStream {
    let rows = spec.tools.iter().map(|tool| row(tool, spec));
    quote! {
        use nvd_mcp_arguments as table;

        pub static TOOLS: &[crate::model::catalog::Tool] = &[#(#rows),*];
    }
}

/// The function that calls a tool's handler. `handlers` has a path for each tool, ending in its name.
pub fn dispatch(spec: &Spec, handlers: &[syn::Path]) -> TokenStream {
    let arms = spec.tools.iter().map(|tool| arm(tool, handlers));
    quote! {
        use nvd_mcp_arguments::{self as table, FromArgument};

        /// Runs the call's handler. `None` would mean that the tables and the structs disagree.
        pub async fn dispatch(
            call: &mut crate::tools::Call<'_>,
            arguments: table::Arguments,
        ) -> Option<Result<crate::tools::Answer, crate::model::error::ToolError>> {
            let arguments = table::Argument::Group(arguments);
            match call.tool.name {
                #(#arms)*
                _ => None,
            }
        }
    }
}

fn row(tool: &Tool, spec: &Spec) -> TokenStream {
    let Tool {
        name,
        title,
        description,
        toolset,
        scope,
        ..
    } = tool;
    let effect = format_ident!("{}", tool.effect);
    let route = option(
        tool.route
            .as_ref()
            .map(|(method, path)| quote!((#method, #path))),
    );
    let params = tables::group(tool.params.table);
    let ttl = option(tool.endpoint.map(|(_, ttl)| settings::variant(spec, ttl)));
    let input = json_schema::input_schema(tool.params.table).to_string();
    let output = json_schema::output_schema(tool, spec).to_string();
    let ordering = option(if let Returns::Page { ordering } = &tool.returns {
        Some(ordering)
    } else {
        None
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
            input_schema: #input,
            output_schema: #output,
            ordering: #ordering,
            ttl: #ttl,
            examples: &[#(#examples),*],
        }
    }
}

fn arm(tool: &Tool, handlers: &[syn::Path]) -> TokenStream {
    let (name, arguments) = (&tool.name, struct_name(&tool.name));
    let handler = handlers
        .iter()
        .find(|path| path.segments.last().is_some_and(|last| last.ident == name));
    let fields = tool
        .has_fields
        .then(|| quote!(call.view.fields = arguments.fields.take();));
    let meta_only = matches!(tool.returns, Returns::Batch | Returns::Page { .. })
        .then(|| quote!(call.view.meta_only = arguments.meta_only;));
    let mutable = tool.has_fields.then(|| quote!(mut));
    quote! {
        #name => {
            let #mutable arguments = crate::model::generated::arguments::#arguments::from_argument(arguments)?;
            #fields
            #meta_only
            // Boxed, so that a quick call does not carry the state of the largest handler.
            Some(Box::pin(#handler(call, arguments)).await)
        }
    }
}
