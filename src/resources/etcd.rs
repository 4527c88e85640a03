//! The objects by which etcd-druid is asked to run, snapshot and copy a Shoot's etcd.

use super::{full::etcd::DRUID, opaque};

opaque! {
    /// One etcd cluster with its backups.
    Etcd: namespaced(DRUID, "etcds");
    /// One job for an Etcd, such as a snapshot.
    EtcdOpsTask: namespaced(DRUID, "etcdopstasks");
    /// Copies snapshots from one bucket to another.
    EtcdCopyBackupsTask: namespaced(DRUID, "etcdcopybackupstasks");
}
