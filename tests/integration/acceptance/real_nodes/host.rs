//! What real nodes leave on their host, and what they say when something is missing.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use serde_json::json;

use super::Cluster;
use crate::support::{BUSYBOX, Process, Ran, Sandbox, espalier, eventually, scratch_dir};

/// The IDs of the processes below one, with its own.
fn descendants(root: u32) -> BTreeSet<u32> {
    let threads = fs::read_dir(format!("/proc/{root}/task")).into_iter().flatten().flatten();
    let children =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect::<Vec<_>>();
    let children = children.iter().flat_map(|list| list.split_whitespace()).map(|id| id.parse().unwrap());
    children.flat_map(descendants).chain([root]).collect()
}

fn is_running(id: u32) -> bool {
    fs::read_to_string(format!("/proc/{id}/status")).is_ok_and(|status| !status.contains("zombie"))
}

/// The mounts and the network interfaces of the host.
fn shared_state() -> [Vec<String>; 2] {
    let column = |file: &str, index: usize| -> Vec<String> {
        let text = fs::read_to_string(file).unwrap();
        text.lines().filter_map(|line| line.split_whitespace().nth(index)).map(str::to_owned).collect()
    };
    [column("/proc/self/mounts", 1), column("/proc/net/dev", 0)]
}

/// Even a privileged Pod with the whole machine mounted finds nothing of this user, and can tune nothing.
async fn a_pod_is_kept_from_the_host(cluster: &Cluster<'_>, home: &Path) {
    let container = json!({
        "name": "root", "image": BUSYBOX, "securityContext": {"privileged": true},
        "volumeMounts": [{"name": "machine", "mountPath": "/machine"}],
    });
    let spec = json!({"containers": [container], "volumes": [{"name": "machine", "hostPath": {"path": "/"}}]});
    cluster.kube.object("v1", "Pod", "default", "root").create(json!({"spec": spec})).await;
    // Each file is only opened, and nothing is written.
    let checks = format!(
        "test -d /machine/opt/bin && test ! -e /machine{} && ! (: >>/proc/sys/vm/overcommit_memory) \
         && ! (: >>/machine/usr/bin/env) && ! (: >>/machine/opt/sandbox/ptp)",
        home.display()
    );
    cluster.kubectl(&format!("exec root -- busybox sh -c '{checks}'")).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs user namespaces and busybox"]
async fn a_killed_sandbox_leaves_nothing_and_its_shoot_runs_again_with_either_kind_of_node() {
    let (home, before) = (scratch_dir(), shared_state());
    let one = json!({"spec": {"provider": {"workers": [{"name": "pool", "machine": {"type": "local"}, "minimum": 1, "maximum": 1}]}}});
    let sandbox = Sandbox::with_real_nodes(home.path()).await;
    let cluster = Cluster::create(&sandbox, &one).await;
    cluster.deploy("web", BUSYBOX, 1).await;
    cluster.has_carried_out("Create").await;
    cluster.runs("web", 1).await;
    a_pod_is_kept_from_the_host(&cluster, home.path()).await;
    assert_eq!(shared_state(), before);

    let processes = descendants(sandbox.process.id());
    let names: Vec<_> = processes.iter().filter_map(|id| fs::read_to_string(format!("/proc/{id}/comm")).ok()).collect();
    assert!(
        ["kubelet\n", "coredns\n", "slirp4netns\n"].iter().all(|name| names.contains(&(*name).to_owned())),
        "{names:?}"
    );
    // Its group has only the sandbox itself, and the test's own watcher.
    Ran::of(Command::new("/bin/sh").args(["-c", &format!("kill -KILL -{}", sandbox.process.id())])).await.success();
    eventually(async || {
        processes.iter().find(|id| is_running(**id)).map_or(Ok(()), |id| Err(format!("process {id} to end")))
    })
    .await;

    let (shoot, kube) = (cluster.shoot, cluster.kube);
    let simulated = Sandbox::without_demo(home.path()).await;
    let cluster = Cluster { sandbox: &simulated, shoot, kube };
    cluster.kubectl("get nodes -l espalier.dev/simulated -o name | grep node").await;
    cluster.runs("web", 0).await;
    simulated.process.signal("TERM");
    simulated.process.exit().await;

    let real = Sandbox::with_real_nodes(home.path()).await;
    let cluster = Cluster { sandbox: &real, ..cluster };
    cluster.kubectl("get nodes -l '!espalier.dev/simulated' -o name | grep node").await;
    let pod = cluster.runs("web", 1).await.remove(0);
    assert_eq!(cluster.calls(&pod, "web").await, pod["spec"]["nodeName"]);
}

#[tokio::test]
#[ignore = "needs user namespaces and busybox"]
async fn what_keeps_nodes_from_running_is_said_at_the_start() {
    let home = scratch_dir();
    fs::write(home.path().join("notes.txt"), "no image").unwrap();
    let arguments = ["dev", "--listen=127.0.0.1:0", "--dir=sandbox", "--real-nodes", "--isolate-nodes"];
    for archive in ["notes.txt", "absent.tar"] {
        let said =
            Process::spawn(espalier(arguments).args(["--load-image", archive]).current_dir(&home)).failure().await;
        assert!(said.contains(&format!("cannot load the image {archive}")), "{said}");
    }
    // The limit is that of a user namespace of the test's own.
    let forbidding = "echo 0 >/proc/sys/user/max_user_namespaces; exec \"$@\"";
    let mut command = crate::support::program(Path::new("unshare"));
    command.args(["--user", "--map-root-user", "sh", "-c", forbidding, "sh", env!("CARGO_BIN_EXE_espalier")]);
    let said = Process::spawn(command.args(arguments).current_dir(&home)).failure().await;
    assert!(said.contains("may not make user namespaces"), "{said}");
}

#[tokio::test]
#[ignore = "needs user namespaces and busybox"]
async fn machines_boot_on_a_busy_host() {
    let home = scratch_dir();
    // An image is the last thing that the trial machine gets, so each sandbox ends once its machine is up.
    let start = |number: u8| {
        let mut command =
            espalier(["dev", "--listen=127.0.0.1:0", "--real-nodes", "--isolate-nodes", "--load-image=absent"]);
        Process::spawn(command.arg(format!("--dir={number}")).current_dir(&home))
    };
    for sandbox in (0..24).map(start).collect::<Vec<_>>() {
        let said = sandbox.failure().await;
        assert!(said.contains("cannot load the image absent"), "{said}");
    }
}
