//! Answers the API server's AdmissionReviews.

use std::sync::Arc;

use axum::{Json, Router, extract::State, routing::post};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    defaults::{self, Choices},
    seeds, updates,
};
use crate::{
    error::Result,
    landscape::Connection,
    resources::{
        FromJson, Parsed, decode,
        full::{self, Resource},
        gardener::{
            Shoot,
            cloud_profile::{CloudProfile, NamespacedCloudProfile, Offer},
        },
    },
};

#[derive(Deserialize)]
struct Question {
    request: AdmissionRequest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionRequest {
    uid: String,
    /// It stays JSON, because the answer is a patch to exactly this.
    object: Value,
    /// `None` when the Shoot is created.
    old_object: Option<Value>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    api_version: &'static str,
    kind: &'static str,
    response: AdmissionResponse,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct AdmissionResponse {
    uid: String,
    allowed: bool,
    patch_type: Option<&'static str>,
    /// In base64.
    patch: Option<String>,
    status: Option<Denial>,
}

#[derive(Serialize)]
struct Denial {
    code: u16,
    message: String,
}

/// The webhook's one route.
pub fn routes(garden: &Arc<Connection>) -> Router {
    Router::new().route("/", post(review)).with_state(Arc::clone(garden))
}

async fn review(State(garden): State<Arc<Connection>>, Json(Question { request }): Json<Question>) -> Json<Value> {
    let mut response = AdmissionResponse { uid: request.uid.clone(), ..AdmissionResponse::default() };
    match admit(&garden, &request).await {
        Ok(admitted) => {
            let patch = json_patch::diff(&request.object, &admitted);
            response.allowed = true;
            response.patch_type = Some("JSONPatch");
            response.patch = Some(BASE64_STANDARD.encode(patch.to_string()));
        }
        Err(error) => response.status = Some(Denial { code: 403, message: error.to_string() }),
    }
    Json(full::to_json(&Answer { api_version: "admission.k8s.io/v1", kind: "AdmissionReview", response }))
}

/// The Shoot as it is to be stored, or why it is refused.
async fn admit(garden: &Connection, request: &AdmissionRequest) -> Result<Value> {
    let mut admitted = request.object.clone();
    // The CRD's own validation comes next, and names the field.
    let Ok(new) = decode::<Shoot>(admitted.clone()) else { return Ok(admitted) };
    let offer = offer(garden, &new).await?;
    if !new.metadata.is_deleting() {
        let needs_seed = new.seed_name().is_none();
        let choices = Choices {
            offer: offer.clone().unwrap_or_default(),
            seed: if needs_seed { seeds::choose(garden, &new, offer.as_ref()).await? } else { String::new() },
            now: Timestamp::now(),
            random: fastrand::u8(..),
        };
        admitted = with_defaults(admitted, request.old_object.as_ref(), &choices);
    }
    let Some(Ok(old)) = request.old_object.clone().map(Parsed::<Shoot>::decode) else { return Ok(admitted) };
    seeds::check_change(garden, &old.typed, &new).await?;
    updates::check(&old, &Parsed::decode(admitted.clone())?, offer.as_ref(), Timestamp::now())?;
    updates::take_requests(admitted, &old, &new)
}

fn with_defaults(shoot: Value, old: Option<&Value>, choices: &Choices) -> Value {
    use full::gardener::Shoot;

    let Ok(given) = Parsed::<Shoot>::from_json(&Shoot::KIND, shoot.clone()) else { return shoot };
    let old = old.and_then(|old| Shoot::decode(old.clone()).ok()).unwrap_or_default();
    let mut completed = given.typed.clone();
    defaults::fill_in(&mut completed.spec, &old.spec, choices);
    given.edited(&completed)
}

/// `None` if the profile does not exist. Controller `shoot` says so in the Shoot's status.
async fn offer(garden: &Connection, shoot: &Shoot) -> Result<Option<Offer>> {
    let Some(key) = shoot.profile() else { return Ok(None) };
    Ok(if shoot.has_namespaced_profile() {
        garden.get::<NamespacedCloudProfile>(&key).await?.map(|profile| profile.typed.status.cloud_profile_spec)
    } else {
        garden.get::<CloudProfile>(&key).await?.map(|profile| profile.typed.spec)
    })
}
