//! Keeps a Shoot's Service `kubernetes` at the addresses of its load balancer.

use std::{collections::BTreeSet, net::IpAddr};

use k8s_openapi::api::discovery::v1::EndpointSlice;

use crate::{
    error::{Error, Result},
    landscape::Client,
    resources::full::gardener::shoot::ShootSpec,
    rules::shoot::{
        components::API_SERVER,
        endpoint::Endpoint,
        system::kubernetes_service::{self, Backends},
    },
};

/// The addresses that a host's name leads to.
pub async fn look_up(host: &str) -> Result<BTreeSet<IpAddr>> {
    let unknown = |error| Error::unavailable(format!("cannot look up {host}: {error}; check the seed's DNS"));
    Ok(tokio::net::lookup_host((host, 0)).await.map_err(unknown)?.map(|address| address.ip()).collect())
}

/// Keeps Service `kubernetes` at the load balancer's addresses, which can change if it has a name.
pub async fn follow_load_balancer(plane: Client<'_>, cluster: Client<'_>, shoot: &ShootSpec) -> Result<()> {
    let load_balancer = Endpoint::require(&plane.object(API_SERVER).require().await?)?;
    if load_balancer.is_loopback() {
        return Ok(());
    }
    let backends = Backends::of(shoot, &load_balancer, &look_up(&load_balancer.host).await?)?;
    lead_service_to(cluster, &backends).await
}

/// Writes the EndpointSlice of a Shoot's Service `kubernetes`.
pub async fn lead_service_to(cluster: Client<'_>, backends: &Backends) -> Result<()> {
    let write = |slice: &mut EndpointSlice| {
        backends.write_into(slice);
        Ok(())
    };
    cluster
        .within(kubernetes_service::NAMESPACE)
        .object(kubernetes_service::NAME)
        .create_or_edit(&write)
        .await
        .map(drop)
}
