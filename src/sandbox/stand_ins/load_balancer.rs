//! Plays the load balancer of each Shoot's API server: a port on loopback, which its Service records.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use k8s_openapi::api::core::v1::{LoadBalancerIngress, LoadBalancerStatus, PortStatus, Service};
use parking_lot::RwLock;
use tokio::sync::Mutex;

use super::{files::on_this_machine, listed};
use crate::{
    error::Result,
    landscape::{Client, Connection, Filter, writer::Part},
    resources::full::{self, Resource},
    rules::shoot::components::API_SERVER,
    sandbox::ports,
};

/// Gives out the ports of API servers, on all seeds of one sandbox.
#[derive(Debug, Default)]
pub struct LoadBalancer {
    seeds: RwLock<BTreeMap<&'static str, Arc<Connection>>>,
    /// Held from the choice of a port until it is recorded.
    choosing: Mutex<()>,
}

impl LoadBalancer {
    /// Takes on the Services of this seed.
    pub fn serve(&self, name: &'static str, seed: &Arc<Connection>) {
        self.seeds.write().insert(name, Arc::clone(seed));
    }

    /// Gives the API server's Service a port, if the Service exists, and returns the port.
    pub async fn assign_port(&self, client: Client<'_>, shoot_uid: &str) -> Result<Option<u16>> {
        let Some(service) = client.object::<Service>(API_SERVER).get().await? else { return Ok(None) };
        if let Some(port) = recorded_port(&service) {
            return Ok(Some(port));
        }
        let _turn = self.choosing.lock().await;
        let recorded = self.ports_of_others(client.namespace()).await?;
        let port = ports::for_service(shoot_uid, &recorded).map_err(on_this_machine)?;
        let ingress = LoadBalancerIngress {
            ip: Some("127.0.0.1".into()),
            ports: Some(vec![PortStatus { port: port.into(), protocol: "TCP".into(), error: None }]),
            ..LoadBalancerIngress::default()
        };
        let publish = |live: &mut Service| {
            let load_balancer = LoadBalancerStatus { ingress: Some(vec![ingress.clone()]) };
            live.status.get_or_insert_default().load_balancer = Some(load_balancer);
        };
        listed::edit(client, &service, Part::Status, &publish).await?;
        Ok(Some(port))
    }

    /// The ports that other Shoots have recorded. A Shoot's `namespace` has the same name on every seed.
    async fn ports_of_others(&self, namespace: &str) -> Result<BTreeSet<u16>> {
        let mut ports = BTreeSet::new();
        let seeds = self.seeds.read().clone();
        for seed in seeds.values() {
            // A seed that is down must not hold up the others.
            for service in seed.list_everywhere(&Service::KIND, Filter::Name(API_SERVER)).await.unwrap_or_default() {
                let service: Service = full::from_json(&Service::KIND, service)?;
                if service.metadata.namespace.as_deref() != Some(namespace) {
                    ports.extend(recorded_port(&service));
                }
            }
        }
        Ok(ports)
    }
}

fn recorded_port(service: &Service) -> Option<u16> {
    let ingress = service.status.as_ref()?.load_balancer.as_ref()?.ingress.as_ref()?.first()?;
    ingress.ports.as_ref()?.first()?.port.try_into().ok()
}
