//! `espalier pools`.

use anyhow::Result;

use super::{
    connection::ConnectionArgs,
    download,
    grpc::Client,
    output::{Format, Output, warn_of_gaps},
    scope::FleetScope,
    table::Table,
    text::{local_time, marked_name},
};
use crate::api::proto;

const HEADINGS: [&str; 10] =
    ["NAMESPACE", "CLUSTER", "POOL", "VERSION", "IMAGE", "MACHINE TYPE", "SIZE", "PROJECT", "OWNER", "PURPOSE"];
const WIDE_HEADINGS: [&str; 3] = ["SEED", "CONTROL PLANE", "EXPIRY"];

/// The arguments of `espalier pools`.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    filters: Filters,
    /// The format of the output
    #[arg(short = 'o', long = "output", value_name = "FORMAT")]
    format: Option<PoolFormat>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// The flags that narrow the list.
#[derive(Debug, clap::Args)]
struct Filters {
    #[command(flatten)]
    scope: FleetScope,
    /// Show only the pools of clusters with these labels, written as for kubectl
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Show only the pools of clusters on this seed
    #[arg(long)]
    seed: Option<String>,
    /// Show only pools on these versions of Kubernetes, such as `1.33,1.34.1` or `'<1.34.3'`
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<String>,
    /// Show only pools with this machine image, such as gardenlinux
    #[arg(long, value_name = "NAME")]
    image: Option<String>,
    /// Show only pools on these versions of their image, written as for `--kubernetes-version`
    #[arg(long, value_name = "VERSION")]
    image_version: Option<String>,
    /// Show only pools of this machine type
    #[arg(long, value_name = "TYPE")]
    machine_type: Option<String>,
    /// Show only the pools of Shoots with this purpose, such as production
    #[arg(long)]
    purpose: Option<String>,
    /// Show only pools whose Kubernetes or image has expired, or is no longer offered
    #[arg(long)]
    expired: bool,
}

/// The values of `--output`. No other command has CSV.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum PoolFormat {
    /// The API's answer as JSON
    Json,
    /// The API's answer as YAML
    Yaml,
    /// More columns
    Wide,
    /// A file for a spreadsheet. It is refused while it would be incomplete
    Csv,
}

impl Filters {
    fn into_request(self) -> proto::ExportPoolsRequest {
        proto::ExportPoolsRequest {
            namespace: self.scope.into_namespace(),
            seed: self.seed.unwrap_or_default(),
            label_selector: self.selector.unwrap_or_default(),
            version: self.kubernetes_version.unwrap_or_default(),
            image: self.image.unwrap_or_default(),
            image_version: self.image_version.unwrap_or_default(),
            machine_type: self.machine_type.unwrap_or_default(),
            purpose: self.purpose.unwrap_or_default(),
            expired: self.expired,
        }
    }
}

/// Lists or exports the worker pools of the fleet.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let export = args.filters.into_request();
    let format = match args.format {
        Some(PoolFormat::Csv) => return download::print(&client, &export).await,
        Some(PoolFormat::Json) => Some(Format::Json),
        Some(PoolFormat::Yaml) => Some(Format::Yaml),
        Some(PoolFormat::Wide) => Some(Format::Wide),
        None => None,
    };
    show(&client, list_request(export), Output { format }).await
}

/// Asks for the same pools as the export.
fn list_request(export: proto::ExportPoolsRequest) -> proto::ListPoolsRequest {
    proto::ListPoolsRequest {
        namespace: export.namespace,
        seed: export.seed,
        label_selector: export.label_selector,
        version: export.version,
        image: export.image,
        image_version: export.image_version,
        machine_type: export.machine_type,
        purpose: export.purpose,
        expired: export.expired,
        ..Default::default()
    }
}

async fn show(client: &Client, request: proto::ListPoolsRequest, output: Output) -> Result<()> {
    let list = client.list(request).await?;
    warn_of_gaps(&list.sources, &list.unreadable);
    if list.pools.is_empty() && output.is_for_people() {
        eprintln!("No pool that you may see matches.");
    }
    output.print_list(&list, &table(&list.pools, output.is_wide()))
}

fn table(pools: &[proto::Pool], is_wide: bool) -> String {
    let mut headings = HEADINGS.to_vec();
    if is_wide {
        headings.extend(WIDE_HEADINGS);
    }
    headings.push("NOTES");
    Table::new(&headings).render(pools.iter().map(|pool| row(pool, is_wide)).collect())
}

fn row(pool: &proto::Pool, is_wide: bool) -> Vec<String> {
    let mut cells = vec![
        pool.namespace.clone(),
        marked_name(&pool.kind, &pool.shoot),
        pool.name.clone(),
        pool.version.clone(),
        format!("{} {}", pool.image, pool.image_version).trim().to_owned(),
        pool.machine_type.clone(),
        size(pool),
        pool.project.clone(),
        pool.owner.clone(),
        pool.purpose.clone(),
    ];
    if is_wide {
        cells.extend([pool.seed.clone(), pool.control_plane_version.clone(), local_time(pool.expire_time)]);
    }
    cells.push(notes(pool));
    cells
}

/// Such as `2-5`. A row without a name stands for a whole cluster, whose size is not known.
fn size(pool: &proto::Pool) -> String {
    if pool.name.is_empty() {
        String::new()
    } else if pool.minimum == pool.maximum {
        pool.minimum.to_string()
    } else {
        format!("{}-{}", pool.minimum, pool.maximum)
    }
}

fn notes(pool: &proto::Pool) -> String {
    let mut notes = Vec::new();
    for (subject, stage) in [("Kubernetes", pool.version_stage.as_str()), ("image", pool.image_stage.as_str())] {
        if !matches!(stage, "" | "supported") {
            notes.push(format!("{subject} {stage}"));
        }
    }
    if pool.hibernated {
        notes.push("hibernated".to_owned());
    }
    if pool.simulated {
        notes.push("simulated".to_owned());
    }
    notes.join(", ")
}
