//! Runs `nvd-mcp-codegen` at compile time. Internal to `nvd-mcp`, with no stable API.

use std::{env, path::PathBuf};

use nvd_mcp_codegen::{Mistake, SpecFile, check, emit, schema::Folder};
use proc_macro::{Span, TokenStream};
use syn::{
    LitStr, Path, Token, bracketed,
    parse::{Parse, ParseStream},
    parse_macro_input,
};

/// Generates the types and tables of a spec: models, enums, arguments, queries, records, settings
/// and tools.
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

/// Generates the function that calls each tool's handler. It is apart from [`generate!`], because
/// everything needs the types, while the handlers need everything.
///
/// ```text
/// dispatch! {
///     root: "../..",
///     spec: ["spec/index.yaml"],
///     schemas: "spec/nvd",
///     handlers: [lookup::nvd_get_cve],
/// }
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

/// Parses `label: VALUE`, with or without a comma after it.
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
        let root = self.root_folder();
        let mut files = Vec::new();
        for label in &self.spec {
            files.extend(SpecFile::read(&root, &label.value())?);
        }
        let schemas = match env::var_os("NVD_SCHEMA_DIR") {
            Some(folder) if !folder.is_empty() => root.join(folder),
            _ => root.join(self.schemas.value()),
        };
        let handler_names = handlers.map(function_names);
        let spec = check(&files, &mut Folder(schemas), handler_names.as_deref())?;

        let spec_paths = files.iter().map(|file| root.join(&file.label));
        let declarations = dependency_declarations(spec_paths.chain(spec.schema_files.clone()));
        let mut code: TokenStream = declarations
            .parse()
            .map_err(|error| Mistake::in_file(root.display(), error))?;
        code.extend(TokenStream::from(match handlers {
            Some(handlers) => emit::dispatch(&spec, handlers),
            None => emit::rust(&spec)?,
        }));
        Ok(code)
    }

    fn root_folder(&self) -> PathBuf {
        let root = match Span::call_site().local_file() {
            Some(calling_file) => calling_file.with_file_name(self.root.value()),
            // Editors expand macros without saying in which file.
            None => PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()),
        };
        std::path::absolute(&root).unwrap_or(root)
    }

    fn compile_error(&self, mistake: Mistake) -> TokenStream {
        syn::Error::new(self.root.span(), mistake)
            .into_compile_error()
            .into()
    }
}

fn function_names(paths: &[Path]) -> Vec<String> {
    let last_segments = paths.iter().filter_map(|path| path.segments.last());
    last_segments
        .map(|segment| segment.ident.to_string())
        .collect()
}

/// Writes unused constants that make Cargo expand the macro again when one of these files, or
/// `NVD_SCHEMA_DIR`, changes.
fn dependency_declarations(files: impl Iterator<Item = PathBuf>) -> String {
    let mut code = String::from("const _: Option<&str> = option_env!(\"NVD_SCHEMA_DIR\");");
    for file in files {
        code += &format!(
            "const _: &[u8] = include_bytes!({:?});",
            file.to_string_lossy()
        );
    }
    code
}
