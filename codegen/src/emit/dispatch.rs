//! Writes the function that hands a call's checked arguments to its tool's handler.

use proc_macro2::TokenStream;
use quote::quote;

use super::arguments::struct_name;
use crate::{
    Spec,
    model::{Returns, Tool},
};

/// Writes the function `dispatch`. `handlers` has a path for each tool, which ends in its name.
pub fn dispatch(spec: &Spec, handlers: &[syn::Path]) -> TokenStream {
    let arms = spec.tools.iter().map(|tool| match_arm(tool, handlers));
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

/// Writes one tool's arm. It also notes `fields` and `metaOnly` in the call, so that no handler has
/// to deal with them.
fn match_arm(tool: &Tool, handlers: &[syn::Path]) -> TokenStream {
    let name = &tool.name;
    let arguments = struct_name(name);
    let handler = handlers
        .iter()
        .find(|path| path.segments.last().is_some_and(|last| last.ident == name));
    let mutable = tool.has_fields.then(|| quote!(mut));
    let note_fields = tool
        .has_fields
        .then(|| quote!(call.projection.fields = arguments.fields.take();));
    let is_list = matches!(tool.returns, Returns::Batch | Returns::Page { .. });
    let note_meta_only = is_list.then(|| quote!(call.projection.meta_only = arguments.meta_only;));
    quote! {
        #name => {
            let #mutable arguments =
                crate::model::generated::arguments::#arguments::from_argument(arguments)?;
            #note_fields
            #note_meta_only
            // It is boxed, so that a quick call does not carry the state of the largest handler.
            Some(Box::pin(#handler(call, arguments)).await)
        }
    }
}
