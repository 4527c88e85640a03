//! The example for AWS, and what Gardener's AWS extension would have prepared for it.

use serde_json::{Value, json};

use super::{Plane, library::serve};
use crate::support::{Fleet, assert_includes, example, fleet::TestShoot, merged};

pub fn pool(patch: &Value) -> Value {
    super::pool("a", &merged(json!({"volume": {"size": "50Gi", "type": "gp3"}}), patch))
}

/// A patch for the Cluster.
pub fn cluster() -> Value {
    let version =
        |number: &str| json!({"version": number, "regions": [{"name": "north", "ami": format!("ami-{number}")}]});
    let images = json!([{"name": "os", "versions": [version("1"), version("2")]}]);
    json!({"spec": {"cloudProfile": {"spec": {"providerConfig": {"machineImages": images}}}}})
}

pub async fn plane(fleet: &Fleet, shoot: &TestShoot) -> Plane {
    let subnet = |purpose: &str, id: &str, zone: &str| json!({"purpose": purpose, "id": id, "zone": zone});
    let infrastructure = json!({
        "iam": {"instanceProfiles": [{"purpose": "nodes", "name": "nodes"}]},
        "vpc": {
            "subnets": [subnet("public", "subnet-0", "a"), subnet("nodes", "subnet-a", "a"), subnet("nodes", "subnet-b", "b")],
            "securityGroups": [{"purpose": "nodes", "id": "sg-1"}],
        },
    });
    let worker = json!({"spec": {"infrastructureProviderStatus": infrastructure, "pools": [pool(&json!({}))]}});
    let plane = Plane::new(fleet, shoot, worker).await;
    plane.cluster.patch(cluster()).await;
    plane
}

/// These are the fields without which the real driver refuses a class.
#[tokio::test]
async fn a_class_has_the_drivers_name_and_all_that_it_requires() {
    let fleet = Fleet::new().await;
    let plane = plane(&fleet, &fleet.shoot("a", json!({})).await).await;
    let _server = serve(example("aws"), &fleet).await;
    plane.settle("Create", [2, 1]).await;
    let spec = json!({
        "ami": "ami-1", "region": "north", "machineType": "small", "iam": {"name": "nodes"},
        "networkInterfaces": [{"subnetID": "subnet-b", "securityGroupIDs": ["sg-1"]}],
        "tags": {format!("kubernetes.io/cluster/{}", plane.namespace): "1", "kubernetes.io/role/node": "1"},
    });
    let class = plane.object("MachineClass", "a-z2-25e07").get().await;
    assert_includes(&class, &json!({"provider": "AWS", "providerSpec": spec}));
}
