//! The names and versions that all parts of the sandbox share.

/// The name of the sandbox's first seed, provider, CloudProfile and project.
pub const LOCAL: &str = "local";
/// The seed that is not the garden.
pub const SECOND_SEED: &str = "local-2";
/// The namespace of the project `local`.
pub const PROJECT_NAMESPACE: &str = "garden-local";

/// The release of Kubernetes that the sandbox installs, and runs for every Shoot.
pub const KUBERNETES_VERSION: &str = "1.34.3";
/// The file name of etcd's program.
pub const ETCD_PROGRAM: &str = "etcd";
/// The file names of the programs that come from a Kubernetes release.
pub const KUBERNETES_PROGRAMS: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kubectl"];
/// Those that only real nodes need.
pub const NODE_PROGRAMS: [&str; 3] = ["kubelet", "kube-proxy", "kube-scheduler"];
/// The plugins that connect a Pod to its node.
pub const CNI_PLUGINS: [&str; 3] = ["host-local", "loopback", "ptp"];
/// The file name of the cluster's DNS server.
pub const DNS_PROGRAM: &str = "coredns";
