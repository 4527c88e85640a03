//! The tokens that never expire, which a Shoot's users keep in Secrets, during a rotation of the key that signs them.
//!
//! Such a token counts only while its Secret holds it. So during the preparation it stays, and a ServiceAccount that
//! lists it gets a second Secret. The completion deletes the listed ones, and has the others filled anew.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use k8s_openapi::api::core::v1::{ObjectReference, Secret, ServiceAccount};
use serde::Deserialize;

use crate::{
    pki,
    resources::{
        full::{Resource, Typed},
        hash::sha256,
    },
    rules::shoot::{
        keyring::Keyring,
        keys,
        pass::Pass,
        plan::{Intent, Place, Progress, Selection, all},
    },
};

const TOKEN_TYPE: &str = "kubernetes.io/service-account-token";
const OF_TOKEN_TYPE: Selection = Selection::Fields("type=kubernetes.io/service-account-token");
const ACCOUNT_ANNOTATION: &str = "kubernetes.io/service-account.name";
const TOKEN_FILE: &str = "token";

/// Does the work of one phase for every token that an old key has signed.
pub fn renew(pass: Pass<'_>, is_preparing: bool) -> Progress {
    let mut secrets: Vec<Secret> = pass.cluster().list(&Secret::KIND, OF_TOKEN_TYPE)?;
    if secrets.is_empty() {
        return Ok(());
    }
    let keyring = Keyring::read(pass.seed())?;
    let key_id = pki::key_id(&keys::text_in(keyring.current(keys::SERVICE_ACCOUNT_KEY)?, keys::PRIVATE_KEY_FILE)?)?;
    secrets.retain(|secret| signer_of(secret).is_some_and(|signer| signer != key_id));
    all(secrets.iter().map(|secret| {
        let namespace = secret.key().namespace;
        let place = pass.cluster().within(&namespace);
        let account: Option<ServiceAccount> = place.get(secret.annotation(ACCOUNT_ANNOTATION).unwrap_or("-"))?;
        match account.filter(|account| lists(account, secret.name())) {
            Some(account) if is_preparing => add_successor(place, account.name(), &key_id),
            // kube-controller-manager takes a deleted one off the account's list.
            Some(_) => place.delete(&Secret::KIND, secret.name()),
            None if is_preparing => Ok(()),
            None => place.edit(secret.name(), Intent::Write, &remove_token).map(drop),
        }
    }))
}

/// The ID of the key that has signed a Secret's token, if it has one.
fn signer_of(secret: &Secret) -> Option<String> {
    #[derive(Deserialize)]
    struct Header {
        kid: String,
    }
    let token = keys::text_in(secret, TOKEN_FILE).ok()?;
    let header = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').next()?).ok()?;
    serde_json::from_slice::<Header>(&header).ok().map(|header| header.kid)
}

fn lists(account: &ServiceAccount, secret: &str) -> bool {
    account.secrets.iter().flatten().any(|listed| listed.name.as_deref() == Some(secret))
}

fn add_successor(place: Place<'_>, account: &str, key_id: &str) -> Progress {
    let name = format!("{}-token-{:.6}", format!("{account:.200}").trim_end_matches('.'), sha256(key_id));
    let mut successor = Secret { type_: Some(TOKEN_TYPE.into()), ..Secret::default() };
    successor.set_annotation(ACCOUNT_ANNOTATION, account);
    place.create(&Secret::KIND, &name, Intent::Create, successor.to_manifest())?;
    let list_first = |account: &mut ServiceAccount| {
        if !lists(account, &name) {
            let reference = ObjectReference { name: Some(name.clone()), ..ObjectReference::default() };
            account.secrets.get_or_insert_default().insert(0, reference);
        }
    };
    place.edit(account, Intent::Write, &list_first).map(drop)
}

/// kube-controller-manager fills a Secret that has none. One that is immutable must stay as it is.
fn remove_token(secret: &mut Secret) {
    if secret.immutable != Some(true) {
        secret.data.get_or_insert_default().remove(TOKEN_FILE);
    }
}
