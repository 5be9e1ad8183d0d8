//! Reads the body of an HTTP response as a stream of events, up to a limit on its size.

use std::io;

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use hyper::body::Bytes;
use reqwest::Response;
use sse_stream::{Sse, SseStream};

use crate::{
    client::{
        ConnectionError,
        connection::{MAX_MESSAGE_BYTES, MAX_SESSION_BYTES},
    },
    http_client::NetworkError,
};

/// The events of one response.
pub type Events = BoxStream<'static, Result<Sse, ConnectionError>>;

/// Why a body could not be read to its end.
#[derive(Debug, thiserror::Error)]
enum BodyError {
    #[error("its response broke off ({0})")]
    BrokeOff(NetworkError),
    #[error("it floods the connection, with over {} MB in one response", .max_bytes >> 20)]
    TooLong { max_bytes: usize },
}

/// Parses a body of the type `text/event-stream`.
pub fn as_event_stream(response: Response) -> Events {
    SseStream::from_bytes_stream(chunks(response, MAX_SESSION_BYTES))
        .map_err(ConnectionError::BrokenEventStream)
        .boxed()
}

/// Makes one event of a whole body that is no event stream.
pub fn as_single_event(response: Response) -> Events {
    let event = async {
        let body = chunks(response, MAX_MESSAGE_BYTES)
            .map_ok(Vec::from)
            .try_concat()
            .await
            .map_err(ConnectionError::BrokenBody)?;
        let text = String::from_utf8(body).unwrap_or_else(|_| "(not UTF-8)".to_owned());
        Ok(Sse::default().data(text))
    };
    stream::once(event).boxed()
}

fn chunks(response: Response, max_bytes: usize) -> BoxStream<'static, io::Result<Bytes>> {
    let body = LimitedBody {
        response,
        read_bytes: 0,
        max_bytes,
    };
    stream::try_unfold(body, LimitedBody::next_chunk)
        .map_err(io::Error::other)
        .boxed()
}

struct LimitedBody {
    response: Response,
    read_bytes: usize,
    max_bytes: usize,
}

impl LimitedBody {
    /// Returns the next chunk and the rest of the body, or `None` at the end.
    async fn next_chunk(mut self) -> Result<Option<(Bytes, Self)>, BodyError> {
        let chunk = self.response.chunk().await;
        let Some(chunk) = chunk.map_err(|error| BodyError::BrokeOff(error.into()))? else {
            return Ok(None);
        };
        self.read_bytes += chunk.len();
        if self.read_bytes > self.max_bytes {
            return Err(BodyError::TooLong {
                max_bytes: self.max_bytes,
            });
        }
        Ok(Some((chunk, self)))
    }
}
