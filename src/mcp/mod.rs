//! The MCP entry point. It serves clients of revision 2026-07-28, which skip `initialize`, and older ones.

mod input;
mod stdio;

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::http::request::Parts;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetPromptRequestParams,
        GetPromptResponse, GetPromptResult, Implementation, ListPromptsResult, ListResourceTemplatesResult,
        ListResourcesResult, ListToolsResult, PaginatedRequestParams, Prompt, PromptMessage, ReadResourceRequestParams,
        ReadResourceResponse, ReadResourceResult, Resource, ResourceContents, Role, ServerCapabilities, ServerConfig,
        ToolAnnotations,
    },
    service::RequestContext,
};
pub use stdio::serve_stdio;
use tokio_util::sync::CancellationToken;

use crate::{
    base::{AgentName, Error, Result, text},
    clients,
    context::{Environment, Origin, Transport},
    git::Repo,
    runner,
    runner::Answer,
    setup::{everywhere, wiring},
    tools,
    tools::{Effect, Set, Tool},
};

/// How long a client may keep a list, which is fixed while the server runs.
const LIST_TTL_MS: u64 = 60_000;

// The instructions are a prompt and a resource too, for clients that do not show them to the model.
const PROTOCOL_NAME: &str = "protocol";
const PROTOCOL_URI: &str = "tagout://protocol";
const PROTOCOL_ABOUT: &str = "How to share this repository with other agents";

type TransportOf = dyn Fn(&RequestContext<RoleServer>) -> Result<Transport> + Send + Sync;

#[derive(Clone)]
pub struct Server {
    pub folder: PathBuf,
    /// As it was when the server started.
    pub repo: Option<Repo>,
    pub has_called: Arc<AtomicBool>,
    pub sets: Vec<Set>,
    /// Says how a call arrived. Identity is resolved from it for each call.
    pub transport: Arc<TransportOf>,
}

/// What the HTTP entry point attaches to each request that it lets in.
#[derive(Clone)]
pub struct Remote {
    /// From the `Tagout-Agent` header.
    pub name: Option<AgentName>,
    /// Fires when the server shuts down.
    pub stopping: CancellationToken,
}

impl Server {
    async fn call(
        &self,
        tool: &Tool,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<Option<Answer>> {
        let (mut name, mut job) = tool.request(request.arguments.unwrap_or_default())?;
        let remote = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<Remote>());
        if let Some(remote) = remote {
            name = name.or(remote.name.clone());
            if name.is_none() {
                check_nameless(tool)?;
                job = job.without_mail();
            }
        }
        // `doctor` reports the wiring as it finds it.
        let environment = Environment::of_process();
        let is_as_recorded = || self.repo.as_ref().is_some_and(|repo| wiring::is_as_recorded(repo, &environment));
        if tool.name != "doctor" && (!self.has_called.swap(true, Ordering::Relaxed) || !is_as_recorded()) {
            everywhere::admit_server(&self.folder, &environment)?;
            wiring::keep_up_for_agent(&self.folder, &environment);
        }
        let origin = Origin { folder: self.folder.clone(), name, transport: (self.transport)(&context)? };
        let cancel = remote.map_or_else(CancellationToken::new, |remote| remote.stopping.child_token());
        let _cancel_when_dropped = cancel.clone().drop_guard();
        // In a task of its own, so that it cleans up even if this future is dropped.
        let mut task = tokio::spawn(runner::perform_async(origin, job, cancel.clone()));
        match context.ct.run_until_cancelled(&mut task).await {
            Some(outcome) => outcome,
            None => {
                cancel.cancel();
                task.await
            }
        }
        .map_err(Error::internal)?
    }
}

/// Nothing tells two nameless remote clients apart. As one agent they would never conflict, and
/// as the human they could take any lease, so they may only look, or get a name.
fn check_nameless(tool: &Tool) -> Result<()> {
    if tool.effect == Effect::Reads || tool.name == "register_agent" {
        return Ok(());
    }
    Err(Error::invalid(
        format!("{} needs to know which agent calls", tool.name),
        "Pass your name as `agent` in every call. register_agent gives you one.",
    ))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools().build())
            .with_server_info(Implementation::new("tagout", env!("CARGO_PKG_VERSION")))
            .with_instructions(clients::PROTOCOL)
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        check_first_page(request)?;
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
                for warning in &answer.warnings {
                    tracing::warn!("{warning}");
                }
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

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        check_first_page(request)?;
        let prompts = vec![Prompt::new(PROTOCOL_NAME, Some(PROTOCOL_ABOUT), None)];
        Ok(ListPromptsResult::with_all_items(prompts).with_ttl_ms(LIST_TTL_MS).with_cache_scope(CacheScope::Private))
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        if request.name != PROTOCOL_NAME {
            return Err(ErrorData::invalid_params(format!("the only prompt is {PROTOCOL_NAME}"), None));
        }
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, clients::PROTOCOL)]).into())
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        check_first_page(request)?;
        let resources = vec![Resource::new(PROTOCOL_URI, PROTOCOL_NAME).with_description(PROTOCOL_ABOUT)];
        Ok(ListResourcesResult::with_all_items(resources)
            .with_ttl_ms(LIST_TTL_MS)
            .with_cache_scope(CacheScope::Private))
    }

    async fn list_resource_templates(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        check_first_page(request)?;
        Ok(ListResourceTemplatesResult::default().with_ttl_ms(LIST_TTL_MS).with_cache_scope(CacheScope::Private))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if request.uri != PROTOCOL_URI {
            let asked = serde_json::json!({ "uri": request.uri });
            return Err(ErrorData::resource_not_found(format!("the only resource is {PROTOCOL_URI}"), Some(asked)));
        }
        let contents = vec![ResourceContents::text(clients::PROTOCOL, PROTOCOL_URI)];
        Ok(ReadResourceResult::new(contents).with_ttl_ms(LIST_TTL_MS).with_cache_scope(CacheScope::Private).into())
    }

    /// Logs go to stderr and none to the client, which is within any level that it asks for.
    #[expect(deprecated, reason = "clients of older revisions still send it")]
    async fn set_level(
        &self,
        _: rmcp::model::SetLevelRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }
}

fn check_first_page(request: Option<PaginatedRequestParams>) -> Result<(), ErrorData> {
    match request.and_then(|request| request.cursor) {
        Some(_) => Err(ErrorData::invalid_params("this list has one page, so pass no cursor", None)),
        None => Ok(()),
    }
}

fn describe(tool: &Tool) -> rmcp::model::Tool {
    let annotations = ToolAnnotations::new()
        .read_only(tool.effect == Effect::Reads)
        .destructive(matches!(tool.effect, Effect::Destroys | Effect::RunsHooks))
        .idempotent(matches!(tool.effect, Effect::Reads | Effect::Sets))
        .open_world(tool.effect == Effect::RunsHooks);
    rmcp::model::Tool::new(tool.name, tool.description, tool.input_schema.clone())
        .with_raw_output_schema(Arc::new((tool.output_schema)()))
        .with_annotations(annotations)
}
