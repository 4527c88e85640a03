use std::sync::Arc;

use serde_json::{Value, json};

use super::{needs::Need, plan::InstallationPlan, *};
use crate::{
    resources::{View, json::merged},
    testing::view,
};

fn all<K: View>(objects: &Value) -> Vec<Arc<K>> {
    objects.as_array().into_iter().flatten().map(|object| Arc::new(view(object.clone()))).collect()
}

/// Seed `s` of provider `p`, with the members of `SeedFacts` that `given` has.
fn facts(given: &Value) -> SeedFacts {
    let seed = json!({"metadata": {"name": "s", "labels": {"tier": "a"}}, "spec": {"provider": {"type": "p"}}});
    SeedFacts {
        seed: Arc::new(view(merged(seed, given.get("seed").unwrap_or(&json!({}))))),
        registrations: all(&given["registrations"]),
        buckets: all(&given["buckets"]),
        installations: all(&given["installations"]),
        shoots: all(&given["shoots"]),
        entries: all(&given["entries"]),
        domain_secrets: all(&given["secrets"]),
    }
}

const DELETED: &str = "2026-01-01T00:00:00Z";

#[test]
fn each_source_adds_its_needs() {
    let secret = |role: &str, provider: &str, domain: &str| {
        let annotations = json!({"dns.gardener.cloud/provider": provider, "dns.gardener.cloud/domain": domain});
        json!({"metadata": {"labels": {"gardener.cloud/role": role}, "annotations": annotations}})
    };
    let secrets = [secret("internal-domain", "in", "i.example"), secret("default-domain", "def", "d.example")];
    let automatic = json!([{"spec": {"resources": [
        {"kind": "Extension", "type": "old", "globallyEnabled": true},
        {"kind": "Extension", "type": "any", "autoEnable": ["shoot"], "workerlessSupported": true},
        {"kind": "Extension", "type": "seed", "autoEnable": ["seed"]},
    ]}}]);
    let pool = json!({"machine": {"image": {"name": "os"}}, "cri": {"containerRuntimes": [{"type": "gvisor"}]}});
    let bucket = |name: &str, seed: &str| {
        let spec = json!({"seedName": seed, "provider": {"type": name}});
        json!({"metadata": {"name": name}, "spec": spec})
    };
    let dns = |domain: &str| json!([{"spec": {"dns": {"domain": domain}}}]);
    for (given, expected) in [
        (json!({"secrets": secrets}), ""),
        (
            json!({"seed": {"spec": {"dns": {"provider": {"type": "d"}}}}, "registrations": automatic}),
            "DNSRecord/d Extension/seed",
        ),
        (json!({"seed": {"spec": {"backup": {"provider": "b"}}}, "shoots": [{}]}), "BackupBucket/b BackupEntry/b"),
        (
            json!({
                "buckets": [bucket("here", "s"), bucket("there", "t")],
                "entries": [{"spec": {"bucketName": "there"}}, {}],
            }),
            "BackupBucket/here BackupEntry/there",
        ),
        (json!({"shoots": [{"spec": {"provider": {"type": "q"}, "networking": {"type": "n"}}}]}), ""),
        (
            json!({"shoots": [{"spec": {"provider": {"type": "q", "workers": [pool]}, "networking": {"type": "n"}}}]}),
            "ContainerRuntime/gvisor ControlPlane/q Infrastructure/q Network/n OperatingSystemConfig/os Worker/q",
        ),
        (json!({"shoots": [{}], "registrations": automatic}), "Extension/any Extension/seed"),
        (
            json!({"registrations": automatic, "shoots": [{"spec": {
                "provider": {"workers": [{}]}, "extensions": [{"type": "any", "disabled": true}, {"type": "own"}],
            }}]}),
            "Extension/old Extension/own Extension/seed",
        ),
        (json!({"secrets": secrets, "shoots": dns("a.d.example")}), "DNSRecord/def DNSRecord/in"),
        (json!({"secrets": secrets, "shoots": dns("ad.example")}), "DNSRecord/in"),
        (
            json!({"secrets": secrets, "shoots": dns("a.d.example"), "seed": {"spec": {"dns": {
                "internal": {"type": "unmanaged"}, "defaults": [{"type": "own", "domain": "d.example"}],
            }}}}),
            "DNSRecord/own",
        ),
        (
            json!({"shoots": [{"spec": {"dns": {"providers": [{"type": "a"}, {"type": "b", "primary": true}]}}}]}),
            "DNSRecord/b",
        ),
    ] {
        let needs = needs::collect(&facts(&given)).into_iter().filter(|need| need.r#type != "p");
        assert_eq!(needs.map(|Need { kind, r#type }| format!("{kind}/{type}")).collect::<Vec<_>>().join(" "), expected);
    }
    assert_eq!(needs::collect(&facts(&json!({}))).len(), 3);
    assert_eq!(needs::collect(&facts(&json!({"seed": {"metadata": {"deletionTimestamp": DELETED}}}))).len(), 0);
}

#[test]
fn policy_use_and_selector_decide_in_this_order() {
    let resources = ["ControlPlane", "Infrastructure", "Worker"].map(|kind| json!({"kind": kind, "type": "p"}));
    let provider = json!({"metadata": {"name": "provider"}, "spec": {"resources": resources}});
    let always = json!({"policy": "Always"});
    let with_shoots = json!({"policy": "AlwaysExceptNoShoots"});
    let elsewhere = json!({"policy": "Always", "seedSelector": {"matchLabels": {"tier": "b"}}});
    let deleted = json!({"deletionTimestamp": DELETED});
    let none = json!({});
    // The placement and metadata of registration `x`, whether it is required, other facts, and what happens.
    for (placement, metadata, required, given, expected) in [
        (&none, &none, "False", &none, "remove"),
        (&none, &none, "True", &none, "install"),
        (&always, &none, "False", &none, "install"),
        (&always, &none, "False", &json!({"seed": {"metadata": deleted}}), "remove"),
        (&always, &deleted, "False", &none, "remove"),
        (&always, &deleted, "True", &none, "keep"),
        (&with_shoots, &none, "False", &none, "remove"),
        (&with_shoots, &none, "False", &json!({"shoots": [{}]}), "install"),
        (&elsewhere, &none, "True", &none, "remove"),
    ] {
        let x = merged(
            json!({"metadata": metadata, "spec": {"deployment": placement}}),
            &json!({"metadata": {"name": "x"}}),
        );
        let conditions = json!([{"type": "Required", "status": required}]);
        let installation = json!({"spec": {"registrationRef": {"name": "x"}}, "status": {"conditions": conditions}});
        let given = merged(given.clone(), &json!({"registrations": [provider, x], "installations": [installation]}));
        let InstallationPlan { install, remove } = plan(&facts(&given)).unwrap();
        let actual = match (install.iter().any(|it| it.metadata.name == "x"), remove.len()) {
            (true, 0) => "install",
            (false, 0) => "keep",
            (false, 1) => "remove",
            other => panic!("{other:?}"),
        };
        assert_eq!(actual, expected, "{given}");
    }
    let orphan =
        json!({"registrations": [provider], "installations": [{"spec": {"registrationRef": {"name": "gone"}}}]});
    for (given, cause) in [(none, "Worker/p"), (orphan, "gone")] {
        assert!(plan(&facts(&given)).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn a_new_installation_is_current_and_waits_for_one_that_is_being_removed() {
    let seed = view(json!({"metadata": {"name": "s", "generation": 3}}));
    let registration = view(json!({"metadata": {"name": "x", "resourceVersion": "7"}}));
    let reference = |reference: Value| serde_json::from_value(reference).unwrap();
    let deployment = Deployment {
        reference: reference(json!({"name": "x", "resourceVersion": "8"})),
        hash: "0123456789abcdef0".into(),
        resources: vec![reference(json!({"kind": "Secret", "namespace": "a", "name": "b", "resourceVersion": "9"}))],
    };
    let sources = InstallationSources { seed: &seed, registration: &registration, deployment: Some(deployment) };
    assert_eq!(sources.next_step(&[]), Some(InstallationStep::Create));
    let created = crate::resources::full::to_json(&sources.new_installation(Some("6")));
    assert_eq!(sources.next_step(&[Arc::new(view(created.clone()))]), None);

    let changed = InstallationSources { deployment: None, ..sources };
    assert!(matches!(changed.next_step(&[Arc::new(view(created.clone()))]), Some(InstallationStep::Update(_))));
    let deleting = merged(created, &json!({"metadata": {"deletionTimestamp": DELETED}}));
    assert_eq!(changed.next_step(&[Arc::new(view(deleting))]), None);
}
