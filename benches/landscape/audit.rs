//! Counts the requests of the measured programs in kube-apiserver's audit log.

use std::{fs::File, io::Read, ops::Sub, path::Path};

use serde::Deserialize;
use serde_json::{Value, json};

/// The user as whom the measured programs call.
pub const USER: &str = "measured";

/// Requests since the API server started. A difference gives those of a span.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Requests {
    /// With watches, discovery, Leases and reviews.
    pub all: usize,
    /// Reads and writes of objects other than Leases and reviews. A program at rest sends none.
    pub work: usize,
    pub writes: usize,
}

impl Sub for Requests {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self { all: self.all - earlier.all, work: self.work - earlier.work, writes: self.writes - earlier.writes }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    stage: String,
    verb: String,
    object_ref: Option<Target>,
}

#[derive(Deserialize)]
struct Target {
    #[serde(default)]
    resource: String,
}

pub fn policy() -> Value {
    let rule = json!({"level": "Metadata", "users": [USER], "omitStages": ["RequestReceived"]});
    json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [rule]})
}

/// The audit log, as far as it has been read.
pub struct Log {
    file: File,
    /// The start of a line that was half written.
    unread: Vec<u8>,
    requests: Requests,
}

impl Log {
    pub fn open(path: &Path) -> Self {
        Self { file: File::open(path).unwrap(), unread: Vec::new(), requests: Requests::default() }
    }

    pub fn count(&mut self) -> Requests {
        self.file.read_to_end(&mut self.unread).unwrap();
        let end = self.unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        for entry in serde_json::Deserializer::from_slice(&self.unread[..end]).into_iter() {
            self.requests.add(entry.unwrap());
        }
        self.unread.drain(..end);
        self.requests
    }
}

impl Requests {
    fn add(&mut self, entry: Entry) {
        let is_watch = entry.verb == "watch";
        // A watch is logged when it starts and when it ends.
        if is_watch && entry.stage != "ResponseStarted" {
            return;
        }
        let is_about_objects = |it: Target| it.resource != "leases" && !it.resource.ends_with("reviews");
        let is_work = !is_watch && entry.object_ref.is_some_and(is_about_objects);
        self.all += 1;
        self.work += usize::from(is_work);
        self.writes += usize::from(is_work && !["get", "list"].contains(&entry.verb.as_str()));
    }
}
