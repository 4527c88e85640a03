//! What `get` can list, and the columns of each.

use serde_json::Value;

use super::output::{age, text};
use crate::resources::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    #[value(alias = "shoot")]
    Shoots,
    /// KKP's
    #[value(alias = "cluster")]
    Clusters,
    #[value(alias = "seed")]
    Seeds,
    /// The machines of each Shoot
    #[value(aliases = ["worker-state", "workers", "worker", "machines"])]
    WorkerStates,
    #[value(alias = "controller")]
    Controllers,
    #[value(aliases = ["shadow-write", "shadow"])]
    ShadowWrites,
}

pub struct Listing {
    /// As in the names of its RPCs, such as `WorkerState`.
    pub name: &'static str,
    /// The member of an answer that holds the rows.
    pub rows: &'static str,
    /// The member of a row, and the field of a watch, that holds the name.
    pub name_field: &'static str,
    pub columns: &'static [Column],
}

#[derive(Clone, Copy)]
pub struct Column {
    pub heading: &'static str,
    pub is_wide: bool,
    cell: Cell,
}

#[derive(Clone, Copy)]
enum Cell {
    Text(&'static str),
    Age(&'static str),
    /// Such as `2/3`.
    Share(&'static str, &'static str),
    Made(fn(&Value) -> String),
}

impl Column {
    pub fn of(self, row: &Value) -> String {
        match self.cell {
            Cell::Text(pointer) => text(row, pointer),
            Cell::Age(pointer) => age(row, pointer),
            Cell::Share(part, whole) => {
                format!("{}/{}", text(row, part), text(row, whole)).trim_matches('/').to_owned()
            }
            Cell::Made(make) => make(row),
        }
    }
}

const fn column(heading: &'static str, cell: Cell) -> Column {
    Column { heading, is_wide: false, cell }
}

const fn wide(heading: &'static str, cell: Cell) -> Column {
    Column { heading, is_wide: true, cell }
}

pub const NAMESPACE: Column = column("NAMESPACE", Cell::Text("/namespace"));
const NAME: Column = column("NAME", Cell::Text("/name"));
const SEED: Column = column("SEED", Cell::Text("/seed"));
const PROVIDER: Column = column("PROVIDER", Cell::Text("/provider"));
const VERSION: Column = column("VERSION", Cell::Text("/version"));
const HEALTH: Column = column("HEALTH", Cell::Text("/health"));
const AGE: Column = column("AGE", Cell::Age("/createTime"));
const NOTES: Column = column("NOTES", Cell::Made(notes));

const SHOOTS: &[Column] = &[
    NAMESPACE,
    NAME,
    SEED,
    VERSION,
    column("STATE", Cell::Text("/state")),
    HEALTH,
    column("MACHINES", Cell::Share("/machines/ready", "/machines/desired")),
    AGE,
    wide("PROVIDER", Cell::Text("/provider")),
    wide("REGION", Cell::Text("/region")),
    wide("LAST OPERATION", Cell::Made(last_operation)),
    NOTES,
];
const CLUSTERS: &[Column] = &[
    NAME,
    column("TITLE", Cell::Text("/humanReadableName")),
    SEED,
    VERSION,
    column("PHASE", Cell::Text("/phase")),
    column("HEALTH", Cell::Text("/overallHealth")),
    AGE,
    wide("PROVIDER", Cell::Text("/provider")),
    wide("WAITING FOR", Cell::Text("/waitingFor/0")),
    NOTES,
];
const SEEDS: &[Column] = &[
    NAME,
    PROVIDER,
    column("REGION", Cell::Text("/region")),
    VERSION,
    HEALTH,
    column("SHOOTS", Cell::Share("/shoots", "/capacity")),
    AGE,
    wide("GARDENER", Cell::Text("/gardenerVersion")),
    wide("CONNECTED", Cell::Text("/connected")),
    NOTES,
];
const WORKER_STATES: &[Column] = &[
    NAMESPACE,
    column("SHOOT", Cell::Text("/shoot")),
    SEED,
    HEALTH,
    column("READY", Cell::Share("/readyMachines", "/desiredMachines")),
    column("FAILING", Cell::Text("/failingMachines")),
    wide("DEPLOYMENTS", Cell::Made(|row| joined(row, "/machineDeployments", "/progress"))),
    NOTES,
];
const CONTROLLERS: &[Column] = &[
    NAME,
    SEED,
    column("STATE", Cell::Made(|row| text(row, "/state").trim_start_matches("CONTROLLER_STATE_").to_lowercase())),
    column("SHADOW", Cell::Text("/shadow")),
    column("ACTIVE", Cell::Share("/activeWorkers", "/workers")),
    column("QUEUED", Cell::Text("/queueDepth")),
    column("FAILING", Cell::Text("/failing")),
    column("MESSAGE", Cell::Text("/message")),
    wide("LAST ERROR", Cell::Text("/lastError/message")),
];
const SHADOW_WRITES: &[Column] = &[
    column("CONTROLLER", Cell::Text("/controller")),
    column("VERB", Cell::Text("/verb")),
    column("KIND", Cell::Share("/kind", "/subresource")),
    column("OBJECT", Cell::Share("/namespace", "/name")),
    column("AGE", Cell::Age("/since")),
    column("FIELDS", Cell::Made(|row| joined(row, "/differences", "/path"))),
    wide("FROM", Cell::Made(|row| joined(row, "/differences", "/before"))),
    wide("TO", Cell::Made(|row| joined(row, "/differences", "/after"))),
];

impl Kind {
    pub fn listing(self) -> Listing {
        let (name, rows, name_field, columns) = match self {
            Self::Shoots => ("Shoot", "shoots", "name", SHOOTS),
            Self::Clusters => ("Cluster", "clusters", "name", CLUSTERS),
            Self::Seeds => ("Seed", "seeds", "name", SEEDS),
            Self::WorkerStates => ("WorkerState", "workerStates", "shoot", WORKER_STATES),
            Self::Controllers => ("Controller", "controllers", "name", CONTROLLERS),
            Self::ShadowWrites => ("ShadowWrite", "writes", "name", SHADOW_WRITES),
        };
        Listing { name, rows, name_field, columns }
    }
}

pub fn last_operation(shoot: &Value) -> String {
    let [r#type, state, progress] =
        ["type", "state", "progress"].map(|field| text(shoot, &format!("/lastOperation/{field}")));
    if state.is_empty() { state } else { format!("{type} {state} ({progress}%)") }
}

fn notes(row: &Value) -> String {
    let stale =
        json::is_true(row, "/stale").then(|| format!("stale {}", age(row, "/staleSince")).trim_end().to_owned());
    let marks =
        ["removed", "simulated"].into_iter().filter(|mark| json::is_true(row, &format!("/{mark}"))).map(str::to_owned);
    stale.into_iter().chain(marks).collect::<Vec<_>>().join(", ")
}

fn joined(row: &Value, list: &str, field: &str) -> String {
    json::items(row, list).iter().map(|item| text(item, field)).collect::<Vec<_>>().join("; ")
}
