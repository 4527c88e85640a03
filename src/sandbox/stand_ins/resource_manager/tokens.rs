//! Issues the tokens that the Secrets of a control plane ask for.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{
    ByteString,
    api::core::v1::{Secret, ServiceAccount},
};

use crate::{
    error::Result,
    landscape::{Client, Connection, Filter, writer::Part},
    operations::shoot::issue_token,
    resources::{
        Key,
        full::{
            Typed,
            resource_manager::{
                ACCOUNT_NAME_ANNOTATION, ACCOUNT_NAMESPACE_ANNOTATION, RENEW_ANNOTATION, TOKEN_REQUEST_LABELS,
            },
        },
    },
    rules::{policy::end_of, resource_manager::TOKEN_AUDIENCE},
    sandbox::{install, stand_ins::listed},
};

const TOKEN_LIFETIME: Duration = Duration::from_hours(12);

/// Fills each such Secret whose token is missing or due.
pub async fn renew_all(seed: Client<'_>, shoot: &Connection) -> Result<()> {
    let selector = TOKEN_REQUEST_LABELS.map(|(label, value)| format!("{label}={value}")).join(",");
    for request in seed.list::<Secret>(Filter::Labels(&selector)).await? {
        renew_token(seed, shoot, &request).await?;
    }
    Ok(())
}

async fn renew_token(seed: Client<'_>, shoot: &Connection, request: &Secret) -> Result<()> {
    let now = Timestamp::now();
    if request.annotation(RENEW_ANNOTATION).and_then(|time| time.parse::<Timestamp>().ok()) > Some(now) {
        return Ok(());
    }
    let [namespace, name] =
        [ACCOUNT_NAMESPACE_ANNOTATION, ACCOUNT_NAME_ANNOTATION].map(|it| request.annotation(it).unwrap_or_default());
    let account = Key::new(namespace, name);
    install::client(shoot).object_at(&account).create_if_absent(&ServiceAccount::named(&account)).await?;
    let token = issue_token(shoot, &account, Some(TOKEN_AUDIENCE), TOKEN_LIFETIME).await?;
    let store = |live: &mut Secret| {
        live.set_annotation(RENEW_ANNOTATION, &end_of(now, TOKEN_LIFETIME * 4 / 5).to_string());
        live.data.get_or_insert_default().insert("token".into(), ByteString(token.secret.clone()));
    };
    listed::edit(seed, request, Part::Main, &store).await
}
