//! Compares what previews and dry runs predict with what Gardener's own API server then accepts or refuses.

mod commands;
mod maintenance;
mod samples;

use http::{Method, header::CONTENT_TYPE};
use serde_json::{Value, json};

use self::samples::Sample;
use crate::support::{CORE, Garden, Kube, Object, eventually, merged};

/// Sends a request that the API server may refuse, and returns the reason if it does.
async fn attempt(kube: &Kube, method: Method, path: &str, body: &Value) -> Result<(), String> {
    let media_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
    let request = http::Request::builder().method(method).uri(path).header(CONTENT_TYPE, media_type);
    match kube.client.request::<Value>(request.body(body.to_string().into_bytes()).unwrap()).await {
        Ok(_) => Ok(()),
        Err(kube::Error::Api(status)) if [403, 422].contains(&status.code) => Err(status.message),
        // Admission reports a profile that it has not seen yet as an internal error.
        Err(kube::Error::Api(status)) if status.message.contains("not found") => Err(status.message),
        Err(error) => panic!("{path}: {error}"),
    }
}

/// A garden with a CredentialsBinding `new`, since Kubernetes 1.34 needs one, and a SecretBinding `limited` with a Quota.
async fn garden_of_today() -> Garden {
    let garden = Garden::new().await;
    assert!(garden.is_gardeners, "this test needs ESPALIER_PEERS_DIR");
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "namespace": garden.namespace, "name": "cloud"});
    let binding = json!({"credentialsRef": secret, "provider": {"type": garden.id}});
    garden.local("CredentialsBinding", "new").create(binding).await;
    garden.bind(&garden.namespace, "limited", &[&garden.quota("limited", None).await]).await;
    garden
}

/// Creates the sample's profile and Shoots, and then lets its versions expire. It returns, in the sample's order, each
/// Shoot or the reason why Gardener has not admitted it.
async fn install(garden: &Garden, name: &str, sample: &Sample) -> Vec<Result<Object, String>> {
    let base = garden.profile.get().await["spec"].take();
    let profile = garden.global("CloudProfile", &format!("-{name}"));
    let profile = profile.create(json!({"spec": merged(base, &sample.offer)})).await;
    let mut shoots = Vec::new();
    for (index, patch) in sample.shoots.iter().enumerate() {
        let spec = json!({"secretBindingName": null, "cloudProfileName": null, "cloudProfile": {"kind": "CloudProfile", "name": profile.name}});
        let manifest = merged(garden.shoot_manifest(&json!({"spec": spec})), patch);
        shoots.push(admit(garden, &format!("{name}-{index}"), manifest).await);
    }
    profile.patch(json!({"spec": sample.aged_offer})).await;
    shoots
}

/// The annotations come last, since Gardener judges a requested operation by the status.
async fn admit(garden: &Garden, name: &str, manifest: Value) -> Result<Object, String> {
    let shoot = garden.local("Shoot", name);
    let path = shoot.path();
    let collection = path.rsplit_once('/').unwrap().0;
    let body = json!({"apiVersion": CORE, "kind": "Shoot", "metadata": {"name": name}, "spec": manifest["spec"]});
    // Admission learns of the profile and the binding through watches.
    eventually(async || match attempt(&garden.kube, Method::POST, collection, &body).await {
        Err(reason) if reason.contains("not found") => Err(reason),
        verdict => Ok(verdict),
    })
    .await?;
    shoot.set_status(manifest["status"].clone()).await;
    if let Some(metadata) = manifest.get("metadata")
        && let Err(reason) = attempt(&garden.kube, Method::PATCH, &path, &json!({"metadata": metadata})).await
    {
        shoot.set_status(json!({"lastOperation": null})).await;
        shoot.confirm_and_delete().await;
        return Err(reason);
    }
    Ok(shoot)
}

/// Creates the hand-written Shoots, and fails unless Gardener admits them all.
async fn install_all(garden: &Garden, sample: &Sample) -> Vec<Object> {
    let (shoots, refusals): (Vec<_>, Vec<_>) = install(garden, "h", sample).await.into_iter().partition(Result::is_ok);
    let refusals: Vec<String> = refusals.into_iter().filter_map(Result::err).collect();
    assert!(refusals.is_empty(), "{}", refusals.join("\n"));
    shoots.into_iter().flatten().collect()
}

/// The Shoots of several random samples that Gardener has admitted. `change` alters each before it is created.
async fn install_random(garden: &Garden, change: impl Fn(&mut fastrand::Rng, Value) -> Value) -> Vec<Object> {
    let seeds = std::env::var("ESPALIER_SCENARIO_SEEDS").unwrap_or("1,2,3,4,5".into());
    let mut admitted = Vec::new();
    for seed in seeds.split(',').map(|seed| seed.parse::<u64>().unwrap()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut sample = samples::random(garden, &mut random);
        sample.shoots = sample.shoots.into_iter().map(|shoot| change(&mut random, shoot)).collect();
        admitted.extend(install(garden, &format!("r{}", seed % 10_000), &sample).await.into_iter().flatten());
    }
    let expected = 5 * seeds.split(',').count();
    assert!(admitted.len() >= expected, "Gardener has admitted only {} random Shoots", admitted.len());
    admitted
}

fn key(garden: &Garden, shoot: &Object) -> Value {
    json!({"namespace": garden.namespace, "name": shoot.name})
}
