//! Where a Shoot's API server answers.

use std::net::IpAddr;

use k8s_openapi::api::core::v1::Service;

use crate::{
    error::{Error, Result},
    resources::full::Typed,
};

/// The host and port of an API server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    pub const HTTPS: u16 = 443;

    /// The address of a Service's load balancer, once it has one.
    pub fn from_service(service: &Service) -> Option<Self> {
        let ingress = service.status.as_ref()?.load_balancer.as_ref()?.ingress.as_ref()?.first()?;
        let host = [&ingress.hostname, &ingress.ip].into_iter().flatten().find(|host| !host.is_empty())?;
        let port = ingress.ports.iter().flatten().next().and_then(|status| u16::try_from(status.port).ok());
        Some(Self { host: host.clone(), port: port.filter(|port| *port > 0).unwrap_or(Self::HTTPS) })
    }

    /// Like [`Self::from_service`], for a Service that must have an address by now.
    pub fn require(service: &Service) -> Result<Self> {
        Self::from_service(service)
            .ok_or_else(|| Error::unavailable(format!("Service {} has no address", service.key())))
    }

    /// The host, if it is an address and not a name.
    pub fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    /// Whether only this machine can reach it.
    pub fn is_loopback(&self) -> bool {
        self.ip().is_some_and(|ip| ip.is_loopback())
    }

    /// The URL for a kubeconfig.
    pub fn url(&self) -> String {
        let host = if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() };
        if self.port == Self::HTTPS { format!("https://{host}") } else { format!("https://{host}:{}", self.port) }
    }
}
