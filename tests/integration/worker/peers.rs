//! Controller `worker` with the real MCM and its real AWS driver, against a mock of EC2. The test plays the gardenlet.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tokio::sync::SetOnce;

use super::{MACHINE, OPERATION, Plane, aws, in_state};
use crate::support::{
    Api, Cluster, Fleet, Protocol, Server, eventually, example,
    fleet::TestShoot,
    merged,
    peers::{
        ec2::Ec2,
        mcm::{Mcm, join_nodes},
        offline,
    },
};

/// Two seeds, of which the first is the garden too, a Shoot's API server, and the cloud.
struct Landscape {
    clusters: [Cluster; 3],
    fleet: Fleet,
    cloud: Ec2,
    server: Server,
    /// MCM on each seed, once it is deployed there.
    mcms: [SetOnce<Mcm>; 2],
}

impl Landscape {
    async fn start() -> Self {
        let clusters: [Cluster; 3] = tokio::join!(Cluster::complete(), Cluster::complete(), Cluster::bare()).into();
        let fleet = Fleet::on(&clusters[0]).await;
        let mut program = example("aws");
        program.args(["serve", "--controllers=worker", "--worker-type", &fleet.id, "--seed", &fleet.id]);
        program.arg(format!("--seed=next={}", clusters[1].kubeconfig().display()));
        let server = Server::of(&mut program, &fleet.proxy.kubeconfig(), &fleet, "espalier=debug").await.ready().await;
        Self { clusters, fleet, cloud: Ec2::start().await, server, mcms: Default::default() }
    }

    fn api(&self) -> Api {
        self.server.api(Protocol::Rest)
    }

    /// Keeps MCM and the Nodes running. It never returns.
    async fn run(&self) {
        let run_on = async |seed: usize| self.mcms[seed].wait().await.run(&self.cloud).await;
        let shoot = self.clusters[2].kube().await;
        tokio::join!(run_on(0), run_on(1), join_nodes(&self.cloud, "north", &shoot));
    }

    /// Puts the objects that Espalier deploys in place of the plane's dummy, and starts to run them.
    async fn deploy_mcm(&self, seed: usize, plane: &Plane, shoot: &TestShoot) {
        plane.mcm.delete().await;
        self.api().ok("DeployMcm", shoot.key.clone()).await;
        let mcm = Mcm::deployed_in(&plane.namespace, &self.clusters[seed], &self.clusters[2]).await;
        assert!(self.mcms[seed].set(mcm).is_ok());
    }

    /// The provider IDs of the running instances, by Machine.
    fn instances(&self) -> BTreeMap<String, String> {
        self.cloud.running().iter().map(|it| (it.tags["Name"].clone(), format!("aws:///north/{}", it.id))).collect()
    }

    /// Checks that each Machine has one instance of this image, and that there is no other instance.
    async fn runs(&self, plane: &Plane, count: usize, image: &str) -> BTreeMap<String, String> {
        let running = self.cloud.running();
        assert!(running.len() == count && running.iter().all(|it| it.image == image), "{running:?}");
        assert_eq!(plane.provider_ids().await, self.instances());
        self.instances()
    }

    async fn creates_scales_and_rolls(&self, plane: &Plane) {
        plane.worker.becomes(in_state("Create", "Succeeded")).await;
        let created = self.runs(plane, 3, "ami-1").await;
        let in_first_zone = self.cloud.running().into_iter().filter(|it| it.subnet == "subnet-a");
        assert_eq!(in_first_zone.count(), 2);

        // A new label is no reason for a new machine.
        let larger = json!({"minimum": 4, "labels": {"team": "b"}});
        plane.reconciled(Some(&[aws::pool(&larger)])).await;
        let scaled = self.runs(plane, 4, "ami-1").await;
        assert!(created.iter().all(|(name, id)| scaled[name] == *id));

        let next_image = json!({"machineImage": {"version": "2"}, "nodeAgentSecretName": "next", "maxSurge": 4});
        plane.reconciled(Some(&[aws::pool(&merged(larger, &next_image))])).await;
        self.runs(plane, 4, "ami-2").await;
    }

    async fn moves_with_its_instances(&self, old: &Plane, shoot: &mut TestShoot) -> Plane {
        let (before, started) = (self.instances(), self.cloud.started());
        let new = old.move_to(&self.clusters[1], &self.fleet, shoot).await;
        new.cluster.patch(aws::cluster()).await;
        self.deploy_mcm(1, &new, shoot).await;
        new.worker.annotate(OPERATION, "restore").await;
        new.worker.becomes(in_state("Restore", "Succeeded")).await;
        assert_eq!((self.runs(&new, 4, "ami-2").await, self.cloud.started()), (before.clone(), started));

        // Once the driver has removed a stray instance, it has also judged those of the restored Machines.
        self.cloud.add_copy_of_an_instance("stray");
        eventually(async || (self.instances() == before).then_some(()).ok_or(format!("{:?}", self.instances()))).await;
        new
    }

    async fn shows_the_clouds_error(&self, plane: &Plane, shoot: &TestShoot) {
        const MESSAGE: &str = "You have requested more vCPU capacity than your current vCPU limit allows";
        shoot.shoot.set_status(json!({"lastOperation": {"type": "Reconcile"}})).await;
        self.cloud.refuse_new_instances("VcpuLimitExceeded", MESSAGE);
        let mut pools = plane.worker.gets("/spec/pools").await;
        pools[0]["minimum"] = 5.into();
        plane.request(pools.as_array().map(Vec::as_slice)).await;
        let error = plane.worker.gets("/status/lastError").await;
        assert!(error["description"].as_str().unwrap().contains(MESSAGE), "{error}");
        assert_eq!(error["codes"], json!(["ERR_INFRA_QUOTA_EXCEEDED"]));
        self.api().shows("GetWorkerState", shoot.key.clone(), json!({"failingMachines": 1})).await;
        for call in ["GetWorkerState", "DescribeShoot"] {
            let shown = self.api().ok(call, shoot.key.clone()).await.to_string();
            assert!(shown.contains(MESSAGE), "{shown}");
        }
    }
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn the_aws_driver_creates_rolls_keeps_and_deletes_the_planned_machines() {
    offline::run(async || {
        let landscape = Landscape::start().await;
        let life = async {
            let mut shoot = landscape.fleet.shoot("a", json!({})).await;
            let old = aws::plane(&landscape.fleet, &shoot).await;
            landscape.deploy_mcm(0, &old, &shoot).await;
            landscape.creates_scales_and_rolls(&old).await;
            let new = landscape.moves_with_its_instances(&old, &mut shoot).await;
            landscape.shows_the_clouds_error(&new, &shoot).await;

            new.worker.delete().await;
            new.worker.disappears().await;
            assert_eq!(landscape.instances(), BTreeMap::new());
            for kind in ["MachineClass", "MachineDeployment", "MachineSet", "Machine"] {
                assert_eq!(new.kube.list(MACHINE, kind, &new.namespace).await, [Value::Null; 0]);
            }
        };
        tokio::select! { () = landscape.run() => unreachable!(), () = life => {} }
    })
    .await;
}
