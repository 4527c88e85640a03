//! KKP's landscape: a master and a seed on two clusters, where Espalier has exactly the chart's rights on each.

use std::fs;

use serde_json::{Value, json};

use super::{Cluster, Fleet, Kube, Object, Proxy, Server, merged};

pub const KUBERMATIC: &str = "kubermatic.k8c.io/v1";

pub struct MasterAndSeed {
    /// On the master. The seed has its id as a name.
    pub fleet: Fleet,
    pub seed: Kube,
    /// In front of the seed, for the servers that [`Self::serve`] starts.
    pub seed_proxy: Proxy,
    /// An administrator's, as KKP has one.
    pub seed_kubeconfig: Value,
}

impl MasterAndSeed {
    pub async fn on(master: &Cluster, seed: &Cluster) -> Self {
        let kube = seed.kube().await;
        Self {
            fleet: Fleet::on(master).await,
            seed_proxy: Proxy::start(&kube).await,
            seed: kube,
            seed_kubeconfig: serde_saphyr::from_slice(&fs::read(seed.kubeconfig()).unwrap()).unwrap(),
        }
    }

    /// A server that `--seed` connects to the seed. It has the rights that the chart gives for `values`.
    pub async fn serve(&self, values: &Value, args: &[&str]) -> Server {
        self.serve_with_rights([values, values], args).await
    }

    /// Like [`Self::serve`], with one set of values for the master and one for the seed.
    pub async fn serve_with_rights(&self, [on_master, on_seed]: [&Value; 2], args: &[&str]) -> Server {
        let only = |values: &Value, part: &str| merged(values.clone(), &json!({"rbac": {"only": part}}));
        let token = super::peers::chart::install_account(&self.seed, &only(on_seed, "seed")).await;
        let seed = format!("--seed={}={}", self.fleet.id, self.seed_proxy.kubeconfig_with(&token).display());
        self.fleet.spawn_with_rights(&only(on_master, "garden"), &[&[seed.as_str()], args].concat()).await.ready().await
    }

    /// The token of a user of the master who has no right there, and is a member of a project in this role.
    pub async fn member(&self, name: &str, role: &str, project: &str) -> String {
        let token = self.fleet.user(name, "", json!([])).await;
        let email = format!("system:serviceaccount:{}:{name}", self.fleet.namespace);
        let spec = json!({"userEmail": email, "projectID": project, "group": format!("{role}-{project}")});
        self.membership(name).create(json!({"spec": spec})).await;
        token
    }

    pub fn membership(&self, name: &str) -> Object {
        self.fleet.kube.object(KUBERMATIC, "UserProjectBinding", "", &format!("{}-{name}", self.fleet.id))
    }

    /// The address of a Cluster on the seed. Its name starts with the fleet's.
    pub fn cluster(&self, name: &str) -> Object {
        self.seed.object(KUBERMATIC, "Cluster", "", &format!("{}-{name}", self.fleet.id))
    }
}
