//! The operations' names, and what any series of requests and reconciles does to the phases.

use jiff::Timestamp;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Request, Subject, check, next_request, phases};
use crate::{
    resources::{
        full::{self, Resource, gardener::Shoot, gardener::shoot_status::RotationPhase},
        json::merged,
    },
    testing::{seeded, view},
};

fn shoot(version: &str, patch: &Value) -> Shoot {
    let spec = json!({"kubernetes": {"version": version}, "provider": {"workers": [{"name": "a"}, {"name": "b"}]}});
    let status = json!({"lastOperation": {"type": "Reconcile", "state": "Succeeded"}});
    Shoot::decode(merged(json!({"spec": spec, "status": status}), patch)).unwrap()
}

fn admits(shoot: &Shoot, request: &Request) -> Result<(), String> {
    check(shoot, &view(full::to_json(shoot)), request)
}

#[test]
fn the_operations_have_gardeners_names() {
    let mut names: Vec<String> = Request::all().map(|request| request.to_string()).collect();
    names.sort();
    let expected = "ca-complete ca-start ca-start-without-workers-rollout credentials-complete credentials-start \
        credentials-start-without-workers-rollout etcd-encryption-key etcd-encryption-key-complete \
        etcd-encryption-key-start observability-credentials serviceaccount-key-complete serviceaccount-key-start \
        serviceaccount-key-start-without-workers-rollout ssh-keypair";
    assert_eq!(names, expected.split(' ').map(|name| format!("rotate-{name}")).collect::<Vec<_>>());
    assert_eq!("rotate-rollout-workers=a,b".parse(), Ok(Request::RollWorkers(vec!["a".into(), "b".into()])));
    assert_eq!("rotate-ssh-keypair-start".parse::<Request>(), Err(()));
}

#[test]
fn each_refusal_says_why() {
    let asleep = json!({"spec": {"hibernation": {"enabled": true}}});
    let in_phase =
        |phase| json!({"status": {"credentials": {"rotation": {"certificateAuthorities": {"phase": phase}}}}});
    let encrypting = json!({"spec": {"kubernetes": {"kubeAPIServer": {"encryptionConfig": {"resources": ["a"]}}}}});
    for (patch, operation, cause) in [
        (&asleep, "rotate-credentials-start", "hibernated"),
        (&asleep, "rotate-ca-start", ""),
        (&json!({}), "rotate-etcd-encryption-key-start", "one step"),
        (&json!({}), "rotate-ca-complete", "has been started"),
        (&json!({}), "rotate-rollout-workers=a", "no rotation waits"),
        (&in_phase("WaitingForWorkersRollout"), "rotate-rollout-workers=c", "no pool"),
        (&in_phase("WaitingForWorkersRollout"), "rotate-ca-complete", "not Prepared"),
        (&in_phase("Prepared"), "rotate-credentials-start", "not complete"),
        (&in_phase("Prepared"), "rotate-credentials-complete", "service account key"),
        (&encrypting, "rotate-etcd-encryption-key", "not rolled out"),
        (&json!({"spec": {"provider": {"workers": null}}}), "rotate-ssh-keypair", "no SSH"),
        (&json!({"status": {"lastOperation": {"type": "Create", "state": "Error"}}}), "rotate-ca-start", "created"),
    ] {
        let refusal = admits(&shoot("1.34.3", patch), &operation.parse().unwrap()).err().unwrap_or_default();
        assert!(refusal.contains(cause) && refusal.is_empty() == cause.is_empty(), "{operation}: {refusal}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    /// Each event is a request, and whether the reconcile that takes it succeeds. The clock jumps both ways.
    #[test]
    fn no_old_key_goes_while_a_machine_has_it_and_the_next_requests_always_reach_the_end(
        version in prop::sample::select(&["1.33.5", "1.34.3"][..]),
        events in prop::collection::vec((any::<prop::sample::Index>(), any::<bool>(), 0..5_i64), 0..30),
    ) {
        let rolls = ["a", "b"].map(|pool| Request::RollWorkers(vec![pool.into()]));
        let requests: Vec<Request> = Request::all().chain(rolls).collect();
        let mut shoot = shoot(version, &json!({}));
        let reconcile = |shoot: &mut Shoot, request: &Request, succeeds, second| {
            let now = Timestamp::from_second(second).unwrap();
            let before = shoot.status.credentials.rotation.clone();
            if admits(shoot, request).is_ok() {
                phases::take(shoot, request, now);
                // A controller that dies before it has removed the annotation finds the request again.
                assert!(matches!(request, Request::RollWorkers(_)) || admits(shoot, request).is_err());
            }
            phases::carry_on(shoot, now);
            for subject in Subject::ALL {
                let [old, new] = [&before, &shoot.status.credentials.rotation].map(|it| subject.of(it));
                assert!(new.began() == old.began() || (old.is_at_rest() && new.began() > old.began()));
                assert!(new.phase != Some(RotationPhase::Completing) || new.pending_workers_rollouts.is_empty());
            }
            if succeeds {
                phases::advance(shoot, now);
            }
        };
        for (choice, succeeds, second) in events {
            reconcile(&mut shoot, choice.get(&requests), succeeds, second);
        }
        let is_at_rest = |shoot: &Shoot| Subject::ALL.iter().all(|it| it.of(&shoot.status.credentials.rotation).is_at_rest());
        for _ in 0..6 {
            if !is_at_rest(&shoot) {
                let request = next_request(&shoot);
                reconcile(&mut shoot, &request, true, 0);
            }
        }
        prop_assert!(is_at_rest(&shoot), "{:?}", shoot.status.credentials);
    }
}
