//! Plays whole rollouts against clusters that are plain values.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::{
    resources::{
        json::merged,
        rollout::{Claim, Rollout, RolloutState, Turn, TurnState},
    },
    rules::{
        attention::{Attention, Level},
        fleet::Member,
        maintenance::Catalog,
    },
    testing::{seeded, view},
};

/// A Thursday.
const NOON: &str = "2030-01-03T12:00:00Z";

fn catalog() -> Catalog {
    let image = json!({"name": "linux", "versions": [
        {"version": "1.0.0"},
        {"version": "2.0.0"},
        {"version": "3.0.0", "architectures": ["arm64"]},
    ]});
    let expired = json!({"version": "1.33.2", "expirationDate": "2020-01-01T00:00:00Z"});
    let versions = json!([{"version": "1.35.0"}, {"version": "1.34.3"}, {"version": "1.33.5"}, expired]);
    let offer = json!({"kubernetes": {"versions": versions}, "machineImages": [image]});
    Catalog::new(serde_json::from_value(offer).unwrap()).unwrap()
}

fn shoot(name: &str, patch: &Value) -> Value {
    let pool = json!({"name": "a", "machine": {"image": {"name": "linux", "version": "1.0.0"}}, "unknown": "kept"});
    let shoot = json!({
        "metadata": {"namespace": "p", "name": name, "uid": name, "generation": 1},
        "spec": {"kubernetes": {"version": "1.33.1"}, "provider": {"workers": [pool]}},
        "status": {"observedGeneration": 1, "lastOperation": {"type": "Reconcile", "state": "Succeeded"}},
    });
    merged(shoot, patch)
}

fn member(shoot: &Value) -> Member {
    Member::Shoot(Arc::new(view(shoot.clone())))
}

/// One rollout, and its Shoots with the attention that each needs.
struct Play {
    rollout: Rollout,
    order: Order,
    shoots: Vec<(Value, Level)>,
    now: Timestamp,
}

impl Play {
    fn new(spec: &Value, shoots: impl IntoIterator<Item = Value>) -> Self {
        let spec = merged(json!({"all": true, "kubernetesVersion": "1.33.5", "soak": "1m", "waveSizes": [1, 2]}), spec);
        let mut rollout: Rollout = view(json!({"metadata": {"name": "r", "uid": "r"}, "spec": spec}));
        let order = Order::parse(&rollout.spec).unwrap();
        let shoots: Vec<_> = shoots.into_iter().map(|shoot| (shoot, Level::Ok)).collect();
        let now = NOON.parse().unwrap();
        let catalog = catalog();
        let selected = shoots.iter().map(|(shoot, _)| member(shoot)).filter(|member| order.selects(member));
        let judge =
            |it: Member| Candidate::new(&it, &order, Offered::Profile(&catalog), &Attention::default(), true, now);
        rollout.status.clusters = plan(selected.map(judge).collect(), &order);
        rollout.status.wave = 1;
        Self { rollout, order, shoots, now }
    }

    fn of(spec: &Value, count: usize) -> Self {
        Self::new(spec, (0..count).map(|number| shoot(&number.to_string(), &json!({}))))
    }

    fn look_at(&self, turn: &Turn) -> Sighting {
        let found = self.shoots.iter().find(|(shoot, _)| shoot["metadata"]["uid"] == turn.uid);
        found.map_or(Sighting::Gone, |(shoot, level)| Sighting::Seen {
            member: member(shoot),
            attention: Attention::new(*level, "the cause", None),
        })
    }

    /// One pass of the controller. Unless it `survives`, it dies between its patches and its status.
    fn pass(&mut self, survives: bool) {
        let Step { mut status, due } = step(&self.rollout, &self.order, &|turn| self.look_at(turn), self.now);
        self.rollout.status = status.clone();
        let catalog = catalog();
        for place in due {
            let turn = &mut status.clusters[place];
            let around = Circumstances { offered: Offered::Profile(&catalog), may_patch: true, holder: None };
            let decision = start(&self.rollout, &self.order, turn, &self.look_at(turn), around, self.now);
            if let Start::Change(claim, _) = &decision {
                let (shoot, _) = self.shoots.iter_mut().find(|(it, _)| it["metadata"]["uid"] == turn.uid).unwrap();
                *shoot = changed(shoot.clone(), &member(shoot), &self.order, claim).unwrap();
                shoot["metadata"]["generation"] = (claim.generation + 1).into();
            }
            decision.record(turn, &self.order, self.now);
        }
        if survives {
            explain(&mut status, None);
            self.rollout.status = status;
        }
    }

    /// Lets time pass, with passes before and after, and gives the first letters of the turns' states.
    fn after(&mut self, minutes: u64) -> String {
        for wait in [0, 0, minutes, 0] {
            self.now += Duration::from_mins(wait);
            self.pass(true);
        }
        let letter = |turn: &Turn| match turn.state {
            TurnState::Succeeded => '+',
            TurnState::Skipped => '-',
            other => other.to_string().remove(0),
        };
        self.rollout.status.clusters.iter().map(letter).collect()
    }

    fn reconcile(&mut self, number: usize) {
        let (shoot, _) = &mut self.shoots[number];
        shoot["status"]["observedGeneration"] = shoot["metadata"]["generation"].clone();
    }

    fn edit(&mut self, number: usize, patch: &Value) {
        self.shoots[number].0 = merged(self.shoots[number].0.take(), patch);
    }

    fn state(&self) -> RolloutState {
        state(&self.rollout)
    }
}

#[test]
fn a_wave_counts_only_after_its_own_operation_and_its_soak() {
    let mut play = Play::of(&json!({}), 4);
    assert_eq!(play.after(30), "UWWW", "the success of an earlier operation does not count");
    play.reconcile(0);
    assert_eq!(play.after(0), "SWWW");
    play.shoots[0].1 = Level::Unknown;
    assert_eq!(play.after(5), "UWWW", "a soak that nobody has seen begins anew");
    play.shoots[0].1 = Level::Ok;
    assert_eq!(play.after(1), "+UUW");
    (1..3).for_each(|number| play.reconcile(number));
    assert_eq!(play.after(1), "+++U");
    play.reconcile(3);
    assert_eq!((play.after(1).as_str(), play.state()), ("++++", RolloutState::Succeeded));
    assert_eq!(play.shoots[3].0["spec"]["provider"]["workers"][0]["unknown"], "kept");
}

#[test]
fn a_failed_canary_halts_whatever_the_budget_and_goes_first_again_after_a_resume() {
    let mut play = Play::of(&json!({"maxFailures": 5}), 3);
    play.after(0);
    play.shoots[0].1 = Level::Failing;
    assert_eq!((play.after(0).as_str(), play.state()), ("FWW", RolloutState::Halted));
    assert_eq!(message(&play.rollout), "Shoot p/0 has failed in wave 1: the cause");
    play.rollout.spec.resume_count = 1;
    assert_eq!(play.after(5), "UWW");
    assert_eq!((play.after(5).as_str(), play.state()), ("FWW", RolloutState::Halted), "nothing was corrected");
    play.shoots[0].1 = Level::Ok;
    play.reconcile(0);
    assert_eq!(play.after(60), "FWW", "only a person resumes it");
    play.rollout.spec.resume_count = 2;
    assert_eq!(play.after(1), "+UU");
}

#[test]
fn failures_within_the_budget_let_it_go_on_and_a_late_fault_still_counts() {
    let mut play = Play::of(&json!({"maxFailures": 1}), 6);
    play.after(0);
    play.reconcile(0);
    play.after(1);
    play.shoots[1].1 = Level::Stuck;
    play.reconcile(2);
    assert_eq!((play.after(1).as_str(), play.state()), ("+F+UUW", RolloutState::Running));
    play.shoots[2].1 = Level::Failing;
    assert_eq!((play.after(0).as_str(), play.state()), ("+FFUUW", RolloutState::Halted));
}

#[test]
fn the_next_cluster_is_the_canary_if_the_first_drops_out() {
    let drop_outs: [fn(&mut Play); 3] = [
        |play| play.shoots[0].1 = Level::Failing,
        |play| play.shoots[0].0["metadata"]["uid"] = "another".into(),
        |play| play.rollout.spec.skip = vec!["p/0".into()],
    ];
    for drop_out in drop_outs {
        let mut play = Play::of(&json!({}), 4);
        drop_out(&mut play);
        assert_eq!(play.after(30), "-UWW");
    }
}

#[test]
fn a_canary_that_shows_nothing_of_the_change_is_followed_by_another() {
    let asleep = json!({"status": {"hibernated": true}});
    let mut before_its_turn = Play::of(&json!({}), 4);
    before_its_turn.edit(0, &asleep);
    assert_eq!(before_its_turn.after(0), "UWWW");
    let names: Vec<_> = before_its_turn.rollout.status.clusters.iter().map(|turn| turn.name.as_str()).collect();
    assert_eq!(names, ["1", "2", "3", "0"]);

    for (edit, expected) in [(&asleep, "+UWW"), (&json!({"spec": {"kubernetes": {"version": "1.34.3"}}}), "-UWW")] {
        let mut play = Play::of(&json!({}), 4);
        play.after(0);
        play.edit(0, edit);
        play.reconcile(0);
        assert_eq!(play.after(1), expected);
    }

    let mut repaired = Play::of(&json!({}), 4);
    repaired.after(0);
    repaired.shoots[0].1 = Level::Failing;
    repaired.after(0);
    repaired.edit(0, &json!({"spec": {"kubernetes": {"version": "1.34.3"}}}));
    repaired.rollout.spec.resume_count = 1;
    assert_eq!(repaired.after(1), "-UWW");
}

#[test]
fn trouble_within_its_allowance_holds_back_the_next_wave_and_the_end() {
    for (count, held, halted) in [(4, "+++W", "F++W"), (3, "+++", "F++")] {
        let mut play = Play::of(&json!({"failAfter": "30m"}), count);
        play.after(0);
        play.reconcile(0);
        play.after(1);
        play.shoots[0].1 = Level::Failing;
        (1..3).for_each(|number| play.reconcile(number));
        assert_eq!((play.after(1).as_str(), play.state()), (held, RolloutState::Running));
        assert_eq!((play.after(30).as_str(), play.state()), (halted, RolloutState::Halted));
    }
}

#[test]
fn a_rollout_that_changes_nothing_does_not_succeed() {
    for count in [0, 2] {
        let mut play = Play::of(&json!({"kubernetesVersion": "1.33.0"}), count);
        play.after(0);
        assert_eq!(play.state(), RolloutState::Halted);
    }
}

#[test]
fn a_turn_that_cannot_begin_fails_in_the_end_but_not_for_a_pause() {
    let mut play = Play::of(&json!({"timeout": "1h"}), 1);
    play.shoots[0].1 = Level::Unknown;
    assert_eq!(play.after(59), "W");
    play.rollout.spec.paused = true;
    play.after(600);
    play.rollout.spec.paused = false;
    assert_eq!([play.after(59), play.after(1)], ["W", "F"]);
}

#[test]
fn a_maintenance_that_fails_is_named_at_once() {
    let mut play = Play::of(&json!({"kubernetesVersion": null, "operation": "maintain"}), 1);
    play.after(0);
    let failure = json!({"state": "Failed", "triggeredTime": NOON, "failureReason": "no version fits"});
    play.edit(0, &json!({"metadata": {"generation": 1}, "status": {"lastMaintenance": failure}}));
    assert_eq!(play.after(0), "F");
    assert!(message(&play.rollout).contains("no version fits"));
}

#[test]
fn a_failed_shoot_is_asked_to_retry_only_if_its_new_spec_would_not_start_it() {
    for (is_confined, request) in [(false, Value::Null), (true, json!("retry"))] {
        let failed = json!({
            "spec": {"maintenance": {"confineSpecUpdateRollout": is_confined}},
            "status": {"lastOperation": {"state": "Failed"}},
        });
        let mut play = Play::new(&json!({}), [shoot("0", &failed)]);
        assert_eq!(play.after(0), "U");
        assert_eq!(play.shoots[0].0["metadata"]["annotations"]["gardener.cloud/operation"], request);
    }
}

#[test]
fn a_cluster_stays_held_whatever_its_user_does_to_the_claim() {
    let mut play = Play::of(&json!({}), 2);
    play.after(0);
    for claim in [Value::Null, json!("{"), json!(r#"{"name": "a\nb"}"#)] {
        play.edit(0, &json!({"metadata": {"annotations": {"espalier.dev/rollout": claim}}}));
        let changed = member(&play.shoots[0].0);
        assert_eq!(Claim::on(changed.meta()), None);
        assert!(holds(&play.rollout, changed.meta()));
    }
    assert!(!holds(&play.rollout, member(&play.shoots[1].0).meta()));
}

#[test]
fn a_cluster_that_never_finishes_or_is_changed_back_fails() {
    let mut slow = Play::of(&json!({"timeout": "1h"}), 1);
    assert_eq!([slow.after(59), slow.after(1)], ["U", "F"]);
    let mut reverted = Play::of(&json!({}), 1);
    reverted.after(0);
    reverted.shoots[0].0["spec"]["kubernetes"]["version"] = "1.33.1".into();
    assert_eq!(reverted.after(0), "F");
}

#[test]
fn a_cluster_waits_for_its_window_and_the_timetable_knows_it() {
    let window = json!({"spec": {"maintenance": {"timeWindow": {"begin": "140000+0100", "end": "150000+0100"}}}});
    let mut play = Play::new(&json!({}), [shoot("0", &window), shoot("1", &window)]);
    let opening = |_: &Turn| Opening::of(&member(&shoot("", &window))).unwrap();
    let times = timetable(&play.rollout.status.clusters, &play.order, &opening, Some(play.now));
    let starts: Vec<String> = times.waves.iter().map(|wave| wave.start.unwrap().to_string()).collect();
    assert_eq!(starts, ["2030-01-03T13:00:00Z", "2030-01-03T13:16:00Z"]);
    assert_eq!([play.after(59), play.after(1), play.after(50)], ["WW", "UW", "UW"]);
    play.reconcile(0);
    assert_eq!(play.after(1), "+W", "nothing begins in the last quarter of an hour");
    assert_eq!(Play::new(&json!({"ignoreWindows": true}), [shoot("0", &window)]).after(0), "U");
}

#[test]
fn a_kkp_cluster_has_a_daily_or_a_weekly_window() {
    for (start, length, expected) in [
        ("11:30", "1h", Some(NOON)),
        ("22:30", "2h", Some("2030-01-03T22:30:00Z")),
        ("Mon 21:00", "90m", Some("2030-01-07T21:00:00Z")),
        ("Wed 23:00", "14h", Some(NOON)),
        ("Someday 21:00", "1h", None),
        ("21:00", "", None),
    ] {
        let cluster = Arc::new(view(json!({"spec": {"updateWindow": {"start": start, "length": length}}})));
        let opening = Opening::of(&Member::Cluster { seed: String::new(), cluster });
        assert_eq!(opening.map(|it| it.first_from(NOON.parse().unwrap()).to_string()).as_deref(), expected);
    }
}

#[test]
fn the_plan_says_what_changes_and_why_a_cluster_is_skipped() {
    let to = |version: &str| json!({"kubernetesVersion": version});
    let image = |version: &str, from: Option<&str>| json!({"kubernetesVersion": null, "image": "linux", "imageVersion": version, "from": from});
    let pool = |patch: Value| json!({"spec": {"provider": {"workers": [merged(shoot("", &json!({}))["spec"]["provider"]["workers"][0].take(), &patch)]}}});
    let newer = pool(json!({"machine": {"image": {"version": "2.0.0"}}}));
    for (spec, patch, state, words) in [
        (to("1.34.3"), json!({}), TurnState::Waiting, "from 1.33.1 to 1.34.3"),
        (
            to("1.34.3"),
            pool(json!({"kubernetes": {"version": "1.33.1"}})),
            TurnState::Waiting,
            "not in the pinned pool a",
        ),
        (to("1.33.0"), json!({}), TurnState::Skipped, "already"),
        (to("1.35.0"), json!({}), TurnState::Skipped, "cannot skip a minor version"),
        (to("1.33.9"), json!({}), TurnState::Skipped, "does not offer"),
        (to("1.33.2"), json!({}), TurnState::Skipped, "is expired"),
        (to("1.34.3"), json!({"spec": {"secretBindingName": "b"}}), TurnState::Skipped, "CredentialsBinding"),
        (to("1.33.5"), json!({"metadata": {"deletionTimestamp": NOON}}), TurnState::Skipped, "being deleted"),
        (image("2.0.0", None), json!({}), TurnState::Waiting, "a from 1.0.0 to 2.0.0"),
        (image("3.0.0", None), json!({}), TurnState::Skipped, "cannot run"),
        (image("1.0.0", None), newer.clone(), TurnState::Skipped, "already"),
        (image("1.0.0", Some("2.0")), newer, TurnState::Waiting, "a from 2.0.0 to 1.0.0"),
    ] {
        let turn = Play::new(&spec, [shoot("0", &patch)]).rollout.status.clusters.remove(0);
        assert!(turn.state == state && turn.message.contains(words), "{spec} {patch}: {turn:?}");
    }
}

#[test]
fn what_a_fault_harms_least_goes_first_and_a_hibernated_cluster_last() {
    let shoots = [
        shoot("asleep", &json!({"spec": {"purpose": "evaluation"}, "status": {"hibernated": true}})),
        shoot("production", &json!({"spec": {"purpose": "production"}})),
        shoot("testing", &json!({"spec": {"purpose": "testing"}})),
    ];
    let turns = Play::new(&json!({}), shoots).rollout.status.clusters;
    let order: Vec<_> = turns.iter().map(|turn| (turn.name.as_str(), turn.wave)).collect();
    assert_eq!(order, [("testing", 1), ("production", 2), ("asleep", 2)]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, ..seeded() })]

    /// Whatever happens, and wherever the controller dies.
    #[test]
    fn no_cluster_is_changed_twice_or_ahead_of_its_wave(events in prop::collection::vec((0..7_u8, 0..6_usize), 0..80)) {
        let mut play = Play::of(&json!({}), 6);
        for (event, number) in events {
            match event {
                0 => play.shoots[number].1 = [Level::Failing, Level::Unknown, Level::Working][number % 3],
                1 => play.shoots.iter_mut().for_each(|(_, level)| *level = Level::Ok),
                2 => (0..6).for_each(|number| play.reconcile(number)),
                3 => play.now += Duration::from_mins(1),
                4 => play.rollout.spec.resume_count += i32::from(play.state() == RolloutState::Halted),
                5 => play.rollout.spec.paused = number == 0,
                _ => {}
            }
            let generations = |play: &Play| play.shoots.iter().map(|(it, _)| it["metadata"]["generation"].as_i64().unwrap()).collect::<Vec<_>>();
            let before = generations(&play);
            play.pass(event != 6);
            let turns = &play.rollout.status.clusters;
            for ((turn, before), after) in turns.iter().zip(before).zip(generations(&play)) {
                prop_assert!(after <= 2);
                let earlier_are_done = turns.iter().all(|it| it.wave >= turn.wave || matches!(it.state, TurnState::Succeeded | TurnState::Skipped));
                prop_assert!(after == before || (earlier_are_done && play.state() == RolloutState::Running));
                prop_assert!(after == 1 || turn.state != TurnState::Skipped);
            }
        }
    }
}
