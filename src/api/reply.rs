//! What the gateway gives back to a protocol: a handler's answers, and the call's place among those in flight.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use tonic::Status;

use super::{
    limiter::{Permit, Pool, Reservation},
    rpc::{Answer, Answers},
};

/// Writes an answer in the way of one protocol.
pub type Encoder<'a> = &'a (dyn Fn(&dyn Answer) -> Result<Vec<u8>, Status> + Sync);

/// The answers of a call that has succeeded. It counts against the limits until the client has taken them.
pub struct Reply {
    pub answers: Answers,
    pub permit: Permit,
    /// The memory that a single answer counts against, if any.
    pub pool: Option<Pool>,
}

impl Reply {
    /// The messages of a streaming call.
    pub fn into_stream(self) -> Answers {
        let Self { answers, permit, .. } = self;
        let holding_the_permit = move |answer| {
            let _permit = &permit;
            answer
        };
        answers.map(holding_the_permit).boxed()
    }

    /// The one answer of any other call. A client that leaves it unread uses up only its own share of the memory.
    pub async fn into_body(self, encode: Encoder<'_>) -> Result<Bytes, Status> {
        let Self { mut answers, permit, pool } = self;
        let answer = answers.try_next().await?.ok_or_else(|| Status::internal("the service sent no message"))?;
        let encoded = encode(&*answer)?;
        let mut memory = Reservation::default();
        if let Some(pool) = pool {
            permit.hold_in_transit(pool, &mut memory, encoded.len())?;
        }
        Ok(Bytes::from_owner(Unsent { encoded, _memory: memory, _permit: permit }))
    }
}

/// An answer that waits in a connection's buffer.
struct Unsent {
    encoded: Vec<u8>,
    _memory: Reservation,
    _permit: Permit,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.encoded
    }
}
