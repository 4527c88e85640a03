//! What callers and clusters may cost. The names are those below `limits` in the configuration file.

use std::{num::NonZeroU32, time::Duration};

use serde::Deserialize;

use super::policy::{Period, block};

/// A level of JSON is three levels of protobuf, whose decoders stop at 100.
pub const DEEPEST_NESTING: usize = 31;
/// The rows on a page whose request names no size.
pub const DEFAULT_PAGE_SIZE: usize = 100;
/// The largest page that a request may ask for.
pub const LARGEST_PAGE: usize = 1000;
const MIB: u32 = 1024 * 1024;

block!(Limits {
    /// The size of a request's body, at most 4 MiB. The default is Kubernetes' own limit. A larger body gets 413.
    body_bytes: Count = Count::new(3 * MIB),
    /// The number of values in one request. A member or a list item counts as one, and an object with members counts as
    /// three more. A request with more values gets 413.
    body_values: Count = Count::new(120_000),
    /// The memory for calls that are under way. A quarter is for bodies and for answers that need no right, a quarter
    /// for other answers, and half for decoded requests. When there is no room, a body or a read gets 503, or 429 if
    /// its caller holds half of that share. A request waits for room to be decoded.
    memory_in_flight_bytes: Count = Count::new(256 * MIB),
    /// The levels of JSON within one field, at most 31. A deeper request gets 400. gRPC stops at 100 levels of
    /// protobuf.
    nesting: Count = Count::new(31),
    /// The rows on one page of a list, at most 1000. A request for more gets a shorter page.
    page_size: Count = Count::new(1000),
    /// The open connections, of which one address may have half. A further connection is closed.
    connections: Count = Count::new(4000),
    /// The calls that are under way. A further call gets 503, or 429 if its caller has half of them.
    requests_in_flight: Count = Count::new(2000),
    /// The open watches. A further watch gets 503, or 429 if its caller has half of them.
    streams: Count = Count::new(2000),
    /// The rate of one caller's requests, with a burst of 2 seconds' worth. A faster caller gets 429.
    caller_requests_per_second: Count = Count::new(10_000),
    /// The rate of unknown tokens from one address, with a burst of 10 seconds' worth. All addresses together may send
    /// five times as many. Further tokens get 429 without a TokenReview. A token that was valid in the last hour is
    /// exempt.
    bad_tokens_per_second: Count = Count::new(5),
    /// How long a call may take, beyond its `waitSeconds`. The caller then gets 503, and a write that has begun goes
    /// on.
    request_timeout: Period = Period(Duration::from_mins(1)),
    /// How long a client may take for its handshake, its headers, its body, or to read a watch's next message. The
    /// connection is then closed, and a slow body gets 400. An idle HTTP/1 connection is also closed after this time,
    /// so give a proxy a shorter keep-alive.
    slow_client_timeout: Period = Period(Duration::from_secs(10)),
    /// The unpacked size of the machines in a backup. Above it, restoring the Worker fails, and so does describing or
    /// comparing that backup.
    machine_state_bytes: Count = Count::new(64 * MIB),
    /// The rate of Espalier's requests to each cluster. Further requests wait. Token and access reviews have the same
    /// rate again, and Leases are exempt.
    cluster_requests_per_second: Count = Count::new(500),
    /// How long one of Espalier's watches on a cluster may be silent before Espalier renews it, at most 290 s.
    silent_watch_timeout: Period = Period(Duration::from_mins(1)),
});

/// A number above zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Count(NonZeroU32);

impl Count {
    /// Makes a default value. Zero counts as one.
    pub fn new(number: u32) -> Self {
        Self(NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN))
    }

    /// The number itself.
    pub fn get(self) -> u32 {
        self.0.get()
    }

    /// The number as a length or a capacity.
    pub fn size(self) -> usize {
        self.get().try_into().unwrap_or(usize::MAX)
    }
}
