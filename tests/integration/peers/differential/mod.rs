//! Plays each scenario to two gardens, one with Gardener's manager and one with Espalier, and compares all objects.
//!
//! Espalier also shadows the manager, and must report no write that the compatibility page does not explain.

mod clean_up;
mod credentials;
mod extensions;
mod known;
mod maintenance;
mod managed_seed_set;
mod named_objects;
mod projects;
mod random;
mod schedules;
mod seeds;
mod snapshot;
mod twins;
mod upkeep;

use self::twins::Twins;

/// A controller without a scenario would agree with Gardener only by never being asked.
#[test]
fn every_garden_controller_has_a_scenario() {
    let chart: serde_json::Value =
        serde_saphyr::from_str(include_str!("../../../../deploy/espalier/rights.yaml")).unwrap();
    let mut controllers: Vec<&str> = chart["group"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    controllers.extend(["project-stale", "shoot-quota"]);
    // Gardener has retired Plants.
    controllers.retain(|name| *name != "plant");

    let call = regex::Regex::new(r"has_exercised\(&\[[^\]]*").unwrap();
    for file in std::fs::read_dir("tests/integration/peers/differential").unwrap() {
        let source = std::fs::read_to_string(file.unwrap().path()).unwrap();
        controllers
            .retain(|name| !call.find_iter(&source).any(|found| found.as_str().contains(&format!("\"{name}\""))));
    }
    assert_eq!(controllers, [""; 0]);
}
