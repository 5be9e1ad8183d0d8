//! The frame around every page of the dashboard.

use maud::{DOCTYPE, Markup, html};

/// Returns a whole HTML document. Here and in all pages, maud escapes every value.
pub fn document(title: &str, warnings: &[String], content: Markup) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="stylesheet" href="/style.css";
            }
            body {
                nav { a href="/" { "mcp-verify" } }
                h1 { (title) }
                @for warning in warnings {
                    p.down { (warning) }
                }
                (content)
            }
        }
    };
    document.into_string()
}
