//! Tells the garden's API server where the webhook is.

use k8s_openapi::{
    ByteString,
    api::admissionregistration::v1::{
        MutatingWebhook, MutatingWebhookConfiguration, RuleWithOperations, WebhookClientConfig,
    },
    apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement},
};

use crate::{
    error::Result,
    landscape::Connection,
    resources::{
        SIMULATED_LABEL,
        full::{Resource, Typed, gardener::Shoot},
    },
    sandbox::{install, ports::url},
};

const NAME: &str = "shoots.sandbox.espalier.dev";

/// Has the garden send each Shoot but the demo's to this port, whose certificate `ca` has signed.
pub async fn register(garden: &Connection, port: u16, ca: &[u8]) -> Result<()> {
    let edit = |configuration: &mut MutatingWebhookConfiguration| {
        configuration.set_label(SIMULATED_LABEL, "true");
        configuration.webhooks = Some(vec![webhook(port, ca)]);
        Ok(())
    };
    install::client(garden).object(NAME).create_or_edit(&edit).await.map(drop)
}

/// Removes the webhook of an earlier start. With nobody to answer, it would refuse every Shoot.
pub async fn unregister(garden: &Connection) -> Result<()> {
    install::client(garden).object::<MutatingWebhookConfiguration>(NAME).delete().await.map(drop)
}

fn webhook(port: u16, ca: &[u8]) -> MutatingWebhook {
    let kind = Shoot::KIND;
    let (group, version) = kind.group_and_version();
    let rule = RuleWithOperations {
        api_groups: Some(vec![group.into()]),
        api_versions: Some(vec![version.into()]),
        resources: Some(vec![kind.plural.to_string()]),
        operations: Some(vec!["CREATE".into(), "UPDATE".into()]),
        scope: None,
    };
    let is_not_simulated = LabelSelectorRequirement {
        key: SIMULATED_LABEL.into(),
        operator: "NotIn".into(),
        values: Some(vec!["true".into()]),
    };
    MutatingWebhook {
        name: NAME.into(),
        admission_review_versions: vec!["v1".into()],
        side_effects: "None".into(),
        client_config: WebhookClientConfig {
            url: Some(url(port)),
            ca_bundle: Some(ByteString(ca.to_vec())),
            service: None,
        },
        rules: Some(vec![rule]),
        object_selector: Some(LabelSelector { match_expressions: Some(vec![is_not_simulated]), match_labels: None }),
        ..MutatingWebhook::default()
    }
}
