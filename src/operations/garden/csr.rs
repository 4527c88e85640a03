//! Approves the client certificates of gardenlets.

use jiff::Timestamp;
use serde_json::json;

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
    rules::garden::csr::{self, Client},
};

enum Verdict {
    Approved,
    Denied,
    /// The requester may be given the right yet, so this is no denial.
    Unauthorized(Right),
    Ignored(&'static str),
}

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(cached) = garden.cached::<Csr>(key)? else { return Ok(Outcome::gone()) };
    if let Err(reason) = csr::recognize(&cached) {
        return Ok(Outcome::quiet(reason));
    }
    let plan = || async {
        let Some(live) = garden.cluster().get::<Csr>(key).await? else {
            return Ok((None, Verdict::Ignored("it is gone")));
        };
        let verdict = judge(garden, &live).await?;
        let patch = verdict.condition().map(|(r#type, reason, message)| {
            let now = json::time(Timestamp::now());
            let new =
                json!({"type": r#type, "status": "True", "reason": reason, "message": message, "lastUpdateTime": now});
            let conditions = [json::items(&live.json, "/status/conditions"), &[new]].concat();
            json!({"status": {"conditions": conditions}})
        });
        Ok((garden.change(live, Part::Approval, patch), verdict))
    };
    let verdict = garden.write(plan).await?.value;
    Ok(match (&verdict, verdict.condition()) {
        (_, Some((_, reason, message))) => Outcome::acted(reason, message.into()),
        (Verdict::Unauthorized(Right { resource, subresource, .. }), _) => {
            let requester = &cached.spec.username;
            let problem = format!("request {key} waits until {requester:.100?} may create {resource}/{subresource}");
            Outcome::failed("RequesterNotAuthorized", Error::Forbidden(problem))
        }
        (Verdict::Ignored(reason), _) => Outcome::quiet(*reason),
        _ => Outcome::gone(),
    })
}

async fn judge(garden: &Garden, request: &Whole<Csr>) -> Result<Verdict> {
    let client = match csr::recognize(&request.view) {
        Ok(client) => client,
        Err(reason) => return Ok(Verdict::Ignored(reason)),
    };
    if let Client::SelfHostedShoot(shoot) = &client {
        let Some(token) = csr::bootstrap_token(&request.view) else { return Ok(Verdict::Denied) };
        let token = garden.cluster().get::<Secret>(&token).await?;
        let description = token.and_then(|token| json::secret_value(&token.json, "description")).unwrap_or_default();
        if !csr::is_issued_for(&String::from_utf8_lossy(&description), shoot) {
            return Ok(Verdict::Denied);
        }
    }
    let right = Right {
        verb: "create".into(),
        group: Csr::KIND.group_and_version().0.into(),
        resource: Csr::KIND.plural.into(),
        subresource: client.subresource().into(),
        ..Right::default()
    };
    let requester = request.json.get("spec").unwrap_or(&request.json);
    Ok(if reviews::allows(garden.cluster(), requester, &right).await? {
        Verdict::Approved
    } else {
        Verdict::Unauthorized(right)
    })
}

impl Verdict {
    /// Its type, reason and message.
    fn condition(&self) -> Option<(&'static str, &'static str, &'static str)> {
        match self {
            Self::Approved => {
                Some(("Approved", "AutoApproved", "The requester may ask for a gardenlet's certificate."))
            }
            Self::Denied => Some(("Denied", "RequestDenied", "The requester is no bootstrap token of this Shoot.")),
            Self::Unauthorized(_) | Self::Ignored(_) => None,
        }
    }
}
