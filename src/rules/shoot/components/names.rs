//! The names by which the parts of a control plane know each other.

/// Like the next two, it names a Deployment, its container, its image and its certificate's Secret.
pub const API_SERVER: &str = "kube-apiserver";
pub const CONTROLLER_MANAGER: &str = "kube-controller-manager";
pub const SCHEDULER: &str = "kube-scheduler";
/// The Etcd that holds everything but Events. Only it is backed up.
pub const ETCD_MAIN: &str = "etcd-main";
pub const ETCD_EVENTS: &str = "etcd-events";
pub const ETCDS: [&str; 2] = [ETCD_MAIN, ETCD_EVENTS];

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
