//! The arguments of `espalier get`.

use crate::cli::client::{connection::ConnectionArgs, exit::CommandError, output::Output, scope::Scope};

/// What `get` can list.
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

/// The arguments of `espalier get`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to list
    #[arg(ignore_case = true)]
    pub kind: Kind,
    /// Only the one of this name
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
    /// Labels, as for kubectl
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub selector: Option<String>,
    /// Only this seed
    #[arg(long)]
    pub seed: Option<String>,
    /// Only this provider
    #[arg(long)]
    pub provider: Option<String>,
    /// Only these versions of Kubernetes, such as 1.33,1.34.1 or '<1.34.3'
    #[arg(long, value_name = "VERSION")]
    pub kubernetes_version: Option<String>,
    /// Only Shoots with a worker pool on such a version
    #[arg(long, value_name = "VERSION")]
    pub pool_version: Option<String>,
    /// Any of ok, working, stuck, failing and unknown
    #[arg(long, value_name = "A,B")]
    pub attention: Option<String>,
    /// Any of healthy, progressing, unknown and unhealthy
    #[arg(long, value_name = "A,B")]
    pub health: Option<String>,
    /// Only those that are asleep, or with =false those that are not
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub hibernated: Option<bool>,
    /// Words that must each occur in what a row shows
    #[arg(long, value_name = "WORDS")]
    pub search: Option<String>,
    /// name, namespace, seed, provider, version, attention, health, state or createTime; add " desc" to reverse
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
