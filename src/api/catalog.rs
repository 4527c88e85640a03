//! The operations that `proto/` defines, with their routes and permissions.

use std::sync::Arc;

use prost_reflect::{DescriptorPool, DynamicMessage, MethodDescriptor};

use super::proto::{DESCRIPTORS, Permission, permission::Scope};
use crate::error::{Error, Result};

#[derive(Debug)]
pub struct Catalog {
    pub pool: DescriptorPool,
    pub operations: Vec<Arc<Operation>>,
}

#[derive(Debug)]
pub struct Operation {
    pub rpc: MethodDescriptor,
    pub verb: Verb,
    /// Such as `/v1/clusters/{name}`.
    pub rest_path: String,
    pub grpc_path: String,
    pub permission: Permission,
}

/// `Get` takes its fields from the query, the others from a JSON body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Get,
    Post,
    Patch,
}

impl Catalog {
    /// Fails if an RPC lacks its route or its permission, so that none is ever served unguarded.
    pub fn load() -> Result<Self> {
        let pool = DescriptorPool::decode(DESCRIPTORS)
            .map_err(|error| Error::Internal(format!("cannot read the API's descriptors: {error}")))?;
        let operations = (pool.services().flat_map(|service| service.methods().collect::<Vec<_>>()))
            .map(|rpc| {
                Operation::of(&rpc).map(Arc::new).ok_or_else(|| {
                    Error::Internal(format!(
                        "{} needs a google.api.http rule and a complete permission",
                        rpc.full_name()
                    ))
                })
            })
            .collect::<Result<_>>()?;
        Ok(Self { pool, operations })
    }
}

impl Operation {
    fn of(rpc: &MethodDescriptor) -> Option<Self> {
        let option = |name: &str| -> Option<DynamicMessage> {
            rpc.options().get_extension(&rpc.parent_pool().get_extension_by_name(name)?).as_message().cloned()
        };
        let permission: Permission = option("espalier.v1.permission")?.transcode_to().ok()?;
        let names_a_right = !permission.verbs.is_empty() && !permission.resource.is_empty();
        if permission.scope() == Scope::Unspecified || names_a_right == (permission.scope() == Scope::Authenticated) {
            return None;
        }
        let rule = option("google.api.http")?;
        let (verb, rest_path) = [(Verb::Get, "get"), (Verb::Post, "post"), (Verb::Patch, "patch")]
            .into_iter()
            .map(|(verb, field)| (verb, text(&rule, field)))
            .find(|(_, path)| !path.is_empty())?;
        let grpc_path = format!("/{}/{}", rpc.parent_service().full_name(), rpc.name());
        Some(Self { rpc: rpc.clone(), verb, rest_path, grpc_path, permission })
    }

    /// Every write, and nothing else, takes `dry_run`.
    pub fn is_write(&self) -> bool {
        self.rpc.input().get_field_by_name("dry_run").is_some()
    }

    /// Whether the REST path binds this request field, which makes it required.
    pub fn is_in_path(&self, field: &str) -> bool {
        self.rest_path
            .split('/')
            .any(|segment| segment.strip_prefix('{').and_then(|s| s.strip_suffix('}')) == Some(field))
    }
}

/// The value of a string field, or `""` if the message has none of that name.
pub fn text(message: &DynamicMessage, field: &str) -> String {
    message.get_field_by_name(field).and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}
