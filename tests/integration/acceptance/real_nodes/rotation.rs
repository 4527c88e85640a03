//! A rotation of all credentials, under a workload and its clients, while Espalier is killed again and again.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use http::Method;
use serde_json::{Value, json};

use super::Cluster;
use crate::support::{BUSYBOX, Kube, Object, Process, Sandbox, assert_includes, espalier, images::Image, scratch_dir};

const SECRET: &str = "/api/v1/namespaces/default/secrets/kept-0";
/// In each phase, one process after the other is killed once it has made this many writes.
const WRITES_BEFORE_A_KILL: [usize; 3] = [3, 15, 30];

/// The phases of the CAs' rotation and of the encryption key's.
async fn phases(shoot: &Object) -> String {
    let rotation = &shoot.get().await["status"]["credentials"]["rotation"];
    ["certificateAuthorities", "etcdEncryptionKey"].map(|it| rotation[it]["phase"].as_str().unwrap_or("-")).join("/")
}

/// Runs the controllers for ever, and notes the phases in which it has killed them.
async fn serve_and_kill(sandbox: &Sandbox, killed_in: &RefCell<Vec<String>>) {
    let shoot = sandbox.kube.object(crate::support::CORE, "Shoot", crate::support::PROJECT, "mine");
    loop {
        let mut command = espalier(["serve", "--listen=127.0.0.1:0", "--no-leader-election", "--worker-type=local"]);
        command.args([
            "--controllers=seed,shoot,shoot-care,shoot-state,mcm,worker,worker-state",
            "--kubeconfig=kubeconfig",
        ]);
        command.args(["--seed=local", "--seed=local-2=seeds/local-2.kubeconfig"]).env("RUST_LOG", "espalier=debug");
        let server = Process::spawn(command.current_dir(&sandbox.dir));
        let (mut lines_read, mut writes, mut phase) = (0, 0, String::new());
        loop {
            tokio::time::sleep(Duration::from_millis(50)).await;
            let lines = server.lines_after(lines_read);
            lines_read += lines.len();
            let written = lines.iter().filter(|line| line.contains(r#""message":"wrote""#)).count();
            if written == 0 || shoot.try_get().await.is_none() {
                continue;
            }
            let now = phases(&shoot).await;
            writes = if now == phase { writes + written } else { 0 };
            phase = now;
            let kills = killed_in.borrow().iter().filter(|earlier| **earlier == phase).count();
            if phase != "-/-" && WRITES_BEFORE_A_KILL.get(kills).is_some_and(|limit| writes >= *limit) {
                break;
            }
        }
        server.signal("KILL");
        killed_in.borrow_mut().push(phase);
    }
}

/// Reads a Secret again and again during `work`. The API server may be down, since it has one replica, but it must
/// never refuse the client, show it a certificate that it does not trust, or fail to decrypt.
async fn while_calling<T>(client: &Kube, work: impl Future<Output = T>) -> T {
    let answers = Cell::new(0);
    let call = async {
        loop {
            let request = client.client.request::<Value>(Kube::build(&Method::GET, SECRET, &Value::Null));
            match tokio::time::timeout(Duration::from_secs(3), request).await {
                Ok(Ok(_)) => answers.set(answers.get() + 1),
                Ok(Err(error)) => {
                    let said = format!("{error:?}");
                    assert!(
                        !["Unauthorized", "Certificate", "transform", "NotFound"].iter().any(|it| said.contains(it)),
                        "{said}"
                    );
                }
                Err(_) => {}
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    let done = tokio::select! {
        done = Box::pin(work) => done,
        () = call => unreachable!(),
    };
    assert!(answers.get() > 0);
    done
}

async fn accepts(admin: &Kube, token: &str) -> bool {
    let review = json!({"spec": {"token": token.trim()}});
    let answer = admin.request(Method::POST, "/apis/authentication.k8s.io/v1/tokenreviews", &review).await;
    answer.unwrap()["status"]["authenticated"] == true
}

async fn rotate(sandbox: &Sandbox) {
    sandbox.seeds_are_prepared(&["local", "local-2"]).await;
    let mut cluster = Cluster::create(sandbox, &json!({"spec": {"seedName": "local"}})).await;
    cluster.deploy("web", BUSYBOX, 2).await;
    cluster.has_carried_out("Create").await;
    cluster.runs("web", 2).await;
    let data = json!({"data": {"key": "ZW5jcnlwdGVk"}});
    for number in 0..20 {
        cluster.kube.object("v1", "Secret", "default", &format!("kept-{number}")).create(data.clone()).await;
    }
    let (old, old_nodes) = (cluster.kube.clone(), cluster.nodes().await);
    let old_token = cluster.kubectl("create token default --duration 2h").await;

    while_calling(&old, sandbox.run("espalier rotate start mine --wait --timeout 8m")).await;
    sandbox.run("cp ~/mine.kubeconfig ~/old.kubeconfig; espalier kubeconfig mine >~/mine.kubeconfig").await;
    cluster.kube = sandbox.enter("mine").await;
    let new_token = cluster.kubectl("create token default --duration 2h").await;
    let nodes = cluster.nodes().await;
    assert!(nodes.iter().all(|node| !old_nodes.contains(node)), "every machine is replaced");

    let in_between = sandbox
        .run("espalier backup mine; espalier backups verify mine latest; espalier move mine --wait --timeout 5m");
    while_calling(&old, while_calling(&cluster.kube, in_between)).await;
    assert!(accepts(&old, &new_token).await && accepts(&cluster.kube, &old_token).await);

    while_calling(&cluster.kube, sandbox.run("espalier rotate complete mine --wait --timeout 5m")).await;
    assert_eq!([accepts(&cluster.kube, &old_token).await, accepts(&cluster.kube, &new_token).await], [false, true]);
    let with_old =
        ". ~/.espalier/sandbox/env; kubectl --kubeconfig ~/old.kubeconfig --insecure-skip-tls-verify get --raw /api";
    assert!(sandbox.try_run(with_old).await.stderr.contains("Unauthorized"));
    let secrets = cluster.kube.list("v1", "Secret", "default").await;
    assert_eq!(secrets.len(), 20);
    for secret in &secrets {
        assert_includes(secret, &data);
    }
    cluster.kubectl("get secrets --all-namespaces").await;

    // The nodes, the cluster's DNS, kube-proxy and the tunnel all work with the new credentials alone.
    cluster.deploy("later", BUSYBOX, 1).await;
    let (caller, served) = (cluster.runs("web", 2).await.remove(0), cluster.runs("later", 1).await.remove(0));
    assert_eq!(cluster.calls(&caller, "later").await, served["spec"]["nodeName"]);
    assert_eq!(cluster.nodes().await, nodes);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs user namespaces and busybox"]
async fn all_credentials_rotate_under_a_workload_though_espalier_is_killed_and_the_shoot_moves() {
    let home = scratch_dir();
    Image::busybox().save(BUSYBOX, &home.path().join("busybox.tar"));
    let flags = ["--real-nodes", "--isolate-nodes", "--load-image=busybox.tar", "--no-controllers"];
    let sandbox = Sandbox::start(home.path(), &flags).await;
    let killed_in = RefCell::default();
    tokio::select! {
        () = Box::pin(rotate(&sandbox)) => {}
        () = serve_and_kill(&sandbox, &killed_in) => {}
    }
    let killed_in = killed_in.take();
    for phase in ["Preparing/Preparing", "Prepared/Completing", "Prepared/Completed", "Completing/Completed"] {
        assert!(killed_in.iter().any(|it| it == phase), "{phase} is not among {killed_in:?}");
    }
}
