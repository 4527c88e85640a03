//! Keeps Espalier's own credentials for one cluster current.
//!
//! kube renews tokens by itself. A client certificate from an exec plugin is part of the client, so renewing it takes
//! a new client.

use std::{sync::Arc, time::Duration};

use http::Uri;
use jiff::Timestamp;
use kube::{Client, Config, config::AuthInfo};
use parking_lot::RwLock;
use tokio::{
    sync::{Mutex, OwnedMutexGuard},
    time::Instant,
};
use tower::BoxError;

use crate::error::{Error, Result, with_causes};

/// The least time between two renewals, so that a plugin that fails is not run for every request.
const RENEWAL_PAUSE: Duration = Duration::from_secs(2);

/// The clients that one kubeconfig gives.
#[derive(Clone)]
pub(super) struct Clients {
    /// It has the kubeconfig's credentials.
    pub own: Client,
    /// It has none, for requests with a caller's token. A client certificate would outrank that.
    pub anonymous: Client,
    config: Arc<Config>,
    /// When a fifth of the certificate's life is left, if an exec plugin has said when that ends.
    renew_at: Option<Timestamp>,
}

impl Clients {
    /// Builds the clients on a thread of their own, since that runs the kubeconfig's exec plugin.
    pub async fn new(config: Config) -> Result<Self, BoxError> {
        // This fails only if the program has already chosen a provider, which then stays.
        drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
        let build = move || {
            let mut without_credentials = config.clone();
            without_credentials.auth_info = AuthInfo::default();
            let own = Client::try_from(config.clone())?;
            let fifth_left = |end: Timestamp| end.checked_sub(end.duration_since(Timestamp::now()) / 5).ok();
            let renew_at = own.valid_until().and_then(fifth_left);
            Ok(Self { own, anonymous: without_credentials.try_into()?, config: Arc::new(config), renew_at })
        };
        tokio::task::spawn_blocking(build).await?
    }

    /// The address of the API server.
    pub fn address(&self) -> &Uri {
        &self.config.cluster_url
    }
}

/// The clients for one cluster, or why its kubeconfig gives none.
pub(super) struct Credentials {
    clients: RwLock<Result<Clients>>,
    /// When they were last renewed. It is locked during a renewal.
    renewed: Arc<Mutex<Option<Instant>>>,
}

impl Credentials {
    /// Starts with what the kubeconfig has given.
    pub fn new(clients: Result<Clients>) -> Arc<Self> {
        Arc::new(Self { clients: RwLock::new(clients), renewed: Arc::default() })
    }

    /// Has later requests use the clients of another kubeconfig.
    pub fn replace(&self, clients: Clients) {
        *self.clients.write() = Ok(clients);
    }

    /// The clients as they are.
    pub fn known(&self) -> Result<Clients> {
        self.clients.read().as_ref().map_err(Error::clone).cloned()
    }

    /// The clients. If their certificate is about to end, it is renewed, but only one that has ended is waited for.
    pub async fn current(self: &Arc<Self>) -> Result<Clients> {
        let clients = self.known()?;
        let now = Timestamp::now();
        if clients.own.valid_until().is_some_and(|end| end <= now) {
            self.renew().await;
            return self.known();
        }
        if clients.renew_at.is_some_and(|time| time <= now)
            && let Ok(turn) = Arc::clone(&self.renewed).try_lock_owned()
        {
            tokio::spawn(Arc::clone(self).run_plugin(turn));
        }
        Ok(clients)
    }

    /// Reads the credentials again, and runs their exec plugin. If that fails, the old ones stay.
    pub async fn renew(self: &Arc<Self>) {
        let turn = Arc::clone(&self.renewed).lock_owned().await;
        // The task outlives a request that gives up, so that a plugin that hangs is never run twice at once.
        drop(tokio::spawn(Arc::clone(self).run_plugin(turn)).await);
    }

    async fn run_plugin(self: Arc<Self>, mut renewed: OwnedMutexGuard<Option<Instant>>) {
        let Ok(old) = self.known() else { return };
        // The client holds the latest refresh token of OIDC, and the issuer may not take the kubeconfig's again.
        let refreshes_itself = old.config.auth_info.auth_provider.is_some();
        if refreshes_itself || renewed.is_some_and(|time| time.elapsed() < RENEWAL_PAUSE) {
            return;
        }
        match Clients::new(Config::clone(&old.config)).await {
            Ok(new) => self.replace_unless_rotated(&old, new),
            Err(error) => tracing::warn!(error = without_secrets(&error), "credentials were not renewed"),
        }
        *renewed = Some(Instant::now());
    }

    fn replace_unless_rotated(&self, old: &Clients, new: Clients) {
        let mut clients = self.clients.write();
        if clients.as_ref().is_ok_and(|current| Arc::ptr_eq(&current.config, &old.config)) {
            *clients = Ok(new);
        }
    }
}

/// What may be said of an error in a kubeconfig or its plugin. The lines after the first quote the file.
pub(super) fn without_secrets(error: &BoxError) -> String {
    match error.downcast_ref() {
        Some(kube::Error::Auth(cause)) => describe_auth_failure(cause),
        Some(kube::Error::ProxyProtocolUnsupported { .. }) => {
            "its proxy's URL must start with http://, https:// or socks5://".to_owned()
        }
        _ => with_causes(&**error).lines().next().unwrap_or_default().to_owned(),
    }
}

/// kube's own text for a plugin that has failed holds its output, which may be a credential.
pub(super) fn describe_auth_failure(error: &kube::client::AuthError) -> String {
    match error {
        kube::client::AuthError::AuthExecRun { out, .. } => {
            format!("its exec plugin has ended with {}; run it by hand to see why", out.status)
        }
        kube::client::AuthError::AuthExecParse(_) => "its exec plugin has printed no valid ExecCredential".to_owned(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_certificate_is_renewed_before_it_ends_and_no_request_waits_for_that() {
        use futures::FutureExt;
        use serde_json::json;

        let file = tempfile::NamedTempFile::new().unwrap();
        let api_version = "client.authentication.k8s.io/v1";
        let issue = |hours: u64| {
            let identity = rcgen::generate_simple_self_signed([]).unwrap();
            let end = Timestamp::now() + Duration::from_hours(hours);
            let status = json!({
                "clientCertificateData": identity.cert.pem(),
                "clientKeyData": identity.signing_key.serialize_pem(),
                "expirationTimestamp": end,
            });
            std::fs::write(&file, json!({"apiVersion": api_version, "status": status}).to_string()).unwrap();
            end
        };
        let exec =
            json!({"apiVersion": api_version, "command": "cat", "args": [file.path()], "interactiveMode": "Never"});
        let mut config = Config::new(Uri::from_static("https://garden.invalid"));
        config.accept_invalid_certs = true;
        config.auth_info = serde_json::from_value(json!({"exec": exec})).unwrap();
        let first_end = issue(1);
        let clients = Clients::new(config).await.unwrap();
        let minutes_left = first_end.duration_since(clients.renew_at.unwrap()).as_mins();
        assert!((11..=12).contains(&minutes_left), "{minutes_left}");

        let second_end = issue(2);
        let credentials = Credentials::new(Ok(Clients { renew_at: Some(Timestamp::now()), ..clients }));
        let end_in_use = || *credentials.current().now_or_never().unwrap().unwrap().own.valid_until();
        assert_eq!(end_in_use(), Some(first_end));
        drop(credentials.renewed.lock().await);
        assert_eq!(end_in_use(), Some(second_end));
    }
}
