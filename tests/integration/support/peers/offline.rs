//! Runs a test in a network of its own, which has only loopback. It needs Linux, `unshare` and `ip`.

use std::{env, fs, path::Path};

use super::gardener::kubernetes_programs;
use crate::support::{Ran, program};

/// Is set for the process that runs inside.
const INSIDE: &str = "ESPALIER_TEST_OFFLINE";

/// Starts the calling test again in a new user and network namespace, where it runs `body`.
pub async fn run<F: AsyncFnOnce()>(body: F) {
    run_in(&[], body).await;
}

/// Like [`run`], with mounts, processes and a range of user IDs of its own, which nodes need.
///
/// It needs `newuidmap`, and a range for this user in `/etc/subuid` and `/etc/subgid`. No process outlives the test.
pub async fn run_as_a_machine<F: AsyncFnOnce()>(body: F) {
    run_in(&["--map-auto", "--mount", "--pid", "--kill-child", "--mount-proc"], body).await;
}

async fn run_in<F: AsyncFnOnce()>(more_namespaces: &[&str], body: F) {
    if env::var_os(INSIDE).is_some() {
        return Box::pin(body()).await;
    }
    // The closure's type is named after the test that it stands in.
    let (_crate, path) = std::any::type_name::<F>().split_once("::").unwrap();
    let test = path.trim_end_matches("::{{closure}}");
    let mut again = program(Path::new("unshare"));
    again.args(["--user", "--map-root-user", "--net"]).args(more_namespaces).args(["sh", "-c"]);
    again.args([r#"PATH="$PATH:/usr/sbin:/sbin"; ip link set lo up && exec "$@""#, "sh"]);
    again.arg(env::current_exe().unwrap()).args(["--exact", test, "--ignored", "--nocapture"]);
    // Nothing can be downloaded in there.
    again.env(INSIDE, "1").env("KUBEBUILDER_ASSETS", kubernetes_programs().await);
    let Ran { code, stdout, stderr } = Ran::of(&mut again).await;
    assert!(code == 0 && stdout.contains(" 1 passed"), "{stdout}\n{stderr}");
    print!("{stdout}");
}

/// Fails unless this test runs in [`run`], and so has no route out.
pub fn assert_inside() {
    let routes = fs::read_to_string("/proc/net/route").unwrap();
    assert!(env::var_os(INSIDE).is_some() && routes.lines().count() <= 1, "this test must use `offline::run`");
}
