//! Leads Service `kubernetes` to the API server's load balancer.
//!
//! kube-proxy knows only addresses, so a name is looked up in each reconcile and each health check. Espalier writes the
//! EndpointSlice itself, since the resource manager does not see the namespace `default`.

use std::{collections::BTreeSet, net::IpAddr};

use k8s_openapi::api::discovery::v1::{Endpoint as Backend, EndpointConditions, EndpointPort, EndpointSlice};

use crate::{
    error::{Error, Result},
    resources::full::{Typed, gardener::shoot::ShootSpec},
    rules::shoot::{
        components,
        endpoint::Endpoint,
        flags,
        pass::Pass,
        plan::{Intent, Progress},
    },
};

/// The namespace of the Service and of its EndpointSlice.
pub const NAMESPACE: &str = "default";
/// The name of both.
pub const NAME: &str = "kubernetes";

/// What the EndpointSlice says.
#[derive(Debug)]
pub struct Backends {
    family: &'static str,
    addresses: Vec<IpAddr>,
    port: u16,
}

/// Writes the EndpointSlice. It cannot hold an address on loopback, which no other machine could reach anyway.
pub fn provide(pass: Pass<'_>) -> Progress {
    let load_balancer = components::endpoint(pass)?;
    let addresses = match load_balancer.ip() {
        Some(address) if address.is_loopback() => return Ok(()),
        Some(address) => &[address].into(),
        None => pass.observed.addresses(&load_balancer.host)?,
    };
    let backends = Backends::of(pass.blueprint.spec(), &load_balancer, addresses)?;
    pass.cluster().within(NAMESPACE).create_or_edit(NAME, Intent::Write, &|slice| backends.write_into(slice)).map(drop)
}

impl Backends {
    /// Those of a load balancer's addresses that are of the family of the Shoot's Services. There must be one.
    pub fn of(shoot: &ShootSpec, load_balancer: &Endpoint, addresses: &BTreeSet<IpAddr>) -> Result<Self> {
        let wanted = shoot.networking.services.as_deref().and_then(flags::first_address).map_or("IPv4", family);
        let addresses: Vec<IpAddr> = addresses.iter().copied().filter(|address| family(*address) == wanted).collect();
        if addresses.is_empty() {
            let host = &load_balancer.host;
            return Err(Error::unavailable(format!("load balancer {host} has no {wanted} address for Service {NAME}")));
        }
        Ok(Self { family: wanted, addresses, port: load_balancer.port })
    }

    /// Makes a slice lead to them.
    pub fn write_into(&self, slice: &mut EndpointSlice) {
        let backend = |address: &IpAddr| Backend {
            addresses: vec![address.to_string()],
            conditions: Some(EndpointConditions { ready: Some(true), ..EndpointConditions::default() }),
            ..Backend::default()
        };
        let port = EndpointPort {
            name: Some("https".into()),
            port: Some(self.port.into()),
            protocol: Some("TCP".into()),
            app_protocol: None,
        };
        slice.set_label("kubernetes.io/service-name", NAME);
        slice.address_type = self.family.into();
        slice.endpoints = self.addresses.iter().map(backend).collect();
        slice.ports = Some(vec![port]);
    }
}

fn family(address: IpAddr) -> &'static str {
    if address.is_ipv4() { "IPv4" } else { "IPv6" }
}
