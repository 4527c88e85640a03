//! Who is calling, and what Kubernetes lets them do.

use std::{collections::BTreeSet, sync::Arc};

use futures::{StreamExt, TryStreamExt, stream};
use http::{HeaderMap, HeaderValue, header::AUTHORIZATION};
use prost_reflect::DynamicMessage;
use tonic::Status;

use super::{
    catalog::{self, Operation, Verb},
    proto::permission::Scope,
};
use crate::{
    error::{Error, Result},
    landscape::reviews::{Reviews, Right, User},
    operations::lists::Visibility,
};

const MAX_TOKEN_BYTES: usize = 32 * 1024;
const CONCURRENT_REVIEWS: usize = 16;

/// A user, with the header that proves it. The header lives as long as the request.
#[derive(Clone, Debug)]
pub struct Identity {
    pub user: Arc<User>,
    authorization: HeaderValue,
}

pub async fn authenticate(reviews: &Reviews, headers: &HeaderMap) -> Result<Identity, Status> {
    let token = (headers.get(AUTHORIZATION))
        .and_then(|value| value.to_str().ok()?.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim())
        .filter(|token| (1..=MAX_TOKEN_BYTES).contains(&token.len()))
        .ok_or_else(|| {
            Status::unauthenticated("send a token of the garden cluster as `Authorization: Bearer TOKEN`")
        })?;
    let refused = || Status::unauthenticated("the garden cluster does not accept this token; it may have expired");
    let user = reviews.user(token).await?.ok_or_else(refused)?;
    let mut authorization = HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| refused())?;
    authorization.set_sensitive(true);
    Ok(Identity { user, authorization })
}

/// A user who has passed the check of one operation. Services find it in the request's extensions.
#[derive(Clone, Debug)]
pub struct Caller {
    reviews: Arc<Reviews>,
    identity: Identity,
    operation: Arc<Operation>,
    namespace: String,
    name: String,
}

impl Caller {
    pub async fn authorize(
        reviews: &Arc<Reviews>,
        identity: Identity,
        operation: &Arc<Operation>,
        request: &DynamicMessage,
    ) -> Result<Self> {
        let permission = &operation.permission;
        let name_field = if permission.name_field.is_empty() { "name" } else { &permission.name_field };
        let (namespace, name) = match permission.scope() {
            Scope::Object | Scope::Filtered => {
                (catalog::text(request, "namespace"), catalog::text(request, name_field))
            }
            _ => Default::default(),
        };
        let caller = Self { reviews: Arc::clone(reviews), identity, operation: Arc::clone(operation), namespace, name };
        let is_allowed = match permission.scope() {
            Scope::Authenticated => true,
            // A list cannot be called without `visibility`, which does the rest.
            Scope::Filtered if caller.namespace.is_empty() => true,
            _ => caller.may(&permission.verbs).await?,
        };
        if is_allowed { Ok(caller) } else { Err(caller.refusal()) }
    }

    pub fn of<T>(request: &tonic::Request<T>) -> Result<Self> {
        request.extensions().get().cloned().ok_or_else(|| Error::Internal("the request bypassed the gateway".into()))
    }

    /// For a request that is sent to the garden in the caller's name.
    pub fn authorization(&self) -> HeaderValue {
        self.identity.authorization.clone()
    }

    /// Whether the caller has any of `verbs` on what the request names.
    pub async fn may(&self, verbs: &[impl AsRef<str>]) -> Result<bool> {
        self.may_in(&self.namespace, verbs).await
    }

    /// The namespaces that a list may show. `candidates` is asked only if the answer is not "all".
    pub async fn visibility(&self, candidates: impl FnOnce() -> Result<BTreeSet<String>>) -> Result<Visibility> {
        let verbs = &self.operation.permission.verbs;
        if self.may_in("", verbs).await? {
            return Ok(Visibility::Everywhere);
        }
        if !self.namespace.is_empty() {
            return Ok(Visibility::In([self.namespace.clone()].into()));
        }
        let reviews = stream::iter(candidates()?)
            .map(|namespace| async move { Ok::<_, Error>(self.may_in(&namespace, verbs).await?.then_some(namespace)) });
        let visible: Vec<Option<String>> = reviews.buffer_unordered(CONCURRENT_REVIEWS).try_collect().await?;
        Ok(Visibility::In(visible.into_iter().flatten().collect()))
    }

    async fn may_in(&self, namespace: &str, verbs: &[impl AsRef<str>]) -> Result<bool> {
        // Who may read all objects may read this one, and that answer is remembered for all of them.
        let wider = [("", ""), (namespace, "")].into_iter().filter(|_| self.operation.verb == Verb::Get);
        for (namespace, name) in wider.chain([(namespace, self.name.as_str())]) {
            if self.may_on(namespace, name, verbs).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn may_on(&self, namespace: &str, name: &str, verbs: &[impl AsRef<str>]) -> Result<bool> {
        let permission = &self.operation.permission;
        for verb in verbs {
            let verb = verb.as_ref();
            let right = Right {
                verb: verb.to_owned(),
                group: permission.group.clone(),
                resource: permission.resource.clone(),
                subresource: permission.subresource.clone(),
                namespace: namespace.to_owned(),
                // Kubernetes authorises a create before it knows the name.
                name: if verb == "create" { String::new() } else { name.to_owned() },
            };
            if self.reviews.allows(&self.identity.user, right).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn refusal(&self) -> Error {
        let place = match self.namespace.as_str() {
            "" => "across the garden cluster".to_owned(),
            namespace => format!("in namespace {namespace}"),
        };
        let (user, rpc, right) = (&self.identity.user.name, self.operation.rpc.name(), describe_right(&self.operation));
        Error::Forbidden(format!("user {user:?} may not call {rpc}: it needs {right} {place}"))
    }
}

/// Such as "update on shoots/status (core.gardener.cloud)".
pub fn describe_right(operation: &Operation) -> String {
    let permission = &operation.permission;
    let slash = if permission.subresource.is_empty() { "" } else { "/" };
    let verbs = permission.verbs.join(" or ");
    format!("{verbs} on {}{slash}{} ({})", permission.resource, permission.subresource, permission.group)
}
