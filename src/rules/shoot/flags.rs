//! The command line of a Kubernetes component, and the address ranges that several of them are given.

use std::{
    collections::BTreeMap,
    fmt::Display,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use ipnet::IpNet;

use super::{blueprint::Blueprint, keys};
use crate::resources::full::gardener::kubernetes::Setting;

/// The range of Pod addresses of a Shoot that names none.
pub const DEFAULT_PODS: &str = "100.96.0.0/11";
/// The range of Service addresses of a Shoot that names none.
pub const DEFAULT_SERVICES: &str = "100.64.0.0/13";
/// Each Secret is mounted below this, under its name.
pub const MOUNTS: &str = "/srv/kubernetes";

/// The range from which Pods get their addresses.
pub fn pod_range(blueprint: &Blueprint) -> &str {
    blueprint.spec().networking.pods.as_deref().unwrap_or(DEFAULT_PODS)
}

/// The range from which Services get their addresses.
pub fn service_range(blueprint: &Blueprint) -> &str {
    blueprint.spec().networking.services.as_deref().unwrap_or(DEFAULT_SERVICES)
}

/// The first host in a range such as `10.0.0.0/8`. In the Services' range, Service `kubernetes` gets it.
pub fn first_address(range: &str) -> Option<IpAddr> {
    nth_address(range, 1)
}

/// The address of the Service in front of the cluster's DNS, unless the Services' range is too small for it.
pub fn dns_address(blueprint: &Blueprint) -> Option<IpAddr> {
    nth_address(service_range(blueprint), 10)
}

fn nth_address(range: &str, position: u8) -> Option<IpAddr> {
    let range: IpNet = range.parse().ok().filter(|range: &IpNet| range.prefix_len() > 0)?;
    let address: IpAddr = match range.network() {
        IpAddr::V4(base) => Ipv4Addr::from_bits(base.to_bits().checked_add(position.into())?).into(),
        IpAddr::V6(base) => Ipv6Addr::from_bits(base.to_bits().checked_add(position.into())?).into(),
    };
    range.contains(&address).then_some(address)
}

/// A component's arguments, and the Secrets that their files are in. A new order of either restarts its Pods.
#[derive(Debug, Default)]
#[must_use]
pub struct Flags {
    pub args: Vec<String>,
    pub secrets: Vec<String>,
}

impl Flags {
    /// Adds `--flag=value`.
    pub fn set(mut self, flag: &str, value: impl Display) -> Self {
        self.args.push(format!("--{flag}={value}"));
        self
    }

    /// Adds a flag if its setting is present.
    pub fn optional(self, flag: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.set(flag, value),
            None => self,
        }
    }

    /// Adds a flag with these values separated by commas, unless there are none.
    pub fn list(self, flag: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        let values: Vec<String> = values.into_iter().map(|value| value.to_string()).collect();
        self.optional(flag, (!values.is_empty()).then(|| values.join(",")))
    }

    /// Adds a flag such as `--feature-gates=A=true,B=false`, unless there are no switches.
    pub fn switches(self, flag: &str, switches: Option<&BTreeMap<String, Setting>>) -> Self {
        self.list(flag, switches.into_iter().flatten().map(|(name, is_on)| format!("{name}={is_on}")))
    }

    /// Adds a flag that names one file of a Secret, which is then mounted.
    pub fn file(mut self, flag: &str, secret: &str, name: &str) -> Self {
        if !self.secrets.iter().any(|mounted| mounted == secret) {
            self.secrets.push(secret.to_owned());
        }
        self.set(flag, format!("{MOUNTS}/{secret}/{name}"))
    }

    /// Adds a flag once for the file of this name in each of these Secrets.
    pub fn files<'s>(self, flag: &str, secrets: impl IntoIterator<Item = &'s str>, name: &str) -> Self {
        secrets.into_iter().fold(self, |flags, secret| flags.file(flag, secret, name))
    }

    /// Adds a flag that names the bundle of a CA.
    pub fn trust(self, flag: &str, authority: &str) -> Self {
        self.file(flag, &keys::bundle_name(authority), keys::BUNDLE_FILE)
    }

    /// Adds the two flags that name a certificate and its key.
    pub fn pair(self, [certificate, key]: [&str; 2], secret: &str) -> Self {
        self.file(certificate, secret, "tls.crt").file(key, secret, "tls.key")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_address_of_a_range() {
        for (range, expected) in
            [("100.64.3.7/13", Some("100.64.0.1")), ("fd00::/112", Some("fd00::1")), ("10.0.0.0/32", None), ("a", None)]
        {
            assert_eq!(first_address(range).map(|ip| ip.to_string()).as_deref(), expected);
        }
    }
}
