//! Every controller, with what it watches, may do and needs.

use std::sync::Arc;

use super::{
    entry::{Entry, Place, QueueSpec, Requirement},
    features::{
        BACKUP_AGE, BACKUPS, DEPLOY_MCM, EVENTS, EXTENSION_KINDS, MACHINES, MANAGE, MANAGE_AND_LIST, MANAGED_SEEDS,
        SCALE_MCM, SEED_LEASES, START_UP,
    },
    rights::{
        APPS, CERTIFICATES, COORDINATION, DRUID, EXTENSIONS, Feature, GARDENER, KKP, KUBERNETES, MCM, RBAC, Right,
        SECURITY,
        Verb::{Approve, Bind, Create, Delete, Escalate, Get, List, Patch},
        allow, cache, cache_only,
    },
};
use crate::{
    controllers::{
        backup, cluster_status, controller::Controller, garden, mcm, scope::Scope, shoot, worker, worker_state,
    },
    operations::garden::Garden,
    resources::gardener::{GARDEN_NAMESPACE, SEED_LEASE_NAMESPACE},
    rules::ownership::GardenletJob,
};

/// The name that stands for every entry that is `in_group`.
pub const GROUP: &str = "garden";

/// The entries that these names stand for, in the registry's order.
pub fn select(names: &[String]) -> Vec<&'static Entry> {
    let is_named = |entry: &&Entry| names.iter().any(|name| name == entry.name() || (entry.in_group && name == GROUP));
    ENTRIES.iter().filter(is_named).collect()
}

/// The defaults of a controller that works on seeds.
const ON_SEEDS: Entry = Entry {
    feature: Feature { name: "", help: "", includes: &[], garden: &[], seed: &[] },
    queues: &[],
    in_group: false,
    requires: None,
    job: None,
    accompanies: None,
};

/// The defaults of a controller that does a job of Gardener's manager.
const IN_GARDEN: Entry =
    Entry { feature: Feature { includes: &[&START_UP], ..ON_SEEDS.feature }, in_group: true, ..ON_SEEDS };

const fn on_seeds(config_key: &'static str, build: fn(&Arc<Scope>) -> Controller) -> QueueSpec {
    QueueSpec { config_key, place: Place::EachSeed(build), runs_in_shadow: true }
}

const fn in_garden(config_key: &'static str, build: fn(&Arc<Garden>) -> Controller) -> QueueSpec {
    QueueSpec { config_key, place: Place::Garden(build), runs_in_shadow: true }
}

/// What a backup is made of.
const SAVED_OBJECTS: &[Right] = &[
    cache(KUBERNETES, &["secrets"]),
    cache(EXTENSIONS, &["backupentries", "workers"]),
    cache(EXTENSIONS, EXTENSION_KINDS),
    MACHINES,
    allow(&[Get], KUBERNETES, &["configmaps"]),
];

/// All controllers, in the order in which help and docs list them.
pub static ENTRIES: &[Entry] = &[
    Entry {
        feature: Feature {
            name: "mcm",
            help: "Scales each Shoot's machine-controller-manager",
            includes: &[&SCALE_MCM],
            garden: &[cache(GARDENER, &["shoots"]), SEED_LEASES, EVENTS],
            seed: &[
                cache(APPS, &["deployments"]),
                cache(MCM, &["machinedeployments"]),
                cache(EXTENSIONS, &["workers"]),
            ],
        },
        queues: &[on_seeds("mcm", mcm::controller)],
        job: Some(GardenletJob::Mcm),
        ..ON_SEEDS
    },
    Entry {
        feature: Feature {
            name: "worker",
            help: "Turns Workers into machines",
            includes: &[],
            garden: &[allow(&[Get], GARDENER, &["shootstates"])],
            seed: &[
                cache(EXTENSIONS, &["workers", "clusters"]),
                cache(MCM, &["machinedeployments", "machinesets"]),
                EVENTS,
                allow(&[Patch], EXTENSIONS, &["workers", "workers/status"]),
                allow(&[Patch], APPS, &["deployments/scale"]),
                allow(MANAGE_AND_LIST, KUBERNETES, &["secrets"]),
                allow(MANAGE_AND_LIST, MCM, &["machineclasses"]),
                allow(&[Create, Patch, Delete], MCM, &["machinedeployments", "machines"]),
                allow(&[Create, Delete], MCM, &["machinesets"]),
            ],
        },
        queues: &[on_seeds("worker", worker::controller)],
        requires: Some(Requirement::WorkerType),
        ..ON_SEEDS
    },
    Entry {
        feature: Feature {
            name: "worker-state",
            help: "Keeps the state of machines in each Worker's status",
            includes: &[],
            garden: &[cache(GARDENER, &["shoots", "seeds"]), SEED_LEASES],
            seed: &[
                cache(EXTENSIONS, &["workers"]),
                MACHINES,
                EVENTS,
                allow(&[Patch], EXTENSIONS, &["workers/status"]),
            ],
        },
        queues: &[on_seeds("workerState", worker_state::controller)],
        requires: Some(Requirement::WorkerType),
        ..ON_SEEDS
    },
    Entry {
        feature: Feature {
            name: "shoot",
            help: "Creates, updates, moves and deletes control planes, in place of a gardenlet",
            includes: &[&DEPLOY_MCM, &SCALE_MCM, &BACKUPS],
            garden: &[
                cache(GARDENER, &["shoots", "seeds", "projects", "controllerregistrations"]),
                SEED_LEASES,
                EVENTS,
                allow(&[Create, Patch], COORDINATION, &["leases"]).within(SEED_LEASE_NAMESPACE),
                allow(&[Patch], GARDENER, &["shoots", "shoots/status", "seeds/status"]),
                allow(&[Get, Create, Patch], GARDENER, &["backupbuckets"]),
                allow(MANAGE, GARDENER, &["backupentries", "internalsecrets", "shootstates"]),
                allow(MANAGE, KUBERNETES, &["configmaps"]),
                allow(&[Get], KUBERNETES, &["secrets"]),
                allow(&[List], "operations.gardener.cloud", &["bastions"]),
            ],
            seed: &[
                cache_only(KUBERNETES, &["namespaces", "services"]),
                cache_only(APPS, &["deployments"]),
                cache_only(DRUID, &["etcds", "etcdopstasks", "etcdcopybackupstasks"]),
                cache_only(
                    EXTENSIONS,
                    &["backupbuckets", "backupentries", "containerruntimes", "controlplanes", "dnsrecords"],
                ),
                cache_only(
                    EXTENSIONS,
                    &["extensions", "infrastructures", "networks", "operatingsystemconfigs", "workers"],
                ),
                allow(MANAGE, KUBERNETES, &["namespaces"]),
                allow(&[Get, Create, Patch], KUBERNETES, &["configmaps"]),
                allow(&[List], KUBERNETES, &["pods"]),
                allow(MANAGE, DRUID, &["etcds", "etcdopstasks", "etcdcopybackupstasks"]),
                allow(&[Get, Create, Patch], EXTENSIONS, &["backupbuckets"]),
                allow(MANAGE_AND_LIST, EXTENSIONS, &["backupentries", "clusters", "workers"]),
                allow(MANAGE_AND_LIST, EXTENSIONS, EXTENSION_KINDS),
                allow(
                    &[Patch],
                    EXTENSIONS,
                    &["backupentries/status", "containerruntimes/status", "controlplanes/status"],
                ),
                allow(&[Patch], EXTENSIONS, &["dnsrecords/status", "extensions/status", "infrastructures/status"]),
                allow(&[Patch], EXTENSIONS, &["networks/status", "operatingsystemconfigs/status", "workers/status"]),
                allow(&[Get, List, Patch], MCM, &["machineclasses", "machinedeployments", "machinesets", "machines"]),
            ],
        },
        queues: &[
            on_seeds("shoot", shoot::controller),
            // The heartbeat would always differ from that of the gardenlet beside it.
            QueueSpec { runs_in_shadow: false, ..on_seeds("shoot", shoot::lease) },
        ],
        job: Some(GardenletJob::Shoot),
        ..ON_SEEDS
    },
    Entry {
        feature: Feature {
            name: "shoot-care",
            help: "Checks each Shoot's health, and writes its conditions",
            includes: &[],
            garden: &[
                cache(GARDENER, &["shoots", "controllerregistrations"]),
                SEED_LEASES,
                EVENTS,
                allow(&[Patch], GARDENER, &["shoots/status"]),
            ],
            seed: &[
                allow(&[Get, List], KUBERNETES, &["secrets"]),
                allow(&[Get], KUBERNETES, &["services"]),
                allow(&[List], COORDINATION, &["leases"]),
                allow(&[List], DRUID, &["etcds"]),
            ],
        },
        queues: &[on_seeds("shootCare", shoot::care)],
        ..ON_SEEDS
    },
    Entry {
        feature: Feature {
            name: "shoot-state",
            help: "Backs each Shoot up into its ShootState",
            includes: &[&BACKUPS, &BACKUP_AGE],
            garden: &[cache(GARDENER, &["shoots", "shootstates"]), SEED_LEASES, MANAGED_SEEDS, EVENTS],
            seed: SAVED_OBJECTS,
        },
        queues: &[on_seeds("shootState", backup::shoot_state)],
        job: Some(GardenletJob::ShootState),
        ..ON_SEEDS
    },
    Entry {
        feature: Feature {
            name: "shoot-archive",
            help: "Keeps each version of a Shoot's backup in the history",
            includes: &[],
            garden: &[cache(GARDENER, &["shoots"]), EVENTS],
            seed: SAVED_OBJECTS,
        },
        queues: &[on_seeds("shootArchive", backup::shoot_archive)],
        requires: Some(Requirement::History),
        accompanies: Some(GardenletJob::ShootState),
        ..ON_SEEDS
    },
    Entry {
        feature: Feature {
            name: "cluster-status",
            help: "Derives the status of each KKP Cluster",
            includes: &[],
            garden: &[cache(KKP, &["kubermaticconfigurations"])],
            seed: &[
                cache(KKP, &["clusters"]),
                cache(APPS, &["deployments", "statefulsets"]),
                EVENTS,
                allow(&[Patch], KKP, &["clusters/status"]),
            ],
        },
        queues: &[QueueSpec {
            config_key: "clusterStatus",
            place: Place::EachSeedCluster(cluster_status::controller),
            runs_in_shadow: true,
        }],
        ..ON_SEEDS
    },
    Entry {
        feature: Feature {
            name: "cloudprofile",
            help: "Protects CloudProfiles that are in use, and classifies their versions",
            garden: &[
                cache(GARDENER, &["cloudprofiles", "namespacedcloudprofiles", "shoots"]),
                allow(&[Patch], GARDENER, &["cloudprofiles", "cloudprofiles/status"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("cloudProfile", garden::cloud_profile::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "controllerregistration",
            help: "Installs the extensions that each Seed needs",
            garden: &[
                cache(GARDENER, &["controllerregistrations", "controllerdeployments", "controllerinstallations"]),
                cache(GARDENER, &["seeds", "shoots", "backupbuckets", "backupentries"]),
                cache(KUBERNETES, &["secrets"]),
                cache(KUBERNETES, &["configmaps"]).within(GARDEN_NAMESPACE),
                allow(&[Create, Patch, Delete], GARDENER, &["controllerinstallations"]),
                allow(&[Patch], GARDENER, &["controllerregistrations", "seeds", "shoots"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[
            in_garden("controllerRegistration", garden::controller_registration::controller),
            in_garden("controllerRegistration", garden::controller_registration::registration_finalizer),
            in_garden("controllerRegistration", garden::controller_registration::seed_finalizer),
            in_garden("controllerRegistration", garden::controller_registration::shoot_finalizer),
        ],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "credentialsbinding",
            help: "Protects and labels CredentialsBindings and what they name",
            garden: &[
                cache(SECURITY, &["credentialsbindings", "workloadidentities"]),
                cache(GARDENER, &["internalsecrets", "quotas", "shoots"]),
                cache(KUBERNETES, &["secrets"]),
                allow(&[Patch], SECURITY, &["credentialsbindings", "workloadidentities"]),
                allow(&[Patch], GARDENER, &["internalsecrets", "quotas"]),
                allow(&[Patch], KUBERNETES, &["secrets"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("credentialsBinding", garden::credentials_binding::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "csr",
            help: "Approves the requests for gardenlets' certificates",
            garden: &[
                cache(CERTIFICATES, &["certificatesigningrequests"]),
                allow(&[Patch], CERTIFICATES, &["certificatesigningrequests/approval"]),
                allow(&[Approve], CERTIFICATES, &["signers"]).named(&["kubernetes.io/kube-apiserver-client"]),
                allow(&[Get], KUBERNETES, &["secrets"]).within("kube-system"),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("certificateSigningRequest", garden::csr::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "plant",
            help: "Checks the health of outside clusters",
            garden: &[
                cache(GARDENER, &["plants"]),
                cache(KUBERNETES, &["secrets"]),
                allow(&[Patch], GARDENER, &["plants", "plants/status"]),
                allow(&[Patch], KUBERNETES, &["secrets"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("plant", garden::plant::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "project",
            help: "Keeps each Project's namespace, RBAC and ResourceQuota",
            garden: &[
                cache(GARDENER, &["projects", "shoots"]),
                cache(KUBERNETES, &["namespaces"]),
                cache(RBAC, &["clusterroles", "clusterrolebindings", "rolebindings"]),
                allow(&[Patch], GARDENER, &["projects", "projects/status"]),
                allow(&[Create, Patch, Delete], KUBERNETES, &["namespaces"]),
                allow(&[Get, Create, Patch], KUBERNETES, &["resourcequotas"]),
                allow(&[Create, Patch, Delete], RBAC, &["clusterroles", "rolebindings"]),
                allow(&[Create, Patch], RBAC, &["clusterrolebindings"]),
                allow(&[Bind, Escalate], RBAC, &["clusterroles"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("project", garden::project::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "project-activity",
            help: "Notes when each Project was last active",
            garden: &[
                cache(GARDENER, &["projects", "shoots", "backupentries", "quotas"]),
                cache_only(GARDENER, &["internalsecrets"]),
                cache_only(KUBERNETES, &["secrets"]),
                allow(&[Patch], GARDENER, &["projects/status"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("project", garden::project_activity::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "quota",
            help: "Protects Quotas that are in use",
            garden: &[
                cache(GARDENER, &["quotas", "secretbindings"]),
                cache(SECURITY, &["credentialsbindings"]),
                allow(&[Patch], GARDENER, &["quotas"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("quota", garden::quota::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "secretbinding",
            help: "Protects and labels SecretBindings and what they name",
            garden: &[
                cache(GARDENER, &["secretbindings", "quotas", "shoots"]),
                cache(KUBERNETES, &["secrets"]),
                allow(&[Patch], GARDENER, &["secretbindings", "quotas"]),
                allow(&[Patch], KUBERNETES, &["secrets"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("secretBinding", garden::secret_binding::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "seed-extensions",
            help: "Writes each Seed's condition ExtensionsReady",
            garden: &[
                cache(GARDENER, &["seeds", "controllerinstallations"]),
                allow(&[Patch], GARDENER, &["seeds/status"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("seedExtensionsCheck", garden::seed_extensions::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "seed-lifecycle",
            help: "Marks the Seeds and Shoots of silent gardenlets, and checks BackupBuckets",
            garden: &[
                cache(GARDENER, &["seeds", "shoots", "backupbuckets"]),
                SEED_LEASES,
                MANAGED_SEEDS,
                allow(&[Patch], GARDENER, &["seeds/status", "shoots/status"]),
                allow(&[Patch], "seedmanagement.gardener.cloud", &["managedseeds"]).within(GARDEN_NAMESPACE),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[
            in_garden("seed", garden::seed_lifecycle::controller),
            in_garden("seedBackupBucketsCheck", garden::seed_lifecycle::backup_buckets),
        ],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "seed-secrets",
            help: "Copies the garden's shared Secrets into each Seed's namespace",
            garden: &[
                cache(GARDENER, &["seeds"]),
                cache(KUBERNETES, &["namespaces", "secrets"]),
                allow(&[Create, Patch], KUBERNETES, &["namespaces"]),
                allow(&[Create, Patch, Delete], KUBERNETES, &["secrets"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("seedSecrets", garden::seed_secrets::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "shoot-hibernation",
            help: "Hibernates and wakes Shoots by their schedules",
            garden: &[cache(GARDENER, &["shoots"]), allow(&[Patch], GARDENER, &["shoots", "shoots/status"])],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("shootHibernation", garden::shoot_hibernation::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "shoot-maintenance",
            help: "Updates the versions of Shoots in their maintenance windows",
            garden: &[
                cache(GARDENER, &["shoots", "cloudprofiles", "namespacedcloudprofiles"]),
                allow(&[Patch], GARDENER, &["shoots", "shoots/status"]),
                allow(&[Create], SECURITY, &["credentialsbindings"]),
                // Gardener admits a new binding only from someone who may read what it names.
                allow(&[Get], KUBERNETES, &["secrets"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("shootMaintenance", garden::shoot_maintenance::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "shoot-retry",
            help: "Retries Shoots that have failed at a cloud's rate limit",
            garden: &[cache(GARDENER, &["shoots"]), allow(&[Patch], GARDENER, &["shoots"])],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("shootRetry", garden::shoot_retry::controller)],
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "shoot-status-label",
            help: "Labels each Shoot with its health",
            garden: &[cache(GARDENER, &["shoots"]), allow(&[Patch], GARDENER, &["shoots"])],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("shootStatusLabel", garden::shoot_status_label::controller)],
        ..IN_GARDEN
    },
    // These two delete users' things, so they must be named.
    Entry {
        feature: Feature {
            name: "project-stale",
            help: "Marks unused Projects as stale, and later deletes them",
            garden: &[
                cache(GARDENER, &["projects", "shoots", "backupentries", "plants", "secretbindings"]),
                cache(SECURITY, &["credentialsbindings"]),
                cache(KUBERNETES, &["namespaces"]),
                allow(&[Patch, Delete], GARDENER, &["projects"]),
                allow(&[Patch], GARDENER, &["projects/status"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("project", garden::project_stale::controller)],
        in_group: false,
        ..IN_GARDEN
    },
    Entry {
        feature: Feature {
            name: "shoot-quota",
            help: "Deletes Shoots that have outlived their Quotas",
            garden: &[
                cache(GARDENER, &["shoots", "quotas", "secretbindings"]),
                cache(SECURITY, &["credentialsbindings"]),
                allow(&[Patch, Delete], GARDENER, &["shoots"]),
            ],
            ..IN_GARDEN.feature
        },
        queues: &[in_garden("shootQuota", garden::shoot_quota::controller)],
        in_group: false,
        ..IN_GARDEN
    },
];
