use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::{
    rules::{
        attention::{Attention, Level},
        fleet::Member,
    },
    testing::{seeded, view},
};

fn shoot(name: &str, seed: &str) -> Member {
    let pool = json!({"name": "workers", "machine": {"image": {"name": "linux", "version": "1.0"}}});
    let spec = json!({"seedName": seed, "region": "north", "provider": {"workers": [pool]}});
    Member::Shoot(Arc::new(view(json!({"metadata": {"namespace": "garden-a", "name": name}, "spec": spec}))))
}

/// The causes of the problems that Shoots `alpha` and `beta` have, if they report these two.
fn problems(first: &str, second: &str) -> Vec<String> {
    let members = [shoot("alpha", "east"), shoot("beta", "west")];
    let case =
        |(member, cause)| Case { member, attention: Attention::new(Level::Failing, cause, None), is_its_seeds: false };
    let cases: Vec<Case> = members.iter().zip([first, second]).map(case).collect();
    group(&cases).into_iter().map(|problem| problem.cause).collect()
}

#[test]
fn names_ids_and_times_are_set_aside() {
    for (first, second, shared) in [
        ("cannot reconcile alpha: no quota", "cannot reconcile beta: no quota", "cannot reconcile … no quota"),
        ("Machine shoot--a--x-abc has failed", "Machine shoot--a--y-def has failed", "Machine … has failed"),
        ("lookup api.alpha.example.org failed", "lookup api.beta.example.org failed", "lookup … failed"),
        ("dial 10.0.0.1:443: refused", "dial 10.9.0.7:443: refused", "dial … refused"),
        ("denied, request id: abcdef", "denied, request id: fedcba", "denied, request id: …"),
        ("denied (RequestID=abc)", "denied (RequestID=def)", "denied …"),
        ("expired on Mon Jan 5 10:00:00 UTC", "expired on Tue Feb 17 09:30:00 UTC", "expired on … UTC"),
        (r#"Secret "one" is missing"#, r#"Secret "two" is missing"#, "Secret … is missing"),
        ("nodes n-1, n-2 are down", "nodes n-7 are down", "nodes … are down"),
        ("limit of 8 CPUs at 12:00", "limit of 8 CPUs at 13:00", "limit of 8 CPUs at …"),
        ("Create has failed: no quota", "Reconcile is retried after an error: no quota", "… no quota"),
    ] {
        assert_eq!(problems(first, second), [shared]);
    }
}

#[test]
fn different_faults_stay_apart() {
    for (first, second) in [
        ("the cloud answers 403", "the cloud answers 503"),
        ("no (ERR_INFRA_QUOTA_EXCEEDED)", "no (ERR_INFRA_UNAUTHORIZED)"),
        ("Deployment kube-controller-manager is down", "Deployment machine-controller-manager is down"),
        ("the key is invalid today", "the key is invalid forever"),
        ("Create has failed", "Delete has failed"),
    ] {
        assert_eq!(problems(first, second).len(), 2, "{first}");
    }
}

#[test]
fn each_silent_seed_is_one_problem_with_what_its_clusters_share() {
    let members = [shoot("a", "seed-1"), shoot("b", "seed-1"), shoot("c", "seed-2")];
    let case = |member| Case {
        member,
        attention: Attention::new(Level::Unknown, format!("Seed {} is silent", Member::seed(member)), None),
        is_its_seeds: true,
    };
    let cases: Vec<Case> = members.iter().map(case).collect();
    let problems = group(&cases);
    let first = problems.iter().find(|problem| problem.cause == "Seed seed-1 is silent").unwrap();
    assert_eq!((problems.len(), first.cases.len()), (2, 2));
    let counts = TraitCounts::new(&members);
    let common: Vec<_> = first.common_traits().into_iter().map(|it| (it.value(), counts.of(it))).collect();
    let expected = [("seed-1", 2), ("north", 3), ("linux 1.0", 3), ("garden-a", 3)];
    assert_eq!(common, expected.map(|(value, count)| (value.to_owned(), count)));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_length_of_a_name_never_splits_a_long_cause(words in prop::collection::vec("[k-z]{2,9}", 60..150), length in 1..40_usize) {
        let cause = |name: &str| format!("Machine {name} has failed: {} on {name} today", words.join(" "));
        prop_assert_eq!(problems(&cause("m-1"), &cause(&"7".repeat(length))).len(), 1);
    }

    #[test]
    fn any_text_is_one_problem_or_two(first in "\\PC{0,500}", second in "\\PC{0,500}") {
        prop_assert!((1..=2).contains(&problems(&first, &second).len()));
    }
}
