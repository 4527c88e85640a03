//! The rows that `get` can list, and the columns of each.

use crate::{
    api::{
        proto::{self, ControllerState},
        rpc::Answer,
    },
    cli::client::text::{age, enum_word, last_operation, optional, slashed},
};

/// A row of a list that `get` shows.
pub trait TableRow: Answer + Sized + 'static {
    /// What messages call one row.
    const KIND: &str;
    /// The member of the list's JSON that holds the rows, and what messages call them.
    const PLURAL: &str;
    /// Every column, in order.
    const COLUMNS: &[Column<Self>];

    /// The name by which the row can be asked for.
    fn name(&self) -> &str;
}

/// One column of a table of `Row`s.
pub struct Column<Row> {
    pub heading: &'static str,
    pub cell: fn(&Row) -> String,
    pub role: ColumnRole,
}

/// When a column is shown, and what it shows for a row that a watch has removed and knows only the key of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnRole {
    /// Part of the key. It is left out if only one namespace is listed.
    Namespace,
    /// Part of the key.
    Name,
    /// Part of the key, for the kinds that can have a row on each seed.
    Seed,
    /// Always shown, and empty for a removed row.
    Plain,
    /// Shown with `-o wide`.
    Wide,
    /// Says that a row was removed.
    Notes,
}

const fn column<Row>(heading: &'static str, role: ColumnRole, cell: fn(&Row) -> String) -> Column<Row> {
    Column { heading, cell, role }
}

const fn plain<Row>(heading: &'static str, cell: fn(&Row) -> String) -> Column<Row> {
    column(heading, ColumnRole::Plain, cell)
}

const fn wide<Row>(heading: &'static str, cell: fn(&Row) -> String) -> Column<Row> {
    column(heading, ColumnRole::Wide, cell)
}

impl TableRow for proto::Shoot {
    const KIND: &str = "Shoot";
    const PLURAL: &str = "shoots";
    const COLUMNS: &[Column<Self>] = &[
        column("NAMESPACE", ColumnRole::Namespace, |shoot| shoot.namespace.clone()),
        column("NAME", ColumnRole::Name, |shoot| shoot.name.clone()),
        plain("SEED", |shoot| shoot.seed.clone()),
        plain("VERSION", |shoot| shoot.version.clone()),
        plain("STATE", |shoot| shoot.state.clone()),
        plain("HEALTH", |shoot| shoot.health.clone()),
        plain("ATTENTION", |shoot| level(shoot.attention.as_ref())),
        plain("MACHINES", |shoot| optional(shoot.machines.map(machines))),
        plain("AGE", |shoot| age(shoot.create_time)),
        wide("PROVIDER", |shoot| shoot.provider.clone()),
        wide("REGION", |shoot| shoot.region.clone()),
        wide("LAST OPERATION", last_operation),
        column("NOTES", ColumnRole::Notes, |shoot| notes(shoot.stale, shoot.stale_since, shoot.simulated)),
        plain("CAUSE", |shoot| cause(shoot.attention.as_ref())),
    ];

    fn name(&self) -> &str {
        &self.name
    }
}

impl TableRow for proto::Cluster {
    const KIND: &str = "Cluster";
    const PLURAL: &str = "clusters";
    const COLUMNS: &[Column<Self>] = &[
        column("NAME", ColumnRole::Name, |cluster| cluster.name.clone()),
        plain("TITLE", |cluster| cluster.human_readable_name.clone()),
        column("SEED", ColumnRole::Seed, |cluster| cluster.seed.clone()),
        plain("VERSION", |cluster| cluster.version.clone()),
        plain("PHASE", |cluster| cluster.phase.clone()),
        plain("HEALTH", |cluster| cluster.overall_health.clone()),
        plain("ATTENTION", |cluster| level(cluster.attention.as_ref())),
        plain("AGE", |cluster| age(cluster.create_time)),
        wide("PROVIDER", |cluster| cluster.provider.clone()),
        wide("PROJECT", |cluster| cluster.project.clone()),
        wide("OWNER", |cluster| cluster.owner.clone()),
        wide("WAITING FOR", |cluster| optional(cluster.waiting_for.first())),
        column("NOTES", ColumnRole::Notes, |cluster| notes(cluster.stale, cluster.stale_since, cluster.simulated)),
        plain("CAUSE", |cluster| cause(cluster.attention.as_ref())),
    ];

    fn name(&self) -> &str {
        &self.name
    }
}

impl TableRow for proto::Seed {
    const KIND: &str = "Seed";
    const PLURAL: &str = "seeds";
    const COLUMNS: &[Column<Self>] = &[
        column("NAME", ColumnRole::Name, |seed| seed.name.clone()),
        plain("PROVIDER", |seed| seed.provider.clone()),
        plain("REGION", |seed| seed.region.clone()),
        plain("VERSION", |seed| seed.version.clone()),
        plain("HEALTH", |seed| seed.health.clone()),
        plain("ATTENTION", |seed| level(seed.attention.as_ref())),
        plain("SHOOTS", |seed| slashed(&seed.shoots.to_string(), &optional(seed.capacity))),
        plain("AGE", |seed| age(seed.create_time)),
        wide("GARDENER", |seed| seed.gardener_version.clone()),
        wide("CONNECTED", |seed| (seed.connected && !seed.stale).to_string()),
        column("NOTES", ColumnRole::Notes, |seed| notes(seed.stale, seed.stale_since, seed.simulated)),
        plain("CAUSE", |seed| cause(seed.attention.as_ref())),
    ];

    fn name(&self) -> &str {
        &self.name
    }
}

impl TableRow for proto::WorkerState {
    const KIND: &str = "WorkerState";
    const PLURAL: &str = "workerStates";
    const COLUMNS: &[Column<Self>] = &[
        column("NAMESPACE", ColumnRole::Namespace, |state| state.namespace.clone()),
        column("SHOOT", ColumnRole::Name, |state| state.shoot.clone()),
        column("SEED", ColumnRole::Seed, |state| state.seed.clone()),
        plain("HEALTH", |state| state.health.clone()),
        plain("READY", |state| format!("{}/{}", state.ready_machines, state.desired_machines)),
        plain("FAILING", |state| state.failing_machines.to_string()),
        wide("DEPLOYMENTS", |state| joined(&state.machine_deployments, |deployment| &deployment.progress)),
        column("NOTES", ColumnRole::Notes, |state| notes(state.stale, state.stale_since, state.simulated)),
    ];

    #[expect(clippy::misnamed_getters, reason = "a worker state is asked for by its Shoot's name")]
    fn name(&self) -> &str {
        &self.shoot
    }
}

impl TableRow for proto::Controller {
    const KIND: &str = "Controller";
    const PLURAL: &str = "controllers";
    const COLUMNS: &[Column<Self>] = &[
        column("NAME", ColumnRole::Name, |controller| controller.name.clone()),
        column("SEED", ColumnRole::Seed, |controller| controller.seed.clone()),
        plain("STATE", |controller| enum_word(controller.state, state_word)),
        plain("SHADOW", |controller| controller.shadow.to_string()),
        plain("ACTIVE", |controller| format!("{}/{}", controller.active_workers, controller.workers)),
        plain("QUEUED", |controller| controller.queue_depth.to_string()),
        plain("FAILING", |controller| controller.failing.to_string()),
        plain("MESSAGE", |controller| controller.message.clone()),
        wide("LAST ERROR", |controller| optional(controller.last_error.as_ref().map(|error| &error.message))),
    ];

    fn name(&self) -> &str {
        &self.name
    }
}

impl TableRow for proto::ShadowWrite {
    const KIND: &str = "ShadowWrite";
    const PLURAL: &str = "writes";
    const COLUMNS: &[Column<Self>] = &[
        plain("CONTROLLER", |write| write.controller.clone()),
        plain("VERB", |write| write.verb.clone()),
        plain("KIND", |write| slashed(&write.kind, &write.subresource)),
        plain("OBJECT", |write| slashed(&write.namespace, &write.name)),
        plain("AGE", |write| age(write.since)),
        plain("FIELDS", |write| joined(&write.differences, |difference| &difference.path)),
        wide("FROM", |write| joined(&write.differences, proto::FieldDifference::before)),
        wide("TO", |write| joined(&write.differences, proto::FieldDifference::after)),
    ];

    fn name(&self) -> &str {
        &self.name
    }
}

fn state_word(state: ControllerState) -> &'static str {
    match state {
        ControllerState::Unspecified => "unspecified",
        ControllerState::Starting => "starting",
        ControllerState::Running => "running",
        ControllerState::Refused => "refused",
        ControllerState::Unavailable => "unavailable",
        ControllerState::Off => "off",
        ControllerState::Standby => "standby",
    }
}

fn level(attention: Option<&proto::Attention>) -> String {
    optional(attention.map(|attention| &attention.level))
}

/// The cause, after how long it has been so.
fn cause(attention: Option<&proto::Attention>) -> String {
    optional(
        attention
            .map(|it| if it.since.is_some() { format!("{}: {}", age(it.since), it.cause) } else { it.cause.clone() }),
    )
}

/// Such as `2/3`. Machines that are being drained count as neither.
fn machines(proto::MachineCounts { ready, desired, current, .. }: proto::MachineCounts) -> String {
    if current > desired { format!("{ready}/{desired} (+{})", current - desired) } else { format!("{ready}/{desired}") }
}

fn notes(is_stale: bool, stale_since: Option<prost_types::Timestamp>, is_simulated: bool) -> String {
    let mut notes = Vec::new();
    if is_stale {
        notes.push(format!("stale {}", age(stale_since)).trim_end().to_owned());
    }
    if is_simulated {
        notes.push("simulated".to_owned());
    }
    notes.join(", ")
}

fn joined<Item>(items: &[Item], text: fn(&Item) -> &str) -> String {
    items.iter().map(text).collect::<Vec<_>>().join("; ")
}
