//! Makes the keys, certificates and tokens that a plan asks for.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::{
    authentication::v1::{TokenRequest, TokenRequestSpec},
    core::v1::ServiceAccount,
};

use crate::{
    error::{Error, Result},
    landscape::Connection,
    pki::{self, Algorithm, Pair},
    resources::{
        Key,
        full::{self, Resource},
    },
    rules::shoot::plan::{KeyType, Material},
};

/// Makes a persistent key. That can take a second, so it happens off the runtime's threads.
pub async fn key(name: &str, key_type: KeyType, until: Timestamp) -> Result<Material> {
    let common_name = name.to_owned();
    let secret = |secret| Material { certificate: String::new(), secret };
    let made = tokio::task::spawn_blocking(move || match key_type {
        KeyType::Authority(algorithm) => Pair::authority(&common_name, algorithm, until).map(from_pair),
        KeyType::Signing => pki::private_key(Algorithm::LargeRsa).map(|key| secret(key.into_bytes())),
        KeyType::Ssh => {
            let key = pki::private_key(Algorithm::LargeRsa)?;
            Ok(Material { certificate: pki::ssh_public_key(&key)?, secret: key.into_bytes() })
        }
        KeyType::Encryption => pki::random_bytes().map(|bytes| secret(bytes.into())),
    });
    made.await.map_err(|error| Error::internal(format!("cannot make {name}: {error}")).caused_by(error))?
}

/// A certificate with its key, in the form that a plan takes.
pub fn from_pair(Pair { certificate, key }: Pair) -> Material {
    Material { certificate, secret: key.into_bytes() }
}

/// Asks a cluster for a token of one of its ServiceAccounts. Without an `audience`, it is for the cluster's own.
pub async fn token(
    cluster: &Connection,
    account: &Key,
    audience: Option<&str>,
    lifetime: Duration,
) -> Result<Material> {
    let spec = TokenRequestSpec {
        expiration_seconds: lifetime.as_secs().try_into().ok(),
        audiences: audience.into_iter().map(str::to_owned).collect(),
        bound_object_ref: None,
    };
    let request = full::to_json(&TokenRequest { spec, ..TokenRequest::default() });
    let answer = cluster.issue(&ServiceAccount::KIND, account, "token", &request).await?;
    let status = full::from_json::<TokenRequest>(&ServiceAccount::KIND, answer)?.status;
    let token = status.map(|status| status.token).filter(|token| !token.is_empty());
    let missing = || Error::unavailable(format!("{cluster} has sent no token for ServiceAccount {account}"));
    Ok(Material { certificate: String::new(), secret: token.ok_or_else(missing)?.into_bytes() })
}
