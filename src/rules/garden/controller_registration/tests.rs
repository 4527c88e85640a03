use std::sync::Arc;

use serde_json::{Value, json};

use super::{needs::Need, *};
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
        let InstallationPlan { install, remove, .. } = plan(&facts(&given)).unwrap();
        let actual = match (install.iter().any(|it| it.registration.metadata.name == "x"), remove.len()) {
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

fn seed_host(patch: &Value) -> Host {
    Host::Seed(Arc::new(view(merged(json!({"metadata": {"name": "s", "uid": "1", "generation": 3}}), patch))))
}

fn created(sources: &InstallationSources) -> Value {
    let versions = Versions { seed: Some("6".into()), shoot: Some("5".into()) };
    crate::resources::full::to_json(&sources.new_installation("x-1".into(), &versions))
}

#[test]
fn a_new_installation_is_current_until_a_source_changes() {
    let host = seed_host(&json!({}));
    let registration = view(json!({"metadata": {"name": "x", "resourceVersion": "7"}}));
    let reference = |reference: Value| serde_json::from_value(reference).unwrap();
    let deployment = Deployment {
        reference: reference(json!({"name": "x", "resourceVersion": "8"})),
        hash: "0123456789abcdef0".into(),
        resources: vec![reference(json!({"kind": "Secret", "namespace": "a", "name": "b", "resourceVersion": "9"}))],
    };
    let sources = InstallationSources { host: &host, registration: &registration, deployment: Some(deployment) };
    let installation = view(created(&sources));
    assert!(sources.is_current(&installation, None) && sources.is_installed_by(&installation));
    assert!(!InstallationSources { deployment: None, ..sources }.is_current(&installation, None));
}

#[test]
fn a_change_of_the_seed_counts_only_against_what_is_known_of_the_installation() {
    let registration = view(json!({"metadata": {"name": "x"}}));
    let is_current = |host: &Host, installation: &Value, assumed: Option<&Stamp>| {
        let sources = InstallationSources { host, registration: &registration, deployment: None };
        sources.is_current(&view(installation.clone()), assumed)
    };
    let before = seed_host(&json!({}));
    let ours = created(&InstallationSources { host: &before, registration: &registration, deployment: None });
    let managers = merged(ours.clone(), &json!({"metadata": {"annotations": null}}));
    let last_releases = merged(ours.clone(), &json!({"metadata": {"annotations": {"espalier.dev/written-for": null}}}));
    let rewritten_by_manager = merged(ours.clone(), &json!({"spec": {"seedRef": {"resourceVersion": "60"}}}));

    assert!(is_current(&seed_host(&json!({"status": {"kubernetesVersion": "1"}})), &ours, None));
    for change in [json!({"labels": {"a": "b"}}), json!({"annotations": {"a": "b"}}), json!({"generation": 4})] {
        let after = seed_host(&json!({"metadata": change}));
        assert!(!is_current(&after, &ours, None), "{change}");
        assert_eq!(is_current(&after, &last_releases, None), change.get("generation").is_none());
        assert!(is_current(&after, &managers, None) && is_current(&after, &rewritten_by_manager, None));
        for unstamped in [&managers, &last_releases, &rewritten_by_manager] {
            let first_seen = before.stamp_for(&view(unstamped.clone()));
            assert!(is_current(&before, unstamped, Some(&first_seen)));
            assert!(!is_current(&after, unstamped, Some(&first_seen)), "{change}");
        }
    }
}

#[test]
fn names_follow_from_the_sources_and_are_as_long_as_generated_ones() {
    let names = |seed_uid: &str, registration: &str| {
        let host = seed_host(&json!({"metadata": {"uid": seed_uid}}));
        let registration = view(json!({"metadata": {"name": registration}}));
        InstallationSources { host: &host, registration: &registration, deployment: None }.names().collect::<Vec<_>>()
    };
    assert_eq!(names("1", "x"), names("1", "x"));
    assert_ne!(names("1", "x")[0], names("1", "x")[1]);
    assert_ne!(names("1", "x")[0], names("2", "x")[0]);
    assert_eq!([names("1", "x")[0].len(), names("1", &"x".repeat(70))[0].len()], [7, 63]);
}

#[test]
fn a_self_hosted_shoot_and_its_seed_keep_what_either_needs() {
    let kinds = ["ControlPlane", "Infrastructure", "Worker", "SelfHostedShootExposure", "BackupBucket", "BackupEntry"];
    let provider = json!({"spec": {"resources": kinds.map(|kind| json!({"kind": kind, "type": "p"}))}});
    let pool = json!({"controlPlane": {"backup": {"provider": "p"}, "exposure": {"extension": {}}}});
    let shoot = json!({"metadata": {"namespace": "garden"}, "spec": {"provider": {"type": "p", "workers": [pool]}}});
    let none = json!({});
    let lists = json!({"spec": {"extensions": [{"type": "x"}]}});
    let leaves = merged(lists.clone(), &json!({"metadata": {"deletionTimestamp": DELETED}}));
    let with_shoots = json!({"spec": {"deployment": {"policy": "AlwaysExceptNoShoots"}}});
    let elsewhere = json!({"spec": {"deployment": {"seedSelector": {"matchLabels": {"tier": "b"}}}}});
    let required = json!({"status": {"conditions": [{"type": "Required", "status": "True"}]}});
    let shared = json!({"spec": {"seedRef": {"name": "s"}}});
    let seeds = merged(shared.clone(), &json!({"metadata": {"labels": {"seed-ref-name": "s"}}}));
    // Changes to the Shoot, to the Seed if there is one, to registration `x` and to its installation.
    for (of_shoot, of_seed, of_x, of_installation, expected) in [
        (&none, None, &none, &none, "remove"),
        (&lists, None, &elsewhere, &none, "shoot"),
        (&none, None, &with_shoots, &none, "shoot"),
        (&leaves, None, &with_shoots, &none, "remove"),
        (&leaves, None, &none, &required, "shoot"),
        (&lists, Some(&lists), &none, &seeds, "shared"),
        (&none, Some(&lists), &none, &shared, "seed"),
        (&leaves, Some(&lists), &none, &shared, "seed"),
        (&none, Some(&lists), &none, &required, "shared"),
        (&none, Some(&lists), &none, &merged(seeds.clone(), &required), "seed"),
        (&none, Some(&lists), &elsewhere, &seeds, "remove"),
        (&lists, Some(&leaves), &none, &shared, "shoot, taken from the seed"),
        (&none, Some(&none), &none, &merged(seeds.clone(), &required), "shoot, taken from the seed"),
    ] {
        let x = json!({"metadata": {"name": "x"}, "spec": {"resources": [{"kind": "Extension", "type": "x"}]}});
        let registrations = json!([provider, merged(x, of_x)]);
        let installation = merged(json!({"spec": {"registrationRef": {"name": "x"}}}), of_installation);
        let facts = ShootFacts {
            shoot: Arc::new(view(merged(shoot.clone(), of_shoot))),
            registrations: all(&registrations),
            buckets: Vec::new(),
            entries: Vec::new(),
            installations: all(&json!([installation])),
            seed: of_seed.map(|seed| facts(&json!({"seed": seed, "registrations": registrations}))),
        };
        assert_eq!(needs::collect_self_hosted(&facts).len() >= kinds.len(), of_shoot != &leaves);
        let plan = plan_self_hosted(&facts).unwrap();
        let wanted = plan.install.iter().find(|it| it.registration.metadata.name == "x");
        let actual = match (wanted.map(|it| &it.host), plan.remove.len(), plan.take_from_seed.len()) {
            (None, 1, 0) => "remove",
            (Some(Host::Shoot(_)), 0, 0) => "shoot",
            (Some(Host::Shoot(_)), 0, 1) => "shoot, taken from the seed",
            (Some(Host::Shared(..)), 0, 0) => "shared",
            (Some(Host::SeedOnShoot(..)), 0, 0) => "seed",
            other => panic!("{other:?}"),
        };
        assert_eq!(actual, expected, "{of_shoot} {of_seed:?} {of_x} {of_installation}");
        if let Some(Wanted { host, registration, .. }) = wanted {
            let sources = InstallationSources { host, registration, deployment: None };
            assert!(sources.is_current(&view(created(&sources)), None));
        }
    }
}
