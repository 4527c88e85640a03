//! Divides all addresses into those that a control plane may reach as public, as private, or not at all.

use ipnet::IpNet;
use k8s_openapi::api::networking::v1::IPBlock;

use crate::{
    error::{Error, Result},
    resources::full::gardener::seed::SeedNetworks,
};

const EVERYTHING: [&str; 2] = ["0.0.0.0/0", "::/0"];
const PRIVATE: [&str; 5] = ["10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"];
/// A cloud's metadata service is there, and hands out the credentials of the seed's nodes.
const LINK_LOCAL: [&str; 2] = ["169.254.0.0/16", "fe80::/10"];

/// The ranges that a seed's policies treat specially.
#[derive(Clone, Debug)]
pub struct Networks {
    /// Those of its nodes, Pods and Services.
    own: Vec<IpNet>,
    blocked: Vec<IpNet>,
}

impl Networks {
    /// Reads a Seed's `spec.networks`. To skip a range that cannot be read would open it.
    pub fn of(spec: &SeedNetworks) -> Result<Self> {
        let read = |range: &String| {
            let invalid =
                |_| Error::invalid("spec.networks", format!("has {range:.60?}, which is no range such as 10.0.0.0/16"));
            range.parse::<IpNet>().map(|range| range.trunc()).map_err(invalid)
        };
        let own = [&spec.nodes, &spec.pods, &spec.services].into_iter().flatten().map(read).collect::<Result<_>>()?;
        let named = spec.block_cidrs.iter().map(read);
        Ok(Self { own, blocked: named.chain(fixed(&LINK_LOCAL).map(Ok)).collect::<Result<_>>()? })
    }

    /// The internet.
    pub fn public(&self) -> Vec<IPBlock> {
        blocks(fixed(&EVERYTHING), &self.closed().chain(fixed(&PRIVATE)).collect::<Vec<_>>())
    }

    /// The private ranges around the seed.
    pub fn private(&self) -> Vec<IPBlock> {
        blocks(fixed(&PRIVATE), &self.closed().collect::<Vec<_>>())
    }

    /// What only a Pod with a label of its own may reach.
    pub fn blocked(&self) -> Vec<IPBlock> {
        blocks(self.blocked.iter().copied(), &[])
    }

    fn closed(&self) -> impl Iterator<Item = IpNet> {
        self.own.iter().chain(&self.blocked).copied()
    }
}

fn fixed(ranges: &'static [&str]) -> impl Iterator<Item = IpNet> {
    ranges.iter().filter_map(|range| range.parse().ok())
}

/// The API server accepts only an exception that is a strict part of its block.
fn blocks(ranges: impl Iterator<Item = IpNet>, excepted: &[IpNet]) -> Vec<IPBlock> {
    let block = |range: IpNet| {
        let except: Vec<_> = excepted.iter().filter(|part| range.contains(*part)).map(ToString::to_string).collect();
        IPBlock { cidr: range.to_string(), except: (!except.is_empty()).then_some(except) }
    };
    ranges.filter(|range| !excepted.iter().any(|whole| whole.contains(range))).map(block).collect()
}

#[cfg(test)]
mod tests {
    use std::net::{IpAddr, Ipv4Addr};

    use super::*;

    fn admits(blocks: &[IPBlock], address: IpAddr) -> bool {
        let has = |range: &String| range.parse::<IpNet>().unwrap().contains(&address);
        blocks.iter().any(|block| has(&block.cidr) && !block.except.iter().flatten().any(has))
    }

    #[test]
    fn an_address_is_open_exactly_once_unless_it_is_the_seeds_or_blocked() {
        let mut random = fastrand::Rng::with_seed(19);
        let near = |random: &mut fastrand::Rng| {
            let [first, second] =
                random.choice([[10, 0], [10, 128], [100, 64], [172, 16], [169, 254], [8, 8]]).unwrap();
            IpAddr::from(Ipv4Addr::new(first, second, random.u8(..2), random.u8(..)))
        };
        for _ in 0..300 {
            let ranges = [(); 3].map(|()| IpNet::new(near(&mut random), random.u8(6..=32)).unwrap());
            let [pods, nodes, blocked] = ranges.map(|range| range.to_string());
            let spec =
                SeedNetworks { pods: Some(pods), nodes: Some(nodes), services: None, block_cidrs: vec![blocked] };
            let networks = Networks::of(&spec).unwrap();
            let (public, private) = (networks.public(), networks.private());
            for block in public.iter().chain(&private) {
                assert!(block.except.iter().flatten().all(|part| *part != block.cidr), "{block:?}");
            }
            for address in [(); 20].map(|()| near(&mut random)) {
                let is_closed = ranges.into_iter().chain(fixed(&LINK_LOCAL)).any(|range| range.contains(&address));
                let ways = usize::from(admits(&public, address)) + usize::from(admits(&private, address));
                assert_eq!(ways, usize::from(!is_closed), "{address} in {spec:?}");
            }
        }
    }

    #[test]
    fn a_range_that_cannot_be_read_is_an_error() {
        let spec = SeedNetworks { block_cidrs: vec!["169.254.169.254".into()], ..SeedNetworks::default() };
        assert!(Networks::of(&spec).unwrap_err().to_string().contains("169.254.169.254"));
    }
}
