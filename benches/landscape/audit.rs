//! Counts the requests of the measured programs in kube-apiserver's audit log.

use std::{fs, ops::Sub, path::Path};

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

pub fn count(log: &Path) -> Requests {
    let mut requests = Requests::default();
    // The last line may be half written.
    for entry in fs::read_to_string(log).unwrap().lines().flat_map(serde_json::from_str::<Entry>) {
        let is_watch = entry.verb == "watch";
        // A watch is logged when it starts and when it ends.
        if is_watch && entry.stage != "ResponseStarted" {
            continue;
        }
        let is_about_objects = |it: Target| it.resource != "leases" && !it.resource.ends_with("reviews");
        let is_work = !is_watch && entry.object_ref.is_some_and(is_about_objects);
        requests.all += 1;
        requests.work += usize::from(is_work);
        requests.writes += usize::from(is_work && !["get", "list"].contains(&entry.verb.as_str()));
    }
    requests
}
