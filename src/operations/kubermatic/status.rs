//! The one way in which a KKP status is changed.

use jiff::Timestamp;
use serde_json::json;

use crate::{
    error::{Error, Refusal, Result},
    landscape::{
        Connection,
        writer::{Change, Mode, Part, Writer},
    },
    resources::{
        Key, Object, decode,
        kubermatic::{Cluster, Conditions, Configuration, ResourceQuota, Seed},
    },
    rules::kubermatic::status_edit::{CLUSTER_PHASES, SEED_PHASES, StatusEdit},
};

/// A KKP kind whose status can be patched.
pub trait StatusKind: Object {
    const PHASES: Option<&'static [&'static str]> = None;
    /// Whether some release of KKP defines the kind without the `status` subresource.
    const MAY_LACK_SUBRESOURCE: bool = false;

    fn conditions(&self) -> Option<&Conditions> {
        None
    }
}

impl StatusKind for Cluster {
    const PHASES: Option<&'static [&'static str]> = Some(&CLUSTER_PHASES);

    fn conditions(&self) -> Option<&Conditions> {
        Some(&self.status.conditions)
    }
}

impl StatusKind for Seed {
    const PHASES: Option<&'static [&'static str]> = Some(&SEED_PHASES);

    fn conditions(&self) -> Option<&Conditions> {
        Some(&self.status.conditions)
    }
}

impl StatusKind for Configuration {
    const MAY_LACK_SUBRESOURCE: bool = true;
}

impl StatusKind for ResourceQuota {}

#[derive(Debug)]
pub struct Patched<K> {
    pub changed: bool,
    /// The object afterwards; in a dry run, as it would be.
    pub object: K,
    pub(super) resource_version: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct StatusWriter<'a> {
    pub writer: Writer,
    pub cluster: &'a Connection,
    /// The stamp for conditions that change.
    pub version: &'a str,
    pub mode: Mode,
}

impl StatusWriter<'_> {
    /// Applies a caller's edit. If the cluster's schema rejects it, the request was wrong.
    pub async fn apply<K: StatusKind>(self, key: &Key, edit: &StatusEdit) -> Result<Patched<K>> {
        self.edit(key, |_| Ok(edit.clone())).await.map_err(|error| match error.refusal() {
            Some(Refusal::RejectedByCluster) if !edit.patch.is_empty() => Error::invalid("patch", error.to_string()),
            _ => error,
        })
    }

    /// `decide` sees the live object, and sees it again if another writer gets in first.
    pub async fn edit<K: StatusKind>(self, key: &Key, decide: impl Fn(&K) -> Result<StatusEdit>) -> Result<Patched<K>> {
        let Self { writer, cluster, version, mode } = self;
        let plan = || async {
            let is_inline = K::MAY_LACK_SUBRESOURCE && !cluster.serves(&K::KIND, "/status").await?;
            let live = cluster.require::<K>(key).await?;
            let none = Conditions::new();
            let conditions = live.view.conditions().unwrap_or(&none);
            let patch = decide(&live.view)?.merge_patch(conditions, version, Timestamp::now());
            if patch.is_empty() {
                return Ok((None, live.view));
            }
            let part = if is_inline { Part::Main } else { Part::Status };
            let change = Change::merge(cluster, live, part, &json!({"status": patch}));
            let after = decode(change.after().clone())
                .map_err(|unreadable| unreadable.in_request(unreadable.field.replacen("status", "patch", 1)))?;
            Ok((Some(change), after))
        };
        let done = writer.write(mode, plan).await?;
        Ok(Patched {
            changed: done.write.is_some(),
            resource_version: done.resource_version(),
            object: done.stored.map(decode).transpose()?.unwrap_or(done.value),
        })
    }
}
