//! Asks the garden cluster who a caller is and what they may do.

use std::{net::IpAddr, sync::Arc, time::Duration};

use aws_lc_rs::digest::{SHA256, digest};
use futures::future::OptionFuture;
use moka::future::Cache;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{Connection, connection::collection};
use crate::{
    error::{Error, Result},
    rate::Bucket,
    resources::{Kind, json},
};

const TOKEN_REVIEW: Kind = Kind::cluster_scoped("authentication.k8s.io/v1", "TokenReview", "tokenreviews");
const ACCESS_REVIEW: Kind =
    Kind::cluster_scoped("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews");

/// How long a revoked token or right may still be honoured.
const REMEMBER_FOR: Duration = Duration::from_secs(5);
const REMEMBER_AT_MOST: u64 = 10_000;
/// A token that was valid this recently is reviewed again even during a flood of bad ones.
const TRUSTED_FOR: Duration = Duration::from_hours(1);
const BAD_TOKEN_BURST: Duration = Duration::from_secs(10);
const ALL_ADDRESSES: u32 = 5;
/// All users share one rate toward the garden, so none may crowd out the others.
const REVIEWS_IN_FLIGHT_PER_USER: usize = 16;

type TokenHash = Arc<[u8]>;

#[derive(Debug)]
pub struct User {
    pub name: String,
    pub groups: Vec<String>,
    token_hash: TokenHash,
    /// The `status.user` of the TokenReview.
    info: Value,
}

/// A Kubernetes right. An empty namespace or name stands for all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Right {
    pub verb: String,
    pub group: String,
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
}

/// Remembers answers briefly. A review that failed is not remembered, and grants nothing.
#[derive(Debug)]
pub struct Reviews {
    pub garden: Arc<Connection>,
    users: Cache<TokenHash, Option<Arc<User>>>,
    rights: Cache<(TokenHash, Right), bool>,
    once_valid: Cache<TokenHash, ()>,
    bad_tokens_per_second: u32,
    /// For the reviews of tokens that turn out bad.
    budget: Bucket,
    budgets: Cache<IpAddr, Arc<Bucket>>,
    turns: Cache<String, Arc<Semaphore>>,
}

impl Reviews {
    pub fn new(garden: Arc<Connection>, bad_tokens_per_second: u32) -> Self {
        Self {
            garden,
            users: Cache::builder().time_to_live(REMEMBER_FOR).max_capacity(REMEMBER_AT_MOST).build(),
            rights: Cache::builder().time_to_live(REMEMBER_FOR).max_capacity(REMEMBER_AT_MOST).build(),
            once_valid: Cache::builder().time_to_idle(TRUSTED_FOR).max_capacity(REMEMBER_AT_MOST).build(),
            bad_tokens_per_second,
            budget: Bucket::new(bad_tokens_per_second.saturating_mul(ALL_ADDRESSES), BAD_TOKEN_BURST),
            budgets: Cache::builder().time_to_idle(BAD_TOKEN_BURST).max_capacity(REMEMBER_AT_MOST).build(),
            turns: Cache::builder().time_to_idle(TRUSTED_FOR).max_capacity(REMEMBER_AT_MOST).build(),
        }
    }

    /// `None` if the garden does not accept the token.
    pub async fn user(&self, token: &str, address: Option<IpAddr>) -> Result<Option<Arc<User>>> {
        let token_hash: TokenHash = digest(&SHA256, token.as_bytes()).as_ref().into();
        let review = async {
            let stranger = address.filter(|_| !self.once_valid.contains_key(&token_hash));
            let charged = OptionFuture::from(stranger.map(|address| self.charge(address))).await.transpose()?;
            let status =
                review(&self.garden, &TOKEN_REVIEW, json!({"token": token})).await.map_err(|error| withhold(&error))?;
            let info = status.get("user").filter(|_| status.get("authenticated") == Some(&Value::Bool(true)));
            if info.is_some() {
                charged.iter().flat_map(|own| [own, &self.budget]).for_each(Bucket::give_back);
                self.once_valid.insert(Arc::clone(&token_hash), ()).await;
            } else {
                self.once_valid.invalidate(&token_hash).await;
            }
            Ok(info.map(|info| {
                let name = json::text(info, "/username").to_owned();
                let groups = json::items(info, "/groups").iter().filter_map(Value::as_str).map(str::to_owned).collect();
                Arc::new(User { name, groups, token_hash: Arc::clone(&token_hash), info: info.clone() })
            }))
        };
        self.users.try_get_with_by_ref(&token_hash, Box::pin(review)).await.map_err(Arc::unwrap_or_clone)
    }

    async fn charge(&self, address: IpAddr) -> Result<Arc<Bucket>> {
        let new = async { Arc::new(Bucket::new(self.bad_tokens_per_second, BAD_TOKEN_BURST)) };
        let own = self.budgets.get_with(address, new).await;
        let refusal = || Error::TooMany("too many bad tokens have been sent; try again shortly".into());
        (own.try_take() && self.budget.try_take()).then_some(own).ok_or_else(refusal)
    }

    pub async fn allows(&self, user: &User, right: Right) -> Result<bool> {
        let key = (Arc::clone(&user.token_hash), right);
        let review = async {
            let new = async { Arc::new(Semaphore::new(REVIEWS_IN_FLIGHT_PER_USER)) };
            let turns = self.turns.get_with_by_ref(&user.name, new).await;
            let _turn = turns.acquire().await;
            allows(&self.garden, &user.info, &key.1).await.map_err(|error| withhold(&error))
        };
        self.rights.try_get_with_by_ref(&key, Box::pin(review)).await.map_err(Arc::unwrap_or_clone)
    }
}

/// Asks afresh. `user` has `username`, `uid`, `groups` and `extra`.
pub async fn allows(cluster: &Connection, user: &Value, right: &Right) -> Result<bool> {
    let spec = json!({
        "user": user.get("username"),
        "uid": user.get("uid"),
        "groups": user.get("groups"),
        "extra": user.get("extra"),
        "resourceAttributes": right,
    });
    Ok(review(cluster, &ACCESS_REVIEW, spec).await?.get("allowed") == Some(&Value::Bool(true)))
}

/// Returns the review's status. A review stores nothing, so it does not go through the writer.
async fn review(cluster: &Connection, kind: &Kind, spec: Value) -> Result<Value> {
    let body = json!({"apiVersion": kind.api_version, "kind": kind.name, "spec": spec});
    let request = collection(kind, "")?.create(&kube::api::PostParams::default(), body.to_string().into_bytes());
    let mut review: Value = cluster.send(|| format!("create a {}", kind.name), request).await?;
    Ok(review.get_mut("status").map(Value::take).unwrap_or_default())
}

/// The caller is not known yet, and learns nothing about the garden.
fn withhold(error: &Error) -> Error {
    tracing::warn!(error = error.to_string(), "a review failed");
    Error::Unavailable("cannot check the caller with the garden cluster; the server's log says why".into())
}
