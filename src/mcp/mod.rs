//! The MCP door. It serves clients of revision 2026-07-28, which skip `initialize`, and older ones.

mod stdio;

use std::{path::PathBuf, sync::Arc};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::RequestContext,
};
pub use stdio::serve_stdio;

use crate::{
    agents::{Door, Origin},
    base::{Error, Result, text},
    call::{self, Answer},
    mail,
    tools::{self, Effect, Set, Tool},
};

/// How long a client may keep the tool list, which is fixed while the server runs.
const LIST_TTL_MS: u64 = 60_000;

#[derive(Clone)]
pub struct Server {
    pub folder: PathBuf,
    pub sets: Vec<Set>,
    /// Says how a call arrived. Identity is resolved from it for each call.
    pub door: Arc<dyn Fn(&RequestContext<RoleServer>) -> Result<Door> + Send + Sync>,
}

impl Server {
    async fn call(
        &self,
        tool: &Tool,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<Option<Answer>> {
        let (name, job) = tool.request(request.arguments.unwrap_or_default())?;
        let origin = Origin { folder: self.folder.clone(), name, door: (self.door)(&context)? };
        // In a task of its own, so that it cleans up even if this future is dropped.
        let cancel = context.ct.child_token();
        let _cancel_when_dropped = cancel.clone().drop_guard();
        tokio::spawn(call::perform_async(origin, job, cancel)).await.map_err(Error::internal)?
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("tagout", env!("CARGO_PKG_VERSION")))
            .with_instructions(mail::PROTOCOL)
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if request.is_some_and(|request| request.cursor.is_some()) {
            return Err(ErrorData::invalid_params("the tool list has one page, so pass no cursor", None));
        }
        Ok(ListToolsResult::with_all_items(tools::offered(&self.sets).map(describe).collect())
            .with_ttl_ms(LIST_TTL_MS)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools::find(&request.name, &self.sets)
            .map_err(|error| ErrorData::invalid_params(error.to_string(), Some(error.to_json())))?;
        // Some clients show the model only the text and others only the structure: both have all.
        let (mut result, json) = match self.call(tool, request, context).await {
            Ok(Some(answer)) => {
                answer.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
                let text = format!("{}{}", answer.text, answer.mail);
                (CallToolResult::success(vec![ContentBlock::text(text.trim_end())]), answer.into_json())
            }
            Ok(None) => return Err(ErrorData::internal_error("the call was cancelled", None)),
            Err(error) => (
                CallToolResult::error(vec![ContentBlock::text(text::harmless(&format!("error: {error}")))]),
                error.to_json(),
            ),
        };
        result.structured_content = Some(json);
        Ok(result.into())
    }
}

fn describe(tool: &Tool) -> rmcp::model::Tool {
    let annotations = ToolAnnotations::new()
        .read_only(tool.effect == Effect::Reads)
        .destructive(tool.effect == Effect::Destroys)
        .idempotent(matches!(tool.effect, Effect::Reads | Effect::Sets))
        .open_world(false);
    rmcp::model::Tool::new(tool.name, tool.description, (tool.input_schema)())
        .with_raw_output_schema(Arc::new((tool.output_schema)()))
        .with_annotations(annotations)
}
