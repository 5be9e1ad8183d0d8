//! Authenticates the team server's clients by their keys, and says what each may do.

mod allowance;
mod recorder;
mod verifier;

use std::{error::Error, sync::Arc};

use allowance::Allowances;
use nvd_mcp_arguments::Moment;
use recorder::Recorder;
use verifier::{VerifiedKey, Verifier};

use crate::{
    host::{config::Config, state::StateFile},
    model::{
        catalog::Effect,
        error::{Code, ToolError},
    },
    team::{
        keys::{
            self, Key, KeyStatus, SecretHash,
            activity::{self, RecordedCall},
        },
        metrics::Metrics,
    },
    tools::{Caller, LinkIssuer},
    upstream::limiter::ShareId,
};

/// The team server's access control, which all requests share.
pub struct Access {
    /// This is `None` under `--no-auth`, where anyone may call anything.
    accounts: Option<Accounts>,
    pub metrics: Arc<Metrics>,
}

/// The parts of access control that exist only when keys are required.
struct Accounts {
    verifier: Verifier,
    allowances: Allowances,
    recorder: Recorder,
}

/// The sender of one HTTP request, once it has been authenticated.
#[derive(Clone)]
pub struct RemoteClient {
    access: Arc<Access>,
    /// This is `None` under `--no-auth`.
    verified: Option<Arc<VerifiedKey>>,
    via: Via,
    link_issuer: Option<LinkIssuer>,
}

/// The protocol that a request came by, as the activity and the metrics name it.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Via {
    Mcp,
    Rest,
}

/// The keys could not be read from the state file when the server started.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct KeysUnreadable(Box<dyn Error + Send + Sync>);

/// Why a request is refused as unauthorized.
#[derive(Debug, thiserror::Error)]
enum AuthenticationError {
    #[error(
        "This needs a key. Send the header `Authorization: Bearer KEY`; `nvd-mcp keys create` \
         makes one."
    )]
    NoKey,
    #[error(
        "That is not a key of nvd-mcp, which starts with {prefix}. If a variable should hold it, \
         check that the client expands it.",
        prefix = keys::PREFIX
    )]
    NotAKey,
    #[error("This server has no such key. Check that it was copied whole, or ask for a new one.")]
    UnknownKey,
    #[error("Its key is gone. Ask for a new one.")]
    KeyIsGone,
    #[error("This key expired at {0}. Ask for a new one.")]
    Expired(Moment),
    #[error("This key was revoked at {0}. Ask for a new one.")]
    Revoked(Moment),
}

impl From<AuthenticationError> for ToolError {
    fn from(error: AuthenticationError) -> Self {
        Self::new(Code::Unauthorized, error.to_string())
    }
}

impl Access {
    /// Lets anyone call anything, with no limits and no recorded activity.
    pub fn for_anyone(metrics: Arc<Metrics>) -> Self {
        Self {
            accounts: None,
            metrics,
        }
    }

    /// Requires a key from the state file, and starts the threads that read and write that file.
    ///
    /// This blocks on the disk.
    pub fn by_key(config: &Config, metrics: Arc<Metrics>) -> Result<Self, KeysUnreadable> {
        let mut state = StateFile::new(config);
        let now = Moment::now();
        let (all_keys, usage) = state
            .write(|connection| Ok((keys::all(connection)?, activity::usage(connection, now)?)))
            .map_err(|error| KeysUnreadable(error.into()))?;
        if all_keys
            .iter()
            .all(|key| key.status_at(now) != KeyStatus::Active)
        {
            tracing::warn!(
                name: "no_keys",
                "{} has no active key, so every request is refused. Make one with \
                 `nvd-mcp keys create NAME`; it works at once.",
                state.place()
            );
        }
        let accounts = Accounts {
            verifier: Verifier::start(state),
            allowances: Allowances::new(usage, now),
            recorder: Recorder::start(config, metrics.clone()),
        };
        Ok(Self {
            accounts: Some(accounts),
            metrics,
        })
    }

    /// Identifies a request's sender by `secret`, the bearer token that it sent.
    ///
    /// The state file is read for every request, so that a revoked key fails at once.
    pub async fn authenticate(
        self: &Arc<Self>,
        secret: Option<&[u8]>,
        via: Via,
    ) -> Result<RemoteClient, ToolError> {
        let verified = match &self.accounts {
            Some(accounts) => Some(accounts.active_key(secret).await?),
            None => None,
        };
        Ok(RemoteClient {
            access: self.clone(),
            verified,
            via,
            link_issuer: None,
        })
    }

    /// Checks that a key which was accepted earlier is still active. Under `--no-auth` there may
    /// be no key, and the check always passes.
    pub async fn reauthenticate(&self, hash: Option<SecretHash>) -> Result<(), ToolError> {
        let (Some(accounts), Some(hash)) = (&self.accounts, hash) else {
            return Ok(());
        };
        let found = accounts.verifier.verify(hash).await?;
        let verified = found.ok_or(AuthenticationError::KeyIsGone)?;
        require_active(&verified.key)?;
        Ok(())
    }

    /// Queues a call for its key's activity, without waiting for the disk.
    pub(super) fn record(&self, call: RecordedCall) {
        if let Some(accounts) = &self.accounts {
            accounts.recorder.add(call);
        }
    }

    /// Waits until the calls that have ended are in the state file.
    pub async fn flush(&self) {
        if let Some(accounts) = &self.accounts {
            accounts.recorder.flush().await;
        }
    }
}

impl Accounts {
    /// Finds the key that has this secret. Fails unless there is one and it is active.
    async fn active_key(&self, secret: Option<&[u8]>) -> Result<Arc<VerifiedKey>, ToolError> {
        let secret = secret.ok_or(AuthenticationError::NoKey)?;
        let Some(verified) = self.verifier.verify(keys::hash(secret)).await? else {
            let error = if secret.starts_with(keys::PREFIX.as_bytes()) {
                AuthenticationError::UnknownKey
            } else {
                AuthenticationError::NotAKey
            };
            return Err(error.into());
        };
        require_active(&verified.key)?;
        Ok(verified)
    }
}

fn require_active(key: &Key) -> Result<(), AuthenticationError> {
    match key.status_at(Moment::now()) {
        KeyStatus::Active => Ok(()),
        KeyStatus::Expired(at) => Err(AuthenticationError::Expired(at)),
        KeyStatus::Revoked(at) => Err(AuthenticationError::Revoked(at)),
    }
}

impl RemoteClient {
    /// Lets this client's calls hand out download links.
    pub fn with_link_issuer(self, link_issuer: LinkIssuer) -> Self {
        Self {
            link_issuer: Some(link_issuer),
            ..self
        }
    }

    /// Returns whether the client's key has the scope. Under `--no-auth`, clients have them all.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.key().is_none_or(|key| key.has_scope(scope))
    }

    /// Checks that the client's key has the scope that `name` needs, and counts one call with this
    /// effect at `now` against the key's daily limit. A call that is refused is not counted.
    pub(super) fn authorize(
        &self,
        name: &str,
        scope: &str,
        effect: Effect,
        now: Moment,
    ) -> Result<(), ToolError> {
        let (Some(accounts), Some(key)) = (&self.access.accounts, self.key()) else {
            return Ok(());
        };
        if !key.has_scope(scope) {
            let message = format!("this key cannot use {name}: missing scope {scope}");
            return Err(ToolError::new(Code::MissingScope, message).with("scope", scope));
        }
        accounts.allowances.charge(key, effect, now)
    }

    /// Describes the client to a tool's handler.
    pub fn as_caller(&self) -> Caller {
        let share = match &self.verified {
            Some(verified) if verified.has_peers => Some(ShareId(verified.key.id)),
            _ => None,
        };
        Caller {
            share,
            key_name: self.key().map(|key| key.name.clone()),
            profiles: self.key().and_then(|key| key.terms.profiles.clone()),
            link_issuer: self.link_issuer.clone(),
            ..Caller::default()
        }
    }

    /// Returns the client's key, or `None` under `--no-auth`.
    pub(super) fn key(&self) -> Option<&Key> {
        self.verified.as_ref().map(|verified| &verified.key)
    }

    pub(super) fn via(&self) -> Via {
        self.via
    }

    pub(super) fn access(&self) -> &Access {
        &self.access
    }
}
