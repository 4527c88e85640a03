//! The names by which the parts of a control plane know each other.

use crate::rules::{manifests::network::Destination, shoot::endpoint::Endpoint};

/// Like the next two, it names a Deployment, its container, its image and its certificate's Secret.
pub const API_SERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";
pub const SCHEDULER: &str = "kube-scheduler";
/// It names a Deployment, its image, and its account on the seed and in the Shoot.
pub const AUTOSCALER: &str = "cluster-autoscaler";
/// The Etcd that holds everything but Events. Only it is backed up.
pub const ETCD_MAIN: &str = "etcd-main";
pub const ETCD_EVENTS: &str = "etcd-events";
pub const ETCDS: [&str; 2] = [ETCD_MAIN, ETCD_EVENTS];
pub const ETCD_CLIENT_PORT: u16 = 2379;
pub const ETCD_PEER_PORT: u16 = 2380;
/// The port of the container beside each member that takes and restores snapshots.
pub const ETCD_SIDECAR_PORT: u16 = 8080;
/// Where a program of the control plane connects to in order to reach its Shoot.
pub const TO_API_SERVER: [Destination; 2] = [Destination::Dns, Destination::Service(API_SERVER, Endpoint::HTTPS)];

/// The Secret with the API server's configuration files.
pub const API_SERVER_CONFIG: &str = "kube-apiserver-config";
/// The Secret with the certificate of etcd's clients.
pub const ETCD_CLIENT: &str = "etcd-client";
/// The ConfigMap in `kube-system`, and its key, by which a cluster says which one it is.
pub const CLUSTER_IDENTITY: &str = "cluster-identity";
/// The ServiceAccount, and the Secret with its kubeconfig, by which an extension on the seed enters the Shoot.
pub const INTERNAL_ACCESS: &str = "gardener-internal";
/// The same for an extension that runs elsewhere, and so goes through the load balancer.
pub const EXTERNAL_ACCESS: &str = "gardener";
