//! One machine: its namespaces, its disk, containerd, and the services that a stand-in starts on it.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    net::Ipv4Addr,
    path::PathBuf,
};

use anyhow::{Context, Result};

use super::{
    namespaces::{IN_MACHINE, Namespaces, Purpose},
    network::{HOST_ADDRESS, Network, RESOLVER_ADDRESS, ROUTER_ADDRESS},
};
use crate::sandbox::{
    directory::create_private_dir,
    process::{Process, tail},
};

/// The image that every machine has from the start. It is that of a Pod's first container, which only sleeps.
pub const IMAGE: &str = "simulated.invalid/machine:1";
/// The directories of the host that a machine can read. They hold the system's programs and libraries.
pub const HOST_DIRECTORIES: [&str; 5] = ["/bin", "/lib", "/lib64", "/sbin", "/usr"];
const CONTAINERD: &str = "containerd";
/// The first Linux whose file system in memory has the attributes that an overlay needs in a user namespace.
const OVERLAYS_SINCE: [u32; 2] = [6, 6];

/// A machine that runs while this exists.
#[derive(Debug)]
pub struct Machine {
    namespaces: Namespaces,
    pub address: Ipv4Addr,
    /// Has the log of each service.
    logs: PathBuf,
    services: BTreeMap<&'static str, Process>,
}

impl Machine {
    /// Starts one, and returns once its containerd has the images in these archives.
    pub(super) async fn boot(
        users: &Namespaces,
        network: &Network,
        address: Ipv4Addr,
        logs: PathBuf,
        images: &[PathBuf],
    ) -> Result<Self> {
        create_private_dir(&logs)?;
        let name = logs.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let namespaces = users.make(Purpose::Machine, &logs.join("console.log")).await?;
        let resolver = RESOLVER_ADDRESS.to_string();
        let host_name = host_name(&name);
        let arguments = [&[host_name.as_str(), &resolver][..], &HOST_DIRECTORIES].concat();
        namespaces.run(include_str!("disk.sh"), &arguments).await.context("cannot give a machine its disk")?;

        network.plug_in(&namespaces).await.context("cannot plug a machine into its network")?;
        let [own, router, host] = [address, ROUTER_ADDRESS, HOST_ADDRESS].map(|it| it.to_string());
        let connected = namespaces.run(include_str!("interface.sh"), &[&own, &router, &host]).await;
        connected.context("cannot connect a machine")?;

        let mut machine = Self { namespaces, address, logs, services: BTreeMap::new() };
        machine.start_containerd(images).await?;
        Ok(machine)
    }

    async fn start_containerd(&mut self, images: &[PathBuf]) -> Result<()> {
        let snapshotter = snapshotter(&fs::read_to_string("/proc/sys/kernel/osrelease")?);
        let write = r#"mkdir -p /etc/containerd /etc/cni/net.d; printf %s "$1" >/etc/containerd/config.toml"#;
        self.namespaces.run(write, &[&containerd_config(snapshotter)]).await?;
        self.start(CONTAINERD, &[CONTAINERD.into(), "--log-level=warn".into()]).await?;

        let architecture = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
        let ready = self.namespaces.run(include_str!("image.sh"), &[IMAGE, architecture, snapshotter]).await;
        ready.with_context(|| format!("containerd does not work (it says: {})", self.last_words(CONTAINERD)))?;
        for archive in images {
            let import = async {
                let script = r#"ctr --namespace=k8s.io images import --snapshotter="$1" -"#;
                self.namespaces.run_reading(script, &[snapshotter], File::open(archive)?.into()).await
            };
            let advice = "it must be an uncompressed archive as `docker save` writes it";
            import.await.with_context(|| format!("cannot load the image {}; {advice}", archive.display()))?;
        }
        Ok(())
    }

    /// Runs a shell script on it as root, and gives its output.
    pub async fn run(&self, script: &[u8]) -> Result<String> {
        self.namespaces.run_text(script).await
    }

    /// Starts a service, in place of any of this name.
    pub async fn start(&mut self, service: &'static str, command: &[String]) -> Result<()> {
        if let Some(earlier) = self.services.remove(service) {
            earlier.stop().await;
        }
        self.services.insert(service, self.namespaces.spawn(command, &self.log(service))?);
        Ok(())
    }

    /// Why one of its services has ended, if any has.
    pub fn failure(&self) -> Option<String> {
        let (service, _) = self.services.iter().find(|(_, process)| process.has_exited())?;
        Some(format!("{service} has exited: {}", self.last_words(service)))
    }

    /// Whether this service was started and has not ended.
    pub fn is_running(&self, service: &str) -> bool {
        self.services.get(service).is_some_and(|process| !process.has_exited())
    }

    fn log(&self, service: &str) -> PathBuf {
        self.logs.join(format!("{service}.log"))
    }

    fn last_words(&self, service: &str) -> String {
        format!("{:.1000}", tail(&self.log(service), 1))
    }

    /// Ends all that runs on it, and removes its logs.
    pub(super) async fn power_off(self) {
        for process in self.services.into_values() {
            process.stop().await;
        }
        self.namespaces.end().await;
        drop(fs::remove_dir_all(self.logs));
    }
}

/// A host's name is a Node's label too, which has at most 63 characters. A Machine's name ends in what sets it apart.
fn host_name(machine: &str) -> String {
    machine.get(machine.len().saturating_sub(63)..).unwrap_or(machine).trim_start_matches(['-', '.']).to_owned()
}

/// Without overlays, each container gets a whole copy of its image.
fn snapshotter(kernel_release: &str) -> &'static str {
    let version: Vec<u32> = kernel_release.split(['.', '-']).take(2).filter_map(|part| part.parse().ok()).collect();
    if version.as_slice() >= OVERLAYS_SINCE.as_slice() { "overlayfs" } else { "native" }
}

/// A user namespace may set neither cgroups nor AppArmor's profiles.
fn containerd_config(snapshotter: &str) -> String {
    format!(
        r#"version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{IMAGE}"
stream_server_port = "10010"
disable_cgroup = true
disable_apparmor = true
disable_hugetlb_controller = true
restrict_oom_score_adj = true
cni = {{ bin_dir = "{IN_MACHINE}" }}
containerd = {{ snapshotter = "{snapshotter}" }}
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlays_are_used_from_linux_6_6_on() {
        for (release, expected) in
            [("6.5.0-1", "native"), ("6.6.0\n", "overlayfs"), ("6.12-rc1", "overlayfs"), ("7.0", "overlayfs")]
        {
            assert_eq!(snapshotter(release), expected, "{release}");
        }
    }

    #[test]
    fn long_names_stay_apart() {
        let [one, other] = ["abcde", "fghij"].map(|suffix| host_name(&format!("{}{suffix}", "shoot-".repeat(20))));
        assert!(one != other && one.len() <= 63 && !one.starts_with('-'));
    }
}
