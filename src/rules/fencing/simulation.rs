//! The protocol under crashes, partitions, slow writes, stale DNS and clocks that differ, second by second.
//!
//! The decisions and the spans are the product's own. The garden, the resolvers and MCM are modelled.

use std::time::Duration;

use fastrand::Rng;
use jiff::Timestamp;

use super::{Epoch, Timing, Verdict, judge, owner_record};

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
    may_break: bool,
    is_broken: bool,
    /// The seconds until it changes.
    left: u32,
}

impl Flaky {
    fn new(may_break: bool) -> Self {
        Self { may_break, ..Self::default() }
    }

    fn works(&mut self, rng: &mut Rng) -> bool {
        if self.left == 0 {
            self.is_broken = self.may_break && rng.u8(..3) == 0;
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
    /// When the garden last confirmed it, by the same clock.
    confirmed: Option<i64>,
    /// When its extension last wrote the owner record, by MCM's clock.
    record_written: Option<i64>,
    /// When a write of the owner record that it has asked for arrives at the latest.
    record_due: Option<i64>,
    has_started: bool,
    is_superseded: bool,
    lease_renewed: Option<i64>,
}

#[derive(Clone, Copy)]
struct Scenario {
    /// Whether anything but the garden fails, and Shoots are recovered.
    is_hostile: bool,
    wait: i64,
    /// Whether DNS confirms a control plane that may have written the answer itself.
    is_credulous: bool,
}

impl Scenario {
    fn hostile() -> Self {
        Self { is_hostile: true, wait: seconds(Timing::new(PERMIT).wait()), is_credulous: false }
    }
}

#[derive(Default)]
struct World {
    in_garden: Epoch,
    in_dns: Epoch,
}

impl Plane {
    /// Only some of its parts ever fail. If all did, a rare sequence would nearly always be cut short by another fault.
    fn new(epoch: Epoch, scenario: Scenario, rng: &mut Rng) -> Self {
        let [power, espalier, dns_link] = [(); 3].map(|()| Flaky::new(scenario.is_hostile && rng.u8(..3) == 0));
        let [espalier_skew, mcm_skew] = [(); 2].map(|()| SKEW * rng.i64(-1..=1));
        let garden_link = Flaky::new(true);
        Self { epoch, power, espalier, garden_link, dns_link, espalier_skew, mcm_skew, ..Self::default() }
    }

    /// Lives for one second, and says whether its MCM acts.
    fn tick(&mut self, world: &mut World, scenario: Scenario, now: i64, rng: &mut Rng) -> bool {
        let is_hostile = scenario.is_hostile;
        let reaches_garden = self.garden_link.works(rng);
        let reaches_dns = self.dns_link.works(rng);
        if !self.power.works(rng) {
            return false;
        }
        if self.espalier.works(rng) {
            let permits = self.sent.len();
            self.ask(world, scenario, [reaches_garden, reaches_dns], now, if is_hostile { rng.i64(0..100) } else { 0 });
            // The worst moment for a crash, which chance alone would hardly ever hit.
            let has_stale_permit = self.sent.len() > permits && self.epoch < world.in_dns;
            if has_stale_permit && rng.bool() {
                self.espalier = Flaky { may_break: true, is_broken: true, left: 1200 };
            }
            if reaches_garden && world.in_garden == self.epoch {
                self.recover(world, scenario.wait, now);
                if is_hostile && rng.u32(..1500) == 0 {
                    self.record_due = Some(now + rng.i64(0..1200));
                }
            }
        }
        for (_, until) in self.sent.extract_if(.., |(arrival, _)| *arrival <= now) {
            self.permit_until = self.permit_until.max(Some(until));
        }
        let is_permitted = self.permit_until.is_none_or(|until| now + self.mcm_skew <= until);
        let is_worst_moment = world.in_dns > self.epoch;
        if is_permitted && self.record_due.take_if(|due| *due <= now || is_worst_moment).is_some() {
            self.write_record(world, now);
        }
        if self.has_started && !self.is_superseded && is_permitted {
            self.lease_renewed = Some(now);
        }
        self.lease_renewed.is_some_and(|renewed| now - renewed <= MCM_GRACE)
    }

    fn ask(
        &mut self,
        world: &World,
        scenario: Scenario,
        [reaches_garden, reaches_dns]: [bool; 2],
        now: i64,
        delay: i64,
    ) {
        let timing = Timing::new(PERMIT);
        if (now + self.espalier_skew).rem_euclid(seconds(timing.period())) != 0 || self.is_superseded {
            return;
        }
        self.cached = self.cached.filter(|(_, until)| now <= *until);
        if reaches_dns && self.cached.is_none() {
            self.cached = Some((world.in_dns, now + seconds(timing.record_lifetime())));
        }
        let in_garden = reaches_garden.then_some(world.in_garden);
        let time = |second| Timestamp::from_second(second).unwrap();
        let written = self.record_written.filter(|_| self.record_due.is_none()).map(time);
        let may_confirm = scenario.is_credulous || owner_record::may_confirm(written, self.confirmed.map(time), timing);
        let in_dns = self.cached.filter(|_| !reaches_garden).map(|(epoch, _)| epoch);
        match judge(self.epoch, in_garden, in_dns.filter(|epoch| *epoch != self.epoch || may_confirm)) {
            Verdict::Confirmed => {
                let asked = now + self.espalier_skew;
                self.confirmed = self.confirmed.max(reaches_garden.then_some(asked));
                self.sent.push((now + delay, timing.permit_until(time(asked)).as_second()));
            }
            Verdict::Unknown => {}
            Verdict::Superseded => self.is_superseded = true,
        }
    }

    fn write_record(&mut self, world: &mut World, now: i64) {
        world.in_dns = self.epoch;
        self.record_written = Some(now + self.mcm_skew);
    }

    fn recover(&mut self, world: &mut World, wait: i64, now: i64) {
        if self.record_written.is_none() {
            self.write_record(world, now);
        }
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
        let first = Plane {
            has_started: true,
            permit_until: Some(seconds(PERMIT)),
            record_written: Some(-SECONDS),
            confirmed: Some(0),
            ..Plane::new(Epoch::default(), scenario, &mut rng)
        };
        let mut planes = vec![first];
        for now in 0..SECONDS {
            // The operator may be wrong about the seed at any moment, but waits for a control plane to be fenced.
            let latest = planes.last().unwrap();
            let is_fenced = latest.permit_until.is_some();
            let patience = if latest.garden_link.is_broken { 400 } else { 2000 };
            if scenario.is_hostile && is_fenced && rng.u32(..patience) == 0 {
                world.in_garden = world.in_garden.next();
                planes.push(Plane::new(world.in_garden, scenario, &mut rng));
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
    let tally = simulate(Scenario::hostile());
    assert!(tally.seconds_with_two_acting == 0 && tally.wrongly_stopped == 0, "{tally:?}");
    assert!(tally.recoveries_ended > 300, "{tally:?}");
}

#[test]
fn a_garden_that_is_down_holds_nothing_back() {
    let tally = simulate(Scenario { is_hostile: false, ..Scenario::hostile() });
    assert!(tally.seconds_with_none_acting == 0 && tally.wrongly_stopped == 0, "{tally:?}");
}

/// This shows that the simulation reaches the cases that the wait is there for.
#[test]
fn no_part_of_the_wait_can_be_left_out() {
    let timing = Timing::new(PERMIT);
    for part in [timing.margin(), timing.record_lifetime(), PERMIT] {
        let tally = simulate(Scenario { wait: seconds(timing.wait()) - seconds(part), ..Scenario::hostile() });
        assert!(tally.seconds_with_two_acting > 0, "{part:?}: {tally:?}");
    }
}

#[test]
fn a_control_plane_must_not_believe_an_owner_record_that_it_may_have_written_late() {
    let tally = simulate(Scenario { is_credulous: true, ..Scenario::hostile() });
    assert!(tally.seconds_with_two_acting > 0, "{tally:?}");
}
