//! Prompts and resources, in MCP's terms.

use nvd_mcp_arguments::{Param, quoted};
use rmcp::{
    ErrorData,
    model::{
        self, GetPromptResult, PromptArgument, PromptMessage, ReadResourceResult, ResourceContents,
        ResourceTemplate, Role,
    },
};
use serde_json::{Map, Value, json};

use super::Server;
use crate::{
    model::error::{Code, ToolError},
    tools::guidance::{PROMPTS, Prompt, RESOURCES, Resource},
};

const JSON: &str = "application/json";

fn refusal(error: ToolError) -> ErrorData {
    let data = Some(error.to_json());
    match error.code {
        Code::InvalidInput | Code::MissingScope | Code::UnknownTool => {
            ErrorData::invalid_params(error.message, data)
        }
        _ => ErrorData::internal_error(error.message, data),
    }
}

impl Server {
    fn prompts(&self) -> impl Iterator<Item = &'static Prompt> {
        PROMPTS.iter().filter(|prompt| {
            prompt
                .lines
                .iter()
                .all(|line| line.fits(&|tool| self.offers(tool)))
        })
    }

    pub(super) fn listed_prompts(&self) -> Vec<model::Prompt> {
        let argument = |param: &Param| {
            PromptArgument::new(param.name)
                .with_description(param.description)
                .with_required(param.required)
        };
        let listed = |prompt: &Prompt| {
            let arguments = prompt.params.params.iter().map(argument).collect();
            model::Prompt::new(prompt.name, Some(prompt.description), Some(arguments))
                .with_title(prompt.title)
        };
        self.prompts().map(listed).collect()
    }

    pub(super) fn prompt(
        &self,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<GetPromptResult, ErrorData> {
        let unknown = || {
            ErrorData::invalid_params(
                format!("Unknown prompt {}. See prompts/list.", quoted(name)),
                None,
            )
        };
        let prompt = self
            .prompts()
            .find(|prompt| prompt.name == name)
            .ok_or_else(unknown)?;
        let text = prompt
            .text(arguments, &self.service.config)
            .map_err(refusal)?;
        Ok(
            GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)])
                .with_description(prompt.description),
        )
    }

    pub(super) fn listed_templates(&self) -> Vec<ResourceTemplate> {
        let listed = |resource: &Resource| {
            let template = ResourceTemplate::new(resource.template(), resource.name)
                .with_title(resource.title);
            template
                .with_description(resource.description)
                .with_mime_type(JSON)
        };
        RESOURCES
            .iter()
            .filter(|resource| self.offers(resource.tool))
            .map(listed)
            .collect()
    }

    /// As a call of its tool, so that a key's scopes, limits and activity apply. Only NVD's own word makes it "not found".
    pub(super) async fn resource(
        &self,
        uri: &str,
        context: &super::Context,
    ) -> Result<ReadResourceResult, ErrorData> {
        let not_found =
            |message: String| ErrorData::resource_not_found(message, Some(json!({"uri": uri})));
        let Some((tool, arguments)) = RESOURCES
            .iter()
            .find_map(|resource| Some((resource.tool, resource.arguments(uri)?)))
        else {
            let templates = Vec::from_iter(RESOURCES.iter().map(Resource::template)).join(" or ");
            return Err(not_found(format!(
                "Unknown resource {}. Use {templates}.",
                quoted(uri)
            )));
        };
        match self.call(tool, arguments, context).await {
            Ok(payload) => Ok(ReadResourceResult::new(vec![
                ResourceContents::text(payload.text, uri).with_mime_type(JSON),
            ])),
            Err(error) if error.code == Code::CveNotFound => Err(not_found(error.message)),
            Err(error) => Err(refusal(error)),
        }
    }
}
