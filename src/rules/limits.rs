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
    /// Kubernetes' own limit on a request.
    body_bytes: Count = Count::new(3 * MIB),
    /// The values in one request. A member or a list item is one, and an object with members three more.
    body_values: Count = Count::new(120_000),
    /// Half is for bodies and answers in transit, and half for decoded requests. One caller may have half of each.
    memory_in_flight_bytes: Count = Count::new(256 * MIB),
    nesting: Count = Count::new(31),
    page_size: Count = Count::new(1000),
    connections: Count = Count::new(4000),
    /// One caller may have half of these, and half of the streams.
    requests_in_flight: Count = Count::new(2000),
    streams: Count = Count::new(2000),
    caller_requests_per_second: Count = Count::new(10_000),
    /// From one address. All addresses together may have five times as many.
    bad_tokens_per_second: Count = Count::new(5),
    request_timeout: Period = Period(Duration::from_mins(1)),
    slow_client_timeout: Period = Period(Duration::from_secs(10)),
    machine_state_bytes: Count = Count::new(64 * MIB),
    cluster_requests_per_second: Count = Count::new(500),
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
