//! Gives a new machine its user data, with a token of its own by which it joins.

use std::{iter, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;

use crate::{
    error::Result,
    landscape::Client,
    pki,
    resources::{
        Key,
        full::{
            Typed,
            machines::{Machine, MachineClass},
        },
        kubernetes::SYSTEM_NAMESPACE,
    },
    rules::{
        policy::end_of,
        shoot::{
            keys,
            nodes::agent::{NAME_PLACEHOLDER, TOKEN_PLACEHOLDER},
        },
    },
};

/// MCM's default for how long a machine may take to join. kube-controller-manager then deletes the token.
const TOKEN_LIFETIME: Duration = Duration::from_mins(20);

/// The user data of the Machine's class, with both placeholders replaced.
pub async fn user_data(seed: Client<'_>, shoot: Client<'_>, machine: &Machine) -> Result<String> {
    let class: MachineClass = seed.object(&machine.spec.class.name).require().await?;
    let secret: Secret = seed.object(&class.secret_ref.unwrap_or_default().name).require().await?;
    let template = keys::text_in(&secret, "userData")?;
    let token = if template.contains(TOKEN_PLACEHOLDER) { create_token(shoot).await? } else { String::new() };
    Ok(template.replace(TOKEN_PLACEHOLDER, &token).replace(NAME_PLACEHOLDER, machine.name()))
}

async fn create_token(shoot: Client<'_>) -> Result<String> {
    let id: String = iter::repeat_with(fastrand::lowercase).take(6).collect();
    let password = format!("{:.16}", hex::encode(pki::random_bytes()?));
    let expiration = format!("{:.0}", end_of(Timestamp::now(), TOKEN_LIFETIME));
    let data = keys::secret_data(&[
        ("token-id", id.as_bytes()),
        ("token-secret", password.as_bytes()),
        ("expiration", expiration.as_bytes()),
        ("usage-bootstrap-authentication", b"true"),
    ]);
    let key = Key::new(SYSTEM_NAMESPACE, format!("bootstrap-token-{id}"));
    let secret =
        Secret { type_: Some("bootstrap.kubernetes.io/token".into()), data: Some(data), ..Secret::named(&key) };
    shoot.object_at(&key).create_if_absent(&secret).await?;
    Ok(format!("{id}.{password}"))
}
