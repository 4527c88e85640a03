//! The connections to the Shoots' own API servers.

use std::{collections::HashMap, fmt, sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Secret, Service};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{
    error::Result,
    landscape::{Access, Client, Connection, Filter, RequestLimits},
    pki::{Holder, Pair},
    resources::Key,
    rules::{
        policy::end_of,
        shoot::{components::API_SERVER, endpoint::Endpoint, keyring::Keyring, keys, kubeconfig::Kubeconfig},
    },
    tasks::Tasks,
};

/// How long our administrator's certificate lasts. It exists only in memory, and cannot be revoked.
const LIFETIME: Duration = Duration::from_mins(10);
/// What is left after this outlasts any step or check that has just taken the connection.
const RENEW_AFTER: Duration = Duration::from_mins(5);

/// One connection to each Shoot of a seed, which its flow and its health checks share.
#[derive(Default)]
pub struct ShootConnections(Mutex<HashMap<Key, Kept>>);

#[derive(Clone)]
struct Kept {
    connection: Arc<Connection>,
    route: Route,
    renew_at: Timestamp,
}

/// Where a connection leads and whom it trusts. It holds nothing secret.
#[derive(Clone, PartialEq)]
struct Route {
    endpoint: Endpoint,
    cluster_ca: String,
    client_ca: String,
}

impl ShootConnections {
    /// The connection to a Shoot, as an administrator. `plane` is a client for its control plane's namespace.
    ///
    /// The address and the CAs are read each time, so a connection never outlives the cluster that it was made for.
    pub async fn get(&self, shoot: &Key, plane: Client<'_>) -> Result<Arc<Connection>> {
        let (route, authority) = read_route(plane).await?;
        let now = Timestamp::now();
        let kept = self.0.lock().get(shoot).filter(|kept| kept.route == route).cloned();
        let connection = match kept {
            Some(kept) if now < kept.renew_at => return Ok(kept.connection),
            Some(kept) => {
                kept.connection.rotate(Access::Given(&kubeconfig(&route, &authority)?)).await?;
                kept.connection
            }
            None => open(&route, &authority).await?,
        };
        let kept = Kept { connection: Arc::clone(&connection), route, renew_at: end_of(now, RENEW_AFTER) };
        self.0.lock().insert(shoot.clone(), kept);
        Ok(connection)
    }

    /// Drops the connection to a Shoot that has left the seed, sleeps or does not answer.
    pub fn forget(&self, shoot: &Key) {
        self.0.lock().remove(shoot);
    }
}

impl fmt::Debug for ShootConnections {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.lock().keys()).finish()
    }
}

/// Opens an administrator's connection that lasts for ten minutes. `plane` is a client for the control plane.
pub async fn connect(plane: Client<'_>) -> Result<Arc<Connection>> {
    let (route, authority) = read_route(plane).await?;
    open(&route, &authority).await
}

/// Also gives the CA that signs clients' certificates.
async fn read_route(plane: Client<'_>) -> Result<(Route, Pair)> {
    let service = plane.object::<Service>(API_SERVER);
    let bundle = plane.object::<Secret>(&keys::bundle_name(keys::CA));
    let of_clients = format!("{}={}", keys::ROLE_LABEL, keys::CA_CLIENT);
    let client_cas = plane.list(Filter::Labels(&of_clients));
    let (service, bundle, client_cas) = tokio::try_join!(service.require(), bundle.require(), client_cas)?;
    let authority = keys::authority_in(Keyring::new(client_cas).current(keys::CA_CLIENT)?)?;
    let route = Route {
        endpoint: Endpoint::require(&service)?,
        cluster_ca: keys::text_in(&bundle, keys::BUNDLE_FILE)?,
        client_ca: authority.certificate.clone(),
    };
    Ok((route, authority))
}

fn kubeconfig(route: &Route, authority: &Pair) -> Result<Value> {
    let holder = Holder::client("espalier", Some("system:masters"));
    let user = authority.sign(&holder, end_of(Timestamp::now(), LIFETIME))?;
    Ok(Kubeconfig::new("espalier", &[("shoot", &route.endpoint.url())], &route.cluster_ca, (&user).into()).to_json())
}

/// Nothing is sent yet. The connection starts no cache, and so no task.
async fn open(route: &Route, authority: &Pair) -> Result<Arc<Connection>> {
    let kubeconfig = kubeconfig(route, authority)?;
    Connection::open("the Shoot".into(), Access::Given(&kubeconfig), RequestLimits::default(), Tasks::default()).await
}
