use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{corrected, drift, scalings};
use crate::support::{Fleet, Garden, Object, Protocol, Proxy, Server, ago, eventually};

const LEASES: &str = "coordination.k8s.io/v1";

/// With a way of its own to the cluster.
struct Replica {
    proxy: Proxy,
    server: Server,
}

impl Replica {
    async fn start(fleet: &Fleet, args: &[&str]) -> Self {
        let (proxy, own) = (Proxy::start(&fleet.kube).await, ["--lease-namespace", &fleet.namespace]);
        let server = Server::spawn(&proxy.kubeconfig(), fleet, &[&own, args].concat(), "espalier=debug").await;
        Self { proxy, server: server.ready().await }
    }

    async fn is(&self, state: &str) {
        let expected = json!({"controllers": [{"state": format!("CONTROLLER_STATE_{state}")}]});
        self.server.api(Protocol::Rest).shows("ListControllers", json!({}), expected).await;
    }
}

/// A leader, a standby, their Lease and the Deployment that they keep.
async fn pair(fleet: &Fleet) -> (Replica, Replica, Object, Object) {
    let (mcm, args) = (fleet.shoot("a", json!({})).await.mcm(0).await, ["--seed", &fleet.id, "--controllers", "mcm"]);
    let leader = Replica::start(fleet, &args).await;
    corrected(&mcm).await;
    let standby = Replica::start(fleet, &args).await;
    let lease = fleet.kube.object(LEASES, "Lease", &fleet.namespace, &format!("espalier-seed-{}", fleet.id));
    // It is on standby even before its first look at the Lease.
    let knows_leader = format!("{} leads", lease.gets("/spec/holderIdentity").await.as_str().unwrap());
    let expected = json!({"controllers": [{"message": knows_leader}]});
    standby.server.api(Protocol::Rest).shows("ListControllers", json!({}), expected).await;
    (leader, standby, lease, mcm)
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_killed_leader_is_replaced_once_its_lease_has_lapsed() {
    let fleet = Fleet::new().await;
    let (leader, standby, lease, mcm) = pair(&fleet).await;
    standby.server.api(Protocol::Grpc).ok("GetShoot", json!({"namespace": fleet.namespace, "name": "a"})).await;
    leader.server.process.signal("KILL");
    drift(&mcm).await;
    let renewed = time(&lease.gets("/spec/renewTime").await);
    corrected(&mcm).await;
    let gap = time(&lease.gets("/spec/acquireTime").await).duration_since(renewed);
    assert!((SignedDuration::from_secs(15)..SignedDuration::from_secs(20)).contains(&gap), "{gap}");
    assert_eq!([scalings(&leader.proxy), scalings(&standby.proxy)], [1, 1]);
}

#[tokio::test]
async fn a_leader_that_is_cut_off_or_paused_writes_nothing_afterwards() {
    let fleet = Fleet::new().await;
    let (first, second, lease, mcm) = pair(&fleet).await;
    // It still sees the drift, so only its own clock can stop it.
    let cut = first.proxy.hold("/leases");
    let said: Value = serde_json::from_str(&first.server.process.line_with(&["no longer leading"]).await).unwrap();
    drift(&mcm).await;
    corrected(&mcm).await;
    assert!(time(&said["timestamp"]) < time(&lease.gets("/spec/acquireTime").await));
    cut.lift();
    first.is("STANDBY").await;
    assert_eq!([scalings(&first.proxy), scalings(&second.proxy)], [1, 1]);

    // This one wakes up in the middle of a reconcile, with a write still due.
    let reading = second.proxy.hold(&format!("GET {}", mcm.path()));
    let writing = first.proxy.hold("/scale");
    drift(&mcm).await;
    reading.reached().await;
    second.server.process.signal("STOP");
    reading.lift();
    writing.reached().await;
    second.server.process.signal("CONT");
    second.is("STANDBY").await;
    writing.lift();
    corrected(&mcm).await;
    assert_eq!([scalings(&first.proxy), scalings(&second.proxy)], [2, 1]);
}

#[tokio::test]
async fn a_deleted_lease_stays_its_holders_and_a_shutdown_releases_it() {
    let fleet = Fleet::new().await;
    let (leader, standby, lease, mcm) = pair(&fleet).await;
    let holder = lease.gets("/spec/holderIdentity").await;
    assert!(holder.as_str().unwrap().starts_with("espalier/"));
    lease.delete().await;
    assert_eq!(lease.gets("/spec/holderIdentity").await, holder);
    drift(&mcm).await;
    corrected(&mcm).await;
    assert!(leader.server.get("/metrics").await.text().await.unwrap().contains(r#"espalier_leases{state="held"} 1"#));

    let taking = standby.proxy.hold("PATCH /apis/coordination");
    leader.server.process.signal("TERM");
    assert!(leader.server.process.exit().await.success());
    assert_eq!(lease.gets("/spec/holderIdentity").await, "");
    taking.lift();
    drift(&mcm).await;
    corrected(&mcm).await;
    assert_eq!([scalings(&leader.proxy), scalings(&standby.proxy)], [2, 1]);
}

#[tokio::test]
async fn seeds_spread_over_the_replicas() {
    let fleet = Fleet::new().await;
    let args = ["--controllers=mcm", "--seed=a", "--seed=b", "--seed=c", "--seed=d"];
    let holds = async |replica: &Replica, count: usize| {
        let line = format!(r#"espalier_leases{{state="held"}} {count}"#);
        eventually(async || {
            replica.server.get("/metrics").await.text().await.unwrap().contains(&line).then_some(()).ok_or(line.clone())
        })
        .await;
    };
    let first = Replica::start(&fleet, &args).await;
    holds(&first, 4).await;
    let second = Replica::start(&fleet, &args).await;
    holds(&second, 2).await;
    holds(&first, 2).await;
}

#[tokio::test]
async fn a_replica_that_cannot_reach_a_seed_leaves_it_to_one_that_can() {
    let fleet = Fleet::new().await;
    let (mcm, dead) = (fleet.shoot("a", json!({})).await.mcm(0).await, Proxy::start(&fleet.kube).await);
    let _outage = dead.fail("", 500);
    let seed = format!("{}={}", fleet.id, dead.kubeconfig().display());
    let blind = Replica::start(&fleet, &["--controllers=mcm", "--seed", &seed]).await;
    let _able = Replica::start(&fleet, &["--controllers=mcm", "--seed", &fleet.id]).await;
    corrected(&mcm).await;
    assert_eq!(blind.proxy.all_writes(), [""; 0]);
}

#[tokio::test]
async fn a_standby_queues_nothing() {
    let fleet = Fleet::new().await;
    let (_leader, standby, _, mcm) = pair(&fleet).await;
    drift(&mcm).await;
    corrected(&mcm).await;
    let idle = json!({"controllers": [{"state": "CONTROLLER_STATE_STANDBY", "queueDepth": 0}]});
    standby.server.api(Protocol::Rest).shows("ListControllers", json!({}), idle).await;
}

#[tokio::test]
async fn the_garden_has_one_actor_and_no_lease_beside_gardeners_manager() {
    let garden = Garden::new().await;
    let (theirs, shoot) = (garden.manager_lease("garden", ago(60)).await, garden.shoot("a", json!({})).await);
    let args = ["--controllers", "shoot-status-label"];
    let replicas = [Replica::start(&garden, &args).await, Replica::start(&garden, &args).await];
    for replica in &replicas {
        replica.is("REFUSED").await;
        assert_eq!(replica.proxy.all_writes(), [""; 0]);
    }
    theirs.annotate("espalier.dev/hand-over", "garden").await;
    shoot.gets("/metadata/labels/shoot.gardener.cloud~1status").await;
    let writes =
        replicas.each_ref().map(|it| it.proxy.writes().iter().filter(|write| write.ends_with(&shoot.path())).count());
    assert_eq!(writes.iter().sum::<usize>(), 1);
    replicas[writes[0]].is("STANDBY").await;
}

#[tokio::test]
async fn without_a_place_for_its_lease_it_says_so_and_does_not_act() {
    let fleet = Fleet::new().await;
    fleet.shoot("a", json!({})).await.mcm(0).await;
    let server = fleet.serve(&["--controllers", "mcm", "--lease-namespace", "absent"]).await;
    server.process.line_with(&["the election has failed", "absent"]).await;
    let controllers = server.api(Protocol::Rest).ok("ListControllers", json!({})).await;
    assert!(controllers.to_string().contains("--lease-namespace") && scalings(&fleet.proxy) == 0, "{controllers}");
}
