//! Asks the seeds for a caller's rights to Clusters, because that is where KKP grants them.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures::{StreamExt, TryStreamExt, future::join_all, stream};
use k8s_openapi::api::authentication::v1::UserInfo;
use tokio::time::timeout;

use super::clusters::{self, ClusterName};
use crate::{
    error::{Error, Result},
    landscape::{
        Connection,
        reviews::{self, Reviews, Right, User},
    },
    operations::{
        Context,
        lists::{Share, Visibility},
    },
    resources::{
        Key, View,
        kubermatic::{Cluster, UserProjectBinding},
        rbac::{ClusterRole, ClusterRoleBinding, Rule},
    },
    rules::kubermatic::access::SeedUser,
};

const CONCURRENT_REVIEWS: usize = 16;
/// A seed that takes longer counts as one that cannot be asked, so that it holds up no list of the others.
const PATIENCE: Duration = Duration::from_secs(10);

/// One caller's rights on the seeds.
pub struct SeedRights<'a> {
    context: &'a Context,
    reviews: &'a Reviews,
    user: &'a User,
    known_as: SeedUser,
}

impl<'a> SeedRights<'a> {
    /// Finds out who the caller is on a seed. It fails if their projects cannot be read.
    pub fn of(context: &'a Context, reviews: &'a Reviews, user: &'a User) -> Result<Self> {
        Ok(Self { context, reviews, user, known_as: seed_user(context, &user.name, &user.groups)? })
    }

    /// The seed that has this Cluster and grants one of `verbs` on it. `subresource` may be empty.
    ///
    /// A Cluster that does not exist gets the same answer as one that is not the caller's.
    pub async fn granting_seed(
        &self,
        target: ClusterName<'_>,
        verbs: &[String],
        subresource: &str,
    ) -> Result<Option<String>> {
        if self.known_as.is_nobody() {
            return Ok(None);
        }
        let key = Key::cluster_scoped(target.name);
        let ask = async |seed: &Arc<Connection>| {
            let cache = seed.cache::<Cluster>();
            if !cache.last_known().is_ok_and(|known| known.entry(&key).is_some()) {
                // Only a cache that is current can say that the Cluster is not there.
                return cache.fresh_or_unserved().map(|_| false);
            }
            for verb in verbs {
                if self.allows(seed, verb, subresource, target.name).await? {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let seeds = clusters::seeds(self.context, target.seed)?;
        let answers = join_all(seeds.iter().map(|(_, seed)| patiently(seed, ask(seed)))).await;
        let mut granting = seeds.iter().zip(&answers).filter(|(_, answer)| **answer == Ok(true));
        match (granting.next(), granting.next()) {
            (Some(((name, _), _)), None) => Ok(Some(name.clone())),
            (Some(((one, _), _)), Some(((other, _), _))) => {
                Err(Error::invalid("seed", format!("Cluster {key} exists on seeds {one} and {other}; name one")))
            }
            (None, _) => answers.into_iter().find_map(Result::err).map_or(Ok(None), |error| Err(withhold(&error))),
        }
    }

    /// The Clusters that the caller may list or get, on the seed `only` or for `""` on all.
    pub async fn visibility(&self, only: &str) -> Result<Visibility> {
        let seeds = clusters::seeds(self.context, only)?;
        let answers = join_all(seeds.iter().map(|(_, seed)| patiently(seed, self.share(seed)))).await;
        let or_unknown = |answer: Result<Share>| {
            answer
                .inspect_err(|error| tracing::warn!(error = error.to_string(), "a review failed"))
                .unwrap_or(Share::Unknown)
        };
        let names = seeds.iter().map(|(name, _)| name.clone());
        Ok(Visibility::OnSeeds(names.zip(answers.into_iter().map(or_unknown)).collect()))
    }

    async fn share(&self, seed: &Arc<Connection>) -> Result<Share> {
        let clusters = seed.cache::<Cluster>();
        if self.known_as.is_nobody() || !clusters.is_served() {
            return Ok(Share::Only(BTreeSet::new()));
        }
        // The list reports such a seed anyway, and asking it would only take time.
        if clusters.staleness().is_some() {
            return Ok(Share::Unknown);
        }
        if self.allows(seed, "list", "", "").await? || self.allows(seed, "get", "", "").await? {
            return Ok(Share::All);
        }
        let review = |key: Key| async move {
            self.allows(seed, "get", "", &key.name).await.map(|is_allowed| is_allowed.then(|| Arc::new(key)))
        };
        let reviews = stream::iter(self.named_clusters(seed)?).map(review).buffer_unordered(CONCURRENT_REVIEWS);
        let allowed: Vec<Option<Arc<Key>>> = reviews.try_collect().await?;
        Ok(Share::Only(allowed.into_iter().flatten().collect()))
    }

    /// The Clusters that the caller's roles name. They are worth a review, and only that grants anything.
    fn named_clusters(&self, seed: &Arc<Connection>) -> Result<BTreeSet<Key>> {
        let bindings = seed.optional_cache_of::<ClusterRoleBinding>(&ClusterRoleBinding::KIND);
        let roles = seed.optional_cache_of::<ClusterRole>(&ClusterRole::KIND);
        let own_bindings = bindings.fresh()?.select("", |binding| self.known_as.is_named_by(binding))?;
        let mut named = BTreeSet::new();
        for binding in own_bindings {
            if let Some(role) = roles.fresh()?.get(&Key::cluster_scoped(&binding.role_ref.name))? {
                named.extend(role.rules.iter().flat_map(Rule::resource_names).map(Key::cluster_scoped));
            }
        }
        let cache = seed.cache::<Cluster>();
        let clusters = cache.last_known()?;
        named.retain(|key| clusters.entry(key).is_some());
        Ok(named)
    }

    async fn allows(&self, seed: &Connection, verb: &str, subresource: &str, name: &str) -> Result<bool> {
        let right = Right {
            verb: verb.to_owned(),
            group: Cluster::KIND.group_and_version().0.to_owned(),
            resource: Cluster::KIND.plural.to_string(),
            subresource: subresource.to_owned(),
            namespace: String::new(),
            name: name.to_owned(),
        };
        self.reviews.seed_allows(seed, self.user, &user_info(self.known_as.clone()), right).await
    }
}

/// Asks a seed whether it grants a right to a user of the garden who has sent no request. Nothing is remembered.
pub async fn allows_now(context: &Context, seed: &str, user: &UserInfo, right: &Right) -> Result<bool> {
    let known_as =
        seed_user(context, user.username.as_deref().unwrap_or_default(), user.groups.as_deref().unwrap_or_default())?;
    if known_as.is_nobody() {
        return Ok(false);
    }
    reviews::is_allowed(&*context.landscape.seed(seed)?, &user_info(known_as), right).await
}

fn seed_user(context: &Context, name: &str, groups: &[String]) -> Result<SeedUser> {
    let cache = context.landscape.garden.optional_cache_of::<UserProjectBinding>(&UserProjectBinding::KIND);
    let bindings = cache.fresh_or_unserved().map_err(|error| withhold(&error))?;
    // KKP holds a deleted binding until every seed has answered, and the membership must not last that long.
    let standing = bindings.readable().filter(|binding| !binding.metadata.is_deleting());
    Ok(SeedUser::new(name, groups, standing.map(|binding| &binding.spec)))
}

fn user_info(SeedUser { name, groups }: SeedUser) -> UserInfo {
    UserInfo { username: name, groups: Some(groups.into_iter().collect()), ..UserInfo::default() }
}

/// What a watch has shown, less the Clusters and seeds that are gone. KKP removes a Cluster's roles with it, and that
/// takes no right away from anyone.
pub fn without_the_gone(context: &Context, shown: &Visibility) -> Visibility {
    let Visibility::OnSeeds(mut shares) = shown.clone() else { return shown.clone() };
    shares.retain(|name, share| {
        let Ok(seed) = context.landscape.seed(name) else { return false };
        let cache = seed.cache::<Cluster>();
        if let (Share::Only(keys), Ok(clusters)) = (share, cache.last_known()) {
            keys.retain(|key| clusters.entry(key).is_some());
        }
        true
    });
    Visibility::OnSeeds(shares)
}

async fn patiently<T>(seed: &Connection, asking: impl Future<Output = Result<T>>) -> Result<T> {
    let too_slow = |_| Error::unavailable(format!("{seed} has not reviewed a caller's rights within {PATIENCE:?}"));
    timeout(PATIENCE, asking).await.map_err(too_slow)?
}

/// Logs why the check failed. The cause can name Espalier's own account, and the caller has shown no right yet.
fn withhold(error: &Error) -> Error {
    tracing::warn!(error = error.to_string(), "a review failed");
    Error::unavailable("cannot check the caller's rights on KKP's seeds; the server's log says why")
}
