//! Approves the client certificates of gardenlets.

use jiff::Timestamp;

use super::Garden;
use crate::{
    error::{Error, Result},
    landscape::{
        reviews::{self, Right},
        writer::Part,
    },
    operations::Outcome,
    resources::{
        Key, Object, Whole, json,
        kubernetes::{Csr, Secret},
    },
    rules::garden::csr::{self, Client, Decision},
};

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(cached) = garden.cached::<Csr>(key)? else { return Ok(Outcome::gone()) };
    if let Err(reason) = csr::recognize(&cached) {
        return Ok(Outcome::quiet(reason));
    }
    let plan = || async {
        let Some(live) = garden.cluster().get::<Csr>(key).await? else { return Ok((None, None)) };
        let Ok(client) = csr::recognize(&live.view) else { return Ok((None, None)) };
        let decision = decide(garden, &live, &client).await?;
        let patch = decision.patch(&live.json, Timestamp::now());
        Ok((garden.change(live, Part::Approval, Some(patch)), Some(decision)))
    };
    match garden.write(plan).await.map(|done| done.value.map(Decision::reason_and_message)) {
        Ok(Some((reason, message))) => Ok(Outcome::acted(reason, message.into())),
        Ok(None) => Ok(Outcome::quiet("the request is decided")),
        Err(error @ Error::Forbidden(_)) => Ok(Outcome::failed("RequesterNotAuthorized", error)),
        Err(error) => Err(error),
    }
}

async fn decide(garden: &Garden, request: &Whole<Csr>, client: &Client) -> Result<Decision> {
    if let Client::SelfHostedShoot(shoot) = client {
        let Some(token) = csr::bootstrap_token(&request.view) else { return Ok(Decision::Denied) };
        let token = garden.cluster().get::<Secret>(&token).await?;
        let description = token.and_then(|token| json::secret_value(&token.json, "description")).unwrap_or_default();
        if !csr::is_issued_for(&String::from_utf8_lossy(&description), shoot) {
            return Ok(Decision::Denied);
        }
    }
    let right = Right {
        verb: "create".into(),
        group: Csr::KIND.group_and_version().0.into(),
        resource: Csr::KIND.plural.into(),
        subresource: client.subresource().into(),
        ..Right::default()
    };
    if reviews::allows(garden.cluster(), request.json.get("spec").unwrap_or(&request.json), &right).await? {
        return Ok(Decision::Approved);
    }
    let Csr { metadata, spec, .. } = &request.view;
    Err(Error::Forbidden(format!(
        "request {} waits until {:.100?} may create {}/{}",
        metadata.name, spec.username, right.resource, right.subresource
    )))
}
