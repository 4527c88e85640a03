//! Whose rights a rollout has.
//!
//! Kubernetes does not record who has created an object. There are two ways to know enough:
//!
//! - The API knows its caller, and writes them into the status, which only Espalier may write.
//! - The admission policy admits a rollout without a creator only from a user who may patch all that it could select.

use std::{collections::HashMap, time::Duration};

use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::json;

use crate::{
    error::Result,
    landscape::{
        Connection,
        reviews::{self, Right},
    },
    operations::{Context, kubermatic::seed_rights},
    resources::{
        Key, Kind, View, full,
        gardener::{Seed, Shoot},
        json,
        kubermatic::Cluster,
        rollout::{AdmissionPolicy, AdmissionPolicyBinding, POLICY_NAME, Rollout, RolloutSpec},
    },
    rules::{fleet::Member, policy::end_of, rollout::Order},
};

/// The API server enforces a new policy after about a second, and creation times are rounded.
pub const POLICY_DELAY: Duration = Duration::from_secs(3);

/// Asks whether a rollout's creator may patch clusters. It remembers the answers, so it is made for one pass.
pub struct Mandate<'a> {
    context: &'a Context,
    /// `None` for a rollout that the admission policy has admitted.
    creator: Option<&'a UserInfo>,
    answers: HashMap<Right, bool>,
    /// Whether the rollout changes the Shoots' seed, which takes a right of its own.
    moves_shoots: bool,
}

impl<'a> Mandate<'a> {
    /// The mandate of this creator.
    pub fn new(context: &'a Context, creator: Option<&'a UserInfo>, order: &Order) -> Self {
        Self { context, creator, answers: HashMap::new(), moves_shoots: order.drained_seed().is_some() }
    }

    /// Whether the creator could change this Seed themselves.
    pub async fn covers_seed(&self, name: &str) -> Result<bool> {
        let Some(creator) = self.creator else { return Ok(true) };
        reviews::is_allowed(&self.context.landscape.garden, creator, &right_to_patch(&Seed::KIND, "", name)).await
    }

    /// Whether the creator could change this cluster themselves.
    pub async fn covers(&mut self, member: &Member) -> Result<bool> {
        let Some(creator) = self.creator else { return Ok(true) };
        let meta = member.meta();
        if self.moves_shoots && !self.allows(creator, member, "binding").await? {
            return Ok(false);
        }
        if self.allows(creator, member, "").await? {
            return Ok(true);
        }
        match member {
            Member::Cluster { seed, .. } if self.context.settings.kubermatic.asks_seeds => {
                seed_rights::allows_now(self.context, seed, creator, &right_to_patch(&Cluster::KIND, "", &meta.name))
                    .await
            }
            _ => Ok(false),
        }
    }

    async fn allows(&mut self, creator: &UserInfo, member: &Member, subresource: &str) -> Result<bool> {
        let meta = member.meta();
        let kind = if matches!(member, Member::Shoot(_)) { Shoot::KIND } else { Cluster::KIND };
        // One answer for all objects, or for a namespace, spares a review for each.
        for (namespace, name) in [("", ""), (&meta.namespace, ""), (&meta.namespace, &meta.name)] {
            let right = Right { subresource: subresource.into(), ..right_to_patch(&kind, namespace, name) };
            let is_allowed = match self.answers.get(&right) {
                Some(known) => *known,
                None => reviews::is_allowed(&self.context.landscape.garden, creator, &right).await?,
            };
            self.answers.insert(right, is_allowed);
            if is_allowed {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn right_to_patch(kind: &Kind, namespace: &str, name: &str) -> Right {
    Right {
        verb: "patch".into(),
        group: kind.group_and_version().0.into(),
        resource: kind.plural.to_string(),
        subresource: String::new(),
        namespace: namespace.into(),
        name: name.into(),
    }
}

/// Whether the admission policy has checked the rights of whoever created this rollout.
pub async fn was_admitted_by_policy(garden: &Connection, rollout: &Rollout) -> Result<bool> {
    if rollout.spec.creator.is_some() {
        return Ok(false);
    }
    let key = Key::cluster_scoped(POLICY_NAME);
    let (policy, binding) =
        tokio::try_join!(garden.get::<AdmissionPolicy>(&key), garden.get::<AdmissionPolicyBinding>(&key))?;
    let Some((policy, binding)) = policy.zip(binding) else { return Ok(false) };
    let installed = policy.typed.metadata.creation_timestamp.max(binding.typed.metadata.creation_timestamp);
    if installed.map(|time| end_of(time, POLICY_DELAY)) > rollout.metadata.creation_timestamp {
        return Ok(false);
    }
    is_enforced(garden).await
}

/// An API server can have the policy and not enforce it, so this tries a rollout that it must refuse.
async fn is_enforced(garden: &Connection) -> Result<bool> {
    let spec = RolloutSpec {
        creator: Some("someone else".into()),
        operation: Some("reconcile".into()),
        ..RolloutSpec::default()
    };
    let forged = json!({"metadata": {"generateName": "probe-"}, "spec": full::to_json(&spec)});
    match garden.try_creating(&Rollout::KIND, &json::merged(full::empty_manifest(&Rollout::KIND), &forged)).await {
        Ok(()) => Ok(false),
        Err(refusal) if refusal.to_string().contains(&format!("ValidatingAdmissionPolicy '{POLICY_NAME}'")) => Ok(true),
        Err(error) => Err(error),
    }
}
