//! Gives a caller an administrator's kubeconfig for a Shoot. It is the one answer that holds a secret.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::HeaderValue;
use jiff::Timestamp;
use serde_json::json;

use super::Context;
use crate::{
    error::{Error, Result},
    landscape::writer::Mode,
    pki::Holder,
    resources::{
        Key, Object, Whole,
        gardener::{Shoot, bindings::InternalSecret},
        json,
        kubernetes::CONFIG_MAP,
    },
    rules::{
        policy::end_of,
        shoot::{
            access::{self, CLIENT_CA, CLUSTER_CA, PROJECT_ADMINS},
            keys,
        },
    },
};

const SUBRESOURCE: &str = "adminkubeconfig";

/// Whom it is for.
pub struct Recipient<'a> {
    pub name: &'a str,
    pub authorization: HeaderValue,
}

/// Empty in a dry run. It has no `Debug`, as it holds a key.
#[derive(Default)]
pub struct Issued {
    pub kubeconfig: String,
    pub expires: Option<Timestamp>,
}

/// The caller's right must have been checked: where the garden lacks the subresource, nothing else does.
pub async fn issue(
    context: &Context,
    recipient: Recipient<'_>,
    key: &Key,
    lifetime: Duration,
    mode: Mode,
) -> Result<Issued> {
    let garden = &context.landscape.garden;
    context.landscape.writer.check_allowed(mode)?;
    let shoot = garden.require::<Shoot>(key).await?;
    access::servers(&shoot)?;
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

/// In the caller's name, so that Gardener's audit log sees them.
async fn request(context: &Context, authorization: HeaderValue, key: &Key, lifetime: Duration) -> Result<Issued> {
    let request = json!({
        "apiVersion": "authentication.gardener.cloud/v1alpha1", "kind": "AdminKubeconfigRequest",
        "spec": {"expirationSeconds": lifetime.as_secs()},
    });
    let answer =
        context.landscape.garden.as_caller(authorization).issue(&Shoot::KIND, key, SUBRESOURCE, &request).await?;
    let text = BASE64_STANDARD
        .decode(json::text(&answer, "/status/kubeconfig"))
        .ok()
        .and_then(|it| String::from_utf8(it).ok());
    let missing = || Error::Unavailable(format!("the garden has sent no kubeconfig for Shoot {key}; try again"));
    let kubeconfig = text.filter(|text| !text.is_empty()).ok_or_else(missing)?;
    Ok(Issued { kubeconfig, expires: json::time_at(&answer, "/status/expirationTimestamp") })
}

async fn sign(context: &Context, user: &str, shoot: &Whole<Shoot>, lifetime: Duration) -> Result<Issued> {
    let metadata = &shoot.view.metadata;
    let read = async |kind, role| {
        let garden = context.objects(&context.landscape.garden, &metadata.namespace);
        let object = garden.require(&kind, &access::published_name(&metadata.name, role)).await?;
        access::check_published(&shoot.view, &object).map(|()| object)
    };
    let (cluster_ca, client_ca) =
        tokio::try_join!(read(CONFIG_MAP, CLUSTER_CA), read(InternalSecret::KIND, CLIENT_CA))?;
    let expires = end_of(Timestamp::now(), lifetime);
    let pair = keys::authority(&client_ca)?.sign(&Holder::client(user, Some(PROJECT_ADMINS)), expires)?;
    let kubeconfig =
        access::admin_kubeconfig(&shoot.view, &access::servers(shoot)?, json::text(&cluster_ca, "/data/ca.crt"), &pair);
    let unwritable = |_| Error::Internal("cannot write the kubeconfig as YAML".into());
    Ok(Issued { kubeconfig: serde_saphyr::to_string(&kubeconfig).map_err(unwritable)?, expires: Some(expires) })
}
