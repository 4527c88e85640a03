//! A store for history, seen from outside: a folder, or a bucket of a real SeaweedFS on loopback.

use std::{net::TcpListener, path::Path, process::Command};

use futures::TryStreamExt;
use object_store::{ObjectStore, ObjectStoreExt, aws::AmazonS3Builder, local::LocalFileSystem, path::Path as Location};
use serde_json::json;

use crate::support::{AgeKey, Fleet, Process, Server, espalier_after, eventually, program};

/// With these, nothing looks for credentials anywhere else.
const S3_SETTINGS: [(&str, &str); 4] = [
    ("AWS_ACCESS_KEY_ID", "test"),
    ("AWS_SECRET_ACCESS_KEY", "test-secret"),
    ("AWS_REGION", "us-east-1"),
    ("AWS_ALLOW_HTTP", "true"),
];

pub struct Shelf {
    s3: Option<Process>,
    pub key: AgeKey,
    pub url: String,
    /// Of the S3 server. The file system has one that nobody listens on.
    pub endpoint: String,
    objects: Box<dyn ObjectStore>,
}

impl Shelf {
    pub fn folder() -> Self {
        let key = AgeKey::new();
        let folder = key.dir().join("history");
        std::fs::create_dir(&folder).unwrap();
        let (url, objects) =
            (format!("file://{}", folder.display()), LocalFileSystem::new_with_prefix(folder).unwrap());
        Self { s3: None, key, url, endpoint: "http://127.0.0.1:1".into(), objects: Box::new(objects) }
    }

    /// Its first seven volumes, which are all, go to the bucket `history`, so every other bucket is full.
    pub async fn bucket() -> Self {
        let key = AgeKey::new();
        let credentials = json!([{"accessKey": S3_SETTINGS[0].1, "secretKey": S3_SETTINGS[1].1}]);
        let identities = json!({"identities": [{"name": "test", "credentials": credentials, "actions": ["Admin"]}]});
        std::fs::write(key.dir().join("s3.json"), identities.to_string()).unwrap();
        let ports =
            [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap().port());
        let names = ["s3", "master", "volume", "filer"]
            .into_iter()
            .flat_map(|it| [format!("{it}.port"), format!("{it}.port.grpc")]);
        let mut command = program(Path::new("weed"));
        command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
        command.args(["-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=7", "-volume.minFreeSpace=0"]);
        command.args(["-filer", "-filer.localSocket=f.sock", "-s3", "-s3.localSocket=s.sock", "-s3.config=s3.json"]);
        command.arg("-s3.port.iceberg=0").args(names.zip(ports).map(|(name, port)| format!("-{name}={port}")));
        let (s3, endpoint) = (Process::spawn(command.current_dir(key.dir())), format!("http://127.0.0.1:{}", ports[0]));

        let builder = AmazonS3Builder::new().with_endpoint(&endpoint).with_bucket_name("history");
        let builder = S3_SETTINGS
            .iter()
            .fold(builder, |it, (name, value)| it.with_config(name.to_lowercase().parse().unwrap(), *value));
        let objects = builder.build().unwrap();
        // The first write makes the bucket.
        eventually(async || objects.put(&"first".into(), "x".into()).await.map_err(|error| error.to_string())).await;
        objects.delete(&"first".into()).await.unwrap();
        // Further writes hang until it has made them all.
        s3.line_with(&["Registered Volume 7"]).await;
        Self { s3: Some(s3), key, url: "s3://history".into(), endpoint, objects: Box::new(objects) }
    }

    pub fn is_s3(&self) -> bool {
        self.s3.is_some()
    }

    /// A server that can save here, and cannot decrypt.
    pub fn command(&self, prelude: &str, url: &str) -> Command {
        let mut command = espalier_after(prelude);
        command.args(["serve", "--backup-url", url, "--backup-recipient", &self.key.recipient]);
        command.envs(S3_SETTINGS).env("AWS_ENDPOINT", &self.endpoint).env("NO_PROXY", "127.0.0.1");
        command
    }

    pub async fn serve_blind(&self, fleet: &Fleet, args: &[&str]) -> Server {
        start(self.command(":", &self.url).args(args), fleet).await
    }

    pub async fn serve(&self, fleet: &Fleet, args: &[&str]) -> Server {
        self.serve_blind(fleet, &[&["--backup-identity", &self.key.identity], args].concat()).await
    }

    /// Sorted.
    pub async fn files(&self) -> Vec<Location> {
        let mut files: Vec<_> = self.objects.list(None).map_ok(|it| it.location).try_collect().await.unwrap();
        files.sort();
        files
    }

    pub async fn file_of(&self, id: &str) -> Location {
        self.files().await.into_iter().find(|file| file.as_ref().contains(id)).expect(id)
    }

    pub async fn read(&self, file: &Location) -> Vec<u8> {
        self.objects.get(file).await.unwrap().bytes().await.unwrap().into()
    }

    pub async fn write(&self, file: &Location, bytes: Vec<u8>) {
        self.objects.put(file, bytes.into()).await.unwrap();
    }
}

pub async fn start(command: &mut Command, fleet: &Fleet) -> Server {
    let logs = "debug,h2=off,hyper_util=off,tower=off,rustls=off";
    Server::of(command.args(["--seed", &fleet.id]), &fleet.proxy.kubeconfig(), fleet, logs).await.ready().await
}
