//! The tokens by which programs beside the API server get into the Shoot.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};

use super::{
    keys::{self, SecretData},
    kubeconfig::{Kubeconfig, User},
    pass::Pass,
    plan::{Intent, Progress, Recipe},
};
use crate::{
    resources::full::{AnyObject, Resource, Typed, resource_manager::RENEW_ANNOTATION},
    rules::{manifests::shoot_access::token_secret_name, policy::end_of},
};

const ACCOUNT_ANNOTATION: &str = "espalier.dev/service-account-uid";
const SERVER_ANNOTATION: &str = "espalier.dev/server";
/// A reconcile renews a token after a third of this.
const LIFETIME: Duration = Duration::from_hours(90 * 24);

/// Keeps a token of a ServiceAccount of the Shoot's `kube-system` in a Secret of the control plane.
///
/// A Shoot's gardener-resource-manager does the same for others, once it has got its own first token in this way.
pub fn provide(pass: Pass<'_>, account: &str) -> Progress {
    let secret = &token_secret_name(account);
    keep(pass, account, secret, "", &|token| keys::secret_data(&[("token", token)]))
}

/// Like [`provide`], for a Secret of the account's name that has the token inside a kubeconfig for `server`.
pub fn provide_kubeconfig(pass: Pass<'_>, account: &str, server: &str) -> Progress {
    let cluster_ca = keys::bundle(pass.seed(), keys::CA)?;
    keep(pass, account, account, server, &|token| {
        let user = User::Token { token: String::from_utf8_lossy(token).into_owned() };
        let kubeconfig = Kubeconfig::new(account, &[("shoot", server)], &cluster_ca, user);
        keys::secret_data(&[("kubeconfig", kubeconfig.to_json().to_string().as_bytes())])
    })
}

fn keep(pass: Pass<'_>, account: &str, secret: &str, server: &str, wrap: &dyn Fn(&[u8]) -> SecretData) -> Progress {
    let account: AnyObject = pass.cluster().require_of(&ServiceAccount::KIND, account)?;
    let uid = account.metadata.uid.as_deref().unwrap_or_default();
    let names_the_server = |secret: &Secret| secret.annotation(SERVER_ANNOTATION).unwrap_or_default() == server;
    if pass.seed().get(secret)?.is_some_and(|secret| is_current(&secret, uid, pass.now) && names_the_server(&secret)) {
        return Ok(());
    }
    let token = pass.seed().generate(secret, Recipe::Token { account: account.key(), lifetime: LIFETIME })?;
    let store = |secret: &mut Secret| {
        secret.set_annotation(RENEW_ANNOTATION, &end_of(pass.now, LIFETIME / 3).to_string());
        secret.set_annotation(ACCOUNT_ANNOTATION, uid);
        if !server.is_empty() {
            secret.set_annotation(SERVER_ANNOTATION, server);
        }
        secret.data.get_or_insert_default().extend(wrap(&token.secret));
    };
    pass.seed().create_or_edit(secret, Intent::Write, &store).map(drop)
}

/// A token dies with its account, which a user can delete.
fn is_current(secret: &Secret, account_uid: &str, now: Timestamp) -> bool {
    let due = secret.annotation(RENEW_ANNOTATION).and_then(|time| time.parse::<Timestamp>().ok());
    secret.annotation(ACCOUNT_ANNOTATION) == Some(account_uid) && due.is_some_and(|due| now < due)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_renewed_when_it_is_due_or_its_account_is_another() {
        for (uid, due, expected) in [
            ("1", "2026-01-02T00:00:00Z", true),
            ("1", "2026-01-01T00:00:00Z", false),
            ("1", "", false),
            ("2", "2026-01-02T00:00:00Z", false),
        ] {
            let mut secret = Secret::default();
            secret.set_annotation(ACCOUNT_ANNOTATION, uid);
            secret.set_annotation(RENEW_ANNOTATION, due);
            assert_eq!(is_current(&secret, "1", "2026-01-01T00:00:00Z".parse().unwrap()), expected, "{uid} {due}");
        }
    }
}
