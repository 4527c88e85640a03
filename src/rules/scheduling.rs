//! Which seeds can take a Shoot, and why the others cannot.
//!
//! It has the filters of Gardener's scheduler with its default strategy, `SameRegion`. An operator may name a seed that
//! the scheduler would pass over, so a [`Verdict`] tells such reservations from the obstacles that nobody gets past.

use super::admission::moves;
use crate::resources::{
    annotations::{DRAINED_ANNOTATION, EMERGENCY_STOP_ANNOTATION},
    gardener::{
        Seed, Shoot,
        cloud_profile::SeedSelector,
        conditions::{SYSTEM_COMPONENTS_HEALTHY, is_true},
        shoot::Purpose,
    },
};

const BUCKETS_READY: &str = "BackupBucketsReady";

/// A Shoot that needs a seed.
#[derive(Clone, Copy, Debug)]
pub struct Applicant<'a> {
    pub shoot: &'a Shoot,
    /// The Seed that it leaves. A new Shoot has none.
    pub from: Option<&'a Seed>,
    /// The Seeds that its profile allows.
    pub allowed: &'a SeedSelector,
    /// Whether the garden has Gardener's scheduler. Espalier's seeds must all be hidden from that, so there it says
    /// nothing about one of them that it is hidden.
    pub has_scheduler: bool,
}

/// What stands against one seed. Each text is a clause, such as "Seed a is hidden".
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    pub seed: String,
    /// How many Shoots it hosts.
    pub hosted: usize,
    /// With any of these, the Shoot cannot run there, or the garden would refuse to send it there.
    pub obstacles: Vec<String>,
    /// With any of these, the seed takes the Shoot only if it is named.
    pub reservations: Vec<String>,
    /// It would rather have Shoots whose machines are in one of its zones, and this Shoot's are not.
    pub is_second_choice: bool,
}

impl Verdict {
    /// Everything that stands against the seed.
    pub fn objections(&self) -> impl Iterator<Item = &String> {
        self.obstacles.iter().chain(&self.reservations)
    }

    /// Whether the seed may be chosen without being named.
    pub fn is_eligible(&self) -> bool {
        self.objections().next().is_none()
    }
}

impl Applicant<'_> {
    /// Judges one Seed that hosts this many Shoots.
    pub fn judge(self, seed: &Seed, hosted: usize) -> Verdict {
        Verdict {
            seed: seed.metadata.name.clone(),
            hosted,
            obstacles: self.obstacles(seed, hosted),
            reservations: self.reservations(seed),
            is_second_choice: seed.spec.settings.zone_selection.mode == "Prefer" && self.lacks_its_zones(seed),
        }
    }

    fn obstacles(self, seed: &Seed, hosted: usize) -> Vec<String> {
        let name = &seed.metadata.name;
        let mut obstacles = match self.from {
            Some(from) if from.metadata.name == *name => return vec!["it is on that seed already".into()],
            Some(from) => moves::obstacles_to_move(self.shoot, from, name, Some(seed)),
            None if moves::has_ready_agent(seed) => moves::unmet_demands(self.shoot, seed),
            None => [vec![format!("Seed {name} is not ready")], moves::unmet_demands(self.shoot, seed)].concat(),
        };
        // A Shoot that is bound to it already is among those that it hosts.
        obstacles.extend(moves::lack_of_room(seed, hosted).filter(|_| self.shoot.spec.seed_name != *name));
        obstacles.extend(moves::exclusion_by_profile(self.allowed, seed));
        if seed.metadata.is_annotated_true(EMERGENCY_STOP_ANNOTATION) {
            obstacles.push(format!("Seed {name} has an emergency stop"));
        }
        let is_prepared = |seed: &Seed| is_true(&seed.status.conditions, SYSTEM_COMPONENTS_HEALTHY);
        let was_prepared = |from: &Seed| {
            from.status.gardener.is_espalier()
                && from.status.conditions.iter().any(|it| it.r#type == SYSTEM_COMPONENTS_HEALTHY)
        };
        if self.from.is_some_and(was_prepared) && moves::is_ready(seed) && !is_prepared(seed) {
            obstacles.push(format!("controller seed has not prepared Seed {name}"));
        }
        obstacles
    }

    fn reservations(self, seed: &Seed) -> Vec<String> {
        let spec = &self.shoot.spec;
        let provider = &seed.spec.provider;
        let is_ours = seed.status.gardener.is_espalier();
        let is_hidden = seed.spec.settings.scheduling.visible == Some(false);
        let is_drained = is_hidden && seed.metadata.annotation(DRAINED_ANNOTATION).is_some();
        let has_buckets = seed.spec.backup.is_none() || is_true(&seed.status.conditions, BUCKETS_READY);
        let is_set_up = is_ours || (seed.status.last_operation.is_some() && has_buckets);
        let is_selected = spec.seed_selector.as_ref().is_none_or(|selector| selector.matches(&seed.metadata));
        let enforces_zones = seed.spec.settings.zone_selection.mode == "Enforce";
        let reservations = [
            (is_drained, "has been drained"),
            (is_hidden && !is_drained && !(is_ours && self.has_scheduler), "is hidden"),
            (moves::has_ready_agent(seed) && !is_set_up, "does not report that it is set up and its buckets are ready"),
            (!is_selected, "does not match the Shoot's seedSelector"),
            (provider.r#type != spec.provider.r#type, "has another provider"),
            (provider.region != spec.region && spec.purpose != Purpose::Testing, "is in another region"),
            (enforces_zones && self.lacks_its_zones(seed), "has none of the zones of the Shoot's machines"),
        ];
        let applying = reservations.into_iter().filter(|(applies, _)| *applies);
        applying.map(|(_, words)| format!("Seed {} {words}", seed.metadata.name)).collect()
    }

    /// A control plane that spans zones is in all of the seed's, wherever the machines are.
    fn lacks_its_zones(self, seed: &Seed) -> bool {
        let spec = &self.shoot.spec;
        let mut zones = spec.provider.workers.iter().flat_map(|pool| pool.zones.iter()).peekable();
        let cares = zones.peek().is_some() && spec.control_plane.high_availability.failure_tolerance.r#type != "zone";
        cares && !zones.any(|zone| seed.spec.provider.zones.iter().any(|its| its == zone))
    }
}

/// The seed of that name, or without a name the eligible one that hosts the fewest Shoots. The error says why not.
pub fn choose<'v>(verdicts: &'v [Verdict], named: &str) -> Result<&'v Verdict, String> {
    if named.is_empty() {
        let eligible = verdicts.iter().filter(|verdict| verdict.is_eligible());
        return eligible.min_by_key(|it| (it.is_second_choice, it.hosted)).ok_or_else(|| none_fits(verdicts));
    }
    match verdicts.iter().find(|verdict| verdict.seed == named) {
        None => Err(format!("Seed {named:.100} does not exist")),
        Some(verdict) if verdict.obstacles.is_empty() => Ok(verdict),
        Some(verdict) => Err(verdict.obstacles.join("; ")),
    }
}

/// Gives the first objection to each of the seeds that come closest.
fn none_fits(verdicts: &[Verdict]) -> String {
    const SHOWN: usize = 5;
    let mut closest: Vec<&Verdict> = verdicts.iter().collect();
    closest.sort_by_key(|verdict| verdict.objections().count());
    let mut causes: Vec<&str> = closest.iter().filter_map(|it| it.objections().next()).map(String::as_str).collect();
    causes.dedup();
    causes.truncate(SHOWN);
    if causes.is_empty() {
        "there is no other seed".into()
    } else {
        format!("no seed can take it: {}", causes.join("; "))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        resources::{gardener::Agent, json::merged},
        testing::{vectors, view},
    };

    #[test]
    fn vectors_pass() {
        let cases = vectors("scheduling");
        assert!(cases.len() > 200);
        for case in cases {
            let input = &case["input"];
            let shoot: Shoot = view(input["shoot"].clone());
            let allowed = serde_json::from_value(input["profileSelector"].clone()).unwrap();
            let applicant = Applicant { shoot: &shoot, from: None, allowed: &allowed, has_scheduler: true };
            let judge = |it: &Value| {
                applicant.judge(&view(it["seed"].clone()), it["hosted"].as_u64().unwrap().try_into().unwrap())
            };
            let verdicts: Vec<Verdict> = input["seeds"].as_array().unwrap().iter().map(judge).collect();
            let eligible: Vec<&str> =
                verdicts.iter().filter(|it| it.is_eligible()).map(|it| it.seed.as_str()).collect();
            assert_eq!(json!(eligible), case["expected"]["eligible"], "{}: {verdicts:#?}", case["name"]);
            let chosen = choose(&verdicts, "").ok();
            // Gardener drops a second choice before it has checked the others, and may then find none.
            let is_only_ours = case["expected"]["chosen"].is_null() && chosen.is_some_and(|it| it.is_second_choice);
            let is_the_same = case["expected"]["chosen"] == json!(chosen.map(|it| &it.seed));
            assert!(is_the_same || is_only_ours, "{}: {verdicts:#?}", case["name"]);
        }
    }

    #[test]
    fn a_hidden_seed_of_ours_is_chosen_only_beside_a_scheduler_and_never_once_it_is_drained() {
        let ready = json!([{"type": "GardenletReady", "status": "True"}]);
        let hidden = json!({
            "metadata": {"name": "b"},
            "spec": {"backup": {}, "settings": {"scheduling": {"visible": false}}},
            "status": {"gardener": {"version": Agent::ESPALIER}, "conditions": ready},
        });
        let drained = merged(hidden.clone(), &json!({"metadata": {"annotations": {DRAINED_ANNOTATION: "x"}}}));
        let from: Seed = view(merged(hidden.clone(), &json!({"metadata": {"name": "a"}})));
        for (seed, has_scheduler, is_chosen) in
            [(&hidden, true, true), (&hidden, false, false), (&drained, true, false)]
        {
            let (shoot, allowed) = (&Shoot::default(), &SeedSelector::default());
            let verdicts =
                [Applicant { shoot, from: Some(&from), allowed, has_scheduler }.judge(&view(seed.clone()), 0)];
            assert_eq!([choose(&verdicts, "").is_ok(), choose(&verdicts, "b").is_ok()], [is_chosen, true]);
        }
    }
}
