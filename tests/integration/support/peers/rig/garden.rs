//! Gardener's own API server, with a project on AWS, at an address that Pods can reach.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};

use super::{Seed, cloud, machine::PUBLIC_ADDRESS};
use crate::support::{self, CORE, Cluster, Kube, Object, merged};

pub const PROJECT: &str = "garden-dev";
pub const REGION: &str = "eu-west-1";
const ZONE: &str = "eu-west-1a";
const AWS: &str = "aws.provider.extensions.gardener.cloud/v1alpha1";

pub struct Garden {
    pub kube: Kube,
    cluster: Cluster,
}

impl Garden {
    pub(super) async fn start() -> Self {
        let cluster = Cluster::gardeners().await;
        let garden = Self { kube: cluster.kube().await, cluster };
        garden.publish().await;
        garden.create_project().await;
        let of_type = |r#type: &str, kinds: &str| -> Vec<Value> {
            kinds.split(' ').map(|kind| json!({"kind": kind, "type": r#type})).collect()
        };
        let of_provider = of_type("aws", "BackupBucket BackupEntry ControlPlane Infrastructure Worker");
        for (name, resources) in [
            ("provider-aws", [of_provider, of_type("aws-route53", "DNSRecord")].concat()),
            ("played", of_type("played", "Network OperatingSystemConfig")),
        ] {
            let registration = garden.kube.object(CORE, "ControllerRegistration", "", name);
            registration.create(json!({"spec": {"resources": resources}})).await;
        }
        garden
    }

    /// The path of an administrator's kubeconfig.
    pub fn admins_kubeconfig(&self) -> PathBuf {
        self.cluster.kubeconfig().clone()
    }

    fn own_kubeconfig(&self) -> Value {
        serde_saphyr::from_slice(&fs::read(self.cluster.kubeconfig()).unwrap()).unwrap()
    }

    /// Its API server listens only on loopback.
    async fn publish(&self) {
        let server =
            self.own_kubeconfig()["clusters"][0]["cluster"]["server"].as_str().unwrap().replace("https://", "");
        let listener = TcpListener::bind((PUBLIC_ADDRESS, 443)).await.unwrap();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let Ok(mut server) = TcpStream::connect(&server).await else { continue };
                tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
            }
        });
    }

    /// A kubeconfig with this token, for a Pod.
    pub(super) fn kubeconfig(&self, token: &str) -> String {
        let mut kubeconfig = self.own_kubeconfig();
        let cluster = &mut kubeconfig["clusters"][0]["cluster"];
        cluster["server"] = format!("https://{PUBLIC_ADDRESS}").into();
        cluster["tls-server-name"] = "localhost".into();
        kubeconfig["users"][0]["user"] = json!({"token": token});
        kubeconfig.to_string()
    }

    async fn create_project(&self) {
        let labels = json!({"gardener.cloud/role": "project", "project.gardener.cloud/name": "dev"});
        self.kube.object("v1", "Namespace", "", PROJECT).create(json!({"metadata": {"labels": labels}})).await;
        self.kube.object(CORE, "Project", "", "dev").create(json!({"spec": {"namespace": PROJECT}})).await;
        for namespace in [PROJECT, "garden"] {
            self.kube
                .object("v1", "Secret", namespace, "cloud")
                .create(json!({"stringData": cloud::credentials()}))
                .await;
        }
        let binding = json!({"credentialsRef": secret_in(PROJECT), "provider": {"type": "aws"}});
        self.kube
            .object("security.gardener.cloud/v1alpha1", "CredentialsBinding", PROJECT, "cloud")
            .create(binding)
            .await;
    }

    /// Offers machines that boot from this image of the cloud.
    pub async fn offer(&self, image: &str) {
        let version = json!({"version": "1.0.0", "architectures": ["amd64"], "cri": [{"name": "containerd"}]});
        let in_cloud =
            json!({"version": "1.0.0", "regions": [{"name": REGION, "ami": image, "architecture": "amd64"}]});
        let images = json!([{"name": "played", "versions": [in_cloud]}]);
        let spec = json!({
            "type": "aws",
            "regions": [{"name": REGION, "zones": [{"name": ZONE}]}],
            "machineTypes": [{"name": "m5.large", "cpu": "2", "gpu": "0", "memory": "8Gi"}],
            "volumeTypes": [{"name": "gp3", "class": "standard"}],
            "machineImages": [{"name": "played", "versions": [version]}],
            "kubernetes": {"versions": [{"version": "1.34.3"}]},
            "providerConfig": {"apiVersion": AWS, "kind": "CloudProfileConfig", "machineImages": images},
        });
        self.kube.object(CORE, "CloudProfile", "", "aws").create(json!({"spec": spec})).await;
    }

    pub(super) async fn register(&self, seed: &Seed) {
        let addresses = seed.addresses;
        let zones: Vec<_> = (0..).take(seed.nodes.len()).map(|index| addresses.zone(index)).collect();
        let credentials = secret_in("garden");
        let spec = json!({
            "provider": {"type": "aws", "region": REGION, "zones": zones},
            "backup": {"provider": "aws", "credentialsRef": credentials},
            "dns": {
                "provider": {"type": "aws-route53", "credentialsRef": credentials},
                "internal": {"type": "aws-route53", "domain": cloud::DOMAIN, "credentialsRef": credentials},
            },
            "ingress": {"domain": "ingress.rig.test", "controller": {"kind": "nginx"}},
            "networks": {"nodes": addresses.nodes(), "pods": addresses.pods(), "services": addresses.services()},
            "settings": {"scheduling": {"visible": false}},
        });
        self.seed(seed).create(json!({"spec": spec})).await;
    }

    /// The object that stands for a seed.
    pub fn seed(&self, seed: &Seed) -> Object {
        self.kube.object(CORE, "Seed", "", &seed.name)
    }

    /// Creates a Shoot without workers, changed by `patch`.
    pub async fn shoot(&self, name: &str, seed: &Seed, patch: &Value) -> Object {
        let spec = json!({
            "cloudProfile": {"name": "aws"}, "region": REGION, "seedName": seed.name, "provider": {"type": "aws"},
            "kubernetes": {"version": "1.34.3"}, "dns": {"providers": [{"type": "unmanaged", "primary": true}]},
            "networking": {"services": "100.64.0.0/13"}, "maintenance": {"timeWindow": support::Garden::window(6)},
        });
        self.kube.object(CORE, "Shoot", PROJECT, name).create(json!({"spec": merged(spec, patch)})).await
    }

    /// What a Shoot's spec needs for a network and a pool of two machines.
    pub fn workers() -> Value {
        let subnets = json!({"name": ZONE, "workers": "10.250.0.0/19", "public": "10.250.96.0/22", "internal": "10.250.112.0/22"});
        let networks = json!({"vpc": {"cidr": "10.250.0.0/16"}, "zones": [subnets]});
        let pool = json!({
            "name": "pool", "minimum": 2, "maximum": 2, "zones": [ZONE], "volume": {"type": "gp3", "size": "20Gi"},
            "machine": {"type": "m5.large", "image": {"name": "played", "version": "1.0.0"}},
        });
        json!({
            "credentialsBindingName": "cloud",
            "networking": {"type": "played", "nodes": "10.250.0.0/16", "pods": "100.96.0.0/11"},
            "provider": {
                "infrastructureConfig": {"apiVersion": AWS, "kind": "InfrastructureConfig", "networks": networks},
                "controlPlaneConfig": {"apiVersion": AWS, "kind": "ControlPlaneConfig"},
                "workers": [pool],
            },
        })
    }
}

fn secret_in(namespace: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "namespace": namespace, "name": "cloud"})
}
