//! The kinds and types of extension that a Seed or a self-hosted Shoot needs.

use std::{collections::BTreeSet, sync::Arc};

use super::facts::{SeedFacts, ShootFacts};
use crate::{
    resources::gardener::{
        Seed, Shoot,
        installations::{ControllerRegistration, Handled},
        references::Extension,
        seed::{BackupBucket, BackupEntry, Domain},
    },
    rules::garden::secrets::{self, Role},
};

const DNS_RECORD: &str = "DNSRecord";
const EXTENSION: &str = "Extension";
const BACKUP_KINDS: [&str; 2] = ["BackupBucket", "BackupEntry"];
const PROVIDER_KINDS: [&str; 3] = ["ControlPlane", "Infrastructure", "Worker"];

/// A kind and type of resource that some extension on the cluster must handle.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub kind: &'static str,
    pub r#type: String,
}

impl Need {
    /// Whether the registered extension handles this kind and type.
    pub fn is_met_by(&self, registration: &ControllerRegistration) -> bool {
        registration.spec.resources.iter().any(|handled| handled.kind == self.kind && handled.r#type == self.r#type)
    }
}

/// What the Seed itself, its backups and its Shoots need.
pub fn collect(facts: &SeedFacts) -> BTreeSet<Need> {
    collect_beside(facts, &BTreeSet::new())
}

/// Like [`collect`], for a Seed on a self-hosted Shoot. What the Seed needs only for backups is left to that Shoot if
/// it is among `of_shoot`.
pub fn collect_beside(facts: &SeedFacts, of_shoot: &BTreeSet<Need>) -> BTreeSet<Need> {
    let mut needs = Needs::default();
    needs.add_backups(&facts.buckets, &facts.entries, &|bucket| bucket.spec.seed_name == facts.seed.metadata.name);
    needs.0.retain(|need| !of_shoot.contains(need));
    needs.add_seed(facts);
    let default_domains = domains(facts, &facts.seed.spec.dns.defaults, Role::DefaultDomain);
    for shoot in &facts.shoots {
        needs.add_shoot(&facts.registrations, shoot, &default_domains);
    }
    needs.0
}

/// What the control planes on a seed without a gardenlet need. Such a seed runs no extension for its own sake.
pub fn of_control_planes(seed: &Seed, shoots: &[Arc<Shoot>], registrations: &Registrations) -> BTreeSet<Need> {
    let mut needs = Needs::default();
    if let Some(backup) = &seed.spec.backup {
        needs.add_all(&BACKUP_KINDS, &backup.provider);
    }
    if let Some(internal) = &seed.spec.dns.internal {
        needs.add(DNS_RECORD, &internal.r#type);
    }
    for shoot in shoots {
        needs.add_shoot(registrations, shoot, &seed.spec.dns.defaults);
    }
    needs.0
}

/// What a self-hosted Shoot and its backups need. Once it is being deleted, only the backups count.
pub fn collect_self_hosted(facts: &ShootFacts) -> BTreeSet<Need> {
    let mut needs = Needs::default();
    needs.add_backups(&facts.buckets, &facts.entries, &|_| true);
    let shoot = facts.shoot.as_shoot();
    let Some(pool) = facts.shoot.spec.control_plane.as_ref().filter(|_| !shoot.metadata.is_deleting()) else {
        return needs.0;
    };
    needs.add_shoot(&facts.registrations, &shoot, &[]);
    if let Some(backup) = &pool.backup {
        needs.add_all(&BACKUP_KINDS, &backup.provider);
    }
    if let Some(exposure) = &pool.exposure.extension {
        let r#type = if exposure.r#type.is_empty() { &shoot.spec.provider.r#type } else { &exposure.r#type };
        needs.add("SelfHostedShootExposure", r#type);
    }
    needs.0
}

type Registrations = [Arc<ControllerRegistration>];

#[derive(Default)]
struct Needs(BTreeSet<Need>);

impl Needs {
    fn add_backups(
        &mut self,
        buckets: &[Arc<BackupBucket>],
        entries: &[Arc<BackupEntry>],
        is_own: &dyn Fn(&BackupBucket) -> bool,
    ) {
        let buckets_in_use: BTreeSet<&str> = entries.iter().map(|entry| entry.spec.bucket_name.as_str()).collect();
        for bucket in buckets {
            if is_own(bucket) {
                self.add("BackupBucket", &bucket.spec.provider.r#type);
            }
            // After a migration, an entry's bucket is on another seed.
            if buckets_in_use.contains(bucket.metadata.name.as_str()) {
                self.add("BackupEntry", &bucket.spec.provider.r#type);
            }
        }
    }

    fn add_seed(&mut self, facts: &SeedFacts) {
        let seed = &facts.seed;
        if !seed.metadata.is_deleting() {
            self.add_all(&PROVIDER_KINDS, &seed.spec.provider.r#type);
            self.add(DNS_RECORD, &seed.spec.dns.provider.r#type);
            self.add_extensions(&facts.registrations, &seed.spec.extensions, &Handled::is_automatic_for_seeds);
        }
        if !facts.shoots.is_empty() {
            self.add("ControlPlane", &seed.spec.provider.r#type);
            if let Some(backup) = &seed.spec.backup {
                self.add_all(&BACKUP_KINDS, &backup.provider);
            }
            for internal in domains(facts, seed.spec.dns.internal.as_slice(), Role::InternalDomain) {
                self.add(DNS_RECORD, &internal.r#type);
            }
        }
    }

    fn add_shoot(&mut self, registrations: &Registrations, shoot: &Shoot, default_domains: &[Domain]) {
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
        self.add_extensions(registrations, &spec.extensions, &|it| it.is_automatic_for(shoot));
    }

    fn add_extensions(
        &mut self,
        registrations: &Registrations,
        listed: &[Extension],
        is_automatic: &dyn Fn(&Handled) -> bool,
    ) {
        for extension in listed.iter().filter(|extension| !extension.disabled) {
            self.add(EXTENSION, &extension.r#type);
        }
        for handled in registrations.iter().flat_map(|registration| &registration.spec.resources) {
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
            self.0.insert(Need { kind, r#type: r#type.to_owned() });
        }
    }
}

/// The Seed's own domains if it has any, and otherwise those of the Secrets with that role.
fn domains(facts: &SeedFacts, own: &[Domain], role: Role) -> Vec<Domain> {
    if !own.is_empty() {
        return own.to_vec();
    }
    let with_role = facts.domain_secrets.iter().filter(|secret| secrets::role(&secret.metadata) == Some(role));
    with_role.filter_map(|secret| secrets::domain(&secret.metadata)).collect()
}

/// Whether a change of a Shoot may change what its seeds need. It compares all that `add_shoot` reads.
pub fn may_differ(old: &Shoot, new: &Shoot) -> bool {
    fn inputs(shoot: &Shoot) -> impl PartialEq {
        let spec = &shoot.spec;
        let pools: Vec<_> = spec.provider.workers.iter().map(|pool| (&pool.machine.image.name, &pool.cri)).collect();
        let seeds = (&spec.seed_name, &shoot.status.seed_name);
        (seeds, &spec.provider.r#type, pools, &spec.networking, &spec.dns, &spec.extensions)
    }
    inputs(old) != inputs(new)
}
