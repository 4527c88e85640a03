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
