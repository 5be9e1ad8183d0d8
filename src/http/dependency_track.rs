//! Takes an SBOM as the clients of Dependency-Track upload it: as JSON with the SBOM in Base64, or as a form.

use std::{collections::HashMap, convert::Infallible};

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use futures_util::stream;
use hyper::{
    HeaderMap, StatusCode,
    body::{Bytes, Incoming},
    header,
};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, json};

use super::{
    reply::{self, Response},
    state::ServerState,
    uploads::{self, Content},
};
use crate::{
    model::error::{Code, ToolError},
    portfolio::{
        Actor, StateAccess,
        inventories::{Ownership, PushTarget},
    },
    report::formats::uuid_of,
    team::{access::RemoteClient, gateway::Operation},
    text::{encoding::decoded, words::excerpt},
};

/// Its clients send their key in this header.
pub const KEY_HEADER: &str = "x-api-key";
/// The profile that an upload makes on a server that has none, if nothing names one.
const FIRST_PROFILE: &str = "default";
const BOM_FIELD: &str = "bom";
/// A client sends about ten.
const MAX_FORM_FIELDS: usize = 100;
const CAUSE_CHARACTERS: usize = 200;

/// The fields of an upload. Those that mean nothing here, such as `autoCreate`, are passed over.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Submission {
    /// The project's UUID.
    project: Option<String>,
    project_name: Option<String>,
    project_version: Option<String>,
    parent_name: Option<String>,
    project_tags: Option<Vec<Tag>>,
    #[serde(alias = "isLatest")]
    is_latest_project_version: Option<Flag>,
    /// This is in Base64, and only JSON has it.
    bom: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Tag {
    Plain(String),
    Named { name: String },
}

/// GitHub's action sends its inputs as the texts that they are.
#[derive(Deserialize)]
#[serde(untagged)]
enum Flag {
    Boolean(bool),
    Text(String),
}

/// Answers `PUT` and `POST /api/v1/bom`.
pub async fn answer_upload(
    server: &ServerState,
    client: &RemoteClient,
    headers: &HeaderMap,
    body: Incoming,
) -> Result<Response, ToolError> {
    let actor = client.as_caller().actor();
    let push = async {
        let mut upload = uploads::receive(server, body).await?;
        let media_type = headers
            .get(header::CONTENT_TYPE)
            .and_then(|value| value.to_str().ok());
        let body = std::mem::take(&mut upload.bytes);
        let (submission, bom) =
            match media_type.and_then(|media_type| multer::parse_boundary(media_type).ok()) {
                Some(boundary) => read_form(body, boundary).await?,
                None => read_json(&body)?,
            };
        upload.bytes = bom;
        let profile = choose_profile(server, &actor, given(&submission.parent_name)).await?;
        let target = PushTarget::new(
            &profile,
            &submission.service()?,
            submission.ownership()?,
            actor.profiles.as_deref(),
        )?;
        uploads::store(
            server,
            &actor,
            target,
            Content::File(BOM_FIELD.to_owned()),
            upload,
        )
        .await
    };
    let pushed = server
        .gateway
        .operate(client, &Operation::PUSH, Map::new(), push)
        .await?;
    let token = uuid_of(&[&pushed.profile, &pushed.service, &pushed.pushed_at]);
    // Some clients fail on any other key.
    Ok(reply::json(
        StatusCode::OK,
        json!({"token": token}).to_string(),
    ))
}

/// Answers a client that asks whether its upload has been stored, which it was before it got its token.
pub fn answer_token() -> Response {
    reply::json(StatusCode::OK, json!({"processing": false}).to_string())
}

fn malformed(cause: impl ToString) -> ToolError {
    let message = format!(
        "Nothing was stored, as this is no upload for Dependency-Track ({}). Send JSON with projectName and with bom in \
         Base64, or a form with those fields.",
        excerpt(&cause.to_string(), CAUSE_CHARACTERS)
    );
    ToolError::new(Code::InvalidInput, message)
}

fn read_json(body: &[u8]) -> Result<(Submission, Bytes), ToolError> {
    let mut submission: Submission = serde_json::from_slice(&decoded(body)).map_err(malformed)?;
    let mut encoded = std::mem::take(&mut submission.bom);
    // The command `base64` breaks its output into lines.
    encoded.retain(|character| !character.is_ascii_whitespace());
    Ok((
        submission,
        BASE64.decode(encoded).map_err(malformed)?.into(),
    ))
}

async fn read_form(body: Bytes, boundary: String) -> Result<(Submission, Bytes), ToolError> {
    let mut form = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let mut fields = HashMap::new();
    while let Some(field) = form.next_field().await.map_err(malformed)? {
        if field.index() >= MAX_FORM_FIELDS {
            return Err(malformed(format!("it has over {MAX_FORM_FIELDS} fields")));
        }
        let name = field.name().unwrap_or_default().to_owned();
        // The second SBOM would silently take the place of the first.
        if fields
            .insert(name, field.bytes().await.map_err(malformed)?)
            .is_some()
        {
            return Err(malformed("a field is given twice"));
        }
    }
    let text = |name: &str| Some(String::from_utf8_lossy(fields.get(name)?).into_owned());
    let submission = Submission {
        project: text("project"),
        project_name: text("projectName"),
        project_version: text("projectVersion"),
        parent_name: text("parentName"),
        project_tags: text("projectTags").map(|list| vec![Tag::Plain(list)]),
        is_latest_project_version: text("isLatest").map(Flag::Text),
        ..Submission::default()
    };
    Ok((submission, fields.remove(BOM_FIELD).unwrap_or_default()))
}

/// Clients send the fields that they do not use as empty texts.
fn given(field: &Option<String>) -> Option<&str> {
    field
        .as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

impl Submission {
    /// Each version of a project is a service of its own, as pipelines often send their branch as the version, and one
    /// branch must not clear another's findings. The latest version is the service of the bare name.
    fn service(&self) -> Result<String, ToolError> {
        let is_latest = match &self.is_latest_project_version {
            Some(Flag::Boolean(is_set)) => *is_set,
            Some(Flag::Text(text)) => text.trim().eq_ignore_ascii_case("true"),
            None => false,
        };
        let version = given(&self.project_version).filter(|_| !is_latest);
        match given(&self.project_name) {
            Some(name) => Ok([name].into_iter().chain(version).join("@")),
            None => given(&self.project)
                .map(str::to_owned)
                .ok_or_else(|| malformed("it names no project")),
        }
    }

    fn ownership(&self) -> Result<Ownership, ToolError> {
        let name_of = |tag: &Tag| match tag {
            Tag::Plain(name) | Tag::Named { name } => name.clone(),
        };
        let tags = self
            .project_tags
            .iter()
            .flatten()
            .map(name_of)
            .collect_vec();
        let has_tags = tags.iter().any(|tag| !tag.trim().is_empty());
        Ownership::new(None, has_tags.then_some(&tags))
    }
}

/// Returns the one profile that the key is for, or else the one that the parent project names, or else the only one.
async fn choose_profile(
    server: &ServerState,
    actor: &Actor,
    parent_name: Option<&str>,
) -> Result<String, ToolError> {
    if let Some([only]) = actor.profiles.as_deref() {
        return Ok(only.clone());
    }
    if let Some(name) = parent_name {
        return Ok(name.to_owned());
    }
    let portfolio = &server.gateway.service().portfolio;
    match &portfolio
        .with_store(actor, StateAccess::Read, |store| store.profiles())
        .await?[..]
    {
        [] if actor.profiles.is_none() => Ok(FIRST_PROFILE.to_owned()),
        [only] if actor.profiles.is_none() => Ok(only.name.clone()),
        _ => Err(ToolError::new(
            Code::InvalidInput,
            "Nothing was stored, as there are several profiles. Name one as parentName, or use a key that is only for one.",
        )),
    }
}
