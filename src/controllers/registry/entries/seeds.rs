//! The controllers that work on seeds.

use super::defaults::{ON_SEEDS, on_seeds};
use crate::{
    controllers::{
        backup, cluster_status, mcm,
        registry::{
            entry::{Entry, Place, QueueSpec, Requirement},
            features::{
                BACKUP_AGE, BACKUPS, DEPLOY_MCM, EVENTS, EXTENSION_KINDS, MACHINES, MANAGE, MANAGE_AND_LIST,
                MANAGED_SEEDS, SCALE_MCM, SEED_LEASES,
            },
            rights::{
                ADMISSION, APPS, COORDINATION, DRUID, EXTENSIONS, Feature, GARDENER, KKP, KUBERNETES, MCM,
                POLICY_KINDS, RBAC, Right,
                Verb::{Bind, Create, Delete, Escalate, Get, List, Patch},
                allow, cache, cache_only,
            },
        },
        seed, shoot, worker, worker_state,
    },
    resources::{gardener::SEED_LEASE_NAMESPACE, kubernetes::DEFAULT_NAMESPACE},
    rules::{fencing, ownership::GardenletJob},
};

/// What a backup is made of.
const SAVED_OBJECTS: &[Right] = &[
    cache(KUBERNETES, &["secrets"]),
    cache(EXTENSIONS, &["backupentries", "workers"]),
    cache(EXTENSIONS, EXTENSION_KINDS),
    MACHINES,
    allow(&[Get], KUBERNETES, &["configmaps"]),
];

pub const MCM_SCALER: Entry = Entry {
    feature: Feature {
        name: "mcm",
        help: "Scales each Shoot's machine-controller-manager",
        includes: &[&SCALE_MCM],
        garden: &[cache(GARDENER, &["shoots"]), SEED_LEASES, EVENTS],
        seed: &[cache(APPS, &["deployments"]), cache(MCM, &["machinedeployments"]), cache(EXTENSIONS, &["workers"])],
    },
    queues: &[on_seeds("mcm", mcm::controller)],
    job: Some(GardenletJob::Mcm),
    ..ON_SEEDS
};

pub const WORKER: Entry = Entry {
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
};

pub const WORKER_STATE: Entry = Entry {
    feature: Feature {
        name: "worker-state",
        help: "Keeps the state of machines in each Worker's status",
        includes: &[],
        garden: &[cache(GARDENER, &["shoots", "seeds"]), SEED_LEASES],
        seed: &[cache(EXTENSIONS, &["workers"]), MACHINES, EVENTS, allow(&[Patch], EXTENSIONS, &["workers/status"])],
    },
    queues: &[on_seeds("workerState", worker_state::controller)],
    requires: Some(Requirement::WorkerType),
    ..ON_SEEDS
};

pub const SEED: Entry = Entry {
    feature: Feature {
        name: "seed",
        help: "Prepares a seed for complete control planes, in place of a gardenlet. It makes Espalier its administrator",
        includes: &[],
        garden: &[
            cache(GARDENER, &["shoots", "seeds", "controllerregistrations", "backupbuckets", "backupentries"]),
            SEED_LEASES,
            EVENTS,
            allow(&[Patch], GARDENER, &["seeds/status", "backupbuckets/status", "backupentries/status"]),
        ],
        seed: &[
            cache(KUBERNETES, &["namespaces"]),
            cache(APPS, &["deployments"]),
            cache(EXTENSIONS, &["backupbuckets", "backupentries"]),
            cache("discovery.k8s.io", &["endpointslices"]).within(DEFAULT_NAMESPACE),
            allow(&[List], COORDINATION, &["leases"]),
            allow(&[Create, Patch], KUBERNETES, &["namespaces"]),
            allow(&[Get, Create, Patch], "apiextensions.k8s.io", &["customresourcedefinitions"]),
            allow(&[Get, Create], "scheduling.k8s.io", &["priorityclasses"]),
            allow(MANAGE_AND_LIST, "networking.k8s.io", &["networkpolicies"]),
            allow(MANAGE_AND_LIST, KUBERNETES, &["serviceaccounts", "secrets", "services"]),
            allow(MANAGE_AND_LIST, APPS, &["deployments"]),
            allow(MANAGE_AND_LIST, "policy", &["poddisruptionbudgets"]),
            allow(MANAGE_AND_LIST, RBAC, &["clusterroles", "clusterrolebindings"]),
            allow(&[Bind, Escalate], RBAC, &["clusterroles"]),
            allow(MANAGE_AND_LIST, ADMISSION, &["mutatingwebhookconfigurations", "validatingwebhookconfigurations"]),
        ],
    },
    queues: &[
        on_seeds("seedPreparation", seed::preparation),
        on_seeds("seedPreparation", seed::extensions),
        on_seeds("seedPreparation", seed::policies),
        on_seeds("seedPreparation", seed::buckets),
        on_seeds("seedPreparation", seed::entries),
    ],
    job: Some(GardenletJob::Shoot),
    ..ON_SEEDS
};

pub const SHOOT: Entry = Entry {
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
            allow(MANAGE, KUBERNETES, &["secrets"]),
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
            cache_only(EXTENSIONS, &["extensions", "infrastructures", "networks", "operatingsystemconfigs", "workers"]),
            allow(MANAGE, KUBERNETES, &["namespaces"]),
            allow(&[Get, Create, Patch], KUBERNETES, &["configmaps"]),
            allow(&[List], KUBERNETES, &["pods"]),
            allow(&[Bind], RBAC, &["roles"]).named(&["cluster-autoscaler", "gardener-resource-manager"]),
            allow(&[Get, Create], RBAC, &["clusterroles", "clusterrolebindings"]),
            allow(MANAGE, DRUID, &["etcds", "etcdopstasks", "etcdcopybackupstasks"]),
            allow(&[Get, Create, Patch], EXTENSIONS, &["backupbuckets"]),
            allow(MANAGE_AND_LIST, EXTENSIONS, &["backupentries", "clusters", "workers"]),
            allow(MANAGE_AND_LIST, EXTENSIONS, EXTENSION_KINDS),
            allow(&[Patch], EXTENSIONS, &["backupentries/status", "containerruntimes/status", "controlplanes/status"]),
            allow(&[Patch], EXTENSIONS, &["dnsrecords/status", "extensions/status", "infrastructures/status"]),
            allow(&[Patch], EXTENSIONS, &["networks/status", "operatingsystemconfigs/status", "workers/status"]),
            allow(&[Get, List, Patch], MCM, &["machineclasses", "machinedeployments", "machinesets", "machines"]),
            allow(&[Create], ADMISSION, POLICY_KINDS),
            allow(&[Get, Patch], ADMISSION, POLICY_KINDS).named(&[fencing::policy::NAME]),
            // Only as a dry run, which shows whether that policy is enforced.
            allow(&[Create], COORDINATION, &["leases"]),
        ],
    },
    queues: &[
        on_seeds("shoot", shoot::controller),
        // The heartbeat would always differ from that of the gardenlet beside it.
        QueueSpec { runs_in_shadow: false, ..on_seeds("shoot", shoot::lease) },
        QueueSpec {
            config_key: "shoot",
            place: Place::EachSeedUnelected(shoot::fence),
            runs_in_shadow: false,
            waits_for_rights: false,
        },
    ],
    job: Some(GardenletJob::Shoot),
    ..ON_SEEDS
};

pub const SHOOT_CARE: Entry = Entry {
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
            allow(&[List], "resources.gardener.cloud", &["managedresources"]),
        ],
    },
    queues: &[on_seeds("shootCare", shoot::care)],
    ..ON_SEEDS
};

pub const SHOOT_STATE: Entry = Entry {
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
};

pub const SHOOT_ARCHIVE: Entry = Entry {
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
};

pub const CLUSTER_STATUS: Entry = Entry {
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
        waits_for_rights: false,
    }],
    ..ON_SEEDS
};
