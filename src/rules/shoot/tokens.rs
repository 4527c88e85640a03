//! The tokens by which programs beside the API server get into the Shoot.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};

use super::{
    keyring::{self, Keyring},
    keys::{self, SecretData},
    kubeconfig::{self, Kubeconfig, User},
    pass::Pass,
    plan::{Intent, Progress, Recipe, Selection, all, wait_for},
};
use crate::{
    resources::full::{
        AnyObject, Resource, Typed,
        resource_manager::{RENEW_ANNOTATION, TOKEN_REQUEST_LABELS},
    },
    rules::{manifests::shoot_access::token_secret_name, policy::end_of},
};

const ACCOUNT_ANNOTATION: &str = "espalier.dev/service-account-uid";
const SERVER_ANNOTATION: &str = "espalier.dev/server";
/// The Secret of the key that has signed the token. It is absent before that key's first rotation.
const SIGNER_ANNOTATION: &str = "espalier.dev/signed-by";
/// A reconcile renews a token after a third of this.
const LIFETIME: Duration = Duration::from_hours(90 * 24);

/// Keeps a token of a ServiceAccount of the Shoot's `kube-system` in a Secret of the control plane.
///
/// A Shoot's gardener-resource-manager does the same for others, once it has got its own first token in this way.
pub fn provide(pass: Pass<'_>, account: &str) -> Progress {
    let secret = &token_secret_name(account);
    keep(pass, account, secret, None, &|token| keys::secret_data(&[("token", token)]))
}

/// Like [`provide`], for a Secret of the account's name that has the token inside a kubeconfig for `server`.
pub fn provide_kubeconfig(pass: Pass<'_>, account: &str, server: &str) -> Progress {
    let cluster_ca = keys::bundle(pass.seed(), keys::CA)?;
    keep(pass, account, account, Some(Destination { server, cluster_ca: &cluster_ca }), &|token| {
        let user = User::Token { token: String::from_utf8_lossy(token).into_owned() };
        let kubeconfig = Kubeconfig::new(account, &[("shoot", server)], &cluster_ca, user);
        keys::secret_data(&[("kubeconfig", kubeconfig.to_json().to_string().as_bytes())])
    })
}

/// Where a kubeconfig leads, and whom it trusts.
#[derive(Clone, Copy)]
struct Destination<'a> {
    server: &'a str,
    cluster_ca: &'a str,
}

fn keep(
    pass: Pass<'_>,
    account: &str,
    secret: &str,
    destination: Option<Destination<'_>>,
    wrap: &dyn Fn(&[u8]) -> SecretData,
) -> Progress {
    let account: AnyObject = pass.cluster().require_of(&ServiceAccount::KIND, account)?;
    let uid = account.metadata.uid.as_deref().unwrap_or_default();
    let signer = rotated_signer(pass)?;
    let fits = |secret: &Secret| {
        let leads_there = |it: Destination<'_>| {
            secret.annotation(SERVER_ANNOTATION) == Some(it.server) && kubeconfig::trusts(secret, it.cluster_ca)
        };
        let is_by_the_signer = signer.is_none() || secret.annotation(SIGNER_ANNOTATION) == signer.as_deref();
        is_by_the_signer && destination.is_none_or(leads_there)
    };
    if pass.seed().get(secret)?.is_some_and(|secret| is_current(&secret, uid, pass.now) && fits(&secret)) {
        return Ok(());
    }
    let token = pass.seed().generate(secret, Recipe::Token { account: account.key(), lifetime: LIFETIME })?;
    let store = |secret: &mut Secret| {
        secret.set_annotation(RENEW_ANNOTATION, &end_of(pass.now, LIFETIME / 3).to_string());
        secret.set_annotation(ACCOUNT_ANNOTATION, uid);
        if let Some(signer) = &signer {
            secret.set_annotation(SIGNER_ANNOTATION, signer);
        }
        if let Some(destination) = destination {
            secret.set_annotation(SERVER_ANNOTATION, destination.server);
        }
        secret.data.get_or_insert_default().extend(wrap(&token.secret));
    };
    pass.seed().create_or_edit(secret, Intent::Write, &store).map(drop)
}

/// The value of [`SIGNER_ANNOTATION`] for a token that is issued now.
fn rotated_signer(pass: Pass<'_>) -> Progress<Option<String>> {
    let keyring = Keyring::read(pass.seed())?;
    let signer = keyring.current(keys::SERVICE_ACCOUNT_KEY).ok().filter(|key| keyring::generation(key) > 0);
    Ok(signer.map(|key| key.name().to_owned()))
}

/// Has gardener-resource-manager issue every token again that an earlier key may have signed, and waits until it has.
pub fn renew_requested(pass: Pass<'_>) -> Progress {
    let Some(signer) = rotated_signer(pass)? else { return Ok(()) };
    let selector = TOKEN_REQUEST_LABELS.map(|(label, value)| format!("{label}={value}")).join(",");
    let requests: Vec<AnyObject> = pass.seed().list(&Secret::KIND, Selection::Labelled(selector))?;
    let ask = |request: &mut AnyObject| {
        if request.annotation(SIGNER_ANNOTATION) != Some(&signer) {
            request.set_annotation(SIGNER_ANNOTATION, &signer);
            request.remove_annotation(RENEW_ANNOTATION);
        }
    };
    all(requests.iter().map(|request| pass.seed().edit_of(&Secret::KIND, request.name(), Intent::Annotate, &ask)))?;
    let waiting = requests.iter().find(|request| request.annotation(RENEW_ANNOTATION).is_none());
    wait_for(waiting.map(|request| format!("gardener-resource-manager has not renewed Secret {}", request.name())))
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
