//! What controllers `controllerregistration` and `seed-lifecycle` do for self-hosted Shoots.

use serde_json::{Value, json};

use super::held_by;
use crate::support::{Garden, ago, condition, merged};

#[tokio::test]
async fn a_self_hosted_shoot_shares_its_extensions_with_its_seed_and_outlives_them() {
    let garden = Garden::new().await;
    garden.admit_operators_shoots().await;
    for suffix in ["-a", "-b"] {
        garden.register(suffix, Value::Null).await;
    }
    let seed = garden.self_hosted_seed(&garden.listing(&["-b"])).await;
    let server = garden.serve("controllerregistration").await;
    server.has_said("controllerregistration", &seed.name, "no such Shoot").await;

    let shoot = garden.self_hosted_shoot(&garden.listing(&["-a"])).await;
    let is_for = |seed_ref: Value, label: Option<&str>| {
        let shoot_ref = json!({"namespace": "garden", "name": shoot.name});
        json!({"metadata": {"labels": {"seed-ref-name": label}}, "spec": {"seedRef": seed_ref, "shootRef": shoot_ref}})
    };
    let named = json!({"name": seed.name});
    let (for_shoot, for_both) = (is_for(Value::Null, None), is_for(named.clone(), None));
    let for_seed = is_for(named, Some(&seed.name));
    let [provider, a, b] = [
        garden.installation("-provider", &shoot.name).await,
        garden.installation("-a", &shoot.name).await,
        garden.installation("-b", &shoot.name).await,
    ];
    provider.becomes(for_both.clone()).await;
    a.becomes(for_shoot.clone()).await;
    b.becomes(for_seed.clone()).await;

    shoot.patch(garden.listing(&["-a", "-b"])).await;
    b.becomes(for_both).await;
    shoot.patch(garden.listing(&[])).await;
    b.becomes(for_seed).await;
    a.disappears().await;
    assert!(!garden.proxy.writes().contains(&format!("DELETE {}", b.path())));

    // What the Seed lacks holds up nothing that the Shoot needs.
    let lost = garden.register("-lost", Value::Null).await;
    drop(server);
    seed.patch(garden.listing(&["-b", "-lost"])).await;
    lost.patch(held_by(&[])).await;
    lost.delete().await;
    shoot.patch(garden.listing(&["-a"])).await;
    let _server = garden.serve("controllerregistration").await;
    assert!(shoot.event("ExtensionNotRegistered").await.contains(&lost.name));
    garden.installation("-a", &shoot.name).await;

    seed.delete().await;
    seed.disappears().await;
    provider.becomes(for_shoot).await;
    b.disappears().await;
    provider.patch(held_by(&["example.com/gardenlet"])).await;
    shoot.confirm_and_delete().await;
    assert!(shoot.event("ResourceReferenced").await.contains(&provider.name));
    provider.gets("/metadata/deletionTimestamp").await;
    provider.patch(held_by(&[])).await;
    shoot.disappears().await;
}

#[tokio::test]
async fn a_self_hosted_shoot_becomes_unknown_when_its_own_gardenlet_falls_silent() {
    const NAME: &str = "seed-lifecycle";
    let garden = Garden::new().await;
    garden.admit_operators_shoots().await;
    let shoot = garden.self_hosted_shoot(&json!({})).await;
    let renewed = |minutes| json!({"spec": {"holderIdentity": garden.id, "renewTime": format!("{:.6}", ago(minutes))}});
    let lease = garden.self_hosted_lease().create(renewed(0)).await;
    let config = json!({"seed": {"syncPeriod": "100ms", "monitorPeriod": "1h", "shootMonitorPeriod": "1h"}});
    let server = garden.serve_with(NAME, config).await;
    server.concludes(NAME, &shoot.name, "no gardenlet").await;
    let available = condition("APIServerAvailable", "True");
    shoot.set_status(json!({"conditions": [available]})).await;
    server.concludes(NAME, &shoot.name, "alive").await;
    assert_eq!(garden.writes_to(&shoot), [""; 0]);

    lease.patch(renewed(61)).await;
    let silent = shoot.reports("GardenletReady", "Unknown", "StatusUnknown").await;
    server.concludes(NAME, &shoot.name, "grace period").await;
    assert_eq!(shoot.get().await["status"]["conditions"][0], available);
    shoot.set_status(json!({"conditions": [available, merged(silent, &json!({"lastTransitionTime": ago(61)}))]})).await;
    shoot.reports("APIServerAvailable", "Unknown", "StatusUnknown").await;
    server.concludes(NAME, &shoot.name, "marked as unknown").await;
    assert_eq!(garden.writes_to(&shoot).len(), 2);
}
