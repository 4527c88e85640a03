//! Makes a control plane's CAs and keys once, and the certificates that follow from them.

use futures::future::try_join_all;
use jiff::Timestamp;
use serde_json::Value;

use super::{steps::Job, target};
use crate::{
    error::{Error, Result},
    landscape::Filter,
    operations::objects::Listed,
    pki::{self, Algorithm, Pair},
    resources::{
        Object,
        gardener::{OperationType, ShootState, shoot::BUILT_FOR_LABEL},
        json,
        kubernetes::{PERSISTED_SECRETS, Secret},
        workloads::Deployment,
    },
    rules::{
        backup::content::Content,
        policy::end_of,
        shoot::{
            Halt, Stepped,
            components::API_SERVER,
            flows::Flow,
            keys::{self, CA, LASTING, Lasting},
        },
    },
};

impl Job<'_> {
    /// A new key would lock everyone out of a cluster that has run, so a missing one then comes from the backup.
    pub async fn provide_keys(self) -> Stepped {
        let existing = self.plane.list(&Secret::KIND, Filter::Labels(PERSISTED_SECRETS)).await?;
        let missing: Vec<_> = LASTING.into_iter().filter(|(name, _)| !existing.contains_key(*name)).collect();
        if self.blueprint.operation == OperationType::Create
            && self.plane.get(&Deployment::KIND, API_SERVER).await?.is_none()
        {
            let makers: Vec<_> = missing.into_iter().map(|(name, lasting)| self.make_key(name, lasting)).collect();
            try_join_all(makers).await?;
            return Ok(());
        }
        if missing.is_empty() && self.blueprint.flow != Flow::Restore {
            return Ok(());
        }
        let saved = self.garden.get(&ShootState::KIND, self.blueprint.name()).await?.unwrap_or_default();
        let saved = Content::saved_in(&saved)?;
        let is_saved = |name: &str| {
            saved
                .secrets()
                .any(|(it, secret)| it == name && json::label(&secret, BUILT_FOR_LABEL) == self.blueprint.uid())
        };
        if let Some((name, _)) = missing.iter().find(|(name, _)| !is_saved(name)) {
            return Err(Halt::fault(format!(
                "Secret {name} is neither on the seed nor in this Shoot's ShootState, and a new one would lock \
                 everyone out; restore it from a backup"
            )));
        }
        let is_wanted = |name: &str| self.blueprint.flow == Flow::Restore || missing.iter().any(|(it, _)| *it == name);
        let wanted: Vec<_> =
            saved.secrets().filter(|(name, _)| is_wanted(name) && !existing.contains_key(*name)).collect();
        for (name, secret) in wanted {
            self.plane.create(&Secret::KIND, name, &secret).await?;
        }
        Ok(())
    }

    async fn make_key(self, name: &'static str, lasting: Lasting) -> Result<()> {
        let made = tokio::task::spawn_blocking(move || generate(name, lasting)).await;
        let (data, until) = made.map_err(|error| Error::Internal(format!("cannot make {name}: {error}")))??;
        self.plane.create(&Secret::KIND, name, &keys::lasting_secret(self.blueprint, name, &data, until)).await
    }

    pub async fn issue_certificates(self) -> Stepped {
        let (endpoint, secrets) =
            (target::endpoint(self.plane).await?, self.plane.list(&Secret::KIND, Filter::None).await?);
        let lasting =
            |name: &str| secrets.get(name).ok_or_else(|| Error::NotFound(format!("Secret {name} has vanished")));
        let cluster_ca = keys::authority(lasting(CA)?)?.certificate;

        for (name, _) in LASTING.into_iter().filter(|(_, it)| matches!(it, Lasting::Authority(_))) {
            let data = json::secret_data([("bundle.crt", keys::authority(lasting(name)?)?.certificate)]);
            self.derive(&keys::bundle_name(name), &data, &secrets).await?;
        }
        self.derive(keys::API_SERVER_CONFIG, &keys::api_server_config(lasting(keys::ENCRYPTION_KEY)?)?, &secrets)
            .await?;
        self.derive(keys::GENERIC_KUBECONFIG, &keys::generic_kubeconfig(&cluster_ca), &secrets).await?;
        for certificate in keys::certificates(self.blueprint, &endpoint) {
            let authority = keys::authority(lasting(certificate.authority)?)?;
            if !secrets.get(&certificate.secret).is_some_and(|secret| certificate.is_in(secret, &authority)) {
                let issued = authority.sign(&certificate.holder, end_of(Timestamp::now(), keys::VALIDITY))?;
                let secret = certificate.to_secret(&issued, &authority, &cluster_ca);
                self.plane.apply(&Secret::KIND, &certificate.secret, &secret).await?;
            }
        }
        Ok(())
    }

    async fn derive(self, name: &str, data: &Value, listed: &Listed) -> Result<()> {
        self.plane.put(&Secret::KIND, name, listed, |live| json::merged(live, &keys::derived_secret(name, data))).await
    }
}

/// The Secret's data, and for a CA its end.
fn generate(name: &str, lasting: Lasting) -> Result<(Value, Option<Timestamp>)> {
    Ok(match lasting {
        Lasting::Authority(algorithm) => {
            let until = end_of(Timestamp::now(), keys::VALIDITY);
            let Pair { certificate, key } = Pair::authority(name, algorithm, until)?;
            (json::secret_data([("ca.crt", certificate), ("ca.key", key)]), Some(until))
        }
        Lasting::SigningKey => (json::secret_data([("id_rsa", pki::private_key(Algorithm::Rsa)?)]), None),
        Lasting::EncryptionKey => (json::secret_data([("key", &b"key1"[..]), ("secret", &pki::random_bytes()?)]), None),
    })
}
