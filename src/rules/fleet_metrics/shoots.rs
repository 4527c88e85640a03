//! The exporter's series about each Shoot.

use std::sync::Arc;

use super::{
    exposition::{Family, Samples, gauge},
    values::{self, OPERATIONS, flag},
};
use crate::resources::{
    annotations::{COST_OBJECT_ANNOTATION, COST_OBJECT_TYPE_ANNOTATION},
    gardener::{
        LastOperation, Seed, Shoot,
        conditions::{ShootConditionType, Status},
        project::Project,
        shoot::{Pool, STATUS_LABEL},
    },
};

/// The error codes that blame the Shoot's user, so that operators' alerts can leave them out.
const USER_ERRORS: [&str; 9] = [
    "ERR_CLEANUP_CLUSTER_RESOURCES",
    "ERR_CONFIGURATION_PROBLEM",
    "ERR_INFRA_DEPENDENCIES",
    "ERR_INFRA_QUOTA_EXCEEDED",
    "ERR_INFRA_RESOURCES_DEPLETED",
    "ERR_INFRA_UNAUTHENTICATED",
    "ERR_INFRA_UNAUTHORIZED",
    "ERR_PROBLEMATIC_WEBHOOK",
    "ERR_RETRYABLE_CONFIGURATION_PROBLEM",
];
/// A label that is reported in place of the Shoot's purpose.
const BUSINESS_CRITICAL: &str = "business-critical";

/// A Shoot, with the objects that its labels are taken from. Those that the caller may not read are absent.
#[derive(Debug)]
pub struct ShootFacts {
    pub shoot: Arc<Shoot>,
    /// The name of its Project, or its namespace if it has none.
    pub project: Box<str>,
    /// The Project that owns its cloud credentials.
    pub payer: Option<Arc<Project>>,
    pub seed: Option<Arc<Seed>>,
    /// Whether a ManagedSeed makes a seed of it.
    pub is_seed: bool,
}

const IDENTITY: &[&str] = &["name", "project", "uid", "technical_id"];
const OF_SHOOT: &[&str] = &["name", "project", "technical_id"];
const OF_POOL: &[&str] = &["name", "project", "worker_group", "worker_machine_type", "technical_id"];
const OF_OPERATION: &[&str] = &["name", "project", "operation", "technical_id"];

pub static FAMILIES: &[Family<ShootFacts>] = &[
    gauge(
        "garden_shoot_info",
        "Describes a Shoot in its labels. It is always 0.",
        &[
            "name",
            "project",
            "iaas",
            "version",
            "region",
            "seed",
            "is_seed",
            "seed_iaas",
            "seed_region",
            "shoot_uid",
            "cost_object",
            "cost_object_type",
            "cost_object_owner",
            "failure_tolerance",
            "technical_id",
            "gardener_version",
            "is_workerless",
            "is_hibernated",
            "status",
        ],
        info,
    ),
    gauge(
        "garden_shoot_condition",
        "A Shoot's condition: -1 is Unknown, 0 False, 1 True and 2 Progressing.",
        &[
            "name",
            "project",
            "condition",
            "operation",
            "purpose",
            "is_seed",
            "iaas",
            "seed",
            "seed_iaas",
            "seed_region",
            "uid",
            "technical_id",
            "has_user_errors",
            "is_compliant",
        ],
        conditions,
    ),
    gauge("garden_shoot_hibernated", "1 if the Shoot is hibernated.", IDENTITY, |facts, samples| {
        samples.add(&facts.identity(), facts.shoot.status.hibernated);
    }),
    gauge(
        "garden_shoot_creation_timestamp",
        "When the Shoot was created, in Unix seconds.",
        IDENTITY,
        |facts, samples| {
            samples.add(&facts.identity(), facts.shoot.metadata.creation_timestamp.unwrap_or_default().as_second());
        },
    ),
    gauge(
        "garden_shoot_operation_states",
        "The state of a Shoot's last operation: 1 is Succeeded, 2 Processing, 3 Pending, 4 Aborted, 5 Error and 6 Failed. Other operations have 0.",
        OF_OPERATION,
        |facts, samples| operations(facts, samples, |last| values::operation(last.state)),
    ),
    gauge(
        "garden_shoot_operation_progress_percent",
        "How far a Shoot's last operation has come. Other operations have 0.",
        OF_OPERATION,
        |facts, samples| operations(facts, samples, |last| last.progress.into()),
    ),
    gauge(
        "garden_shoot_node_info",
        "Describes a worker pool in its labels. It is always 0.",
        &[
            "name",
            "project",
            "worker_group",
            "image",
            "version",
            "cri",
            "container_runtimes",
            "architecture",
            "technical_id",
        ],
        pool_info,
    ),
    gauge("garden_shoot_node_min_total", "The fewest nodes that a Shoot may have.", OF_SHOOT, |facts, samples| {
        sum_of_pools(facts, samples, |pool| pool.minimum);
    }),
    gauge("garden_shoot_node_max_total", "The most nodes that a Shoot may have.", OF_SHOOT, |facts, samples| {
        sum_of_pools(facts, samples, |pool| pool.maximum);
    }),
    gauge("garden_shoot_worker_node_min_total", "The fewest nodes that a pool may have.", OF_POOL, |facts, samples| {
        each_pool(facts, samples, |pool| pool.minimum);
    }),
    gauge("garden_shoot_worker_node_max_total", "The most nodes that a pool may have.", OF_POOL, |facts, samples| {
        each_pool(facts, samples, |pool| pool.maximum);
    }),
];

impl ShootFacts {
    fn identity(&self) -> [&str; 4] {
        let Shoot { metadata, status, .. } = &*self.shoot;
        [&metadata.name, &self.project, &metadata.uid, &status.technical_id]
    }

    /// The provider and the region of its seed.
    fn seed_place(&self) -> (&str, &str) {
        self.seed.as_ref().map_or(("", ""), |seed| (&seed.spec.provider.r#type, &seed.spec.provider.region))
    }
}

fn info(facts: &ShootFacts, samples: &mut Samples<'_>) {
    let Shoot { metadata, spec, status } = &*facts.shoot;
    let (seed_provider, seed_region) = facts.seed_place();
    let payer = facts.payer.as_deref();
    let billing = |annotation| payer.and_then(|payer| payer.metadata.annotation(annotation)).unwrap_or_default();
    let labels = [
        metadata.name.as_str(),
        &facts.project,
        &spec.provider.r#type,
        spec.kubernetes.version.as_deref().unwrap_or_default(),
        &spec.region,
        &spec.seed_name,
        flag(facts.is_seed),
        seed_provider,
        seed_region,
        &metadata.uid,
        billing(COST_OBJECT_ANNOTATION),
        billing(COST_OBJECT_TYPE_ANNOTATION),
        payer.map_or("", Project::owner),
        &spec.control_plane.high_availability.failure_tolerance.r#type,
        &status.technical_id,
        &status.gardener.version,
        flag(facts.shoot.is_workerless()),
        flag(status.hibernated),
        metadata.labels.get(STATUS_LABEL).unwrap_or_default(),
    ];
    samples.add(&labels, 0);
}

fn conditions(facts: &ShootFacts, samples: &mut Samples<'_>) {
    let Shoot { metadata, spec, status } = &*facts.shoot;
    let Some(last) = status.last_operation else { return };
    let (seed_provider, seed_region) = facts.seed_place();
    let is_critical = metadata.labels.get(BUSINESS_CRITICAL) == Some("true");
    let mut codes = status.last_errors.iter().flat_map(|error| &error.codes);
    let has_user_errors = codes.any(|code| USER_ERRORS.contains(&code.as_str()));
    let compliance =
        status.constraints.iter().find(|it| it.r#type == ShootConditionType::MaintenancePreconditionsSatisfied);
    for (r#type, condition) in status.condition_statuses() {
        let labels = [
            metadata.name.as_str(),
            &facts.project,
            r#type,
            last.r#type.into(),
            if is_critical { BUSINESS_CRITICAL } else { spec.purpose.into() },
            flag(facts.is_seed),
            &spec.provider.r#type,
            &spec.seed_name,
            seed_provider,
            seed_region,
            &metadata.uid,
            &status.technical_id,
            flag(has_user_errors),
            compliance.map_or(Status::Unknown, |it| it.status).into(),
        ];
        samples.add(&labels, values::condition(condition));
    }
}

fn operations(facts: &ShootFacts, samples: &mut Samples<'_>, value: fn(LastOperation) -> i64) {
    let Some(last) = facts.shoot.status.last_operation else { return };
    let [name, project, _, id] = facts.identity();
    for operation in OPERATIONS {
        samples.add(&[name, project, operation.into(), id], if operation == last.r#type { value(last) } else { 0 });
    }
}

fn pool_info(facts: &ShootFacts, samples: &mut Samples<'_>) {
    let [name, project, _, id] = facts.identity();
    for Pool { name: pool, machine, cri, .. } in &facts.shoot.spec.provider.workers {
        let runtimes: Vec<&str> = cri.container_runtimes.iter().map(|runtime| runtime.r#type.as_str()).collect();
        let architecture = machine.architecture.as_deref().unwrap_or_default();
        let image = &machine.image;
        samples.add(
            &[name, project, pool, &image.name, &image.version, &cri.name, &runtimes.join(", "), architecture, id],
            0,
        );
    }
}

fn sum_of_pools(facts: &ShootFacts, samples: &mut Samples<'_>, size: fn(&Pool) -> i32) {
    let [name, project, _, id] = facts.identity();
    let sizes = facts.shoot.spec.provider.workers.iter().map(|pool| i64::from(size(pool)));
    samples.add(&[name, project, id], sizes.sum::<i64>());
}

fn each_pool(facts: &ShootFacts, samples: &mut Samples<'_>, size: fn(&Pool) -> i32) {
    let [name, project, _, id] = facts.identity();
    for pool in &facts.shoot.spec.provider.workers {
        samples.add(&[name, project, &pool.name, &pool.machine.r#type, id], size(pool));
    }
}
