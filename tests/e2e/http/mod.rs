//! `tagout serve`, and MCP on both of its transports.

mod api;
mod closed;
mod credit;
mod events;
mod mcp_http;
mod mcp_stdio;
mod server;
mod starting;
mod waiting;
