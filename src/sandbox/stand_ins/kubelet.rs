//! Runs a Shoot's kube-apiserver and kube-controller-manager from their Deployments, and plays their load balancer.

use std::{collections::BTreeMap, future::ready, time::Duration};

use serde_json::json;

use super::{
    launch::{Surroundings, translate},
    pods::{Launch, Pods, State, on_this_machine},
    workloads::Real,
};
use crate::{
    error::Result,
    landscape::{Filter, writer::Part},
    operations::{objects::Objects, shoot::target},
    resources::{
        Object, Whole,
        hash::sha256,
        kubernetes::{Secret, Service},
        workloads::Deployment,
    },
    rules::shoot::{
        blueprint::Endpoint,
        components::{API_SERVER, CONTROLLER_MANAGER, ETCDS},
        keys::INNER_URL,
    },
    sandbox::cluster::{PORTS, free_ports, url},
};

const PROBE_DEADLINE: Duration = Duration::from_secs(2);

pub async fn play(
    plane: Objects<'_>,
    shoot_uid: &str,
    deployments: &[Whole<Deployment>],
    pods: &mut Pods,
) -> Result<Real> {
    let (port, secrets) = (balance(plane, shoot_uid).await?, plane.list(&Secret::KIND, Filter::None).await?);
    let mut addresses: BTreeMap<String, String> = port.map(|port| (INNER_URL.into(), url(port))).into_iter().collect();
    for etcd in ETCDS {
        let [client, _] = pods.etcd_ports(etcd)?;
        addresses.insert(format!("https://{etcd}-client:2379"), url(client));
    }
    let (programs, mut real) = (pods.programs().clone(), Real::new());
    for (name, program) in [(API_SERVER, Some(programs.api_server)), (CONTROLLER_MANAGER, programs.controller_manager)]
    {
        let Some(program) = program else { continue };
        let is_wanted =
            |it: &Deployment| it.metadata.name == name && it.spec.replicas > 0 && !it.metadata.is_deleting();
        let Some(deployment) = deployments.iter().find(|it| is_wanted(&it.view)) else {
            real.insert(name, pods.stop(name).await);
            continue;
        };
        let dir = pods.dir.join(name);
        let translated =
            translate(&deployment.json, &Surroundings { secrets: &secrets, dir: &dir, addresses: &addresses });
        let state = match (translated, port) {
            (Ok((mut args, files)), Some(port)) if name == API_SERVER => {
                args.extend([
                    format!("--secure-port={port}"),
                    "--bind-address=127.0.0.1".into(),
                    "--advertise-address=127.0.0.1".into(),
                ]);
                pods.run(name, Launch { program, args, files }, Box::pin(answers(plane))).await?
            }
            (Ok((mut args, files)), Some(_)) => {
                // It runs what it finds in the folder for plugins.
                args.push(format!("--flex-volume-plugin-dir={}", pods.dir.join("no-plugins").display()));
                args.extend(["--secure-port=0".into(), "--leader-elect=false".into()]);
                let can_work = ready(pods.is_api_server_ready());
                pods.run(name, Launch { program, args, files }, can_work).await?
            }
            (translated, _) => {
                pods.stop(name).await;
                State::Failing(translated.err().unwrap_or(format!("Service {API_SERVER} does not exist")))
            }
        };
        real.insert(name, state);
    }
    Ok(real)
}

async fn answers(plane: Objects<'_>) -> bool {
    let probe = async { target::connect(plane).await?.check_ready().await };
    matches!(tokio::time::timeout(PROBE_DEADLINE, probe).await, Ok(Ok(())))
}

/// Returns the API server's port. It follows from the Shoot, so that a kubeconfig still works on another seed.
async fn balance(plane: Objects<'_>, shoot_uid: &str) -> Result<Option<u16>> {
    let Some(service) = plane.get(&Service::KIND, API_SERVER).await? else { return Ok(None) };
    if let Some(endpoint) = Endpoint::of(&service) {
        return Ok(Some(endpoint.port));
    }
    let seed = u64::from_str_radix(&format!("{:.16}", sha256(shoot_uid)), 16).unwrap_or_default();
    let [port] = free_ports([Some(fastrand::Rng::with_seed(seed).u16(PORTS))]).map_err(on_this_machine)?;
    let ingress = json!({"ip": "127.0.0.1", "ports": [{"port": port, "protocol": "TCP"}]});
    plane
        .patch(&Service::KIND, &service, Part::Status, &json!({"status": {"loadBalancer": {"ingress": [ingress]}}}))
        .await?;
    Ok(Some(port))
}
