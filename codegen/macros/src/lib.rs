//! Runs `nvd-mcp-codegen` at compile time. Internal to `nvd-mcp`, with no stable API.

use std::{env, path::PathBuf};

use nvd_mcp_codegen::{Mistake, SpecFile, check, emit, schema::Folder};
use proc_macro::{Span, TokenStream};
use syn::{
    LitStr, Path, Token, bracketed,
    parse::{Parse, ParseStream},
    parse_macro_input,
};

/// Generates the models, arguments, queries, records, tables and dispatch of a spec.
///
/// ```text
/// generate! { root: "..", spec: ["spec/tools.yaml"], schemas: "spec/nvd", handlers: [cve::nvd_get_cve] }
/// ```
///
/// `root` is relative to the calling file, and the other paths to `root`. The variable
/// `NVD_SCHEMA_DIR` replaces `schemas`.
#[proc_macro]
pub fn generate(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as Input);
    expand(&input).unwrap_or_else(|mistake| syn::Error::new(input.root.span(), mistake).into_compile_error().into())
}

struct Input {
    root: LitStr,
    spec: Vec<LitStr>,
    schemas: LitStr,
    handlers: Vec<Path>,
}

impl Parse for Input {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        Ok(Self {
            root: labelled(input, "root", <LitStr as Parse>::parse)?,
            spec: labelled(input, "spec", list)?,
            schemas: labelled(input, "schemas", <LitStr as Parse>::parse)?,
            handlers: labelled(input, "handlers", list)?,
        })
    }
}

fn labelled<T>(input: ParseStream, label: &str, value: fn(ParseStream) -> syn::Result<T>) -> syn::Result<T> {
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
    Ok(items.parse_terminated(T::parse, Token![,])?.into_iter().collect())
}

fn expand(input: &Input) -> Result<TokenStream, Mistake> {
    // Editors expand macros without saying in which file.
    let in_src = || PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("src/lib.rs");
    let root = Span::call_site().local_file().unwrap_or_else(in_src).with_file_name(input.root.value());
    let root = std::path::absolute(&root).unwrap_or(root);
    let mut files = Vec::new();
    for label in &input.spec {
        files.extend(SpecFile::read(&root, &label.value())?);
    }
    let schemas = env::var_os("NVD_SCHEMA_DIR")
        .filter(|folder| !folder.is_empty())
        .unwrap_or_else(|| input.schemas.value().into());
    let handlers: Vec<String> =
        input.handlers.iter().filter_map(|path| Some(path.segments.last()?.ident.to_string())).collect();
    let spec = check(&files, &mut Folder(root.join(schemas)), Some(&handlers))?;

    // These tell Cargo what the expansion depends on.
    let inputs = files.iter().map(|file| root.join(&file.label)).chain(spec.schema_files.iter().cloned());
    let mut watched: String =
        inputs.map(|path| format!("const _: &[u8] = include_bytes!({:?});", path.to_string_lossy())).collect();
    watched.push_str("const _: Option<&str> = option_env!(\"NVD_SCHEMA_DIR\");");
    let mut tokens: TokenStream = watched.parse().map_err(|error| Mistake::in_file(root.display(), error))?;
    tokens.extend(TokenStream::from(emit::rust(&spec, &input.handlers)?));
    Ok(tokens)
}
