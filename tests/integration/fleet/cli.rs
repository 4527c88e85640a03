use serde_json::{Value, json};

use super::names;
use crate::support::{Fleet, Process, Ran, assert_includes, espalier, operation};

#[tokio::test]
async fn it_lists_in_every_format_and_its_exit_code_names_the_failure() {
    let fleet = Fleet::new().await;
    fleet.shoot("a", json!({"metadata": {"labels": {"team": "a"}}})).await;
    fleet.shoot("b", json!({})).await;
    let (server, namespace) = (fleet.serve(&[]).await, fleet.namespace.as_str());
    let table = server.cli(&["get", "shoots", "-n", namespace]).await.success();
    assert!(table.starts_with("NAME ") && table.lines().count() == 3 && !table.contains("REGION"), "{table}");
    let wide = server.cli(&["get", "shoot", "-A", "--seed", &fleet.id, "-l", "team", "-o", "wide"]).await.success();
    assert!(wide.starts_with("NAMESPACE ") && wide.lines().count() == 2 && wide.contains("REGION"), "{wide}");
    let json = server.cli(&["get", "shoots", "-n", namespace, "--sort-by", "name desc", "-o", "json"]).await.success();
    assert_eq!(names(&serde_json::from_str::<Value>(&json).unwrap()["shoots"]), ["b", "a"]);
    for args in [
        &["get", "shoot", "a", "-n", namespace, "-oyaml"][..],
        &["call", "GetShoot", &format!("{{namespace: {namespace}, name: a}}")],
    ] {
        assert_includes(&serde_saphyr::from_str(&server.cli(args).await.success()).unwrap(), &json!({"name": "a"}));
    }
    for kind in ["clusters", "seeds", "worker-states", "controllers", "shadow-writes"] {
        server.cli(&["get", kind, "-o", "wide"]).await.success();
    }

    for (args, code, cause) in [
        (&["get", "shoots", "--health", "fine"][..], 2, "must be healthy"),
        (&["get", "seeds", "--hibernated"], 2, "does not apply"),
        (&["hibernate", "a"], 2, "with -n"),
        (&["get", "shoots", "--server", "http://espalier.invalid"], 2, "in the clear"),
        (&["get", "shoot", "none", "-n", namespace], 3, "does not exist"),
        (&["get", "shoots", "--token", "wrong"], 4, "does not accept"),
        (&["retry", "a", "-n", namespace], 5, "not in state Failed"),
        (&["hibernate", "b", "-n", namespace, "--wait", "--timeout", "1s"], 7, "goes on"),
    ] {
        let Ran { code: actual, stderr, .. } = server.cli(args).await;
        assert!(actual == code && stderr.contains(cause), "{args:?}: {actual} {stderr}");
    }
    let mut unreachable = server.command(&["summary"]);
    drop(server);
    assert_eq!(Ran::of(&mut unreachable).await.code, 6);
    assert!(Ran::of(&mut espalier(["completions", "bash"])).await.success().contains("--all-namespaces"));
}

#[tokio::test]
async fn it_takes_token_and_namespace_from_a_kubeconfig_with_an_exec_plugin() {
    let fleet = Fleet::new().await;
    fleet.shoot("a", json!({})).await;
    let server = fleet.serve(&[]).await;
    let api_version = "client.authentication.k8s.io/v1";
    let credential = json!({"apiVersion": api_version, "kind": "ExecCredential", "status": {"token": fleet.token, "expirationTimestamp": "2999-01-01T00:00:00Z"}});
    let kubeconfig = |user: Value| {
        let cluster = json!({"name": "c", "cluster": {"server": "https://127.0.0.1:1"}});
        let context = json!({"name": "c", "context": {"cluster": "c", "user": "u", "namespace": fleet.namespace}});
        fleet.file("kubeconfig", &json!({"clusters": [cluster], "contexts": [context], "current-context": "c", "users": [{"name": "u", "user": user}]}).to_string())
    };
    let run = async |user| {
        Ran::of(server.command(&["get", "shoot", "a"]).env_remove("ESPALIER_TOKEN").env("KUBECONFIG", kubeconfig(user)))
            .await
    };
    let plugin = json!({"apiVersion": api_version, "command": "cat", "args": [fleet.file("credential", &credential.to_string())]});
    assert!(run(json!({"exec": plugin})).await.success().contains("Ready"));
    let Ran { code, stderr, .. } = run(json!({})).await;
    assert!(code == 4 && stderr.contains("has no token"), "{stderr}");
}

#[tokio::test]
async fn a_dry_run_writes_nothing_and_a_wait_follows_the_shoot_to_its_end() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.mcm(1).await;
    let server = fleet.serve(&[]).await;
    let on_shoot = |args: &[&str]| server.command(&[args, &["a", "-n", &fleet.namespace]].concat());
    for command in [
        &["hibernate"][..],
        &["maintain"],
        &["backup"],
        &["mcm", "deploy"],
        &["mcm", "scale-to-zero"],
        &["mcm", "destroy"],
    ] {
        assert!(Ran::of(&mut on_shoot(&[command, &["--dry-run"]].concat())).await.success().contains("(dry run)"));
    }
    assert!(Ran::of(&mut on_shoot(&["mcm", "explain"])).await.success().contains("The Shoot is awake."));
    assert!(Ran::of(&mut on_shoot(&["preview", "hibernation"])).await.success().contains("schedule"));
    assert_eq!(fleet.proxy.all_writes(), [""; 0]);

    let watching = Process::spawn(&mut on_shoot(&["get", "shoots", "--watch"]));
    watching.line_with(&["Ready"]).await;
    let waiting = Process::spawn(&mut on_shoot(&["hibernate", "--wait"]));
    shoot.set_operation("Reconcile", "Processing").await;
    waiting.line_with(&["Hibernating: Reconcile Processing (50%)"]).await;
    shoot.shoot.set_status(json!({"hibernated": true, "lastOperation": operation("Reconcile", "Succeeded")})).await;
    assert!(waiting.exit().await.success());
    watching.line_with(&["Hibernated"]).await;

    let waiting = Process::spawn(&mut on_shoot(&["maintain", "--wait"]));
    waiting.line_with(&["Hibernated"]).await;
    shoot.shoot.set_status(json!({"lastMaintenance": {"state": "Failed"}})).await;
    shoot.shoot.annotate("gardener.cloud/operation", Value::Null).await;
    assert!(waiting.failure().await.contains("the maintenance has failed"));

    let waiting = Process::spawn(&mut on_shoot(&["wake", "--wait"]));
    waiting.line_with(&["Waking"]).await;
    shoot.set_operation("Reconcile", "Failed").await;
    assert!(waiting.failure().await.contains("has failed"));
    shoot.shoot.delete().await;
    watching.line_with(&["removed"]).await;
}
