//! The garden's controllers for Projects, credentials, Seeds and Shoots' schedules.

use super::defaults::{IN_GARDEN, from_the_start, in_garden};
use crate::{
    controllers::{
        garden,
        registry::{
            entry::Entry,
            features::{MANAGED_SEEDS, SEED_LEASES},
            rights::{
                CERTIFICATES, Feature, GARDENER, KUBERNETES, RBAC, SECURITY,
                Verb::{Approve, Bind, Create, Delete, Escalate, Get, Patch, Update},
                allow, cache, cache_only,
            },
        },
    },
    resources::gardener::GARDEN_NAMESPACE,
};

pub const CLOUDPROFILE: Entry = Entry {
    feature: Feature {
        name: "cloudprofile",
        help: "Protects CloudProfiles that are in use, and classifies their versions",
        garden: &[
            cache(GARDENER, &["cloudprofiles", "namespacedcloudprofiles", "shoots"]),
            allow(&[Patch], GARDENER, &["cloudprofiles", "cloudprofiles/status"]),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[from_the_start("cloudProfile", garden::cloud_profile::controller)],
    ..IN_GARDEN
};

pub const CONTROLLERREGISTRATION: Entry = Entry {
    feature: Feature {
        name: "controllerregistration",
        help: "Installs the extensions that each Seed and self-hosted Shoot needs",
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
        from_the_start("controllerRegistration", garden::controller_registration::controller),
        in_garden("controllerRegistration", garden::controller_registration::self_hosted_shoots),
        from_the_start("controllerRegistration", garden::controller_registration::registration_finalizer),
        from_the_start("controllerRegistration", garden::controller_registration::seed_finalizer),
        from_the_start("controllerRegistration", garden::controller_registration::shoot_finalizer),
    ],
    ..IN_GARDEN
};

pub const CREDENTIALSBINDING: Entry = Entry {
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
    queues: &[from_the_start("credentialsBinding", garden::credentials_binding::controller)],
    ..IN_GARDEN
};

pub const CSR: Entry = Entry {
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
    queues: &[from_the_start("certificateSigningRequest", garden::csr::controller)],
    ..IN_GARDEN
};

pub const PLANT: Entry = Entry {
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
    queues: &[from_the_start("plant", garden::plant::controller)],
    ..IN_GARDEN
};

pub const PROJECT: Entry = Entry {
    feature: Feature {
        name: "project",
        help: "Keeps each Project's namespace, RBAC and ResourceQuota",
        garden: &[
            cache(GARDENER, &["projects", "shoots"]),
            cache(KUBERNETES, &["namespaces"]),
            cache(RBAC, &["clusterroles", "clusterrolebindings", "rolebindings"]),
            allow(&[Patch], GARDENER, &["projects", "projects/status"]),
            // Where OwnerReferencesPermissionEnforcement is on, the namespace's owner reference needs this.
            allow(&[Update], GARDENER, &["projects/finalizers"]),
            allow(&[Create, Patch, Delete], KUBERNETES, &["namespaces"]),
            allow(&[Get, Create, Patch], KUBERNETES, &["resourcequotas"]),
            allow(&[Create, Patch, Delete], RBAC, &["clusterroles", "rolebindings"]),
            allow(&[Create, Patch], RBAC, &["clusterrolebindings"]),
            allow(&[Bind, Escalate], RBAC, &["clusterroles"]),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[from_the_start("project", garden::project::controller)],
    ..IN_GARDEN
};

pub const PROJECT_ACTIVITY: Entry = Entry {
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
    queues: &[from_the_start("project", garden::project_activity::controller)],
    ..IN_GARDEN
};

pub const QUOTA: Entry = Entry {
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
    queues: &[from_the_start("quota", garden::quota::controller)],
    ..IN_GARDEN
};

pub const SECRETBINDING: Entry = Entry {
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
    queues: &[from_the_start("secretBinding", garden::secret_binding::controller)],
    ..IN_GARDEN
};

pub const SEED_EXTENSIONS: Entry = Entry {
    feature: Feature {
        name: "seed-extensions",
        help: "Writes each Seed's condition ExtensionsReady",
        garden: &[cache(GARDENER, &["seeds", "controllerinstallations"]), allow(&[Patch], GARDENER, &["seeds/status"])],
        ..IN_GARDEN.feature
    },
    queues: &[from_the_start("seedExtensionsCheck", garden::seed_extensions::controller)],
    ..IN_GARDEN
};

pub const SEED_LIFECYCLE: Entry = Entry {
    feature: Feature {
        name: "seed-lifecycle",
        help: "Marks the Seeds and Shoots of silent gardenlets, and checks BackupBuckets",
        garden: &[
            cache(GARDENER, &["seeds", "shoots", "backupbuckets"]),
            SEED_LEASES,
            // The heartbeats of self-hosted Shoots.
            allow(&[Get], "coordination.k8s.io", &["leases"]).within(GARDEN_NAMESPACE),
            MANAGED_SEEDS,
            allow(&[Patch], GARDENER, &["seeds/status", "shoots/status"]),
            allow(&[Patch], "seedmanagement.gardener.cloud", &["managedseeds"]).within(GARDEN_NAMESPACE),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[
        from_the_start("seed", garden::seed_lifecycle::controller),
        in_garden("seed", garden::seed_lifecycle::self_hosted_shoots),
        from_the_start("seedBackupBucketsCheck", garden::seed_lifecycle::backup_buckets),
    ],
    ..IN_GARDEN
};

pub const SEED_SECRETS: Entry = Entry {
    feature: Feature {
        name: "seed-secrets",
        help: "Copies the garden's shared Secrets into each Seed's namespace",
        garden: &[
            cache(GARDENER, &["seeds"]),
            cache(KUBERNETES, &["namespaces", "secrets"]),
            allow(&[Create, Patch], KUBERNETES, &["namespaces"]),
            // Where OwnerReferencesPermissionEnforcement is on, the namespace's owner reference needs this.
            allow(&[Update], GARDENER, &["seeds/finalizers"]),
            allow(&[Create, Patch, Delete], KUBERNETES, &["secrets"]),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[from_the_start("seedSecrets", garden::seed_secrets::controller)],
    ..IN_GARDEN
};

pub const SHOOT_HIBERNATION: Entry = Entry {
    feature: Feature {
        name: "shoot-hibernation",
        help: "Hibernates and wakes Shoots by their schedules",
        garden: &[cache(GARDENER, &["shoots"]), allow(&[Patch], GARDENER, &["shoots", "shoots/status"])],
        ..IN_GARDEN.feature
    },
    queues: &[from_the_start("shootHibernation", garden::shoot_hibernation::controller)],
    ..IN_GARDEN
};

pub const SHOOT_MAINTENANCE: Entry = Entry {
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
    queues: &[from_the_start("shootMaintenance", garden::shoot_maintenance::controller)],
    ..IN_GARDEN
};

pub const SHOOT_RETRY: Entry = Entry {
    feature: Feature {
        name: "shoot-retry",
        help: "Retries Shoots that have failed at a cloud's rate limit",
        garden: &[cache(GARDENER, &["shoots"]), allow(&[Patch], GARDENER, &["shoots"])],
        ..IN_GARDEN.feature
    },
    queues: &[from_the_start("shootRetry", garden::shoot_retry::controller)],
    ..IN_GARDEN
};

pub const SHOOT_STATUS_LABEL: Entry = Entry {
    feature: Feature {
        name: "shoot-status-label",
        help: "Labels each Shoot with its health",
        garden: &[cache(GARDENER, &["shoots"]), allow(&[Patch], GARDENER, &["shoots"])],
        ..IN_GARDEN.feature
    },
    queues: &[from_the_start("shootStatusLabel", garden::shoot_status_label::controller)],
    ..IN_GARDEN
};

// These two delete users' things, so they must be named.
pub const PROJECT_STALE: Entry = Entry {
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
    queues: &[from_the_start("project", garden::project_stale::controller)],
    in_group: false,
    ..IN_GARDEN
};

pub const SHOOT_QUOTA: Entry = Entry {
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
    queues: &[from_the_start("shootQuota", garden::shoot_quota::controller)],
    in_group: false,
    ..IN_GARDEN
};
