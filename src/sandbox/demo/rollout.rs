//! The demo's rollout, which waits for the user to resume it.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::loader::Loader;
use crate::{
    landscape::{Connection, writer::Part},
    operations::rollout::POLICY_DELAY,
    resources::{
        Key, View, full,
        rollout::{AdmissionPolicyBinding, POLICY_NAME, Rollout, RolloutSpec},
    },
    rules::policy::end_of,
    sandbox::{
        install::wait_for,
        names::{LOCAL, PROJECT_NAMESPACE},
    },
};

const NAME: &str = "image-1-1-0";

/// Creates it as kubectl would, and returns once controller `rollout` has planned it.
pub async fn load(garden: &Connection) -> Result<()> {
    let binding = garden.require::<AdmissionPolicyBinding>(&Key::cluster_scoped(POLICY_NAME)).await?;
    let in_force = binding.typed.metadata.creation_timestamp.map(|installed| end_of(installed, POLICY_DELAY));
    wait_for(&|| Box::pin(async { Ok(Some(Timestamp::now()) > in_force) })).await?;

    let spec = RolloutSpec {
        namespace: Some(PROJECT_NAMESPACE.into()),
        image: Some(LOCAL.into()),
        image_version: Some("1.1.0".into()),
        label_selector: Some("patch-group=first".into()),
        wave_sizes: Some(vec![1, 2]),
        soak: Some("10s".into()),
        ignore_windows: Some(true),
        paused: true,
        ..RolloutSpec::default()
    };
    let manifest = json!({"metadata": {"name": NAME}, "spec": full::to_json(&spec)});
    Loader::new(garden).apply(&Rollout::KIND, manifest, &[Part::Main]).await?;
    let is_planned = async || Ok(garden.require::<Rollout>(&Key::cluster_scoped(NAME)).await?.typed.status.wave > 0);
    wait_for(&|| Box::pin(is_planned())).await
}
