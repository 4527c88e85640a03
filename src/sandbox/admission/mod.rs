//! Plays the part of Gardener's API server that CRDs lack, as a webhook for the Shoots that users create.

mod defaults;
mod updates;

use std::sync::Arc;

use axum::{Json, Router, extract::State, routing::post};
use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{cluster::url, install};
use crate::{
    error::Result,
    landscape::{Connection, Filter, writer::Writer},
    operations::objects::Objects,
    resources::{
        Object, SIMULATED_LABEL, decode,
        gardener::{
            Seed, Shoot,
            cloud_profile::{CloudProfile, NamespacedCloudProfile, Offer},
        },
        json,
        webhooks::MutatingWebhooks,
    },
};

const NAME: &str = "shoots.sandbox.espalier.dev";

pub async fn register(garden: &Connection, port: u16, ca: &[u8]) -> anyhow::Result<()> {
    let kind = Shoot::KIND;
    let (group, version) = kind.group_and_version();
    let webhook = json!({
        "name": NAME, "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"url": url(port), "caBundle": BASE64_STANDARD.encode(ca)},
        "rules": [{"apiGroups": [group], "apiVersions": [version], "resources": [kind.plural], "operations": ["CREATE", "UPDATE"]}],
        "objectSelector": {"matchExpressions": [{"key": SIMULATED_LABEL, "operator": "NotIn", "values": ["true"]}]},
    });
    let configuration = json!({"metadata": {"name": NAME, "labels": {SIMULATED_LABEL: "true"}}, "webhooks": [webhook]});
    install::apply(garden, &MutatingWebhooks::KIND, configuration).await.map(drop)
}

/// With nobody to answer, it would refuse every Shoot.
pub async fn unregister(garden: &Connection) -> Result<()> {
    Objects { writer: Writer::default(), cluster: garden, namespace: "" }.delete(&MutatingWebhooks::KIND, NAME).await
}

pub fn routes(garden: &Arc<Connection>) -> Router {
    Router::new().route("/", post(review)).with_state(Arc::clone(garden))
}

async fn review(State(garden): State<Arc<Connection>>, Json(review): Json<Value>) -> Json<Value> {
    let new = review.pointer("/request/object").unwrap_or(&Value::Null);
    let verdict = match admit(&garden, new, json::member(&review, "/request/oldObject")).await {
        Ok(admitted) => {
            let patch = json!(json_patch::diff(new, &admitted)).to_string();
            json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch)})
        }
        Err(error) => json!({"allowed": false, "status": {"code": 403, "message": error.to_string()}}),
    };
    let response = json::with(verdict, "uid", json!(review.pointer("/request/uid")));
    Json(json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}))
}

async fn admit(garden: &Connection, new: &Value, old: Option<&Value>) -> Result<Value> {
    // The CRD's own validation comes next, and names the field.
    let Ok(shoot) = decode::<Shoot>(new.clone()) else { return Ok(new.clone()) };
    let mut admitted = new.clone();
    if !shoot.metadata.is_deleting() {
        let (offer, seeds) = (offer(garden, &shoot).await?, garden.list_json(&Seed::KIND, "", Filter::None).await?);
        let landscape = defaults::Landscape { offer, seeds, now: Timestamp::now(), random: fastrand::u8(..) };
        admitted = defaults::applied(admitted, old, &landscape);
    }
    match old.map(|old| decode::<Shoot>(old.clone()).map(|view| (view, old))) {
        Some(Ok((view, old))) => {
            updates::check(&view, &shoot).map(|()| updates::take_requests(admitted, &shoot, &view, old))
        }
        _ => Ok(admitted),
    }
}

/// Empty if the profile does not exist. Controller `shoot` says so in the Shoot's status.
async fn offer(garden: &Connection, shoot: &Shoot) -> Result<Offer> {
    let key = shoot.profile().unwrap_or_default();
    Ok(if shoot.has_namespaced_profile() && !key.name.is_empty() {
        garden.get::<NamespacedCloudProfile>(&key).await?.map(|it| it.view.status.cloud_profile_spec)
    } else {
        garden.get::<CloudProfile>(&key).await?.map(|it| it.view.spec)
    }
    .unwrap_or_default())
}
