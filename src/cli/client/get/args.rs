//! The arguments of `espalier get`.

use crate::cli::client::{connection::ConnectionArgs, exit::CommandError, output::Output, scope::Scope};

/// What `get` can list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// Gardener's clusters
    #[value(alias = "shoot")]
    Shoots,
    /// KKP's clusters
    #[value(alias = "cluster")]
    Clusters,
    /// Gardener's Seeds
    #[value(alias = "seed")]
    Seeds,
    /// The machines of each Shoot
    #[value(aliases = ["worker-state", "workers", "worker", "machines"])]
    WorkerStates,
    /// The server's controllers, with their state and last error
    #[value(alias = "controller")]
    Controllers,
    /// What the server's shadows would write
    #[value(aliases = ["shadow-write", "shadow"])]
    ShadowWrites,
}

/// The arguments of `espalier get`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to list
    #[arg(ignore_case = true)]
    pub kind: Kind,
    /// Show only the object of this name
    pub name: Option<String>,
    #[command(flatten)]
    pub scope: Scope,
    #[command(flatten)]
    pub filters: Filters,
    /// After the list, print each change
    #[arg(short, long)]
    pub watch: bool,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub connection: ConnectionArgs,
}

/// The flags that narrow or order a list. A request takes those that it has a field for, and no other may be left.
#[derive(Debug, clap::Args)]
pub struct Filters {
    /// Show only objects with these labels, written as for kubectl
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub selector: Option<String>,
    /// Show only what is on this seed
    #[arg(long)]
    pub seed: Option<String>,
    /// Show only clusters of this provider, such as aws
    #[arg(long)]
    pub provider: Option<String>,
    /// Show only these versions of Kubernetes, such as `1.33,1.34.1` or `'<1.34.3'`
    #[arg(long, value_name = "VERSION")]
    pub kubernetes_version: Option<String>,
    /// Show only Shoots that have a worker pool on one of these versions
    #[arg(long, value_name = "VERSION")]
    pub pool_version: Option<String>,
    /// Show only these levels of attention: ok, working, stuck, failing or unknown
    #[arg(long, value_name = "A,B")]
    pub attention: Option<String>,
    /// Show only these states of health: healthy, progressing, unknown or unhealthy
    #[arg(long, value_name = "A,B")]
    pub health: Option<String>,
    /// Show only hibernated Shoots, or with `=false` only those that are awake
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub hibernated: Option<bool>,
    /// Show only rows that contain each of these words
    #[arg(long, value_name = "WORDS")]
    pub search: Option<String>,
    /// Sort by name, namespace, seed, provider, version, attention, health, state or createTime. Add " desc" to
    /// reverse the order
    #[arg(long, value_name = "FIELD")]
    pub sort_by: Option<String>,
}

impl Filters {
    /// Fails if a flag was given that the request for `subject` has not taken, so that none is silently ignored.
    pub fn refuse_leftovers(self, subject: &str) -> Result<(), CommandError> {
        let Self {
            selector,
            seed,
            provider,
            kubernetes_version,
            pool_version,
            attention,
            health,
            hibernated,
            search,
            sort_by,
        } = self;
        let flags = [
            ("--selector", selector.is_some()),
            ("--seed", seed.is_some()),
            ("--provider", provider.is_some()),
            ("--kubernetes-version", kubernetes_version.is_some()),
            ("--pool-version", pool_version.is_some()),
            ("--attention", attention.is_some()),
            ("--health", health.is_some()),
            ("--hibernated", hibernated.is_some()),
            ("--search", search.is_some()),
            ("--sort-by", sort_by.is_some()),
        ];
        match flags.into_iter().find(|(_, is_left)| *is_left) {
            Some((flag, _)) => Err(CommandError::usage(format!("{flag} does not apply to {subject}"))),
            None => Ok(()),
        }
    }
}
