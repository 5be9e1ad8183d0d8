//! Answers `sync --from` with a bundle of the mirror.
//!
//! A bundle is written to a file once, and sent from there while it grows. So the clients that ask for
//! the same share the work, a slow one does not hold a snapshot of the mirror, and a download that
//! breaks off can be resumed.

mod spool;

use std::{
    collections::VecDeque,
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::{
    HeaderMap, StatusCode,
    body::Frame,
    header::{self, HeaderValue},
    http::request::Parts,
};
use spool::Spool;
use tokio::{sync::Semaphore, task::spawn_blocking, time::timeout};

use super::{capacity::RequestSlot, reply::Stream, state::ServerState};
use crate::{
    feeds::bundle::{self, BundleRequest},
    host::{
        config::{Config, Mode},
        disk_queue::{DiskQueue, THREADS_FOR_BUNDLES},
        locks::lock,
    },
    mirror::LoadError,
    model::error::{Code, ToolError},
};

const MEDIA_TYPE: &str = "application/zstd";
/// The files of this many bundles are kept, which are those that were last asked for.
const KEPT_BUNDLES: usize = 6;
/// This is less than the time after which a client gives up on a silent server.
const MAX_WAIT_FOR_START: Duration = Duration::from_secs(30);

/// The bundles that have been written or are being written.
pub struct Bundles {
    /// The one that was last asked for comes first.
    kept: Mutex<VecDeque<Arc<Bundle>>>,
    writers: Arc<Semaphore>,
    reads: Arc<DiskQueue>,
}

struct Bundle {
    request: BundleRequest,
    /// The mirror's revision when the bundle was asked for.
    revision: i64,
    etag: String,
    spool: Spool,
}

impl Bundles {
    pub fn new(config: &Config) -> Self {
        Self {
            kept: Mutex::default(),
            writers: Arc::new(Semaphore::new(THREADS_FOR_BUNDLES)),
            reads: Arc::new(DiskQueue::new(THREADS_FOR_BUNDLES, config)),
        }
    }

    /// Returns a kept bundle for this request that has not failed and `is_wanted`.
    fn find(
        &self,
        request: &BundleRequest,
        is_wanted: impl Fn(&Bundle) -> bool,
    ) -> Option<Arc<Bundle>> {
        let mut kept = lock(&self.kept);
        kept.retain(|bundle| !bundle.spool.has_failed());
        let position = kept
            .iter()
            .position(|bundle| bundle.request == *request && is_wanted(bundle))?;
        let bundle = kept.remove(position)?;
        kept.push_front(bundle.clone());
        Some(bundle)
    }

    /// Returns the bundle of the mirror as it is now, and starts to write it if need be.
    async fn current(
        &self,
        server: &ServerState,
        request: BundleRequest,
    ) -> Result<Arc<Bundle>, ToolError> {
        let revision = current_revision(server).await?;
        let is_current = |bundle: &Bundle| bundle.revision == revision;
        if let Some(bundle) = self.find(&request, is_current) {
            return Ok(bundle);
        }
        let turn = self.writers.clone().acquire_owned().await;
        // Another client's request may have started it during the wait.
        if let Some(bundle) = self.find(&request, is_current) {
            return Ok(bundle);
        }
        let (spool, mut writer) = Spool::new();
        let bundle = Arc::new(Bundle {
            request: request.clone(),
            revision,
            etag: format!("\"{:032x}\"", fastrand::u128(..)),
            spool,
        });
        let mut kept = lock(&self.kept);
        kept.push_front(bundle.clone());
        kept.truncate(KEPT_BUNDLES);

        let mirror = server.gateway.service().source.mirror.clone();
        let mirror_path = server.config().paths.mirror.clone().unwrap_or_default();
        spawn_blocking(move || {
            let _turn = turn;
            let outcome = writer
                .create_beside(&mirror_path)
                .map_err(LoadError::from)
                .and_then(|()| {
                    let written =
                        mirror.read(|snapshot| bundle::write(snapshot, &request, &mut writer))?;
                    written.ok_or(LoadError::Interrupted)
                });
            if let Err(error) = &outcome {
                tracing::warn!(name: "mirror_not_sent", "The mirror was not sent: {error}.");
            }
            writer.end(outcome.map_err(|error| error.to_string()));
        });
        Ok(bundle)
    }
}

/// Fails unless there is a mirror with some data.
async fn current_revision(server: &ServerState) -> Result<i64, ToolError> {
    let source = &server.gateway.service().source;
    let read = source.read_snapshot(|snapshot| Ok((snapshot.revision, snapshot.state.generation)));
    match read.await {
        _ if server.config().mode == Mode::Demo => Err(ToolError::new(
            Code::NotAvailableOffline,
            "This server has only sample data (--demo), which it does not pass on.",
        )),
        Ok(Some((revision, generation))) if generation != 0 => Ok(revision),
        Ok(_) => Err(ToolError::new(
            Code::NotAvailableOffline,
            "This server has no mirror. Run `nvd-mcp sync` on it.",
        )),
        Err(error) => Err(ToolError::new(Code::ServerUnavailable, error.to_string())),
    }
}

/// Answers with the bundle that the query asks for, or with the rest of one that was begun. The `slot`
/// is held until the last byte has been sent.
pub async fn answer(
    server: &ServerState,
    head: &Parts,
    slot: RequestSlot,
) -> Result<hyper::Response<Stream>, ToolError> {
    let bundles = &server.bundles;
    let request = BundleRequest::from_query(head.uri.query().unwrap_or_default());
    let resumed = resumption(&head.headers).and_then(|(etag, offset)| {
        let bundle = bundles.find(&request, |bundle| bundle.etag == etag)?;
        Some((bundle, offset))
    });
    let start = async {
        if let Some((bundle, offset)) = resumed
            && bundle
                .spool
                .final_length()
                .await
                .is_some_and(|length| offset < length)
        {
            return Ok((bundle, offset));
        }
        let bundle = bundles.current(server, request).await?;
        bundle
            .spool
            .wait_for_bytes_after(0)
            .await
            .map_err(|error| {
                ToolError::new(
                    Code::ServerUnavailable,
                    format!("The mirror was not sent: {error}."),
                )
            })?;
        Ok::<_, ToolError>((bundle, 0))
    };
    let (bundle, offset) = timeout(MAX_WAIT_FOR_START, start).await.map_err(|_| {
        let message = "The server is busy packing its mirror. Try again in a minute.";
        ToolError::new(Code::ServerUnavailable, message)
    })??;

    let mut response = hyper::Response::builder()
        .header(header::CONTENT_TYPE, HeaderValue::from_static(MEDIA_TYPE))
        .header(header::ETAG, &bundle.etag);
    if let Some(length) = bundle.spool.length_if_whole() {
        response = response.header(header::CONTENT_LENGTH, length - offset);
        if offset > 0 {
            let range = format!("bytes {offset}-{}/{length}", length - 1);
            response = response
                .status(StatusCode::PARTIAL_CONTENT)
                .header(header::CONTENT_RANGE, range);
        }
    }
    let body = pieces_from(bundle, offset, bundles.reads.clone(), slot);
    response.body(body).map_err(|_| ToolError::internal())
}

/// Returns the ETag of the bundle whose rest a client asks for, and where that rest begins.
fn resumption(headers: &HeaderMap) -> Option<(&str, u64)> {
    let etag = headers.get(header::IF_RANGE)?.to_str().ok()?;
    let range = headers.get(header::RANGE)?.to_str().ok()?;
    let offset = range.strip_prefix("bytes=")?.strip_suffix('-')?;
    Some((etag, offset.parse().ok()?))
}

/// Returns a body that follows the bundle's file. If writing that fails, the body breaks off.
fn pieces_from(
    bundle: Arc<Bundle>,
    offset: u64,
    reads: Arc<DiskQueue>,
    slot: RequestSlot,
) -> Stream {
    let pieces = stream::try_unfold((offset, slot), move |(offset, slot)| {
        let bundle = bundle.clone();
        let reads = reads.clone();
        async move {
            let piece = bundle.spool.piece_at(offset, &reads).await?;
            Ok::<_, io::Error>(piece.map(|piece| {
                let next_offset = offset + piece.len() as u64;
                (Frame::data(piece), (next_offset, slot))
            }))
        }
    });
    StreamBody::new(pieces).boxed_unsync()
}
