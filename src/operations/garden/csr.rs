//! Approves the client certificates of gardenlets.

use jiff::Timestamp;
use k8s_openapi::api::{authentication::v1::UserInfo, certificates::v1::CertificateSigningRequest, core::v1::Secret};

use super::Garden;
use crate::{
    error::{Error, Result},
    landscape::{
        reviews::{self, Right},
        writer::{Change, Part},
    },
    operations::Outcome,
    resources::{FromJson, Key, Parsed, View, kubernetes::Csr},
    rules::garden::csr::{self, Decision, Gardenlet, Reason, Skip},
};

/// Approves or denies one request, if it is a gardenlet's.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(cached) = garden.cached::<Csr>(key)? else { return Ok(Outcome::gone()) };
    if let Err(skip) = csr::recognize(&cached) {
        return Ok(Outcome::quiet(skip.to_string()));
    }
    match garden.client().write(&|| Box::pin(plan(garden, key))).await.map(|done| done.value) {
        Ok(Some(decision)) => Ok(Outcome::acted(decision.reason(), decision.message().into())),
        Ok(None) => Ok(Outcome::quiet(Skip::Decided.to_string())),
        Err(error @ Error::Forbidden(_)) => Ok(Outcome::failed(Reason::RequesterNotAuthorized, error)),
        Err(error) => Err(error),
    }
}

async fn plan(garden: &Garden, key: &Key) -> Result<(Option<Change>, Option<Decision>)> {
    let Some(Parsed { typed: view, json }) = garden.client().view::<Csr>(key).get().await? else {
        return Ok((None, None));
    };
    let Ok(gardenlet) = csr::recognize(&view) else { return Ok((None, None)) };
    let live = Parsed::<CertificateSigningRequest>::from_json(&Csr::KIND, json)?;
    let decision = if may_speak_for(garden, &view, &gardenlet).await? {
        check_right(garden, key, requester(&live.typed), &gardenlet).await?;
        Decision::Approved
    } else {
        Decision::Denied
    };
    let mut decided = live.typed.clone();
    decision.record(&mut decided, Timestamp::now());
    Ok((Some(Change::edit(&live, Part::Approval, &decided)), Some(decision)))
}

/// A self-hosted Shoot's certificate goes only to the bootstrap token that was issued for that Shoot.
async fn may_speak_for(garden: &Garden, request: &Csr, gardenlet: &Gardenlet) -> Result<bool> {
    let Gardenlet::SelfHostedShoot(shoot) = gardenlet else { return Ok(true) };
    let Some(token) = csr::bootstrap_token(request) else { return Ok(false) };
    let token = garden.client().object_at::<Secret>(&token).get().await?;
    Ok(token.is_some_and(|token| csr::is_issued_for(&token, shoot)))
}

/// Fails until the requester has the right to ask for this kind of certificate.
async fn check_right(garden: &Garden, request: &Key, requester: UserInfo, gardenlet: &Gardenlet) -> Result<()> {
    let right = Right {
        verb: "create".into(),
        group: Csr::KIND.group_and_version().0.into(),
        resource: Csr::KIND.plural.into(),
        subresource: gardenlet.subresource().into(),
        ..Right::default()
    };
    if reviews::is_allowed(garden.cluster(), &requester, &right).await? {
        return Ok(());
    }
    Err(Error::forbidden(format!(
        "request {request} waits until {:.100?} may create {}/{}",
        requester.username.unwrap_or_default(),
        right.resource,
        right.subresource
    )))
}

/// Who has made the request, as the API server saw them.
fn requester(request: &CertificateSigningRequest) -> UserInfo {
    let spec = request.spec.clone();
    UserInfo { username: spec.username, uid: spec.uid, groups: spec.groups, extra: spec.extra }
}
