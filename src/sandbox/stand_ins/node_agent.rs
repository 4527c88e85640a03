//! Plays gardener-node-agent, which needs systemd.
//!
//! It applies a pool's configuration to a real machine, and for any Node says so as the real one does. It reads the
//! Shoot as its administrator, where the real one has a certificate of its own.

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::{
    api::{
        coordination::v1::Lease,
        core::v1::{Node, Secret},
    },
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use serde_json::{Value, json};

use super::{listed, user_data};
use crate::{
    error::Result,
    landscape::{Client, Filter, writer::Part},
    resources::{
        SIMULATED_LABEL,
        annotations::{APPLIED_CONFIG_ANNOTATION, NODE_CONFIG_ANNOTATION},
        full::{
            Typed,
            extensions::{File, OperatingSystemConfig, Unit},
        },
        kubernetes::SYSTEM_NAMESPACE,
    },
    rules::{
        shell::shell_quote,
        shoot::{
            keys,
            kubeconfig::{Kubeconfig, User},
            nodes::{agent, agent_secret, kubelet},
            pools::POOL_LABEL,
        },
    },
    sandbox::nodes::{IN_MACHINE, Machine},
};

const KUBELET: &str = "kubelet";
/// The kubelet lays the files in this folder over its configuration.
const OVERRIDES: &str = "/etc/kubelet.conf.d";
/// Far longer than the real one's, which spares the sandbox a write for each Node every ten seconds.
const LEASE_SECONDS: i32 = 3600;

/// What the agents of one Shoot read and write there.
pub struct NodeAgents<'a> {
    shoot: Client<'a>,
    secrets: Vec<Secret>,
    leases: Vec<Lease>,
}

impl<'a> NodeAgents<'a> {
    /// Reads the pools' Secrets and the agents' Leases.
    pub async fn read(shoot: Client<'a>) -> Result<Self> {
        let shoot = shoot.within(SYSTEM_NAMESPACE);
        let (secrets, leases) = tokio::try_join!(shoot.list(Filter::Labels(POOL_LABEL)), shoot.list(Filter::None))?;
        Ok(Self { shoot, secrets, leases })
    }

    /// A pool's Secret, once the resource manager has brought it.
    pub fn secret(&self, name: &str) -> Option<&Secret> {
        self.secrets.iter().find(|secret| secret.name() == name)
    }

    /// Says on a Node that it has applied the configuration with this checksum, and that its agent is alive.
    pub async fn report(&self, node: &Node, checksum: &str) -> Result<()> {
        listed::edit(self.shoot, node, Part::Main, &|live| live.set_annotation(APPLIED_CONFIG_ANNOTATION, checksum))
            .await?;
        let name = agent::lease_name(node.name());
        let now = Timestamp::now();
        let lease = self.leases.iter().find(|lease| lease.name() == name);
        let renewed = lease.and_then(|lease| lease.spec.as_ref()?.renew_time.as_ref());
        if renewed.is_some_and(|renewed| now.as_second() - renewed.0.as_second() < i64::from(LEASE_SECONDS / 2)) {
            return Ok(());
        }
        let renew = |lease: &mut Lease| {
            lease.set_label(SIMULATED_LABEL, "true");
            let spec = lease.spec.get_or_insert_default();
            spec.lease_duration_seconds = Some(LEASE_SECONDS);
            spec.renew_time = Some(MicroTime(now));
            Ok(())
        };
        self.shoot.unlogged().object(&name).create_or_edit(&renew).await.map(drop)
    }
}

/// The agent on one real machine.
#[derive(Debug, Default)]
pub struct Agent {
    /// From its configuration file, once it has started.
    secret_name: Option<String>,
    /// The checksum of what it has last applied.
    applied: Option<String>,
    /// The kubelet's unit and files as they were when it was last started.
    kubelet: Option<(Unit, Vec<File>)>,
}

impl Agent {
    /// Whether the machine's user data has started it.
    pub fn is_started(&self) -> bool {
        self.secret_name.is_some()
    }

    /// The checksum of what it has last applied.
    pub fn applied(&self) -> Option<&str> {
        self.applied.as_deref()
    }

    /// Reads the files that the user data has written, and gives the kubelet its bootstrap token.
    pub async fn start(&mut self, machine: &Machine, name: &str, provider_id: &str) -> anyhow::Result<()> {
        let read = async |path: &str| machine.run(format!("cat {path}").as_bytes()).await;
        let config = read(&format!("{}/config-*.yaml", agent::DIRECTORY)).await;
        let config: agent::Configuration = serde_json::from_str(&config.context("its user data has no node agent")?)?;
        let cluster_ca = read(&shell_quote(&config.api_server.ca_file)).await?;
        let user = User::Token { token: read(agent::BOOTSTRAP_TOKEN_FILE).await? };
        let kubeconfig = Kubeconfig::new("bootstrap", &[("shoot", &config.api_server.server)], &cluster_ca, user);
        let script = [
            user_data::write(kubelet::BOOTSTRAP_KUBECONFIG, kubeconfig.to_json().to_string().as_bytes()),
            user_data::write(&format!("{OVERRIDES}/sandbox.conf"), overrides(provider_id).to_string().as_bytes()),
            user_data::write("/etc/hostname", name.as_bytes()),
            format!("ln -sf {IN_MACHINE}/{KUBELET} /opt/bin"),
        ];
        machine.run(script.concat().as_bytes()).await?;
        self.secret_name = Some(config.controllers.operating_system_config.secret_name);
        Ok(())
    }

    /// Writes the files of its pool's Secret, and restarts the kubelet if they concern it or it has exited.
    pub async fn apply(&mut self, machine: &mut Machine, name: &str, agents: &NodeAgents<'_>) -> anyhow::Result<()> {
        let Some(secret) = self.secret_name.as_deref().and_then(|name| agents.secret(name)) else { return Ok(()) };
        let checksum = secret.annotation(NODE_CONFIG_ANNOTATION).map(str::to_owned);
        if checksum == self.applied && machine.is_running(KUBELET) {
            return Ok(());
        }
        let config: OperatingSystemConfig = serde_json::from_slice(keys::bytes_in(secret, agent_secret::FILE)?)?;
        let units = [config.spec.units, config.status.extension_units].concat();
        let mut files = [config.spec.files, config.status.extension_files].concat();
        machine.run(user_data::script(&units, &files)?.as_bytes()).await?;

        let unit = units.into_iter().find(|unit| unit.name == kubelet::UNIT).context("there is no kubelet's unit")?;
        files.retain(|file| unit.file_paths.contains(&file.path));
        let mut command = command_of(&unit);
        let wanted = Some((unit, files));
        if wanted != self.kubelet || !machine.is_running(KUBELET) {
            command.extend([format!("--config-dir={OVERRIDES}"), format!("--hostname-override={name}")]);
            machine.start(KUBELET, &command).await?;
        }
        self.kubelet = wanted;
        self.applied = checksum;
        Ok(())
    }
}

/// The words of a unit's `ExecStart`, without its variables.
fn command_of(unit: &Unit) -> Vec<String> {
    let joined = unit.content.as_deref().unwrap_or_default().replace("\\\n", " ");
    let line = joined.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap_or_default();
    line.split_whitespace().filter(|word| !word.starts_with('$')).map(str::to_owned).collect()
}

/// A user namespace has no cgroups and no say in the kernel's settings, and its disk and memory are the host's.
fn overrides(provider_id: &str) -> Value {
    json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "providerID": provider_id,
        "featureGates": {"KubeletInUserNamespace": true},
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "protectKernelDefaults": false,
        "failSwapOn": false,
        "makeIPTablesUtilChains": false,
        "localStorageCapacityIsolation": false,
        "imageGCHighThresholdPercent": 100,
        "evictionSoft": null,
        "evictionSoftGracePeriod": null,
        // A new Node would otherwise stand unready for up to ten seconds.
        "nodeStatusUpdateFrequency": "2s",
    })
}
