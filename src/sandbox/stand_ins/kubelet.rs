//! Runs a Shoot's kube-apiserver and kube-controller-manager from their Deployments, and with real nodes its scheduler.

use std::collections::BTreeMap;

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Secret};

use super::{
    deployments::{ProgramStates, replicas},
    host::Host,
    launch::{Environment, translate},
    pods::{Launch, PodState, Pods, Probe},
};
use crate::{
    error::Result,
    landscape::{Client, Filter},
    resources::full::Typed,
    rules::shoot::{
        components::{API_SERVER, CONTROLLER_MANAGER, ETCDS, SCHEDULER},
        kubeconfig::INNER_URL,
    },
    sandbox::ports::url,
};

/// For a controller that has no other replica, and opens no port.
const ALONE_AND_SILENT: [&str; 2] = ["--secure-port=0", "--leader-elect=false"];

/// Starts the programs whose Deployments have replicas, stops the others, and says how each is doing.
///
/// `port` is the API server's, once its Service exists.
pub async fn run(
    client: Client<'_>,
    port: Option<u16>,
    deployments: &[Deployment],
    pods: &mut Pods<'_>,
) -> Result<ProgramStates> {
    let secrets: Vec<Secret> = client.list(Filter::None).await?;
    let addresses = local_addresses(port, pods)?;
    let Host { programs, real_machines, .. } = pods.host();
    let scheduler = real_machines.as_ref().map(|machines| machines.program(SCHEDULER));
    let tunnel = real_machines.as_ref().map(|machines| machines.tunnel(client.namespace()));

    let mut states = ProgramStates::new();
    for (name, program) in [
        (API_SERVER, Some(&programs.api_server)),
        (CONTROLLER_MANAGER, programs.controller_manager.as_ref()),
        (SCHEDULER, scheduler.as_ref()),
    ] {
        let Some(program) = program else { continue };
        let deployment = deployments.iter().find(|deployment| deployment.name() == name);
        let Some(deployment) = deployment.filter(|it| replicas(it) > 0 && !it.is_deleting()) else {
            states.insert(name, pods.stop(name).await);
            continue;
        };
        let environment = Environment {
            secrets: &secrets,
            dir: &pods.dir().join(name),
            addresses: &addresses,
            tunnel: tunnel.as_deref(),
        };
        let launch = translate(deployment, &environment).and_then(|(mut args, files)| {
            let port = port.ok_or(format!("Service {API_SERVER} does not exist"))?;
            args.extend(match name {
                API_SERVER => api_server_args(port),
                CONTROLLER_MANAGER => controller_manager_args(pods),
                _ => ALONE_AND_SILENT.map(String::from).into(),
            });
            let probe = if name == API_SERVER { Probe::Readyz(port) } else { Probe::WithApiServer };
            Ok(Launch { program: program.clone(), args, files, probe })
        });
        let state = match launch {
            Ok(launch) => pods.run(name, launch).await?,
            Err(cause) => {
                pods.stop(name).await;
                PodState::Failing(cause)
            }
        };
        states.insert(name, state);
    }
    Ok(states)
}

fn api_server_args(port: u16) -> Vec<String> {
    vec![format!("--secure-port={port}"), "--bind-address=127.0.0.1".into(), "--advertise-address=127.0.0.1".into()]
}

fn controller_manager_args(pods: &Pods<'_>) -> Vec<String> {
    // It runs what it finds in the folder for plugins.
    let plugins = format!("--flex-volume-plugin-dir={}", pods.dir().join("no-plugins").display());
    [plugins].into_iter().chain(ALONE_AND_SILENT.map(String::from)).collect()
}

/// What each URL inside the seed is on this machine.
fn local_addresses(api_server_port: Option<u16>, pods: &mut Pods<'_>) -> Result<BTreeMap<String, String>> {
    let mut addresses = BTreeMap::new();
    if let Some(port) = api_server_port {
        addresses.insert(INNER_URL.into(), url(port));
    }
    for etcd in ETCDS {
        let [client_port, _] = pods.etcd_ports(etcd)?;
        addresses.insert(format!("https://{etcd}-client:2379"), url(client_port));
    }
    Ok(addresses)
}
