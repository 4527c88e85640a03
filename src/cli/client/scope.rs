//! The flags that choose a namespace or all of them.

use super::grpc::Client;

/// The namespaces that a list covers.
#[derive(Clone, Debug, clap::Args)]
pub struct Scope {
    /// Show only this namespace [default: the kubeconfig's, or else all that you may see]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Show every namespace that you may see
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
}

impl Scope {
    /// The one namespace to list, or `None` for all that the caller may see.
    pub fn resolve(self, client: &Client) -> Option<String> {
        if self.all_namespaces { None } else { self.namespace.or_else(|| client.namespace.clone()) }
    }
}

/// The namespaces that a question about the fleet covers. The kubeconfig's does not narrow it.
#[derive(Clone, Debug, clap::Args)]
pub struct FleetScope {
    /// Cover only this namespace, and so no KKP Cluster
    #[arg(short, long)]
    namespace: Option<String>,
    /// Cover all that you may see, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
}

impl FleetScope {
    /// The namespace for a request, where empty text stands for the whole fleet.
    pub fn into_namespace(self) -> String {
        self.namespace.unwrap_or_default()
    }
}
