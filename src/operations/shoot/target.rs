//! The way into a Shoot's own API server.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    landscape::{Access, Connection, Pace},
    operations::objects::Objects,
    pki::Holder,
    resources::{
        Object,
        kubernetes::{Secret, Service},
    },
    rules::{
        policy::end_of,
        shoot::{blueprint::Endpoint, components::API_SERVER, keys},
    },
    tasks::Tasks,
};

/// The certificate exists only in memory, for one step or one check.
const LIFETIME: Duration = Duration::from_mins(10);

pub async fn endpoint(plane: Objects<'_>) -> Result<Endpoint> {
    let missing = || Error::Unavailable(format!("Service {}/{API_SERVER} has no address", plane.namespace));
    Endpoint::of(&plane.require(&Service::KIND, API_SERVER).await?).ok_or_else(missing)
}

/// As an administrator. Nothing is sent to it yet.
pub async fn connect(plane: Objects<'_>) -> Result<Arc<Connection>> {
    let (kind, bundle) = (Secret::KIND, keys::bundle_name(keys::CA));
    let (endpoint, cluster_ca, client_ca) =
        tokio::try_join!(endpoint(plane), plane.require(&kind, &bundle), plane.require(&kind, keys::CA_CLIENT))?;
    let holder = Holder::client("espalier", Some("system:masters"));
    let user = keys::certificate_user(&keys::authority(&client_ca)?.sign(&holder, end_of(Timestamp::now(), LIFETIME))?);
    let kubeconfig =
        keys::kubeconfig("espalier", &[("shoot", &endpoint.url())], &keys::text_of(&cluster_ca, "bundle.crt")?, &user);
    // It starts no cache, and so no task.
    Connection::open("the Shoot".into(), Access::Given(&kubeconfig), Pace::default(), Tasks::default()).await
}
