//! A running `espalier dev`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use super::{Api, CORE, Kube, Object, Process, Protocol, Ran, espalier, eventually, images::Image, merged};

pub const PROJECT: &str = "garden-local";
/// The image that real nodes have from the start.
pub const BUSYBOX: &str = "tests.invalid/busybox:1";

pub struct Sandbox {
    pub process: Process,
    pub api: Api,
    /// The garden, which is the seed `local` too.
    pub kube: Kube,
    pub dir: PathBuf,
}

impl Sandbox {
    /// Waits until controller `seed` has prepared these seeds.
    pub async fn seeds_are_prepared(&self, names: &[&str]) {
        for name in names {
            let seed = self.kube.object(CORE, "Seed", "", name);
            seed.reports("SeedSystemComponentsHealthy", "True", "SystemComponentsRunning").await;
        }
    }

    /// Starts in the default directory of a new user, who shares only the program cache with us.
    pub async fn start(home: &Path, args: &[&str]) -> Self {
        let mut command = espalier(["dev", "--listen", "127.0.0.1:0"]);
        command.args(args).current_dir(home).env("HOME", home).env("XDG_CACHE_HOME", dirs::cache_dir().unwrap());
        let process = Process::spawn(&mut command);
        process.line_with(&["Ctrl-C stops it"]).await;
        let url = process.line_with(&["API  ", "http://"]).await.split_whitespace().last().unwrap().to_owned();
        let dir = home.join(".espalier/sandbox");
        let api = Api::new(url, fs::read_to_string(dir.join("token")).unwrap(), Protocol::Rest);
        Self { process, api, kube: Kube::connect(&dir.join("seeds/local.kubeconfig")).await, dir }
    }

    /// The demo's Shoots take about as much CPU time as a whole test.
    pub async fn without_demo(home: &Path) -> Self {
        Self::start(home, &["--no-demo-shoots"]).await
    }

    /// Starts with real nodes, which have [`BUSYBOX`] and no route out.
    pub async fn with_real_nodes(home: &Path) -> Self {
        Image::busybox().save(BUSYBOX, &home.join("busybox.tar"));
        Self::start(home, &["--no-demo-shoots", "--real-nodes", "--isolate-nodes", "--load-image=busybox.tar"]).await
    }

    pub async fn seed(&self, name: &str) -> Kube {
        Kube::connect(&self.dir.join(format!("seeds/{name}.kubeconfig"))).await
    }

    /// The tutorial's, with `patch` applied.
    pub async fn create_shoot(&self, name: &str, patch: &Value) -> Object {
        let example = serde_saphyr::from_str(include_str!("../../../examples/shoot.yaml")).unwrap();
        self.kube.object(CORE, "Shoot", PROJECT, name).create(merged(example, patch)).await
    }

    /// Runs commands as its user would in a shell, and fails with the first that does.
    pub async fn run(&self, lines: &str) -> String {
        let ran = self.try_run(lines).await;
        assert_eq!(ran.code, 0, "{}{}", ran.stdout, ran.stderr);
        ran.stdout + &ran.stderr
    }

    /// Like [`Self::run`], for commands that may fail.
    pub async fn try_run(&self, lines: &str) -> Ran {
        let functions = format!("espalier() {{ '{}' \"$@\"; }}", env!("CARGO_BIN_EXE_espalier"));
        let script = format!("{functions}\ncurl() {{ command curl --fail-with-body \"$@\"; }}\n{lines}");
        let home = self.dir.ancestors().nth(2).unwrap();
        Ran::of(Command::new("/bin/sh").args(["-ec", &script]).env("HOME", home)).await
    }

    /// Waits for a kubeconfig, and returns a client that has nothing else.
    pub async fn enter(&self, shoot: &str) -> Kube {
        let answer = self.api.shows("CreateKubeconfig", json!({"namespace": PROJECT, "name": shoot}), json!({})).await;
        let file = tempfile::NamedTempFile::new_in(&self.dir).unwrap();
        fs::write(&file, answer["kubeconfig"].as_str().unwrap()).unwrap();
        Kube::connect(file.path()).await
    }
}

/// The ids and command lines of the processes that use this directory.
pub fn processes_in(dir: &Path) -> Vec<String> {
    let all = Command::new("ps").args(["-A", "-ww", "-o", "pid=,args="]).output().unwrap().stdout;
    String::from_utf8_lossy(&all)
        .lines()
        .filter(|line| line.contains(dir.to_str().unwrap()))
        .map(str::to_owned)
        .collect()
}

pub async fn no_process_is_left_in(dir: &Path) {
    eventually(async || processes_in(dir).pop().map_or(Ok(()), Err)).await;
}
