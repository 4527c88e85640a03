//! Dry runs of the commands and the hibernation preview, beside the API server's own dry run of the same change.

use http::Method;
use serde_json::{Value, json};

use super::{attempt, garden_of_today, install_all, install_random, key, samples};
use crate::support::{Fleet, Protocol, merged};

const OPERATION: &str = "gardener.cloud/operation";
/// It hibernates every day and hardly ever wakes, so the preview of a Shoot that is awake is about a hibernation.
const SCHEDULE: [&str; 2] = ["0 20 * * *", "0 20 29 2 *"];

fn requesting(operation: &str) -> Value {
    json!({"metadata": {"annotations": {OPERATION: operation}}})
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_dry_run_fails_where_the_api_server_refuses_and_nowhere_else() {
    let garden = garden_of_today().await;
    let scheduled = json!({"spec": {"hibernation": {"schedules": [{"start": SCHEDULE[0], "end": SCHEDULE[1]}]}}});
    let (mut sample, _) = samples::hand_written(&garden);
    sample.shoots = sample.shoots.into_iter().map(|shoot| merged(shoot, &scheduled)).collect();
    let mut shoots = install_all(&garden, &sample).await;
    let waiting =
        ["rotate-credentials-start", "rotate-serviceaccount-key-start", "rotate-ca-start", "rollout-workers=a"];
    let change = |random: &mut fastrand::Rng, shoot: Value| match waiting.get(random.usize(..3 * waiting.len())) {
        Some(operation) => merged(merged(shoot, &scheduled), &requesting(operation)),
        None => merged(shoot, &scheduled),
    };
    shoots.extend(install_random(&garden, change).await);
    let server = Fleet::serve(&garden, &[]).await;
    let api = server.api(Protocol::Rest);

    let (mut differences, mut refusals) = (Vec::new(), 0);
    for shoot in &shoots {
        let stored = shoot.get().await;
        let is_asleep = stored["spec"]["hibernation"]["enabled"] == true;
        let toggle = if is_asleep { "WakeShoot" } else { "HibernateShoot" };
        let commands = [
            (toggle, json!({"spec": {"hibernation": {"enabled": !is_asleep}}})),
            ("MaintainShoot", requesting("maintain")),
            ("RetryShoot", requesting("retry")),
        ];
        for (rpc, patch) in commands {
            let predicted = api.call(rpc, merged(key(&garden, shoot), &json!({"dryRun": true}))).await;
            // The API server would take these, but they would do nothing, or replace an operation that waits.
            if predicted.as_ref().is_err_and(|it| ["ShootNotFailed", "OperationPending"].contains(&&*it.detail)) {
                continue;
            }
            let actual = attempt(&garden.kube, Method::PATCH, &format!("{}?dryRun=All", shoot.path()), &patch).await;
            refusals += usize::from(actual.is_err());
            if predicted.is_ok() != actual.is_ok() {
                differences.push(format!("{rpc} {}: {:?}, but Gardener: {actual:?}", shoot.name, predicted.err()));
            }
            if rpc == "HibernateShoot" {
                let refusal = api.ok("GetHibernationPreview", key(&garden, shoot)).await["refusal"].take();
                if (refusal == "") != actual.is_ok() {
                    differences.push(format!("the preview of {}: {refusal}, but Gardener: {actual:?}", shoot.name));
                }
            }
        }
    }
    println!("{} Shoots, {refusals} refusals", shoots.len());
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!((10..shoots.len() - 10).contains(&refusals), "{refusals} refusals for {} Shoots", shoots.len());
}
