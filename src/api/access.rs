//! Who is calling, and what Kubernetes lets them do.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use http::{Extensions, HeaderMap, HeaderValue, header::AUTHORIZATION};
use prost_reflect::{DynamicMessage, Value};
use tokio::time::Instant;
use tonic::Status;

use super::{
    catalog::{self, ApiOperation, Verb},
    narrowing::Narrowing,
    proto::{Permission, permission::Scope},
};
use crate::{
    error::{Error, Result},
    landscape::reviews::{Reviews, Right, User},
    operations::{
        Context,
        fleet::members::FleetQuery,
        kubermatic::{
            clusters::ClusterName,
            seed_rights::{self, SeedRights},
        },
        lists::{Query, Visibility},
    },
    resources::{Key, Kind, View, kubermatic::Cluster, rbac::RoleBinding},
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

/// Finds out whose bearer token the headers hold. A new token counts against the bad ones that `address` may send.
pub async fn authenticate(reviews: &Reviews, headers: &HeaderMap, address: IpAddr) -> Result<Identity, Status> {
    identify(reviews, headers.get(AUTHORIZATION), Some(address)).await
}

async fn identify(
    reviews: &Reviews,
    header: Option<&HeaderValue>,
    address: Option<IpAddr>,
) -> Result<Identity, Status> {
    let token = header.and_then(bearer_token).ok_or_else(|| {
        Status::unauthenticated("send a token of the garden cluster as `Authorization: Bearer TOKEN`")
    })?;
    let refused = || Status::unauthenticated("the garden cluster does not accept this token; it may have expired");
    let user = reviews.user(token, address).await?.ok_or_else(refused)?;
    let mut authorization = HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| refused())?;
    authorization.set_sensitive(true);
    Ok(Identity { user, authorization })
}

fn bearer_token(header: &HeaderValue) -> Option<&str> {
    let (scheme, token) = header.to_str().ok()?.split_once(' ')?;
    let token = token.trim();
    (scheme.eq_ignore_ascii_case("bearer") && (1..=MAX_TOKEN_BYTES).contains(&token.len())).then_some(token)
}

/// A user who has passed the check of one operation. Handlers find it in the request's extensions.
#[derive(Clone, Debug)]
pub struct Caller {
    context: Arc<Context>,
    reviews: Arc<Reviews>,
    identity: Identity,
    operation: Arc<ApiOperation>,
    /// What the request names and the right was checked on. An empty namespace or name stands for all.
    target: Key,
    /// The seed that the request names, if any.
    seed: String,
    narrowing: Narrowing,
    /// The right that decides what the answer may include, if it is not the operation's own.
    counted: Option<Box<Permission>>,
    checked: Instant,
}

impl Caller {
    /// Checks the operation's right on what `request` names.
    ///
    /// The handler's answer must pass through the [`Narrowing`] that comes with the caller. If it is a seed that
    /// grants the right to a KKP Cluster, `request` is made to name that seed, so that it reaches no other.
    pub async fn authorize(
        context: &Arc<Context>,
        reviews: &Arc<Reviews>,
        identity: Identity,
        operation: &Arc<ApiOperation>,
        request: &mut DynamicMessage,
    ) -> Result<(Self, Narrowing)> {
        let target = match operation.permission.scope() {
            Scope::Object | Scope::Filtered => {
                Key::new(catalog::text(request, "namespace"), catalog::text(request, operation.name_field()))
            }
            Scope::Unspecified | Scope::Authenticated | Scope::Cluster => Key::new("", ""),
        };
        let mut caller = Self {
            context: Arc::clone(context),
            reviews: Arc::clone(reviews),
            identity,
            operation: Arc::clone(operation),
            target,
            seed: catalog::text(request, "seed"),
            narrowing: Narrowing::for_operation(operation),
            counted: None,
            checked: Instant::now(),
        };
        if caller.is_list_by_seeds() {
            caller.narrowing = Narrowing::needed();
        }
        if !caller.passes_in_garden().await? {
            let seed = caller.granting_seed().await?.ok_or_else(|| caller.refusal())?;
            let unnamed = |_| Error::internal("the request has no field for the seed that grants its right");
            request.try_set_field_by_name("seed", Value::String(seed)).map_err(unnamed)?;
        }
        let narrowing = caller.narrowing.clone();
        Ok((caller, narrowing))
    }

    async fn passes_in_garden(&self) -> Result<bool> {
        let permission = &self.operation.permission;
        match permission.scope() {
            Scope::Authenticated => Ok(true),
            // Anyone may ask, because the answer is withheld unless it comes from `query`.
            Scope::Filtered if self.target.namespace.is_empty() => Ok(true),
            Scope::Cluster if self.is_list_by_seeds() => Ok(true),
            _ => self.may_in(&self.target.namespace, permission).await,
        }
    }

    /// Whether the operation is about KKP's Clusters, and a right on their seeds counts too.
    fn asks_seeds(&self) -> bool {
        let Permission { group, resource, .. } = &self.operation.permission;
        let is_about_clusters = group == Cluster::KIND.group_and_version().0 && *resource == *Cluster::KIND.plural;
        is_about_clusters && self.context.settings.kubermatic.asks_seeds
    }

    fn is_list_by_seeds(&self) -> bool {
        self.asks_seeds() && self.operation.permission.scope() == Scope::Cluster
    }

    fn seed_rights(&self) -> Result<SeedRights<'_>> {
        SeedRights::of(&self.context, &self.reviews, &self.identity.user)
    }

    async fn granting_seed(&self) -> Result<Option<String>> {
        if !self.asks_seeds() {
            return Ok(None);
        }
        let Permission { verbs, subresource, .. } = &self.operation.permission;
        let target = ClusterName { name: &self.target.name, seed: &self.seed };
        self.seed_rights()?.granting_seed(target, verbs, subresource).boxed().await
    }

    /// The caller that the gateway has put into a handler's request.
    pub fn from_request<T>(request: &tonic::Request<T>) -> Result<Self> {
        Self::from_extensions(request.extensions())
    }

    fn from_extensions(extensions: &Extensions) -> Result<Self> {
        extensions.get().cloned().ok_or_else(|| Error::internal("the request bypassed the gateway"))
    }

    /// The name by which the garden cluster knows the caller.
    pub fn user_name(&self) -> &str {
        &self.identity.user.name
    }

    /// The `Authorization` header for a request that is sent to the garden in the caller's name.
    pub fn authorization(&self) -> HeaderValue {
        self.identity.authorization.clone()
    }

    /// Whether the caller has any of `verbs` on what the request names.
    pub async fn may(&self, verbs: &[&str]) -> Result<bool> {
        let permission = Permission { verbs: owned(verbs), ..self.operation.permission.clone() };
        self.may_in(&self.target.namespace, &permission).await
    }

    /// Whether the caller may list this kind across the cluster.
    pub async fn may_list(&self, kind: Kind) -> Result<bool> {
        self.may_on("", "", &permission_for(&kind, &["list"])).await
    }

    /// Has [`Self::query`] use the caller's right to `kind`, for an answer that counts such objects, as a Seed's Shoots.
    pub fn with_visibility_of(self, kind: &Kind) -> Self {
        // The name in the request is that of the other kind's object.
        Self { counted: Some(permission_for(kind, &["list", "get"]).into()), target: Key::default(), ..self }
    }

    /// Narrows `filter` to what the caller may see. A filtered list has no answer without this.
    pub async fn query(&self, filter: Filter) -> Result<Query> {
        let query = Query::new(filter, self.visibility().await?);
        // The right to another kind says nothing about the operation's own rows.
        Ok(if self.counted.is_some() { query } else { self.narrowing.apply(query, &self.target) })
    }

    /// Like [`Self::query`] for Shoots, together with the KKP Clusters that the caller may see.
    pub async fn fleet_query(&self, filter: Filter) -> Result<FleetQuery> {
        let (shoots, clusters) = tokio::try_join!(self.query(filter.clone()), self.cluster_query(filter))?;
        Ok(FleetQuery { shoots, clusters })
    }

    /// Narrows `filter` to the KKP Clusters that the caller may see, beside an answer about another kind.
    pub async fn cluster_query(&self, filter: Filter) -> Result<Option<Query>> {
        let visibility = if !filter.namespace.is_empty() {
            return Ok(None);
        } else if self.may_list(Cluster::KIND).await? {
            Visibility::Everywhere
        } else if self.context.settings.kubermatic.asks_seeds {
            self.seed_rights()?.visibility("").boxed().await?
        } else {
            return Ok(None);
        };
        Ok(Some(Query::new(filter, visibility)))
    }

    /// Those of these cluster-scoped objects that the caller may get.
    pub async fn may_get_among(&self, kind: Kind, names: BTreeSet<String>) -> Result<BTreeSet<String>> {
        if self.may_on("", "", &permission_for(&kind, &["list", "get"])).await? {
            return Ok(names);
        }
        let permission = &permission_for(&kind, &["get"]);
        let review = |name: String| async move { Ok(self.may_on("", &name, permission).await?.then_some(name)) };
        let reviews = stream::iter(names).map(review).buffer_unordered(CONCURRENT_REVIEWS);
        let allowed: Result<Vec<Option<String>>> = reviews.try_collect().await;
        Ok(allowed?.into_iter().flatten().collect())
    }

    /// Whether the caller may list this kind in one namespace.
    pub async fn may_list_in(&self, namespace: &str, kind: Kind) -> Result<bool> {
        self.may_on(namespace, "", &permission_for(&kind, &["list"])).await
    }

    /// All that the garden has said about the caller.
    pub fn user(&self) -> &User {
        &self.identity.user
    }

    /// Checks again during a call that lasts. Returns what the caller sees now, or `None` if it is too soon to ask.
    ///
    /// Fails if the token has expired, or any part of `seen` has been taken away.
    pub async fn still_sees(&mut self, seen: &Visibility) -> Result<Option<Visibility>, Status> {
        if self.checked.elapsed() < RECHECK_AFTER {
            return Ok(None);
        }
        self.identity = identify(&self.reviews, Some(&self.identity.authorization), None).await?;
        if !self.passes_in_garden().await? {
            return Err(self.refusal().into());
        }
        let visibility = self.visibility().await?;
        let seen = seed_rights::without_the_gone(&self.context, seen);
        if let Some(seed) = visibility.seed_no_longer_known(&seen) {
            return Err(Status::unavailable(format!("cannot check the caller's rights on seed {seed}; watch again")));
        }
        if !visibility.covers(&seen) {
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
        if self.is_list_by_seeds() {
            return self.seed_rights()?.visibility(&self.seed).boxed().await;
        }
        if !self.target.namespace.is_empty() {
            return Ok(Visibility::In([self.target.namespace.clone()].into()));
        }
        let user = &self.identity.user;
        let bindings = self.reviews.garden.cache::<RoleBinding>();
        let groups = bound_namespaces(bindings.last_known()?.readable().map(AsRef::as_ref), &user.name, &user.groups);
        // One refusal settles a whole group, so its first namespace is asked about before the others.
        let firsts = groups.iter().filter_map(|group| group.first().cloned()).collect();
        let allowed_firsts = self.allowed_among(firsts, permission).await?;
        let open = groups.into_iter().filter(|group| group.first().is_some_and(|first| allowed_firsts.contains(first)));
        Ok(Visibility::In(self.allowed_among(open.flatten().collect(), permission).await?))
    }

    async fn allowed_among(&self, namespaces: Vec<String>, permission: &Permission) -> Result<BTreeSet<String>> {
        let review = |namespace: String| async move {
            self.may_in(&namespace, permission).await.map(|is_allowed| is_allowed.then_some(namespace))
        };
        let mut reviews = stream::iter(namespaces).map(review).buffer_unordered(CONCURRENT_REVIEWS);
        let mut allowed = BTreeSet::new();
        while let Some(review) = reviews.next().await {
            allowed.extend(review?);
        }
        Ok(allowed)
    }

    async fn may_in(&self, namespace: &str, permission: &Permission) -> Result<bool> {
        // Who may read all objects may read this one, and that answer is remembered for all of them.
        let wider = [("", ""), (namespace, "")].into_iter().filter(|_| self.operation.verb == Verb::Get);
        for (namespace, name) in wider.chain([(namespace, self.target.name.as_str())]) {
            if self.may_on(namespace, name, permission).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn may_on(&self, namespace: &str, name: &str, permission: &Permission) -> Result<bool> {
        for verb in &permission.verbs {
            // Kubernetes authorises a create before it knows the name, unless it is of a subresource.
            let name = if verb == "create" && permission.subresource.is_empty() { "" } else { name };
            let right = Right {
                verb: verb.clone(),
                group: permission.group.clone(),
                resource: permission.resource.clone(),
                subresource: permission.subresource.clone(),
                namespace: namespace.to_owned(),
                name: name.to_owned(),
            };
            if self.reviews.allows(&self.identity.user, right).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn refusal(&self) -> Error {
        let place = match self.target.namespace.as_str() {
            "" if self.asks_seeds() => "on the garden cluster or on the Cluster's seed".to_owned(),
            "" => "across the garden cluster".to_owned(),
            namespace => format!("in namespace {namespace}"),
        };
        let user = self.user_name();
        let rpc = self.operation.rpc.name();
        let right = self.operation.describe_right();
        Error::forbidden(format!("user {user:?} may not call {rpc}: it needs {right} {place}"))
    }
}

fn permission_for(kind: &Kind, verbs: &[&str]) -> Permission {
    let (group, _) = kind.group_and_version();
    Permission { verbs: owned(verbs), group: group.into(), resource: kind.plural.to_string(), ..Permission::default() }
}

fn owned(verbs: &[&str]) -> Vec<String> {
    verbs.iter().map(|verb| (*verb).to_owned()).collect()
}
