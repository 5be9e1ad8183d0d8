//! Offers the tools over MCP: the protocol's handler, its messages, and the stdio transport.

pub mod batch;
pub mod call_reply;
pub mod frame;
mod server;
mod stdio;

pub use server::McpServer;
pub use stdio::serve_stdio;
