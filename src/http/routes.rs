//! Finds what a request's path leads to, and which methods it takes.

use hyper::Method;
use percent_encoding::percent_decode_str;

use crate::{
    feeds::bundle,
    model::catalog::{TOOLS, Tool},
};

/// The routes that the spec gives to tools are relative to this.
pub const API_ROOT: &str = "/v1";
pub const MCP_PATH: &str = "/v1/mcp";
pub const OPENAPI_PATH: &str = "/v1/openapi.json";
/// A tool's name follows this.
pub const TOOLS_PATH: &str = "/v1/tools/";
/// A link's token follows this, and then a file name for the browser to use.
pub const DOWNLOADS_PATH: &str = "/v1/downloads/";
/// The pattern, under [`API_ROOT`], of the route that takes a service's inventory.
pub const INVENTORY_PATTERN: &str = "/profiles/{profile}/services/{service}";
/// Dependency-Track's clients upload here.
const BOM_PATH: &str = "/api/v1/bom";
/// Older and newer clients of Dependency-Track ask under these whether an upload has been stored.
const BOM_TOKEN_PATHS: [&str; 2] = ["/api/v1/bom/token/", "/api/v1/event/token/"];

/// What a path leads to. As a string, it is the route's label in the metrics.
#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Route {
    Mcp,
    /// These are the endpoints whose pattern fits, in the spec's order. The first one with the
    /// request's method answers, so `/runs/latest` wins over `/runs/{run_id}`.
    Rest(Vec<Endpoint>),
    Download {
        token: String,
    },
    Inventory {
        profile: String,
        service: String,
    },
    Bom,
    #[strum(serialize = "bom")]
    BomToken,
    Mirror,
    OpenApi,
    Metrics,
    #[strum(serialize = "healthz")]
    Health,
    #[strum(serialize = "other")]
    Unknown,
}

/// A tool that a path leads to under one method.
pub struct Endpoint {
    pub method: &'static str,
    /// Under [`TOOLS_PATH`] this is the client's text, which need not name a tool.
    pub tool_name: String,
    /// The names and decoded values of the arguments that are part of the path.
    pub path_arguments: Vec<(String, String)>,
}

impl Route {
    /// Finds the route for a path. Slashes at its end are ignored.
    pub fn of(path: &str) -> Self {
        match path.trim_end_matches('/') {
            MCP_PATH => Self::Mcp,
            OPENAPI_PATH => Self::OpenApi,
            bundle::PATH => Self::Mirror,
            "/metrics" => Self::Metrics,
            "/healthz" => Self::Health,
            BOM_PATH => Self::Bom,
            path if BOM_TOKEN_PATHS.iter().any(|start| path.starts_with(start)) => Self::BomToken,
            path if let Some(arguments) = match_pattern(INVENTORY_PATTERN, path)
                && let Ok([(_, profile), (_, service)]) = <[_; 2]>::try_from(arguments) =>
            {
                Self::Inventory { profile, service }
            }
            path if let Some(link) = path.strip_prefix(DOWNLOADS_PATH) => {
                let token = link.split('/').next().unwrap_or_default().to_owned();
                Self::Download { token }
            }
            path if let Some(tool_name) = path.strip_prefix(TOOLS_PATH) => {
                Self::Rest(vec![Endpoint {
                    method: "POST",
                    tool_name: tool_name.to_owned(),
                    path_arguments: Vec::new(),
                }])
            }
            path => {
                let endpoints: Vec<_> = TOOLS
                    .iter()
                    .filter_map(|tool| match_own_route(tool, path))
                    .collect();
                if endpoints.is_empty() {
                    Self::Unknown
                } else {
                    Self::Rest(endpoints)
                }
            }
        }
    }

    /// Returns the methods that the route takes, as an `Allow` header lists them.
    pub fn allowed_methods(&self) -> &'static str {
        match self {
            Self::Mcp => "POST",
            Self::Inventory { .. } => "PUT",
            Self::Bom => "POST, PUT",
            Self::Mirror => "GET",
            Self::Rest(endpoints) => {
                let takes_get = endpoints.iter().any(|endpoint| endpoint.method == "GET");
                let takes_post = endpoints.iter().any(|endpoint| endpoint.method == "POST");
                match (takes_get, takes_post) {
                    (true, true) => "GET, POST",
                    (true, false) => "GET",
                    (false, _) => "POST",
                }
            }
            _ => "GET, HEAD",
        }
    }

    pub fn allows(&self, method: &Method) -> bool {
        self.allowed_methods()
            .split(", ")
            .any(|allowed| method == allowed)
    }
}

/// Returns the tool's endpoint if the spec gives it a route of its own whose pattern fits `path`.
fn match_own_route(tool: &Tool, path: &str) -> Option<Endpoint> {
    let (method, pattern) = tool.route?;
    let path_arguments = match_pattern(pattern, path)?;
    Some(Endpoint {
        method,
        tool_name: tool.name.to_owned(),
        path_arguments,
    })
}

/// Returns the names and the decoded values of the pattern's placeholders, if it fits `path`.
fn match_pattern(pattern: &str, path: &str) -> Option<Vec<(String, String)>> {
    let mut segments = path.strip_prefix(API_ROOT)?.split('/');
    let mut path_arguments = Vec::new();
    for expected in pattern.split('/') {
        let segment = segments.next()?;
        match placeholder_name(expected) {
            Some(name) if !segment.is_empty() => {
                let value = percent_decode_str(segment).decode_utf8_lossy();
                path_arguments.push((name.to_owned(), value.into_owned()));
            }
            None if segment == expected => {}
            _ => return None,
        }
    }
    segments.next().is_none().then_some(path_arguments)
}

/// Returns `run_id` for the segment `{run_id}` of a route's pattern, and `None` for a fixed one.
pub fn placeholder_name(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Describes a route by its label, and by its token or its first endpoint.
    fn describe(route: &Route) -> String {
        let label: &str = route.into();
        match route {
            Route::Download { token } => format!("{label} {token}"),
            Route::Rest(endpoints) => {
                let first = &endpoints[0];
                format!(
                    "{} {} {:?}",
                    first.method, first.tool_name, first.path_arguments
                )
            }
            _ => label.to_owned(),
        }
    }

    #[track_caller]
    fn check(cases: &[(&str, &str)]) {
        for (path, expected) in cases {
            assert_eq!(describe(&Route::of(path)), *expected, "{path}");
        }
    }

    #[test]
    fn fixed_paths_are_found_with_or_without_a_final_slash() {
        check(&[
            ("/v1/mcp", "mcp"),
            ("/v1/mcp/", "mcp"),
            ("/v1/openapi.json", "openapi"),
            ("/metrics", "metrics"),
            ("/healthz", "healthz"),
            ("/v1/downloads/abc/report.html", "download abc"),
        ]);
    }

    #[test]
    fn a_tool_is_found_by_its_name_or_its_own_route() {
        check(&[
            ("/v1/tools/nvd_status", "POST nvd_status []"),
            ("/v1/runs/latest", "GET get_latest_run []"),
            ("/v1/runs/a%2Fb", r#"GET get_run [("run_id", "a/b")]"#),
        ]);
    }

    #[test]
    fn a_path_that_fits_only_in_part_is_unknown() {
        for path in [
            "/",
            "/mcp",
            "/v1/tools/",
            "/runs/latest",
            "/v1/runs/1/no/such",
        ] {
            check(&[(path, "other")]);
        }
    }

    #[test]
    fn a_route_takes_only_its_own_methods() {
        for (path, method, expected) in [
            ("/v1/mcp", Method::POST, true),
            ("/v1/mcp", Method::GET, false),
            ("/healthz", Method::HEAD, true),
            ("/healthz", Method::POST, false),
            ("/v1/tools/nvd_status", Method::GET, false),
            ("/v1/runs/latest", Method::GET, true),
        ] {
            assert_eq!(Route::of(path).allows(&method), expected, "{method} {path}");
        }
    }
}
