//! Describes a Shoot or a KKP Cluster as a tree.

use tonic::{Request, Response};

use super::{Api, Reply, forecast::event};
use crate::{
    api::{
        convert::count,
        proto::{self, describe_service_server::DescribeService},
    },
    operations::{
        describe::{self, Description},
        kubermatic::{
            self,
            clusters::{self, ClusterName, OnSeed},
        },
    },
    resources::Key,
    rules::describe::{Node, cluster},
};

#[tonic::async_trait]
impl DescribeService for Api {
    async fn describe_shoot(&self, request: Request<proto::DescribeShootRequest>) -> Reply<proto::Description> {
        let request = request.into_inner();
        let key = Key::new(request.namespace, request.name);
        Ok(Response::new(Box::pin(describe::shoot(&self.context, &key)).await?.into()))
    }

    async fn describe_cluster(&self, request: Request<proto::DescribeClusterRequest>) -> Reply<proto::Description> {
        let request = request.into_inner();
        let OnSeed { seed, value } =
            clusters::get(&self.context, ClusterName { name: &request.name, seed: &request.seed })?;
        let tree = cluster::tree(&value, &seed, kubermatic::version(&self.context).ok().as_deref());
        Ok(Response::new(Description { tree, next: Vec::new(), simulated: value.metadata.is_simulated() }.into()))
    }
}

impl From<Description> for proto::Description {
    fn from(Description { tree, next, simulated }: Description) -> Self {
        Self {
            root_cause: tree.root_cause().map(|cause| Node { children: Vec::new(), ..cause.clone() }.into()),
            tree: Some(tree.into()),
            next: next.iter().map(|entry| event(entry, false)).collect(),
            simulated,
        }
    }
}

impl From<Node> for proto::Node {
    fn from(node: Node) -> Self {
        Self {
            kind: node.kind,
            name: node.name,
            count: count(node.count),
            health: node.health.name().into(),
            summary: node.summary,
            message: node.message,
            children: node.children.into_iter().map(Self::from).collect(),
        }
    }
}
