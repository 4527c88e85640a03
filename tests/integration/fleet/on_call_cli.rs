//! The commands for a whole fleet: problems, timelines, pools, metrics, and actions by selector.

use serde_json::{Value, json};

use super::names;
use crate::support::{Fleet, Protocol, Proxy, Ran, Server, ago, assert_includes, merged, operation};

/// Clears the screen of a terminal.
const ESCAPE: &str = "\x1b[2J";

/// Runs a command in the fleet's namespace, with its output styled as for a terminal, where nothing is stripped.
async fn on_terminal(server: &Server, fleet: &Fleet, args: &[&str]) -> Ran {
    let mut command = server.command(&[args, &["-n", &fleet.namespace]].concat());
    Ran::of(command.env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR")).await
}

/// Runs a command in the fleet's namespace.
async fn run(server: &Server, fleet: &Fleet, args: &[&str]) -> Ran {
    server.cli(&[args, &["-n", &fleet.namespace]].concat()).await
}

async fn run_for_json(server: &Server, fleet: &Fleet, args: &[&str]) -> Value {
    let printed = run(server, fleet, &[args, &["-o", "json"]].concat()).await.success();
    serde_json::from_str(&printed).unwrap()
}

#[track_caller]
fn assert_fails(ran: &Ran, code: i32, cause: &str) {
    assert!(ran.code == code && ran.stderr.contains(cause), "{}: {}", ran.code, ran.stderr);
}

fn of_team(team: &str) -> Value {
    json!({"metadata": {"labels": {"team": team}}})
}

fn failed(description: &str) -> Value {
    let last = merged(operation("Reconcile", "Failed"), &json!({"description": description, "lastUpdateTime": ago(5)}));
    json!({"status": {"lastOperation": last, "lastErrors": [{"description": description}]}})
}

fn running(version: &str, image_version: &str, machine_type: &str) -> Value {
    let machine = json!({"type": machine_type, "image": {"name": "gardenlinux", "version": image_version}});
    let pool = json!({"name": "pool", "minimum": 1, "maximum": 3, "machine": machine});
    json!({"spec": {"kubernetes": {"version": version}, "provider": {"workers": [pool]}}})
}

#[tokio::test]
async fn problems_has_a_row_for_each_cause_and_an_id_gives_all_its_clusters() {
    let fleet = Fleet::new().await;
    for name in ["one", "two", "three", "four"] {
        fleet.shoot(name, failed("the quota is exhausted")).await;
    }
    fleet.shoot("odd", merged(failed(&format!("the credentials are refused{ESCAPE}")), &of_team("a"))).await;
    fleet.shoot("fine", of_team("b")).await;
    let server = fleet.serve(&[]).await;

    let listed = run(&server, &fleet, &["problems"]).await;
    assert!(listed.stderr.contains("Checked 6 cluster(s), and found 2 problem(s) in 5 of them"), "{}", listed.stderr);
    let table = listed.success();
    let largest = table.lines().nth(1).unwrap();
    assert!(table.starts_with("ID ") && table.lines().count() == 3, "{table}");
    assert!(largest.contains("the quota is exhausted") && largest.ends_with("and 1 more"), "{table}");
    assert!(!on_terminal(&server, &fleet, &["problems"]).await.success().contains(ESCAPE));

    let list = run_for_json(&server, &fleet, &["problems"]).await;
    assert_includes(&list, &json!({"checked": 6, "problems": [{"count": 4}, {"count": 1}], "nextPageToken": null}));
    let id = list["problems"][0]["id"].as_str().unwrap();
    let details = run(&server, &fleet, &["problems", id]).await.success();
    assert_eq!(details.lines().filter(|line| line.starts_with("Shoot ")).count(), 4, "{details}");
    assert!(details.contains(&format!("seed {} (4 of 6)", fleet.id)), "{details}");

    let selected = run_for_json(&server, &fleet, &["problems", "-l", "team=a"]).await;
    assert_eq!(names(&selected["problems"][0]["clusters"]), ["odd"]);
    let without_namespace = server.cli(&["problems", "--seed", &fleet.id]).await.success();
    assert!(without_namespace.contains(&format!("{}/odd", fleet.namespace)), "{without_namespace}");
    let calm = run(&server, &fleet, &["problems", "-l", "team=b"]).await;
    assert!(calm.stderr.contains("Checked 1 cluster(s), and found no problem"), "{}", calm.stderr);
    assert_eq!(calm.success(), "");
    assert_eq!(run(&server, &fleet, &["problems", id, "-l", "team=b"]).await.code, 3);
    assert_eq!(run(&server, &fleet, &["problems", "--attention", "fine"]).await.code, 2);
}

#[tokio::test]
async fn a_timeline_is_followed_by_its_coverage_for_both_kinds() {
    let fleet = Fleet::new().await;
    fleet.shoot("a", failed(&format!("the quota is exhausted{ESCAPE}"))).await;
    let cluster = fleet.cluster("kkp", json!({})).await;
    let server = fleet.serve(&[]).await;

    let text = run(&server, &fleet, &["timeline", "a"]).await.success();
    let (entries, coverage) = text.split_once("Coverage:").unwrap();
    assert!(entries.starts_with("TIME ") && entries.contains("the quota is exhausted"), "{text}");
    assert!(entries.contains("warning") && coverage.contains("operation"), "{text}");
    assert!(!on_terminal(&server, &fleet, &["timeline", "shoot", "a"]).await.success().contains(ESCAPE));
    let timeline = run_for_json(&server, &fleet, &["timeline", "shoot/a"]).await;
    assert!(timeline["entries"][0]["time"].is_string() && timeline["coverage"][0]["source"].is_string());

    let text = server.cli(&["timeline", "cluster", &cluster.name]).await.success();
    assert!(text.contains("lifecycle") && text.contains("Coverage:"), "{text}");
    assert_fails(&run(&server, &fleet, &["timeline", &cluster.name]).await, 3, "espalier timeline cluster");
    assert_fails(&run(&server, &fleet, &["timeline", "seed", &fleet.id]).await, 2, "has no timeline");
}

#[tokio::test]
async fn pools_take_the_same_filters_as_a_table_and_as_csv() {
    let fleet = Fleet::new().await;
    let old = merged(running("1.33.1", "1877.2.0", "m5.large"), &json!({"spec": {"purpose": "production"}}));
    fleet.shoot("dated", merged(old, &of_team("a"))).await;
    let new = merged(running("1.34.3", "1877.3.0", &format!("=1+1{ESCAPE}")), &json!({"spec": {"purpose": "testing"}}));
    fleet.shoot("recent", new).await;
    let server = fleet.serve(&[]).await;

    let table = run(&server, &fleet, &["pools"]).await.success();
    assert!(table.starts_with("NAMESPACE ") && table.lines().count() == 3 && !table.contains("SEED"), "{table}");
    assert!(table.contains("gardenlinux 1877.2.0") && table.contains(" 1-3 "), "{table}");
    assert!(run(&server, &fleet, &["pools", "-o", "wide"]).await.success().contains("CONTROL PLANE"));
    for filter in [
        &["pools", "--kubernetes-version", "<1.34.3"][..],
        &["pools", "--image", "gardenlinux", "--image-version", "1877.2.0"],
        &["pools", "--machine-type", "m5.large"],
        &["pools", "--purpose", "production"],
        &["pools", "-l", "team=a", "--seed", &fleet.id],
    ] {
        assert_includes(&run_for_json(&server, &fleet, filter).await, &json!({"pools": [{"shoot": "dated"}]}));
        let csv = run(&server, &fleet, &[filter, &["-o", "csv"]].concat()).await.success();
        assert!(csv.lines().count() == 2 && csv.contains("dated"), "{filter:?}: {csv}");
    }

    let csv = on_terminal(&server, &fleet, &["pools", "-o", "csv"]).await.success();
    assert!(csv.contains("'=1+1") && !csv.contains(ESCAPE), "{csv}");
    let none = run(&server, &fleet, &["pools", "--image", "other"]).await;
    assert!(none.stderr.contains("No pool") && none.success().is_empty());
    let refused = run(&server, &fleet, &["pools", "-l", "a b", "-o", "csv"]).await;
    assert_eq!((refused.code, refused.stdout.as_str()), (2, ""));
}

#[tokio::test]
async fn metrics_are_printed_as_prometheus_reads_them() {
    let fleet = Fleet::new().await;
    fleet.shoot("measured", json!({})).await;
    let server = fleet.serve(&[]).await;
    let text = run(&server, &fleet, &["metrics"]).await.success();
    assert!(text.contains("# TYPE garden_shoot_info gauge\n") && text.ends_with('\n'), "{text}");
    let series: Vec<&str> = text.lines().filter(|line| line.starts_with("garden_shoot_info{")).collect();
    assert!(series.len() == 1 && series[0].contains(r#"name="measured""#), "{text}");
}

#[tokio::test]
async fn a_selector_changes_nothing_until_it_is_clear_what_is_meant() {
    let fleet = Fleet::new().await;
    for (name, team) in [("a", "red"), ("b", "red"), ("c", "blue")] {
        fleet.shoot(name, of_team(team)).await;
    }
    let server = fleet.serve(&[]).await;
    let namespace = fleet.namespace.as_str();

    let both = format!("\n  {namespace}/a\n  {namespace}/b\n");
    for (args, code, cause) in [
        (&["hibernate", "-l", "team=red"][..], 5, both.as_str()),
        (&["hibernate", "-l", "team=green", "--yes"], 3, "found no Shoot"),
        (&["hibernate", "-l", "", "--yes"], 2, "must not be empty"),
        (&["hibernate", "-l", " ", "--yes"], 2, "must not be empty"),
        (&["hibernate", "-l", "a b", "--yes"], 2, "cannot parse"),
        (&["hibernate", "c", "-l", "team=red"], 2, "cannot be used with"),
        (&["hibernate", "-l", "team=blue", "--wait"], 2, "follows one Shoot"),
        (&["maintain", "-l", "team=blue", "--plan", "1234"], 2, "cannot be used with"),
        (&["hibernate"], 2, "<NAME>"),
    ] {
        assert_fails(&run(&server, &fleet, args).await, code, cause);
    }
    assert_fails(&server.cli(&["hibernate", "-l", "team=red", "--dry-run"]).await, 2, "with -A");
    assert_fails(&server.cli(&["hibernate", "-l", "team=red", "--dry-run", "-n", ""]).await, 2, "with -A");
    for action in ["hibernate", "wake", "maintain", "backup"] {
        let said = run(&server, &fleet, &[action, "-l", "team=red", "--dry-run"]).await.success();
        let reports = said.lines().filter(|line| line.starts_with(namespace) && line.ends_with("(dry run)"));
        assert_eq!(reports.count(), 2, "{said}");
    }
    let document = run_for_json(&server, &fleet, &["hibernate", "-l", "team=blue", "--dry-run"]).await;
    assert_includes(&document, &json!({"namespace": namespace, "name": "c", "result": {"changed": true}}));
    assert_eq!(fleet.proxy.all_writes(), [""; 0]);

    let said = run(&server, &fleet, &["hibernate", "-l", "team=blue"]).await.success();
    assert_eq!(said, format!("{namespace}/c hibernation requested\n"));
    assert_eq!(fleet.proxy.writes().len(), 1);
}

#[tokio::test]
async fn a_selector_goes_on_after_a_failure_and_then_fails() {
    let fleet = Fleet::new().await;
    let own = json!({"metadata": {"labels": {"fleet": fleet.id}}});
    fleet.shoot("a", own.clone()).await;
    let selected = fleet.shoot("b", merged(failed("no quota"), &own)).await;
    fleet.shoot("c", failed("no quota")).await;
    let server = fleet.serve(&[]).await;

    let ran = run(&server, &fleet, &["retry", "-l", &format!("fleet={}", fleet.id), "--yes"]).await;
    assert_fails(&ran, 1, &format!("error: {}/a: ", fleet.namespace));
    assert!(ran.stderr.contains("failed for 1 of 2"), "{}", ran.stderr);
    assert_eq!(ran.stdout, format!("{}/b retry requested\n", fleet.namespace));
    assert_eq!(selected.shoot.get().await["metadata"]["annotations"]["gardener.cloud/operation"], "retry");
    assert_eq!(fleet.proxy.writes().len(), 1);
}

#[tokio::test]
async fn a_selector_is_refused_while_what_it_matches_is_stale() {
    let fleet = Fleet::new().await;
    let silent = Proxy::start(&fleet.kube).await;
    let _never_answers = silent.hold("");
    let elsewhere = json!({"spec": {"seedName": "silent"}, "status": {"seedName": "silent"}});
    fleet.shoot("a", of_team("red")).await;
    fleet.shoot("b", merged(elsewhere, &of_team("blue"))).await;
    let server = fleet.serve(&[&format!("--seed=silent={}", silent.kubeconfig().display())]).await;
    let api = server.api(Protocol::Rest);
    let request = json!({"namespace": fleet.namespace});
    api.shows("ListShoots", request, json!({"shoots": [{"stale": false}, {"stale": true}]})).await;

    assert_fails(&run(&server, &fleet, &["hibernate", "-l", "team", "--yes"]).await, 6, "is stale");
    assert_eq!(fleet.proxy.all_writes(), [""; 0]);
    let ran = run(&server, &fleet, &["hibernate", "-l", "team=red"]).await;
    assert!(ran.stderr.contains("silent has not answered") && ran.success().contains("hibernation requested"));
}
