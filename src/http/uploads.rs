//! Takes the inventory that a pipeline pushes for a service. One that is refused changes nothing.

use std::sync::Arc;

use hyper::{
    StatusCode,
    body::{Bytes, Incoming},
    header,
    http::request::Parts,
};
use nvd_mcp_arguments::quoted;
use serde_json::json;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::spawn_blocking,
    time::timeout,
};
use url::form_urlencoded;

use super::{
    body,
    reply::{self, Response},
    state::ServerState,
};
use crate::{
    host::config::Setting,
    inventory::{self, PRODUCT_LIST_FORMAT, PackError, PackedInputs},
    model::{
        error::{Code, ToolError},
        records::object,
    },
    portfolio::{
        Actor, StateAccess,
        inventories::{Ownership, PreparedInventory, PushTarget, Pushed},
    },
    team::{access::RemoteClient, gateway::Operation},
    text::names::label,
};

/// An upload is held in memory while it is read, so their number is limited.
const UPLOADS_AT_ONCE: usize = 4;
/// The name of a file that was sent without one. Its content then has to tell its format.
const UNNAMED_FILE: &str = "inventory";

/// The turns that uploads take.
pub struct Uploads(Arc<Semaphore>);

impl Default for Uploads {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(UPLOADS_AT_ONCE)))
    }
}

/// The bytes of an upload, which keeps its turn until they have been read.
pub struct Upload {
    pub bytes: Bytes,
    _turn: OwnedSemaphorePermit,
}

/// How the bytes of an upload are to be read.
pub enum Content {
    /// Any file that `scan` reads, with its name.
    File(String),
    /// A plain list of products, with its name.
    Products(String),
    /// What `nvd-mcp push` sends.
    Packed,
}

/// Answers `PUT /v1/profiles/PROFILE/services/SERVICE`.
pub async fn answer(
    server: &ServerState,
    client: &RemoteClient,
    [profile, service]: [&String; 2],
    head: &Parts,
    body: Incoming,
) -> Result<Response, ToolError> {
    let actor = client.as_caller().actor();
    let push = async {
        let (content, ownership) = read_options(head)?;
        let target = PushTarget::new(profile, service, ownership, actor.profiles.as_deref())?;
        let upload = receive(server, body).await?;
        store(server, &actor, target, content, upload).await
    };
    let arguments = object(&json!({"profile": profile, "service": service}));
    let pushed = server
        .gateway
        .operate(client, &Operation::PUSH, arguments, push)
        .await?;
    Ok(reply::json(StatusCode::OK, json!(pushed).to_string()))
}

fn read_options(head: &Parts) -> Result<(Content, Ownership), ToolError> {
    let mut file_name = UNNAMED_FILE.to_owned();
    let mut is_product_list = false;
    let mut owner = None;
    let mut tags: Option<Vec<String>> = None;
    for (name, value) in form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()) {
        match &*name {
            "filename" => file_name = plain_file_name(&value)?,
            "format" if value == PRODUCT_LIST_FORMAT => is_product_list = true,
            "owner" => owner = Some(value),
            "tags" => tags.get_or_insert_default().push(value.into_owned()),
            _ => {
                let message = format!(
                    "The query has {}. It takes filename, owner, tags and format={PRODUCT_LIST_FORMAT}.",
                    quoted(&format!("{name}={value}"))
                );
                return Err(ToolError::new(Code::InvalidInput, message));
            }
        }
    }
    let content = match head.headers.get(header::CONTENT_TYPE) {
        Some(media_type) if media_type == PackedInputs::MEDIA_TYPE => Content::Packed,
        _ if is_product_list => Content::Products(file_name),
        _ => Content::File(file_name),
    };
    Ok((content, Ownership::new(owner.as_deref(), tags.as_deref())?))
}

/// Returns a path with `/` between its parts and without those that lead anywhere. Some formats are
/// known by their folder, such as `.github/workflows`.
fn plain_file_name(typed: &str) -> Result<String, ToolError> {
    let parts = typed
        .split(['/', '\\'])
        .filter(|part| !matches!(*part, "" | "." | "..") && !part.ends_with(':'));
    label(&parts.collect::<Vec<_>>().join("/")).map_err(|cause| {
        ToolError::new(
            Code::InvalidInput,
            format!("filename is no file's name: {cause}."),
        )
        .with("field", "filename")
    })
}

/// Waits for an upload's turn, and reads its body.
pub async fn receive(server: &ServerState, body: Incoming) -> Result<Upload, ToolError> {
    let config = server.config();
    let waiting = server.uploads.0.clone().acquire_owned();
    let Ok(Ok(turn)) = timeout(config.millis(Setting::McpToolTimeoutMs), waiting).await else {
        let message = "The server is busy with other uploads, and nothing was stored. Try again.";
        return Err(ToolError::new(Code::ServerUnavailable, message));
    };
    let bytes = body::read_inventory(config, body).await?;
    Ok(Upload { bytes, _turn: turn })
}

/// Reads an upload, and stores it as the service's inventory.
pub async fn store(
    server: &ServerState,
    actor: &Actor,
    target: PushTarget,
    content: Content,
    upload: Upload,
) -> Result<Pushed, ToolError> {
    let service = target.service().to_owned();
    let prepare = move || {
        let Upload { bytes, _turn } = upload;
        let packed = pack(&service, content, bytes.into()).map_err(|error| {
            let message =
                format!("Nothing was stored, and the service keeps what it had: {error}.");
            ToolError::new(Code::InvalidInput, message)
        })?;
        PreparedInventory::new(&packed)
    };
    let inventory = spawn_blocking(prepare)
        .await
        .map_err(|_| ToolError::internal())??;
    let by = actor.name.clone();
    let portfolio = &server.gateway.service().portfolio;
    portfolio
        .with_store(actor, StateAccess::Write, move |store| {
            store.push(&target, &inventory, &by)
        })
        .await
}

fn pack(service: &str, content: Content, bytes: Vec<u8>) -> Result<PackedInputs, PackError> {
    match content {
        Content::File(name) => PackedInputs::of(inventory::read_upload(service, &name, bytes)),
        Content::Products(name) => PackedInputs::of(vec![inventory::read_product_list(
            &name,
            inventory::decode(bytes),
        )]),
        Content::Packed => {
            let text = inventory::decode(bytes).map_err(Into::into);
            text.and_then(|text| PackedInputs::parse_sent(&text))
                .map_err(|cause| PackError::Unreadable {
                    path: UNNAMED_FILE.to_owned(),
                    cause,
                })
        }
    }
}
