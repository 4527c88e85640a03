//! Describes a Shoot, a KKP Cluster or a Seed as a tree.

use tonic::{Request, Response};

use super::{Api, Reply, forecast::event};
use crate::{
    api::{
        access::Caller,
        convert::{self, count},
        proto::{self, describe_service_server::DescribeService},
    },
    operations::{
        describe::{self, Description},
        kubermatic::clusters::ClusterName,
    },
    resources::Key,
    rules::describe::Node,
};

#[tonic::async_trait]
impl DescribeService for Api {
    async fn describe_shoot(&self, request: Request<proto::DescribeShootRequest>) -> Reply<proto::Description> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let key = Key::new(request.namespace, request.name);
        Ok(Response::new(Box::pin(describe::shoot(&self.context, caller.user_name(), &key)).await?.into()))
    }

    async fn describe_cluster(&self, request: Request<proto::DescribeClusterRequest>) -> Reply<proto::Description> {
        let request = request.into_inner();
        let target = ClusterName { name: &request.name, seed: &request.seed };
        Ok(Response::new(describe::cluster(&self.context, target).await?.into()))
    }

    async fn describe_seed(&self, request: Request<proto::DescribeSeedRequest>) -> Reply<proto::Description> {
        Ok(Response::new(describe::seed(&self.context, &request.into_inner().name).await?.into()))
    }
}

impl From<Description> for proto::Description {
    fn from(Description { attention, root_cause, tree, next, simulated }: Description) -> Self {
        Self {
            attention: Some(attention.into()),
            root_cause: root_cause.map(Into::into),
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
            codes: node.codes,
            since: convert::time(node.since),
            children: node.children.into_iter().map(Self::from).collect(),
        }
    }
}
