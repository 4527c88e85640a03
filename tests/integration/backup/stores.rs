//! History on each kind of store, and what a store can do wrong.

use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tonic::Code;

use super::{
    history::{ids, save},
    incompressible,
    shelf::{Shelf, start},
};
use crate::support::{AgeKey, Fleet, Protocol, Ran, Server, assert_includes, fleet::TestShoot};

#[tokio::test]
async fn on_the_file_system() {
    let store = Shelf::folder();
    let (scene, first) = Scene::with_one_version(&store).await;
    scene.no_trouble_harms(&first).await;
}

#[tokio::test]
#[ignore = "needs age"]
async fn stock_tools_open_a_version() {
    let store = Shelf::folder();
    let (scene, first) = Scene::with_one_version(&store).await;
    scene.stock_tools_open(&first).await;
}

#[tokio::test]
#[ignore = "needs SeaweedFS's weed, and age"]
async fn on_s3() {
    let store = Shelf::bucket().await;
    let (scene, first) = Scene::with_one_version(&store).await;
    scene.stock_tools_open(&first).await;
    scene.no_trouble_harms(&first).await;
}

struct Scene<'a> {
    store: &'a Shelf,
    fleet: Fleet,
    shoot: TestShoot,
    server: Server,
}

impl<'a> Scene<'a> {
    /// Also returns that version's ID.
    async fn with_one_version(store: &'a Shelf) -> (Self, String) {
        let fleet = Fleet::new().await;
        let shoot = fleet.shoot("a", json!({})).await;
        shoot.secret("ca", "private-key").await;
        let scene = Self { store, server: store.serve(&fleet, &[]).await, fleet, shoot };
        let first = save(&scene.server, &scene.shoot).await;
        assert!(store.read(&store.file_of(&first).await).await.starts_with(b"age-encryption.org/v1\n"));
        (scene, first)
    }

    async fn no_trouble_harms(&self, first: &str) {
        self.a_wrong_key_is_named().await;
        self.shoot.extension("large", json!({"state": {"entries": incompressible(400_000)}})).await;
        self.a_store_that_is_down_or_full_stops_no_shoot_state().await;
        self.a_kill_leaves_no_part().await;
        assert_eq!(ids(&self.server, &self.shoot).await, [first]);
        self.damage_is_found_and_mended().await;
        assert_eq!(self.verify(first).await["good"], true, "no trouble has harmed another version");
    }

    async fn verify(&self, id: &str) -> Value {
        self.server.api(Protocol::Grpc).ok("VerifyBackup", self.shoot.with(&json!({"id": id}))).await
    }

    async fn stock_tools_open(&self, id: &str) {
        let stored = self.store.read(&self.store.file_of(id).await).await;
        let file = self.store.key.dir().join("copy");
        std::fs::write(&file, stored).unwrap();
        let mut command = std::process::Command::new("/bin/sh");
        command.args(["-c", r#"age --decrypt --identity "$0" "$1" | gunzip"#, &self.store.key.identity]).arg(file);
        let document: Value = serde_json::from_str(&Ran::of(&mut command).await.success()).unwrap();
        let spec = self.shoot.state.get().await["spec"].take();
        assert_includes(&document, &json!({"format": 1, "shoot": self.shoot.key, "shootState": {"spec": spec}}));
    }

    async fn a_wrong_key_is_named(&self) {
        let (other, latest) = (AgeKey::new(), self.shoot.with(&json!({"id": "latest"})));
        for (args, cause) in [(&["--backup-identity", &other.identity][..], "another key"), (&[], "no private key")] {
            let server = self.store.serve_blind(&self.fleet, args).await;
            for rpc in ["VerifyBackup", "RestoreBackup"] {
                let said = server
                    .api(Protocol::Rest)
                    .fails(rpc, latest.clone(), Code::FailedPrecondition, "NoMatchingKey")
                    .await;
                assert!(said.contains(cause), "{said}");
            }
        }
    }

    async fn a_store_that_is_down_or_full_stops_no_shoot_state(&self) {
        let (store, hang_up) = (self.store, TcpListener::bind("127.0.0.1:0").await.unwrap());
        let [mut down, full] = if store.is_s3() {
            [store.command(":", &store.url), store.command(":", "s3://full")]
        } else {
            // A limit on the size of files is a full disk to the writer.
            [
                store.command(":", &format!("file://{}/below", store.key.identity)),
                store.command("trap '' XFSZ; ulimit -f 100", &store.url),
            ]
        };
        down.env("AWS_ENDPOINT", format!("http://{}", hang_up.local_addr().unwrap()));
        tokio::spawn(async move { while hang_up.accept().await.is_ok() {} });
        for (mut command, name, cause) in [(down, "down", "in the place of its folder"), (full, "full", "no room")] {
            self.shoot.secret(name, "key").await;
            let server = start(command.args(["--controllers", "shoot-state"]), &self.fleet).await;
            server.concludes("shoot-archive", "a", "in the backup history").await;
            server.has_said("shoot-state", "a", "was taken").await;
            assert!(self.shoot.state.get().await["spec"].to_string().contains(&format!(r#""{name}""#)));
            let ran = server.cli(&["backup", "a", "-n", &self.fleet.namespace]).await;
            assert!(
                ran.code == 6 && ran.stdout.contains("not to history") && ran.stderr.contains("check its store"),
                "{}",
                ran.stderr
            );
            assert!(ran.stderr.contains("no version was kept") && !ran.stderr.contains("Generic"), "{}", ran.stderr);
            assert!(store.is_s3() || ran.stderr.contains(cause), "{}", ran.stderr);
            assert!(!server.process.output().contains("test-secret"));
        }
    }

    async fn a_kill_leaves_no_part(&self) {
        let (store, relay) = (self.store, TcpListener::bind("127.0.0.1:0").await.unwrap());
        // The kernel kills a process that writes past this limit.
        let mut command = store.command("ulimit -c 0; ulimit -f 100", &store.url);
        command.env("AWS_ENDPOINT", format!("http://{}", relay.local_addr().unwrap()));
        let held = self.fleet.proxy.hold(&format!("{}/secrets", self.shoot.control_plane));
        let server = start(command.args(["--controllers", "shoot-archive"]), &self.fleet).await;
        held.lift();
        if store.is_s3() {
            let _open = relay_a_part(&relay, store.endpoint.trim_start_matches("http://")).await;
            server.process.signal("KILL");
        }
        assert!(!server.process.exit().await.success());
    }

    async fn damage_is_found_and_mended(&self) {
        let damages: [fn(&mut Vec<u8>); 3] = [|it| it.truncate(it.len() / 2), |it| it[1000] ^= 1, Vec::clear];
        for damage in damages {
            let id = save(&self.server, &self.shoot).await;
            assert_eq!(self.verify(&id).await["good"], true);
            let file = self.store.file_of(&id).await;
            let mut bytes = self.store.read(&file).await;
            damage(&mut bytes);
            self.store.write(&file, bytes).await;
            for rpc in ["VerifyBackup", "RestoreBackup"] {
                let request = self.shoot.with(&json!({"id": id}));
                self.server.api(Protocol::Rest).fails(rpc, request, Code::FailedPrecondition, "BackupDamaged").await;
            }
        }
    }
}

/// Passes requests on, and returns in the middle of the first large one, with its connections open.
async fn relay_a_part(relay: &TcpListener, server: &str) -> [TcpStream; 2] {
    const PART: u64 = 100_000;
    loop {
        let (mut client, mut server) = (relay.accept().await.unwrap().0, TcpStream::connect(server).await.unwrap());
        let ((requests, mut to_client), (mut answers, mut to_server)) = (client.split(), server.split());
        let mut part = requests.take(PART);
        tokio::select! {
            sent = tokio::io::copy(&mut part, &mut to_server) => if sent.is_ok_and(|bytes| bytes == PART) {
                to_server.flush().await.unwrap();
                return [client, server];
            },
            _ = tokio::io::copy(&mut answers, &mut to_client) => {}
        }
    }
}
