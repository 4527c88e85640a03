//! The protocol under crashes, partitions, slow writes, stale DNS and clocks that differ, second by second.
//!
//! The decisions and the spans are the product's own. The garden, the resolvers and MCM are modelled.

use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;

use super::{Epoch, Timing, Verdict, judge};

const PERMIT: Duration = Duration::from_mins(5);
const SECONDS: i64 = 3600;
const RUNS: u64 = 400;
/// MCM goes on for this long after it has last renewed its Lease.
const MCM_GRACE: i64 = 10;
/// No clock is further from the true time, so that two differ by 40 seconds at most.
const SKEW: i64 = 20;

fn seconds(span: Duration) -> i64 {
    span.as_secs().try_into().unwrap()
}

/// Something that works for a while, and then fails for a while.
#[derive(Default)]
struct Flaky {
    is_broken: bool,
    /// The seconds until it changes.
    left: u32,
}

impl Flaky {
    fn works(&mut self, may_break: bool, rng: &mut Rng) -> bool {
        if self.left == 0 {
            self.is_broken = may_break && rng.u8(..3) == 0;
            self.left = if rng.bool() { rng.u32(1..120) } else { rng.u32(1..1200) };
        }
        self.left -= 1;
        !self.is_broken
    }
}

/// One control plane, with its seed and that seed's Espalier.
#[derive(Default)]
struct Plane {
    epoch: Epoch,
    power: Flaky,
    espalier: Flaky,
    garden_link: Flaky,
    dns_link: Flaky,
    espalier_skew: i64,
    mcm_skew: i64,
    /// What its resolver remembers, and until when.
    cached: Option<(Epoch, i64)>,
    /// Permits that are on their way to the seed's API server, each with when it arrives.
    sent: Vec<(i64, i64)>,
    permit_until: Option<i64>,
    /// By its own clock.
    announced: Option<i64>,
    has_started: bool,
    is_superseded: bool,
    lease_renewed: Option<i64>,
}

#[derive(Clone, Copy)]
struct Scenario {
    /// Whether anything but the garden fails, and Shoots are recovered.
    is_hostile: bool,
    wait: i64,
}

#[derive(Default)]
struct World {
    in_garden: Epoch,
    in_dns: Epoch,
}

impl Plane {
    fn new(epoch: Epoch, rng: &mut Rng) -> Self {
        let mut skew = || SKEW * rng.i64(-1..=1);
        Self { epoch, espalier_skew: skew(), mcm_skew: skew(), ..Self::default() }
    }

    /// Lives for one second, and says whether its MCM acts.
    fn tick(&mut self, world: &mut World, scenario: Scenario, now: i64, rng: &mut Rng) -> bool {
        let is_hostile = scenario.is_hostile;
        let reaches_garden = self.garden_link.works(true, rng);
        let reaches_dns = self.dns_link.works(is_hostile, rng);
        if !self.power.works(is_hostile, rng) {
            return false;
        }
        if self.espalier.works(is_hostile, rng) {
            let permits = self.sent.len();
            self.ask(world, [reaches_garden, reaches_dns], now, if is_hostile { rng.i64(0..100) } else { 0 });
            // The worst moment for a crash, which chance alone would hardly ever hit.
            let has_stale_permit = self.sent.len() > permits && self.epoch < world.in_dns;
            if has_stale_permit && rng.bool() {
                self.espalier = Flaky { is_broken: true, left: 1200 };
            }
            if reaches_garden && world.in_garden == self.epoch {
                self.recover(world, scenario.wait, now);
            }
        }
        for (_, until) in self.sent.extract_if(.., |(arrival, _)| *arrival <= now) {
            self.permit_until = self.permit_until.max(Some(until));
        }
        let is_permitted = self.permit_until.is_none_or(|until| now + self.mcm_skew <= until);
        if self.has_started && !self.is_superseded && is_permitted {
            self.lease_renewed = Some(now);
        }
        self.lease_renewed.is_some_and(|renewed| now - renewed <= MCM_GRACE)
    }

    fn ask(&mut self, world: &World, [reaches_garden, reaches_dns]: [bool; 2], now: i64, delay: i64) {
        let timing = Timing::new(PERMIT);
        if (now + self.espalier_skew).rem_euclid(seconds(timing.period())) != 0 || self.is_superseded {
            return;
        }
        self.cached = self.cached.filter(|(_, until)| now <= *until);
        if reaches_dns && self.cached.is_none() {
            self.cached = Some((world.in_dns, now + seconds(timing.record_lifetime())));
        }
        let in_garden = reaches_garden.then_some(world.in_garden);
        match judge(self.epoch, in_garden, self.cached.filter(|_| !reaches_garden).map(|(epoch, _)| epoch)) {
            Verdict::Confirmed => {
                let asked = Timestamp::from_second(now + self.espalier_skew).unwrap();
                self.sent.push((now + delay, timing.permit_until(asked).as_second()));
            }
            Verdict::Unknown => {}
            Verdict::Superseded => self.is_superseded = true,
        }
    }

    fn recover(&mut self, world: &mut World, wait: i64, now: i64) {
        world.in_dns = self.epoch;
        let own_time = now + self.espalier_skew;
        self.has_started |= own_time >= *self.announced.get_or_insert(own_time) + wait;
    }
}

/// What has happened in all runs together.
#[derive(Debug, Default)]
struct Tally {
    seconds_with_two_acting: usize,
    seconds_with_none_acting: usize,
    wrongly_stopped: usize,
    recoveries_ended: usize,
}

fn simulate(scenario: Scenario) -> Tally {
    let mut tally = Tally::default();
    for mut rng in (0..RUNS).map(Rng::with_seed) {
        let mut world = World::default();
        let first =
            Plane { has_started: true, permit_until: Some(seconds(PERMIT)), ..Plane::new(Epoch::default(), &mut rng) };
        let mut planes = vec![first];
        for now in 0..SECONDS {
            // The operator may be wrong about the seed at any moment, but waits for a control plane to be fenced.
            let latest = planes.last().unwrap();
            let is_fenced = latest.permit_until.is_some();
            let patience = if latest.garden_link.is_broken { 400 } else { 2000 };
            if scenario.is_hostile && is_fenced && rng.u32(..patience) == 0 {
                world.in_garden = world.in_garden.next();
                planes.push(Plane::new(world.in_garden, &mut rng));
            }
            let acting = planes.iter_mut().map(|plane| usize::from(plane.tick(&mut world, scenario, now, &mut rng)));
            match acting.sum() {
                0 => tally.seconds_with_none_acting += 1,
                1 => {}
                _ => tally.seconds_with_two_acting += 1,
            }
        }
        tally.wrongly_stopped += usize::from(planes.last().unwrap().is_superseded);
        tally.recoveries_ended += planes.iter().skip(1).filter(|plane| plane.has_started).count();
    }
    tally
}

#[test]
fn two_control_planes_never_act_together_and_the_latest_is_never_stopped() {
    let tally = simulate(Scenario { is_hostile: true, wait: seconds(Timing::new(PERMIT).wait()) });
    assert!(tally.seconds_with_two_acting == 0 && tally.wrongly_stopped == 0, "{tally:?}");
    assert!(tally.recoveries_ended > 300, "{tally:?}");
}

#[test]
fn a_garden_that_is_down_holds_nothing_back() {
    let tally = simulate(Scenario { is_hostile: false, wait: 0 });
    assert!(tally.seconds_with_none_acting == 0 && tally.wrongly_stopped == 0, "{tally:?}");
}

/// This shows that the simulation reaches the cases that the wait is there for.
#[test]
fn no_part_of_the_wait_can_be_left_out() {
    let timing = Timing::new(PERMIT);
    for part in [timing.margin(), timing.record_lifetime(), PERMIT] {
        let tally = simulate(Scenario { is_hostile: true, wait: seconds(timing.wait()) - seconds(part) });
        assert!(tally.seconds_with_two_acting > 0, "{part:?}: {tally:?}");
    }
}
