//! Gives a caller an administrator's kubeconfig for a Shoot. It is the one answer that holds a secret.

use std::time::Duration;

use http::HeaderValue;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;

use super::Context;
use crate::{
    error::{Error, Result},
    landscape::writer::Mode,
    pki::Holder,
    resources::{
        Key, View,
        full::{
            Resource,
            gardener::{
                InternalSecret,
                kubeconfig::{AdminKubeconfigRequest, KubeconfigSpec},
            },
        },
        gardener::Shoot,
    },
    rules::{
        policy::end_of,
        shoot::{
            keys,
            kubeconfig::{self, CLIENT_CA, CLUSTER_CA, Kubeconfig, PROJECT_ADMINS},
            live_shoot::LiveShoot,
        },
    },
};

const SUBRESOURCE: &str = "adminkubeconfig";

/// The caller that a kubeconfig is for.
pub struct Recipient<'a> {
    pub name: &'a str,
    pub authorization: HeaderValue,
}

/// A kubeconfig, which is empty in a dry run. It has no `Debug`, as it holds a key.
#[derive(Default)]
pub struct Issued {
    pub kubeconfig: String,
    pub expires: Option<Timestamp>,
}

/// Gets a kubeconfig from the garden, or else signs one. The caller's right must have been checked, because where the
/// garden lacks the subresource nothing else does that.
pub async fn issue(
    context: &Context,
    recipient: Recipient<'_>,
    key: &Key,
    lifetime: Duration,
    mode: Mode,
) -> Result<Issued> {
    let garden = &context.landscape.garden;
    context.landscape.write_policy.check_allowed(mode)?;
    let shoot =
        context.client(garden).within(&key.namespace).object_of::<LiveShoot>(&Shoot::KIND, &key.name).require().await?;
    kubeconfig::servers(&shoot.full)?;
    if mode == Mode::DryRun {
        return Ok(Issued::default());
    }
    let issued = if garden.serves(&Shoot::KIND, &format!("/{SUBRESOURCE}")).await? {
        request(context, recipient.authorization, key, lifetime).await?
    } else {
        sign(context, recipient.name, &shoot, lifetime).await?
    };
    tracing::info!(user = recipient.name, shoot = key.to_string(), seconds = lifetime.as_secs(), "issued a kubeconfig");
    Ok(issued)
}

/// Asks Gardener's API server in the caller's name, so that its audit log sees them.
async fn request(context: &Context, authorization: HeaderValue, key: &Key, lifetime: Duration) -> Result<Issued> {
    let spec = KubeconfigSpec { expiration_seconds: lifetime.as_secs() };
    let request = AdminKubeconfigRequest { spec, ..AdminKubeconfigRequest::default() }.to_manifest();
    let as_caller = context.landscape.garden.as_caller(authorization);
    let answer = as_caller.issue(&Shoot::KIND, key, SUBRESOURCE, &request).await?;
    // The errors below have no source, as it could quote the kubeconfig.
    let missing = || Error::unavailable(format!("the garden has sent no kubeconfig for Shoot {key}; try again"));
    let status = AdminKubeconfigRequest::decode(answer).map_err(|_| missing())?.status;
    let kubeconfig = String::from_utf8(status.kubeconfig.0).ok().filter(|text| !text.is_empty()).ok_or_else(missing)?;
    Ok(Issued { kubeconfig, expires: status.expiration_timestamp.map(|time| time.0) })
}

/// Signs a certificate with the CA that the Shoot's seed has published, for a garden that has no such subresource.
async fn sign(context: &Context, user: &str, shoot: &LiveShoot, lifetime: Duration) -> Result<Issued> {
    let metadata = &shoot.view.metadata;
    let garden = context.client(&context.landscape.garden).within(&metadata.namespace);
    let name = |role| kubeconfig::published_name(&metadata.name, role);
    let cluster_ca = garden.object::<ConfigMap>(&name(CLUSTER_CA));
    let client_ca = garden.object::<InternalSecret>(&name(CLIENT_CA));
    let (cluster_ca, client_ca) = tokio::try_join!(cluster_ca.require(), client_ca.require())?;
    kubeconfig::check_published(&shoot.view, &cluster_ca)?;
    kubeconfig::check_published(&shoot.view, &client_ca)?;

    let expires = end_of(Timestamp::now(), lifetime);
    let pair = keys::authority_in(&client_ca.into())?.sign(&Holder::client(user, Some(PROJECT_ADMINS)), expires)?;
    let trusted = cluster_ca.data.unwrap_or_default().remove("ca.crt").unwrap_or_default();
    let kubeconfig = Kubeconfig::for_admin(&shoot.view, &kubeconfig::servers(&shoot.full)?, &trusted, &pair).to_json();
    // The error has no source, as it could quote the key.
    let unwritable = |_| Error::internal("cannot write the kubeconfig as YAML");
    Ok(Issued { kubeconfig: serde_saphyr::to_string(&kubeconfig).map_err(unwritable)?, expires: Some(expires) })
}
