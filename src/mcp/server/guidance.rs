//! Offers the spec's prompts and resources in MCP's terms.

use itertools::Itertools;
use nvd_mcp_arguments::{Param, quoted};
use rmcp::{
    ErrorData,
    model::{
        self, GetPromptResult, PromptArgument, PromptMessage, ReadResourceResult, ResourceContents,
        ResourceTemplate, Role,
    },
};
use serde_json::{Map, Value, json};

use super::{Context, McpServer};
use crate::{
    model::error::{Code, ToolError},
    tools::guidance::{PROMPTS, Prompt, RESOURCES, Resource},
};

const JSON: &str = "application/json";

impl McpServer {
    /// Returns the prompts that mention only tools which the principal can call.
    fn offered_prompts(&self) -> impl Iterator<Item = &'static Prompt> {
        PROMPTS.iter().filter(|prompt| self.offers_prompt(prompt))
    }

    fn offers_prompt(&self, prompt: &Prompt) -> bool {
        let offers_tool = |name: &str| self.offers(name);
        prompt.lines.iter().all(|line| line.fits(&offers_tool))
    }

    /// Answers `prompts/list`.
    pub(super) fn listed_prompts(&self) -> Vec<model::Prompt> {
        self.offered_prompts().map(describe_prompt).collect()
    }

    /// Answers `prompts/get` with the prompt's text for these arguments.
    pub(super) fn fill_in_prompt(
        &self,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<GetPromptResult, ErrorData> {
        let Some(prompt) = self.offered_prompts().find(|prompt| prompt.name == name) else {
            let message = format!("Unknown prompt {}. See prompts/list.", quoted(name));
            return Err(ErrorData::invalid_params(message, None));
        };
        let config = &self.gateway.service().config;
        let text = prompt.text(arguments, config).map_err(protocol_error)?;
        let messages = vec![PromptMessage::new_text(Role::User, text)];
        Ok(GetPromptResult::new(messages).with_description(prompt.description))
    }

    /// Answers `resources/templates/list` with the resources whose tools the principal can call.
    pub(super) fn listed_resource_templates(&self) -> Vec<ResourceTemplate> {
        RESOURCES
            .iter()
            .filter(|resource| self.offers(resource.tool))
            .map(describe_resource)
            .collect()
    }

    /// Answers `resources/read` by calling the resource's tool, so that a key's scopes, limits and
    /// activity apply.
    pub(super) async fn fetch_resource(
        &self,
        uri: &str,
        context: &Context,
    ) -> Result<ReadResourceResult, ErrorData> {
        let matched = RESOURCES
            .iter()
            .find_map(|resource| Some((resource.tool, resource.arguments(uri)?)));
        let Some((tool, arguments)) = matched else {
            let templates = RESOURCES.iter().map(Resource::template).join(" or ");
            let message = format!("Unknown resource {}. Use {templates}.", quoted(uri));
            return Err(resource_not_found(uri, message));
        };
        match self.call(tool, arguments, context).await {
            Ok(payload) => {
                let contents = ResourceContents::text(payload.text, uri).with_mime_type(JSON);
                Ok(ReadResourceResult::new(vec![contents]))
            }
            // A CVE is "not found" only when NVD says so, and never because a lookup failed.
            Err(error) if error.code == Code::CveNotFound => {
                Err(resource_not_found(uri, error.message))
            }
            Err(error) => Err(protocol_error(error)),
        }
    }
}

fn describe_prompt(prompt: &Prompt) -> model::Prompt {
    let arguments = prompt.params.params.iter().map(describe_argument).collect();
    model::Prompt::new(prompt.name, Some(prompt.description), Some(arguments))
        .with_title(prompt.title)
}

fn describe_argument(param: &Param) -> PromptArgument {
    PromptArgument::new(param.name)
        .with_description(param.description)
        .with_required(param.required)
}

fn describe_resource(resource: &Resource) -> ResourceTemplate {
    ResourceTemplate::new(resource.template(), resource.name)
        .with_title(resource.title)
        .with_description(resource.description)
        .with_mime_type(JSON)
}

fn resource_not_found(uri: &str, message: String) -> ErrorData {
    ErrorData::resource_not_found(message, Some(json!({"uri": uri})))
}

/// Turns a tool's error into a JSON-RPC error, since prompts and resources have no error results.
fn protocol_error(error: ToolError) -> ErrorData {
    let data = Some(error.to_json());
    match error.code {
        Code::InvalidInput | Code::MissingScope | Code::UnknownTool => {
            ErrorData::invalid_params(error.message, data)
        }
        _ => ErrorData::internal_error(error.message, data),
    }
}
