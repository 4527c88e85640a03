//! The one way in which a KKP status is changed.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;

use crate::{
    error::{Error, Refusal, Result},
    landscape::{
        Client,
        writer::{Change, Part},
    },
    resources::{
        Key, View, decode,
        kubermatic::{Cluster, Conditions, Configuration, ResourceQuota, Seed},
    },
    rules::kubermatic::status_edit::{CLUSTER_PHASES, SEED_PHASES, StatusEdit},
};

/// A KKP kind whose status can be patched.
pub trait StatusKind: View {
    /// The values that `status.phase` may have, if the kind has a phase.
    const PHASES: Option<&'static [&'static str]> = None;
    /// Whether some release of KKP defines the kind without the `status` subresource.
    const MAY_LACK_SUBRESOURCE: bool = false;

    /// The conditions, if the kind has any.
    fn conditions(&self) -> Option<&Conditions> {
        None
    }
}

impl StatusKind for Cluster {
    const PHASES: Option<&'static [&'static str]> = Some(CLUSTER_PHASES);

    fn conditions(&self) -> Option<&Conditions> {
        Some(&self.status.conditions)
    }
}

impl StatusKind for Seed {
    const PHASES: Option<&'static [&'static str]> = Some(SEED_PHASES);

    fn conditions(&self) -> Option<&Conditions> {
        Some(&self.status.conditions)
    }
}

impl StatusKind for Configuration {
    const MAY_LACK_SUBRESOURCE: bool = true;
}

impl StatusKind for ResourceQuota {}

/// The result of an edit of a status.
#[derive(Clone, Debug)]
pub struct Patched<K> {
    pub changed: bool,
    /// The object afterwards; in a dry run, as it would be.
    pub object: K,
    pub(super) resource_version: Option<u64>,
}

impl<K> Patched<K> {
    /// The same result, in a form that many callers can hold.
    pub(super) fn shared(self) -> Patched<Arc<K>> {
        Patched { changed: self.changed, object: Arc::new(self.object), resource_version: self.resource_version }
    }
}

/// Chooses an edit for the live object. It runs again if another writer gets in first.
pub type Decide<'a, K> = dyn Fn(&K) -> Result<StatusEdit> + Sync + 'a;

/// Carries out [`StatusEdit`]s, with KKP's rules for conditions.
#[derive(Clone, Copy)]
pub struct StatusEditor<'a> {
    pub client: Client<'a>,
    /// The stamp for conditions that change.
    pub version: &'a str,
}

impl StatusEditor<'_> {
    /// Applies a caller's edit. If the cluster's schema rejects it, the request was wrong.
    pub async fn apply<K: StatusKind>(self, key: &Key, edit: &StatusEdit) -> Result<Patched<K>> {
        self.apply_after(key, edit, &|_| ()).await
    }

    /// Like [`Self::apply`]. Before each attempt, it shows `look` the object that the edit starts from.
    pub(super) async fn apply_after<K: StatusKind>(
        self,
        key: &Key,
        edit: &StatusEdit,
        look: &(dyn Fn(&K) + Sync),
    ) -> Result<Patched<K>> {
        let decide = |live: &K| {
            look(live);
            Ok(edit.clone())
        };
        self.edit::<K>(key, &decide).await.map_err(|error| match error.refusal() {
            Some(Refusal::RejectedByCluster) if !edit.patch.is_empty() => Error::invalid("patch", error.to_string()),
            _ => error,
        })
    }

    /// Applies the edit that `decide` chooses for the live object, which must exist.
    pub async fn edit<K: StatusKind>(self, key: &Key, decide: &Decide<'_, K>) -> Result<Patched<K>> {
        let done = self.client.write(&|| Box::pin(self.plan(key, decide))).await?;
        Ok(Patched {
            changed: done.write.is_some(),
            resource_version: done.resource_version(),
            object: done.stored.map(decode).transpose()?.unwrap_or(done.value),
        })
    }

    /// The write, and the object as it will be. An edit that would make the object unreadable is refused.
    async fn plan<K: StatusKind>(self, key: &Key, decide: &Decide<'_, K>) -> Result<(Option<Change>, K)> {
        let cluster = self.client.cluster();
        let is_inline = K::MAY_LACK_SUBRESOURCE && !cluster.serves(&K::KIND, "/status").await?;
        let live = cluster.require::<K>(key).await?;
        let none = Conditions::new();
        let conditions = live.typed.conditions().unwrap_or(&none);
        let patch = decide(&live.typed)?.merge_patch(conditions, self.version, Timestamp::now());
        if patch.is_empty() {
            return Ok((None, live.typed));
        }
        let part = if is_inline { Part::Main } else { Part::Status };
        let change = Change::merge(live, part, &json!({"status": patch}));
        let after = decode(change.after().clone())
            .map_err(|unreadable| unreadable.in_request(unreadable.field.replacen("status", "patch", 1)))?;
        Ok((Some(change), after))
    }
}
