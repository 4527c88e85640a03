//! Who is calling, and what Kubernetes lets them do.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, stream};
use http::{HeaderMap, HeaderValue, header::AUTHORIZATION};
use prost_reflect::DynamicMessage;
use tokio::time::Instant;
use tonic::Status;

use super::{
    catalog::{self, Operation, Verb},
    proto::{Permission, permission::Scope},
};
use crate::{
    error::{Error, Result},
    landscape::reviews::{Reviews, Right, User},
    operations::lists::{Query, Visibility},
    resources::{Kind, rbac::RoleBinding},
    rules::{access::bound_namespaces, fleet::filter::Filter},
};

const MAX_TOKEN_BYTES: usize = 32 * 1024;
const CONCURRENT_REVIEWS: usize = 16;
/// A watch asks again after this long. The answer may itself be a remembered one.
const RECHECK_AFTER: Duration = Duration::from_secs(1);

/// A user, with the header that proves it. The header lives as long as the request.
#[derive(Clone, Debug)]
pub struct Identity {
    pub user: Arc<User>,
    authorization: HeaderValue,
}

/// A new token from an `address` counts against its budget of bad ones.
pub async fn authenticate(reviews: &Reviews, headers: &HeaderMap, address: Option<IpAddr>) -> Result<Identity, Status> {
    let token = (headers.get(AUTHORIZATION))
        .and_then(|value| value.to_str().ok()?.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim())
        .filter(|token| (1..=MAX_TOKEN_BYTES).contains(&token.len()))
        .ok_or_else(|| {
            Status::unauthenticated("send a token of the garden cluster as `Authorization: Bearer TOKEN`")
        })?;
    let refused = || Status::unauthenticated("the garden cluster does not accept this token; it may have expired");
    let user = reviews.user(token, address).await?.ok_or_else(refused)?;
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
    /// The right that decides what the answer may include, if it is not the operation's own.
    counted: Option<Box<Permission>>,
    checked: Instant,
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
        let (reviews, operation) = (Arc::clone(reviews), Arc::clone(operation));
        let caller = Self { reviews, identity, operation, namespace, name, counted: None, checked: Instant::now() };
        caller.check().await.map(|()| caller)
    }

    async fn check(&self) -> Result<()> {
        let permission = &self.operation.permission;
        let is_allowed = match permission.scope() {
            Scope::Authenticated => true,
            // A list cannot be called without a `query`, which does the rest.
            Scope::Filtered if self.namespace.is_empty() => true,
            _ => self.may_in(&self.namespace, permission).await?,
        };
        if is_allowed { Ok(()) } else { Err(self.refusal()) }
    }

    pub fn of<T>(request: &tonic::Request<T>) -> Result<Self> {
        request.extensions().get().cloned().ok_or_else(|| Error::Internal("the request bypassed the gateway".into()))
    }

    pub fn user_name(&self) -> &str {
        &self.identity.user.name
    }

    /// For a request that is sent to the garden in the caller's name.
    pub fn authorization(&self) -> HeaderValue {
        self.identity.authorization.clone()
    }

    /// Whether the caller has any of `verbs` on what the request names.
    pub async fn may(&self, verbs: &[&str]) -> Result<bool> {
        let verbs = verbs.iter().map(|verb| (*verb).to_owned()).collect();
        self.may_in(&self.namespace, &Permission { verbs, ..self.operation.permission.clone() }).await
    }

    /// Across the cluster.
    pub async fn may_list(&self, kind: Kind) -> Result<bool> {
        self.may_on("", "", &to_read(&kind, &["list"])).await
    }

    /// For an answer that counts objects of another kind.
    pub fn counting(self, kind: &Kind) -> Self {
        Self { counted: Some(to_read(kind, &["list", "get"]).into()), ..self }
    }

    /// Narrows `filter` to what the caller may see.
    pub async fn query(&self, filter: Filter) -> Result<Query> {
        Ok(Query { filter, visibility: self.visibility().await?, ..Query::default() })
    }

    /// For a call that lasts: fails if the token has expired, or any part of `seen` has been taken away.
    pub async fn still_sees(&mut self, seen: &Visibility) -> Result<Option<Visibility>, Status> {
        if self.checked.elapsed() < RECHECK_AFTER {
            return Ok(None);
        }
        self.identity =
            authenticate(&self.reviews, &[(AUTHORIZATION, self.authorization())].into_iter().collect(), None).await?;
        self.check().await?;
        let visibility = self.visibility().await?;
        if !visibility.covers(seen) {
            return Err(Status::permission_denied("a right that this watch relied on has been revoked; watch again"));
        }
        self.checked = Instant::now();
        Ok(Some(visibility))
    }

    async fn visibility(&self) -> Result<Visibility> {
        let permission = self.counted.as_deref().unwrap_or(&self.operation.permission);
        if self.may_in("", permission).await? {
            return Ok(Visibility::Everywhere);
        }
        if !self.namespace.is_empty() {
            return Ok(Visibility::In([self.namespace.clone()].into()));
        }
        let (user, bindings) = (&self.identity.user, self.reviews.garden.cache::<RoleBinding>());
        let groups = bound_namespaces(bindings.last_known()?.readable().map(AsRef::as_ref), &user.name, &user.groups);
        let firsts =
            self.allowed_among(groups.iter().filter_map(|group| group.first().cloned()).collect(), permission).await?;
        let hopeful = groups.into_iter().filter(|group| group.first().is_some_and(|first| firsts.contains(first)));
        Ok(Visibility::In(self.allowed_among(hopeful.flatten().collect(), permission).await?))
    }

    async fn allowed_among(&self, namespaces: Vec<String>, permission: &Permission) -> Result<BTreeSet<String>> {
        let review =
            |namespace: String| async move { Ok(self.may_in(&namespace, permission).await?.then_some(namespace)) };
        let reviews = stream::iter(namespaces).map(review).buffer_unordered(CONCURRENT_REVIEWS);
        reviews.try_filter_map(|allowed| std::future::ready(Ok(allowed))).try_collect().await
    }

    async fn may_in(&self, namespace: &str, permission: &Permission) -> Result<bool> {
        // Who may read all objects may read this one, and that answer is remembered for all of them.
        let wider = [("", ""), (namespace, "")].into_iter().filter(|_| self.operation.verb == Verb::Get);
        for (namespace, name) in wider.chain([(namespace, self.name.as_str())]) {
            if self.may_on(namespace, name, permission).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn may_on(&self, namespace: &str, name: &str, permission: &Permission) -> Result<bool> {
        for verb in &permission.verbs {
            let right = Right {
                verb: verb.clone(),
                group: permission.group.clone(),
                resource: permission.resource.clone(),
                subresource: permission.subresource.clone(),
                namespace: namespace.to_owned(),
                // Kubernetes authorises a create before it knows the name, unless it is of a subresource.
                name: if verb == "create" && permission.subresource.is_empty() {
                    String::new()
                } else {
                    name.to_owned()
                },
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

fn to_read(kind: &Kind, verbs: &[&str]) -> Permission {
    let (group, verbs) = (kind.group_and_version().0.into(), verbs.iter().map(|verb| (*verb).to_owned()).collect());
    Permission { verbs, group, resource: kind.plural.to_string(), ..Permission::default() }
}

/// Such as "update on shoots/status (core.gardener.cloud)".
pub fn describe_right(operation: &Operation) -> String {
    let permission = &operation.permission;
    let slash = if permission.subresource.is_empty() { "" } else { "/" };
    let verbs = permission.verbs.join(" or ");
    format!("{verbs} on {}{slash}{} ({})", permission.resource, permission.subresource, permission.group)
}
