//! The operations that `proto/` defines, with their routes and permissions.

use std::sync::Arc;

use prost_reflect::{DescriptorPool, DynamicMessage, FieldDescriptor, MethodDescriptor};

use super::proto::{BARE_DESCRIPTORS, DESCRIPTORS, FieldRole, Permission, permission::Scope};
use crate::error::{Error, Result};

/// Every operation of the API.
#[derive(Debug)]
pub struct Catalog {
    pub pool: DescriptorPool,
    pub operations: Vec<Arc<ApiOperation>>,
}

/// One RPC, with all that its options declare.
#[derive(Debug)]
pub struct ApiOperation {
    pub rpc: MethodDescriptor,
    pub verb: Verb,
    /// Such as `/v1/clusters/{name}`.
    pub rest_path: String,
    pub grpc_path: String,
    pub permission: Permission,
    /// Set if the answer is one document, which is streamed in pieces of text.
    pub media_type: Option<String>,

    /// The request's fields that have a role.
    roles: Vec<(FieldDescriptor, FieldRole)>,
}

/// The HTTP method of a REST route. `Get` takes its fields from the query, the others from a JSON body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Get,
    Post,
    Patch,
}

impl Catalog {
    /// Reads the descriptors. Fails if an RPC lacks its route or its permission, so that none is served unguarded.
    pub fn load() -> Result<Self> {
        Self::decode(BARE_DESCRIPTORS)
    }

    /// Like [`Self::load`], for documents that quote the descriptors' comments.
    pub fn load_with_comments() -> Result<Self> {
        Self::decode(DESCRIPTORS)
    }

    fn decode(descriptors: &[u8]) -> Result<Self> {
        let pool = DescriptorPool::decode(descriptors)
            .map_err(|error| Error::internal(format!("cannot read the API's descriptors: {error}")))?;
        let mut operations = Vec::new();
        for service in pool.services() {
            for rpc in service.methods() {
                let incomplete = || {
                    let name = rpc.full_name();
                    Error::internal(format!("{name} needs a google.api.http rule and a complete permission"))
                };
                operations.push(Arc::new(ApiOperation::from_options(&rpc).ok_or_else(incomplete)?));
            }
        }
        Ok(Self { pool, operations })
    }
}

impl ApiOperation {
    fn from_options(rpc: &MethodDescriptor) -> Option<Self> {
        let option = |name: &str| -> Option<DynamicMessage> {
            rpc.options().get_extension(&rpc.parent_pool().get_extension_by_name(name)?).as_message().cloned()
        };
        let permission: Permission = option("espalier.v1.permission")?.transcode_to().ok()?;
        let names_a_right = !permission.verbs.is_empty() && !permission.resource.is_empty();
        let is_complete = match permission.scope() {
            Scope::Unspecified => false,
            Scope::Authenticated => !names_a_right,
            Scope::Object | Scope::Filtered | Scope::Cluster => names_a_right,
        };
        if !is_complete {
            return None;
        }
        let rule = option("google.api.http")?;
        let (verb, rest_path) = [(Verb::Get, "get"), (Verb::Post, "post"), (Verb::Patch, "patch")]
            .into_iter()
            .map(|(verb, field)| (verb, text(&rule, field)))
            .find(|(_, path)| !path.is_empty())?;
        let grpc_path = format!("/{}/{}", rpc.parent_service().full_name(), rpc.name());
        let roles = rpc.input().fields().filter_map(|field| role(&field).map(|role| (field, role))).collect();
        let media_type = rpc.parent_pool().get_extension_by_name("espalier.v1.media_type")?;
        let media_type =
            rpc.options().get_extension(&media_type).as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        Some(Self { rpc: rpc.clone(), verb, rest_path, grpc_path, permission, media_type, roles })
    }

    /// The request's fields that have this role.
    pub fn fields(&self, role: FieldRole) -> impl Iterator<Item = &FieldDescriptor> {
        self.roles.iter().filter(move |(_, declared)| *declared == role).map(|(field, _)| field)
    }

    /// The request's field that has this role, for the roles that a request has at most once.
    pub fn field(&self, role: FieldRole) -> Option<&FieldDescriptor> {
        self.fields(role).next()
    }

    /// Whether the operation changes anything. Every write, and nothing else, offers a dry run.
    pub fn is_write(&self) -> bool {
        self.field(FieldRole::DryRun).is_some()
    }

    /// The request's field that names the object whose right is checked.
    pub fn name_field(&self) -> &str {
        if self.permission.name_field.is_empty() { "name" } else { &self.permission.name_field }
    }

    /// The right that the operation needs, such as "update on shoots/status (core.gardener.cloud)".
    pub fn describe_right(&self) -> String {
        let Permission { verbs, group, resource, subresource, .. } = &self.permission;
        let slash = if subresource.is_empty() { "" } else { "/" };
        format!("{} on {resource}{slash}{subresource} ({group})", verbs.join(" or "))
    }

    /// Whether the REST path binds this request field, which makes it required.
    pub fn is_in_path(&self, field: &str) -> bool {
        self.rest_path
            .split('/')
            .any(|segment| segment.strip_prefix('{').and_then(|s| s.strip_suffix('}')) == Some(field))
    }
}

fn role(field: &FieldDescriptor) -> Option<FieldRole> {
    let extension = field.parent_pool().get_extension_by_name("espalier.v1.role")?;
    let number = field.options().get_extension(&extension).as_enum_number()?;
    FieldRole::try_from(number).ok().filter(|role| *role != FieldRole::Unspecified)
}

/// The value of a string field, or `""` if the message has none of that name.
pub fn text(message: &DynamicMessage, field: &str) -> String {
    message.get_field_by_name(field).and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use prost_reflect::Kind;

    use super::*;

    /// A forgotten role would let a name go unchecked, or a write unaudited.
    #[test]
    fn no_request_field_with_a_usual_name_lacks_its_role() {
        for operation in Catalog::load().unwrap().operations {
            for field in operation.rpc.input().fields() {
                let is_name = ["namespace", "name", "shoot", "seed", "target_seed", operation.name_field()]
                    .contains(&field.name());
                let expected = match field.name() {
                    _ if is_name && field.kind() == Kind::String => FieldRole::ObjectName,
                    "dry_run" => FieldRole::DryRun,
                    "wait_seconds" => FieldRole::WaitSeconds,
                    "page_size" => FieldRole::PageSize,
                    _ => continue,
                };
                assert!(operation.fields(expected).any(|it| *it == field), "{} needs {expected:?}", field.full_name());
            }
        }
    }

    #[test]
    fn each_role_is_on_a_field_of_its_type() {
        for operation in Catalog::load().unwrap().operations {
            for (field, role) in &operation.roles {
                let kind = match role {
                    FieldRole::ObjectName | FieldRole::Unspecified => Kind::String,
                    FieldRole::DryRun => Kind::Bool,
                    FieldRole::WaitSeconds | FieldRole::PageSize => Kind::Int32,
                };
                assert!(field.kind() == kind && !field.is_list(), "{}", field.full_name());
                assert!(
                    *role == FieldRole::ObjectName || operation.fields(*role).count() == 1,
                    "{}",
                    field.full_name()
                );
            }
            assert!(!operation.is_write() || operation.verb != Verb::Get, "{}", operation.rpc.name());
        }
    }
}
