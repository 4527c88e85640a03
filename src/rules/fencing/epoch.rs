//! Which of a Shoot's control planes is the latest, and what each makes of what it hears about that.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr},
};

use super::marks::EPOCH_ANNOTATION;
use crate::resources::full::Typed;

/// The first byte of an owner record's address. The range is reserved, so no other record leads there.
const OWNER_NETWORK: u8 = 240;

/// How often a Shoot had been recovered when a control plane was built for it. A planned move keeps it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Epoch(u16);

impl Epoch {
    /// That of a control plane's namespace, or the latest according to a BackupEntry.
    pub fn of(object: &impl Typed) -> Self {
        Self(object.annotation(EPOCH_ANNOTATION).and_then(|number| number.parse().ok()).unwrap_or_default())
    }

    /// Writes it where [`Self::of`] reads it.
    pub fn note_on(self, object: &mut impl Typed) {
        if self != Self::of(object) {
            object.set_annotation(EPOCH_ANNOTATION, &self.to_string());
        }
    }

    /// The one that a recovery begins.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    /// The value of the owner record. It is an address, because every resolver can look one up.
    pub fn address(self) -> Ipv4Addr {
        let [high, low] = self.0.to_be_bytes();
        Ipv4Addr::new(OWNER_NETWORK, 0, high, low)
    }

    /// The epoch that an address stands for, if it is an owner record's.
    pub fn from_address(address: IpAddr) -> Option<Self> {
        let IpAddr::V4(address) = address else { return None };
        let [OWNER_NETWORK, 0, high, low] = address.octets() else { return None };
        Some(Self(u16::from_be_bytes([high, low])))
    }
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a control plane knows about its right to act.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Its permit is renewed.
    Confirmed,
    /// It keeps serving, and its permit runs out.
    Unknown,
    /// It is stopped for good.
    Superseded,
}

/// Judges a control plane by the latest epoch that the garden and the owner record tell of, if they answer.
///
/// An earlier epoch proves nothing, since a resolver may still remember it. So no stale answer stops a cluster.
pub fn judge(own: Epoch, in_garden: Option<Epoch>, in_dns: Option<Epoch>) -> Verdict {
    match in_garden.max(in_dns) {
        Some(latest) if latest > own => Verdict::Superseded,
        Some(latest) if latest == own => Verdict::Confirmed,
        _ => Verdict::Unknown,
    }
}
