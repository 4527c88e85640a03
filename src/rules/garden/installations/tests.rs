use super::*;
use crate::{
    resources::{Object, json::merged},
    testing::view,
};

fn all<K: Object>(objects: &Value) -> Vec<Arc<K>> {
    objects.as_array().into_iter().flatten().map(|object| Arc::new(view(object.clone()))).collect()
}

/// Seed `s` of provider `p`, with the members of `Facts` that `given` has.
fn facts(given: &Value) -> Facts {
    let seed = json!({"metadata": {"name": "s", "labels": {"tier": "a"}}, "spec": {"provider": {"type": "p"}}});
    Facts {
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
    let bucket = |name: &str, seed: &str| json!({"metadata": {"name": name}, "spec": {"seedName": seed, "provider": {"type": name}}});
    let dns = |domain: &str| json!([{"spec": {"dns": {"domain": domain}}}]);
    for (given, expected) in [
        (json!({"secrets": secrets}), ""),
        (
            json!({"seed": {"spec": {"dns": {"provider": {"type": "d"}}}}, "registrations": automatic}),
            "DNSRecord/d Extension/seed",
        ),
        (json!({"seed": {"spec": {"backup": {"provider": "b"}}}, "shoots": [{}]}), "BackupBucket/b BackupEntry/b"),
        (
            json!({"buckets": [bucket("here", "s"), bucket("there", "t")], "entries": [{"spec": {"bucketName": "there"}}, {}]}),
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
        let needs = Needs::of(&facts(&given)).0.into_iter().filter(|(_, r#type)| r#type != "p");
        assert_eq!(needs.map(|(kind, r#type)| format!("{kind}/{type}")).collect::<Vec<_>>().join(" "), expected);
    }
    assert_eq!(Needs::of(&facts(&json!({}))).0.len(), 3);
    assert_eq!(Needs::of(&facts(&json!({"seed": {"metadata": {"deletionTimestamp": DELETED}}}))).0.len(), 0);
}

#[test]
fn policy_use_and_selector_decide_in_this_order() {
    let resources = ["ControlPlane", "Infrastructure", "Worker"].map(|kind| json!({"kind": kind, "type": "p"}));
    let provider = json!({"metadata": {"name": "provider"}, "spec": {"resources": resources}});
    let (always, with_shoots) = (json!({"policy": "Always"}), json!({"policy": "AlwaysExceptNoShoots"}));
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
        let Plan { install, remove } = plan(&facts(&given)).unwrap();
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
