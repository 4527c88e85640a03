//! The kinds and types of extension that a Seed needs.

use std::collections::BTreeSet;

use super::Facts;
use crate::{
    resources::gardener::{
        Shoot,
        installations::{Extension, Handled},
        seed::Domain,
    },
    rules::garden::secrets::{self, DEFAULT_DOMAIN, INTERNAL_DOMAIN},
};

const DNS_RECORD: &str = "DNSRecord";
const EXTENSION: &str = "Extension";
const PROVIDER_KINDS: [&str; 3] = ["ControlPlane", "Infrastructure", "Worker"];

/// Pairs of kind and type.
#[derive(Debug, Default)]
pub struct Needs(pub BTreeSet<(&'static str, String)>);

impl Needs {
    pub fn of(facts: &Facts) -> Self {
        let (mut needs, seed) = (Self::default(), &facts.seed);
        for bucket in facts.buckets.iter().filter(|bucket| bucket.spec.seed_name == seed.metadata.name) {
            needs.add("BackupBucket", &bucket.spec.provider.r#type);
        }
        // After a migration, an entry's bucket is on another seed.
        let buckets_in_use: BTreeSet<&str> =
            facts.entries.iter().map(|entry| entry.spec.bucket_name.as_str()).collect();
        for bucket in facts.buckets.iter().filter(|bucket| buckets_in_use.contains(bucket.metadata.name.as_str())) {
            needs.add("BackupEntry", &bucket.spec.provider.r#type);
        }
        if !seed.metadata.is_deleting() {
            needs.add_all(&PROVIDER_KINDS, &seed.spec.provider.r#type);
            needs.add(DNS_RECORD, &seed.spec.dns.provider.r#type);
            needs.add_extensions(facts, &seed.spec.extensions, |it| it.auto_enable.iter().any(|on| on == "seed"));
        }
        if !facts.shoots.is_empty() {
            needs.add("ControlPlane", &seed.spec.provider.r#type);
            needs.add_all(&["BackupBucket", "BackupEntry"], seed.spec.backup.as_ref().map_or("", |it| &it.provider));
            for internal in domains(facts, seed.spec.dns.internal.as_slice(), INTERNAL_DOMAIN) {
                needs.add(DNS_RECORD, &internal.r#type);
            }
        }
        let default_domains = domains(facts, &seed.spec.dns.defaults, DEFAULT_DOMAIN);
        for shoot in &facts.shoots {
            needs.add_shoot(facts, shoot, &default_domains);
        }
        needs
    }

    fn add_shoot(&mut self, facts: &Facts, shoot: &Shoot, default_domains: &[Domain]) {
        let spec = &shoot.spec;
        if !shoot.is_workerless() {
            self.add_all(&PROVIDER_KINDS, &spec.provider.r#type);
            self.add("Network", &spec.networking.r#type);
        }
        for pool in &spec.provider.workers {
            self.add("OperatingSystemConfig", &pool.machine.image.name);
            for runtime in &pool.cri.container_runtimes {
                self.add("ContainerRuntime", &runtime.r#type);
            }
        }
        for provider in spec.dns.providers.iter().filter(|provider| provider.primary) {
            self.add(DNS_RECORD, &provider.r#type);
        }
        let contains_shoot =
            |it: &&Domain| spec.dns.domain.strip_suffix(&it.domain).is_some_and(|own| own.ends_with('.'));
        for default in default_domains.iter().filter(contains_shoot) {
            self.add(DNS_RECORD, &default.r#type);
        }
        self.add_extensions(facts, &spec.extensions, |it| it.is_automatic_for(shoot));
    }

    fn add_extensions(&mut self, facts: &Facts, listed: &[Extension], is_automatic: impl Fn(&Handled) -> bool) {
        for extension in listed.iter().filter(|extension| !extension.disabled) {
            self.add(EXTENSION, &extension.r#type);
        }
        for handled in facts.registrations.iter().flat_map(|registration| &registration.spec.resources) {
            if handled.kind == EXTENSION
                && is_automatic(handled)
                && !listed.iter().any(|it| it.r#type == handled.r#type)
            {
                self.add(EXTENSION, &handled.r#type);
            }
        }
    }

    fn add_all(&mut self, kinds: &[&'static str], r#type: &str) {
        for kind in kinds {
            self.add(kind, r#type);
        }
    }

    fn add(&mut self, kind: &'static str, r#type: &str) {
        if !r#type.is_empty() && (kind, r#type) != (DNS_RECORD, "unmanaged") {
            self.0.insert((kind, r#type.to_owned()));
        }
    }
}

/// The Seed's own if it has any, and otherwise those of the Secrets with that role.
fn domains(facts: &Facts, own: &[Domain], role: &str) -> Vec<Domain> {
    if !own.is_empty() {
        return own.to_vec();
    }
    let with_role = facts.domain_secrets.iter().filter(|secret| secrets::role(&secret.metadata) == Some(role));
    with_role.filter_map(|secret| secrets::domain(&secret.metadata)).collect()
}

/// Whether a change of a Shoot is one that `add_shoot` cannot see.
pub fn are_the_same(old: &Shoot, new: &Shoot) -> bool {
    fn inputs(shoot: &Shoot) -> impl PartialEq {
        let spec = &shoot.spec;
        let pools: Vec<_> = spec.provider.workers.iter().map(|pool| (&pool.machine.image.name, &pool.cri)).collect();
        let seeds = (&spec.seed_name, &shoot.status.seed_name);
        (seeds, &spec.provider.r#type, pools, &spec.networking, &spec.dns, &spec.extensions)
    }
    let [old, new] = [old, new].map(inputs);
    old == new
}
