//! A breach of the protocol, and the checks and categories under which it is reported.

use serde::Serialize;
use strum::{Display, EnumIter, IntoEnumIterator, IntoStaticStr};

use super::finding::Confidence;
use crate::{client::ProtocolVersion, text::truncate};

const MAX_DESCRIPTION_CHARACTERS: usize = 500;

/// A part of the protocol that gets its own score. Reports list them in this order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, EnumIter, IntoStaticStr, Serialize)]
#[strum(serialize_all = "kebab-case")]
#[serde(into = "&'static str")]
pub enum Category {
    Initialization,
    JsonrpcBase,
    Tools,
    Resources,
    Prompts,
    Transport,
    ErrorHandling,
}

impl Category {
    /// Returns the categories that count towards the overall score.
    pub fn scored() -> impl Iterator<Item = Self> {
        Self::iter().filter(|category| category.weight_percent() > 0)
    }

    /// Returns the name that JSON reports and the history use.
    pub fn key(self) -> &'static str {
        self.into()
    }

    /// Returns the name that people are shown.
    pub fn title(self) -> &'static str {
        match self {
            Self::Initialization => "Initialization",
            Self::JsonrpcBase => "JSON-RPC Base",
            Self::Tools => "Tools",
            Self::Resources => "Resources",
            Self::Prompts => "Prompts",
            Self::Transport => "Transport",
            Self::ErrorHandling => "Error Handling",
        }
    }

    /// Returns the category's share of the overall score.
    pub fn weight_percent(self) -> u32 {
        match self {
            Self::Initialization | Self::Tools => 25,
            Self::JsonrpcBase => 20,
            Self::Resources | Self::Prompts | Self::Transport => 10,
            Self::ErrorHandling => 0,
        }
    }

    fn specification_page(self) -> &'static str {
        match self {
            Self::Initialization => "basic/lifecycle",
            Self::JsonrpcBase | Self::ErrorHandling => "basic",
            Self::Tools => "server/tools",
            Self::Resources => "server/resources",
            Self::Prompts => "server/prompts",
            Self::Transport => "basic/transports",
        }
    }
}

/// A conformance check. Its name in kebab case is the id in reports, `skip` and docs/verify.md.
#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    Handshake,
    HandshakeResult,
    ProtocolVersion,
    Ping,
    ClientDiscovery,
    /// This shares its id with the check of tools' descriptions, but counts in another category.
    #[strum(serialize = "client-text-size")]
    ClientInstructionsSize,

    JsonrpcVersion,
    NotificationFormat,
    ReplyId,
    UnaskedReply,
    ResultOrError,
    ErrorObject,
    ReservedErrorCode,

    ToolsList,
    ToolDefinition,
    ToolDuplicate,
    ToolSchema,
    ToolRequired,
    ToolDescription,
    CallSkipped,
    CallFailed,
    CallResult,
    CallOutput,
    ClientSchema,
    ClientSchemaSize,
    ClientToolName,
    ClientToolCount,
    ClientTextSize,
    ClientResultSize,
    ClientResultText,

    ResourcesList,
    ResourceDefinition,
    ResourceDuplicate,
    ResourceUri,

    PromptsList,
    PromptDefinition,
    PromptDuplicate,

    StdoutNoise,
    ContentType,
    ReplyStatus,
    NotificationStatus,
    #[strum(serialize = "origin-check")]
    Origin,

    UnknownMethod,
    MalformedJson,
    InvalidRequest,
    UnknownTool,
}

impl Check {
    /// Returns the id by which reports and the `skip` setting name the check.
    pub fn id(self) -> &'static str {
        self.into()
    }

    fn category(self) -> Category {
        use Check::*;

        match self {
            Handshake
            | HandshakeResult
            | ProtocolVersion
            | Ping
            | ClientDiscovery
            | ClientInstructionsSize => Category::Initialization,
            JsonrpcVersion | NotificationFormat | ReplyId | UnaskedReply | ResultOrError
            | ErrorObject | ReservedErrorCode => Category::JsonrpcBase,
            ToolsList | ToolDefinition | ToolDuplicate | ToolSchema | ToolRequired
            | ToolDescription | CallSkipped | CallFailed | CallResult | CallOutput
            | ClientSchema | ClientSchemaSize | ClientToolName | ClientToolCount
            | ClientTextSize | ClientResultSize | ClientResultText => Category::Tools,
            ResourcesList | ResourceDefinition | ResourceDuplicate | ResourceUri => {
                Category::Resources
            }
            PromptsList | PromptDefinition | PromptDuplicate => Category::Prompts,
            StdoutNoise | ContentType | ReplyStatus | NotificationStatus | Origin => {
                Category::Transport
            }
            UnknownMethod | MalformedJson | InvalidRequest | UnknownTool => Category::ErrorHandling,
        }
    }
}

/// How much a violation counts. A worse one compares as less, and so sorts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Failure,
    Warning,
    Info,
}

/// A violation as reports have it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Violation {
    pub check_id: &'static str,
    name: String,
    pub category: Category,
    pub level: Level,
    pub description: String,
    pub spec_version: ProtocolVersion,
    spec_reference: String,
    confidence: Confidence,
    /// The user's reason for suppressing the violation. It counts only if there is none.
    #[serde(rename = "suppressed", skip_serializing_if = "Option::is_none")]
    pub justification: Option<String>,
}

impl Violation {
    /// Describes what a check found in a session under `version`.
    pub fn new(check: Check, level: Level, description: &str, version: ProtocolVersion) -> Self {
        let category = check.category();
        Self {
            check_id: check.id(),
            name: check.id().replace('-', " "),
            category,
            level,
            description: truncate(description, MAX_DESCRIPTION_CHARACTERS),
            spec_version: version,
            spec_reference: format!(
                "https://modelcontextprotocol.io/specification/{version}/{}",
                category.specification_page()
            ),
            confidence: Confidence::Deterministic,
            justification: None,
        }
    }
}
