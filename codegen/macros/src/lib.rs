//! Runs `nvd-mcp-codegen` at compile time. Internal to `nvd-mcp`, with no stable API.

use std::{env, path::PathBuf};

use nvd_mcp_codegen::{Mistake, SpecFile, check, emit, schema::Folder};
use proc_macro::{Span, TokenStream};
use syn::{
    LitStr, Path, Token, bracketed,
    parse::{Parse, ParseStream},
    parse_macro_input,
};

/// Generates the types and tables of a spec: models, enums, arguments, queries, records, settings and tools.
///
/// ```text
/// generate! { root: "../..", spec: ["spec/index.yaml"], schemas: "spec/nvd" }
/// ```
///
/// `root` is relative to the calling file, and the other paths to `root`. The variable
/// `NVD_SCHEMA_DIR` replaces `schemas`.
#[proc_macro]
pub fn generate(input: TokenStream) -> TokenStream {
    let sources = parse_macro_input!(input as Sources);
    sources
        .expand(None)
        .unwrap_or_else(|mistake| sources.compile_error(mistake))
}

/// Generates the function that calls each tool's handler. It is apart from [`generate!`], because everything
/// needs the types, while the handlers need everything.
///
/// ```text
/// dispatch! { root: "../..", spec: ["spec/index.yaml"], schemas: "spec/nvd", handlers: [lookup::nvd_get_cve] }
/// ```
#[proc_macro]
pub fn dispatch(input: TokenStream) -> TokenStream {
    let DispatchInput { sources, handlers } = parse_macro_input!(input as DispatchInput);
    sources
        .expand(Some(&handlers))
        .unwrap_or_else(|mistake| sources.compile_error(mistake))
}

/// Where the spec and NVD's schemas are.
struct Sources {
    root: LitStr,
    spec: Vec<LitStr>,
    schemas: LitStr,
}

struct DispatchInput {
    sources: Sources,
    handlers: Vec<Path>,
}

impl Parse for Sources {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        Ok(Self {
            root: labelled(input, "root", <LitStr as Parse>::parse)?,
            spec: labelled(input, "spec", list)?,
            schemas: labelled(input, "schemas", <LitStr as Parse>::parse)?,
        })
    }
}

impl Parse for DispatchInput {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        Ok(Self {
            sources: input.parse()?,
            handlers: labelled(input, "handlers", list)?,
        })
    }
}

fn labelled<T>(
    input: ParseStream,
    label: &str,
    value: fn(ParseStream) -> syn::Result<T>,
) -> syn::Result<T> {
    let found: syn::Ident = input.parse()?;
    if found != label {
        return Err(syn::Error::new(found.span(), format!("expected `{label}`")));
    }
    input.parse::<Token![:]>()?;
    let value = value(input)?;
    input.parse::<Option<Token![,]>>()?;
    Ok(value)
}

fn list<T: Parse>(input: ParseStream) -> syn::Result<Vec<T>> {
    let items;
    bracketed!(items in input);
    Ok(items
        .parse_terminated(T::parse, Token![,])?
        .into_iter()
        .collect())
}

impl Sources {
    /// Emits the dispatch if there are `handlers`, and otherwise the types and tables.
    fn expand(&self, handlers: Option<&[Path]>) -> Result<TokenStream, Mistake> {
        // Editors expand macros without saying in which file.
        let in_src = || {
            PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("src/lib.rs")
        };
        let root = Span::call_site()
            .local_file()
            .unwrap_or_else(in_src)
            .with_file_name(self.root.value());
        let root = std::path::absolute(&root).unwrap_or(root);
        let mut files = Vec::new();
        for label in &self.spec {
            files.extend(SpecFile::read(&root, &label.value())?);
        }
        let schemas = env::var_os("NVD_SCHEMA_DIR")
            .filter(|folder| !folder.is_empty())
            .unwrap_or_else(|| self.schemas.value().into());
        let function_name = |path: &Path| Some(path.segments.last()?.ident.to_string());
        let handler_names: Option<Vec<String>> =
            handlers.map(|paths| paths.iter().filter_map(function_name).collect());
        let spec = check(
            &files,
            &mut Folder(root.join(schemas)),
            handler_names.as_deref(),
        )?;

        // These tell Cargo what the expansion depends on.
        let inputs = files
            .iter()
            .map(|file| root.join(&file.label))
            .chain(spec.schema_files.iter().cloned());
        let mut watched: String = inputs
            .map(|path| {
                format!(
                    "const _: &[u8] = include_bytes!({:?});",
                    path.to_string_lossy()
                )
            })
            .collect();
        watched.push_str("const _: Option<&str> = option_env!(\"NVD_SCHEMA_DIR\");");
        let mut tokens: TokenStream = watched
            .parse()
            .map_err(|error| Mistake::in_file(root.display(), error))?;
        let generated = match handlers {
            Some(handlers) => emit::dispatch(&spec, handlers),
            None => emit::rust(&spec)?,
        };
        tokens.extend(TokenStream::from(generated));
        Ok(tokens)
    }

    fn compile_error(&self, mistake: Mistake) -> TokenStream {
        syn::Error::new(self.root.span(), mistake)
            .into_compile_error()
            .into()
    }
}
