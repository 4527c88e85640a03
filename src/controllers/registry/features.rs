//! What Espalier does apart from its controllers, and the parts that controllers share.

use super::rights::{
    APPS, COORDINATION, ESPALIER, EXTENSIONS, Feature, GARDENER, KKP, KUBERNETES, MCM, RBAC, Right, SECURITY, Verb,
    Verb::{Bind, Create, Delete, Escalate, Get, List, Patch},
    allow, cache,
};
use crate::resources::gardener::{GARDEN_NAMESPACE, SEED_LEASE_NAMESPACE};

/// The verbs for objects that are made, kept as they should be, and deleted.
pub const MANAGE: &[Verb] = &[Get, Create, Patch, Delete];
/// The same for objects that are also looked for, as pruning does.
pub const MANAGE_AND_LIST: &[Verb] = &[Get, List, Create, Patch, Delete];

pub const EVENTS: Right = allow(&[Get, Create, Patch], KUBERNETES, &["events"]);
/// They say whether a gardenlet owns a seed.
pub const SEED_LEASES: Right = cache(COORDINATION, &["leases"]).within(SEED_LEASE_NAMESPACE);
pub const MANAGED_SEEDS: Right = cache("seedmanagement.gardener.cloud", &["managedseeds"]).within(GARDEN_NAMESPACE);
pub const MACHINES: Right = cache(MCM, &["machinedeployments", "machinesets", "machines"]);

/// The extension kinds of a control plane, apart from its Worker.
pub const EXTENSION_KINDS: &[&str] = &[
    "containerruntimes",
    "controlplanes",
    "dnsrecords",
    "extensions",
    "infrastructures",
    "networks",
    "operatingsystemconfigs",
    "selfhostedshootexposures",
];

/// The features that are no controller.
#[cfg_attr(not(test), expect(dead_code, reason = "the chart and the docs are generated from it by a test"))]
pub static FEATURES: &[&Feature] = &[
    &READS,
    &BACKUP_AGE,
    &SCALE_MCM,
    &DEPLOY_MCM,
    &BACKUPS,
    &KUBERMATIC_STATUS,
    &KUBERMATIC_RIGHTS,
    &KUBERMATIC_MACHINES,
    &ROLLOUTS,
    &START_UP,
];

/// Every installation has these rights.
pub static READS: Feature = Feature {
    name: "reads",
    help: "Serves reads, forecasts and previews. Always on",
    includes: &[],
    garden: &[
        allow(&[Create], "authentication.k8s.io", &["tokenreviews"]),
        allow(&[Create], "authorization.k8s.io", &["subjectaccessreviews"]),
        cache(KUBERNETES, &["namespaces"]),
        cache(RBAC, &["rolebindings"]),
        cache(GARDENER, &["shoots", "seeds", "cloudprofiles", "namespacedcloudprofiles", "projects"]),
        cache(GARDENER, &["quotas", "secretbindings", "backupentries", "plants"]),
        cache(SECURITY, &["credentialsbindings"]),
        cache(KKP, &["seeds", "kubermaticconfigurations", "resourcequotas"]),
        cache("seedmanagement.gardener.cloud", &["managedseeds", "gardenlets"]),
        cache(ESPALIER, &["rollouts"]),
        allow(&[List], KUBERNETES, &["events"]),
    ],
    seed: &[
        cache(APPS, &["deployments"]),
        MACHINES,
        cache(KKP, &["clusters", "etcdbackupconfigs"]),
        cache(EXTENSIONS, &["infrastructures", "workers"]),
        allow(&[List], EXTENSIONS, EXTENSION_KINDS),
        allow(&[List], APPS, &["statefulsets"]),
        allow(&[List], KUBERNETES, &["pods", "events"]),
    ],
};

pub static BACKUP_AGE: Feature = Feature {
    name: "backup-age",
    help: "Says how old the fleet's backups are. On with `grants.shootStates`",
    includes: &[],
    garden: &[cache(GARDENER, &["shootstates"]), MANAGED_SEEDS],
    seed: &[],
};

pub static SCALE_MCM: Feature = Feature {
    name: "scale-mcm",
    help: "Scales a Shoot's machine-controller-manager",
    includes: &[],
    garden: &[SEED_LEASES, cache(GARDENER, &["shoots"])],
    seed: &[
        cache(APPS, &["deployments"]),
        cache(MCM, &["machinedeployments"]),
        cache(EXTENSIONS, &["workers"]),
        allow(&[Patch], APPS, &["deployments/scale"]),
    ],
};

pub static DEPLOY_MCM: Feature = Feature {
    name: "deploy-mcm",
    help: "Deploys and destroys a Shoot's machine-controller-manager",
    includes: &[],
    garden: &[SEED_LEASES],
    seed: &[
        cache(APPS, &["deployments"]),
        allow(&[Get], KUBERNETES, &["namespaces"]),
        allow(&[Get], EXTENSIONS, &["clusters"]),
        allow(MANAGE_AND_LIST, KUBERNETES, &["serviceaccounts", "secrets", "services"]),
        allow(MANAGE_AND_LIST, APPS, &["deployments"]),
        allow(MANAGE_AND_LIST, "policy", &["poddisruptionbudgets"]),
        allow(MANAGE_AND_LIST, "autoscaling.k8s.io", &["verticalpodautoscalers"]),
        allow(MANAGE_AND_LIST, "monitoring.coreos.com", &["prometheusrules", "servicemonitors"]),
        allow(MANAGE_AND_LIST, "resources.gardener.cloud", &["managedresources"]),
        allow(MANAGE_AND_LIST, RBAC, &["roles", "rolebindings"]),
        allow(&[Escalate], RBAC, &["roles"]),
        allow(&[Bind], RBAC, &["roles"]).named(&["machine-controller-manager"]),
    ],
};

pub static BACKUPS: Feature = Feature {
    name: "backups",
    help: "Takes, compares and restores backups",
    includes: &[],
    garden: &[SEED_LEASES, allow(&[Get, Create, Patch], GARDENER, &["shootstates"])],
    seed: &[
        allow(&[Get, List], KUBERNETES, &["secrets"]),
        allow(&[Get], KUBERNETES, &["configmaps"]),
        allow(&[List], EXTENSIONS, &["backupentries"]),
    ],
};

static KUBERMATIC_STATUS: Feature = Feature {
    name: "kubermatic-status",
    help: "Patches the status of KKP's objects",
    includes: &[],
    garden: &[allow(&[Patch], KKP, &["seeds/status", "kubermaticconfigurations/status", "resourcequotas/status"])],
    seed: &[allow(&[Patch], KKP, &["clusters/status"])],
};

pub static KUBERMATIC_RIGHTS: Feature = Feature {
    name: "kubermatic-rights",
    help: "Asks the seeds for callers' rights to KKP Clusters. On with `kubermaticRights`",
    includes: &[],
    garden: &[cache(KKP, &["userprojectbindings"])],
    seed: &[
        allow(&[Create], "authorization.k8s.io", &["subjectaccessreviews"]),
        cache(RBAC, &["clusterroles", "clusterrolebindings"]),
    ],
};

static KUBERMATIC_MACHINES: Feature = Feature {
    name: "kubermatic-machines",
    help: "Reads the machines inside KKP's user clusters, for describe. On with `kubermaticMachines`",
    includes: &[],
    garden: &[],
    seed: &[allow(&[Get], KUBERNETES, &["secrets"]).named(&["viewer-kubeconfig"])],
};

pub static ROLLOUTS: Feature = Feature {
    name: "rollouts",
    help: "Writes the plan and the creator into the rollouts that callers create",
    includes: &[],
    garden: &[allow(&[Patch], ESPALIER, &["rollouts/status"])],
    seed: &[],
};

pub static START_UP: Feature = Feature {
    name: "start-up",
    help: "Starts the garden's controllers, and looks for the Lease of Gardener's manager",
    includes: &[],
    garden: &[
        EVENTS,
        cache(COORDINATION, &["leases"]),
        allow(&[Create], KUBERNETES, &["namespaces"]),
        allow(&[Get, List], KUBERNETES, &["secrets"]).within(GARDEN_NAMESPACE),
    ],
    seed: &[],
};
