//! Asks the garden cluster who a caller is, and the garden or a seed what they may do.

mod memory;

use std::{net::IpAddr, sync::Arc, time::Duration};

use aws_lc_rs::digest::{SHA256, digest};
use k8s_openapi::api::{
    authentication::v1::{TokenReview, TokenReviewSpec, UserInfo},
    authorization::v1::{
        ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec, SubjectAccessReview,
        SubjectAccessReviewSpec,
    },
};
use serde_json::Value;
use tokio::sync::Semaphore;

use self::memory::{AnswerCache, ExpiringMap};
use super::{Connection, connection::collection};
use crate::{
    error::{Error, Result},
    rate::Bucket,
    resources::{Kind, full},
};

const TOKEN_REVIEW: Kind = Kind::cluster_scoped("authentication.k8s.io/v1", "TokenReview", "tokenreviews");
const ACCESS_REVIEW: Kind =
    Kind::cluster_scoped("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews");
const OWN_REVIEW: Kind =
    Kind::cluster_scoped("authorization.k8s.io/v1", "SelfSubjectAccessReview", "selfsubjectaccessreviews");

/// How long a revoked token or right may still be honoured.
const REMEMBER_FOR: Duration = Duration::from_secs(5);
/// A token that was valid this recently is reviewed again even during a flood of bad ones.
const TRUSTED_FOR: Duration = Duration::from_hours(1);
const BAD_TOKEN_BURST: Duration = Duration::from_secs(10);
/// All addresses together may send this many times the bad tokens of one.
const ALL_ADDRESSES: u32 = 5;
/// All users share one rate toward the garden, so none may crowd out the others.
const REVIEWS_IN_FLIGHT_PER_USER: usize = 16;

type TokenHash = Arc<[u8]>;

/// A caller whose token the garden cluster has accepted.
#[derive(Debug)]
pub struct User {
    pub name: String,
    pub groups: Vec<String>,
    token_hash: TokenHash,
    /// All that the TokenReview said about the user, which each access review repeats.
    pub info: UserInfo,
}

/// A Kubernetes right. An empty namespace or name stands for all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Right {
    pub verb: String,
    pub group: String,
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
}

/// Asks the garden about tokens and rights, and remembers the answers briefly.
///
/// A review that failed is not remembered, and grants nothing.
#[derive(Debug)]
pub struct Reviews {
    pub garden: Arc<Connection>,
    users: AnswerCache<TokenHash, Option<Arc<User>>>,
    rights: AnswerCache<(TokenHash, Right), bool>,
    /// The same on the seeds, by their names.
    seed_rights: AnswerCache<(TokenHash, String, Right), bool>,
    once_valid: ExpiringMap<TokenHash, ()>,
    bad_tokens_per_second: u32,
    /// For the reviews of tokens that turn out bad.
    budget: Bucket,
    /// The same for each address.
    budgets: ExpiringMap<IpAddr, Arc<Bucket>>,
    /// Limits the access reviews in flight, by user name, and for a seed by both names.
    turns: ExpiringMap<String, Arc<Semaphore>>,
}

impl Reviews {
    /// One address may cause `bad_tokens_per_second` reviews of tokens that turn out bad.
    pub fn new(garden: Arc<Connection>, bad_tokens_per_second: u32) -> Self {
        Self {
            garden,
            users: AnswerCache::new(REMEMBER_FOR),
            rights: AnswerCache::new(REMEMBER_FOR),
            seed_rights: AnswerCache::new(REMEMBER_FOR),
            once_valid: ExpiringMap::new(TRUSTED_FOR),
            bad_tokens_per_second,
            budget: Bucket::new(bad_tokens_per_second.saturating_mul(ALL_ADDRESSES), BAD_TOKEN_BURST),
            budgets: ExpiringMap::new(BAD_TOKEN_BURST),
            turns: ExpiringMap::new(TRUSTED_FOR),
        }
    }

    /// Finds out whose token this is. Returns `None` if the garden does not accept it.
    ///
    /// A new token from an `address` counts against its budget of bad ones, until it turns out good.
    pub async fn user(&self, token: &str, address: Option<IpAddr>) -> Result<Option<Arc<User>>> {
        let token_hash: TokenHash = digest(&SHA256, token.as_bytes()).as_ref().into();
        self.users.get_or_ask(&token_hash, &|| Box::pin(self.review_user(token, &token_hash, address))).await
    }

    async fn review_user(&self, token: &str, hash: &TokenHash, address: Option<IpAddr>) -> Result<Option<Arc<User>>> {
        let charged = match address {
            Some(address) if self.once_valid.get(hash).is_none() => Some(self.charge(address)?),
            _ => None,
        };
        let Some(info) = authenticate(&self.garden, token).await.map_err(|error| withhold(&error))? else {
            self.once_valid.remove(hash);
            return Ok(None);
        };
        if let Some(own_budget) = charged {
            own_budget.give_back();
            self.budget.give_back();
        }
        self.once_valid.insert(Arc::clone(hash), ());
        Ok(Some(Arc::new(User {
            name: info.username.clone().unwrap_or_default(),
            groups: info.groups.clone().unwrap_or_default(),
            token_hash: Arc::clone(hash),
            info,
        })))
    }

    /// Takes one review from the shared budget and from that of the address, which it returns.
    fn charge(&self, address: IpAddr) -> Result<Arc<Bucket>> {
        let new = || Arc::new(Bucket::new(self.bad_tokens_per_second, BAD_TOKEN_BURST));
        let own_budget = self.budgets.renew(address, &new);
        if own_budget.try_take() && self.budget.try_take() {
            return Ok(own_budget);
        }
        Err(Error::too_many("too many bad tokens have been sent; try again shortly"))
    }

    /// Whether the user has this right in the garden.
    pub async fn allows(&self, user: &User, right: Right) -> Result<bool> {
        let key = (Arc::clone(&user.token_hash), right);
        self.rights.get_or_ask(&key, &|| Box::pin(self.review_right(user, &key.1))).await
    }

    async fn review_right(&self, user: &User, right: &Right) -> Result<bool> {
        let turns = self.turns.renew(user.name.clone(), &|| Arc::new(Semaphore::new(REVIEWS_IN_FLIGHT_PER_USER)));
        let _turn = turns.acquire().await;
        is_allowed(&self.garden, &user.info, right).await.map_err(|error| withhold(&error))
    }

    /// Whether a seed grants this right to `known_as`, which is who the user is there. The error is for the log.
    pub async fn seed_allows(&self, seed: &Connection, user: &User, known_as: &UserInfo, right: Right) -> Result<bool> {
        let key = (Arc::clone(&user.token_hash), seed.to_string(), right);
        let review = async || {
            // A seed that hangs must not take the user's turns with the garden.
            let line = format!("{seed} {}", user.name);
            let turns = self.turns.renew(line, &|| Arc::new(Semaphore::new(REVIEWS_IN_FLIGHT_PER_USER)));
            let _turn = turns.acquire().await;
            is_allowed(seed, known_as, &key.2).await
        };
        self.seed_rights.get_or_ask(&key, &|| Box::pin(review())).await
    }
}

/// Fails unless Espalier can review tokens and rights in this cluster. Without that, it can answer no call.
pub async fn check_possible(cluster: &Connection) -> Result<()> {
    const NOBODY: &str = "espalier-readiness-check";
    authenticate(cluster, NOBODY).await?;
    let user = UserInfo { username: Some(NOBODY.into()), ..UserInfo::default() };
    is_allowed(cluster, &user, &Right { verb: "get".into(), resource: "pods".into(), ..Right::default() })
        .await
        .map(drop)
}

async fn authenticate(cluster: &Connection, token: &str) -> Result<Option<UserInfo>> {
    let spec = TokenReviewSpec { token: Some(token.to_owned()), audiences: None };
    let answer = create(cluster, &TOKEN_REVIEW, full::to_json(&TokenReview { spec, ..Default::default() })).await?;
    let review: TokenReview = full::from_json(&TOKEN_REVIEW, answer)?;
    Ok(review.status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user))
}

/// Asks a cluster whether `user` has this right. Unlike [`Reviews::allows`], it remembers nothing.
pub async fn is_allowed(cluster: &Connection, user: &UserInfo, right: &Right) -> Result<bool> {
    let UserInfo { username, uid, groups, extra } = user.clone();
    let spec = SubjectAccessReviewSpec {
        user: username,
        uid,
        groups,
        extra,
        resource_attributes: Some(attributes(right)),
        non_resource_attributes: None,
    };
    let request = full::to_json(&SubjectAccessReview { spec, ..Default::default() });
    let review: SubjectAccessReview = full::from_json(&ACCESS_REVIEW, create(cluster, &ACCESS_REVIEW, request).await?)?;
    Ok(review.status.is_some_and(|status| status.allowed))
}

/// Asks a cluster whether Espalier itself has this right. Every authenticated user may ask that.
pub async fn is_own(cluster: &Connection, right: &Right) -> Result<bool> {
    let spec =
        SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes(right)), non_resource_attributes: None };
    let request = full::to_json(&SelfSubjectAccessReview { spec, ..Default::default() });
    let review: SelfSubjectAccessReview = full::from_json(&OWN_REVIEW, create(cluster, &OWN_REVIEW, request).await?)?;
    Ok(review.status.is_some_and(|status| status.allowed))
}

fn attributes(right: &Right) -> ResourceAttributes {
    let Right { verb, group, resource, subresource, namespace, name } = right.clone();
    ResourceAttributes {
        verb: Some(verb),
        group: Some(group),
        resource: Some(resource),
        subresource: Some(subresource),
        namespace: Some(namespace),
        name: Some(name),
        ..Default::default()
    }
}

/// Sends a review and returns the answer. A review stores nothing, so it does not go through the writer.
async fn create(cluster: &Connection, kind: &Kind, review: Value) -> Result<Value> {
    let request = collection(kind, "")?.create(&kube::api::PostParams::default(), review.to_string().into_bytes());
    cluster.send(|| format!("create a {}", kind.name), request).await
}

/// Logs why a review failed. The caller is not known yet, and learns nothing about the garden.
fn withhold(error: &Error) -> Error {
    tracing::warn!(error = error.to_string(), "a review failed");
    Error::unavailable("cannot check the caller with the garden cluster; the server's log says why")
}
