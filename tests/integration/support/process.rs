//! The `espalier` program as a child process.

use std::{
    ffi::OsStr,
    io::{BufRead, BufReader, Read},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    sync::Arc,
};

use parking_lot::Mutex;
use tempfile::TempDir;

use super::eventually;

/// Kills the child when the tests end, however they do; see `src/sandbox/process.rs`.
const WITH_LIFELINE: &str = r#"exec 3<&0 </dev/null; (read -r _ <&3; kill -KILL 0) >&- 2>&- & exec "$@" 3<&-"#;

pub fn espalier(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = program(Path::new(env!("CARGO_BIN_EXE_espalier")));
    command.args(args);
    command
}

/// Like [`espalier`], after a shell has run `prelude`.
pub fn espalier_after(prelude: &str) -> Command {
    let mut command = program(Path::new("/bin/sh"));
    command.args(["-c", &format!(r#"{prelude}; exec "$@""#), "sh", env!("CARGO_BIN_EXE_espalier")]);
    command
}

pub fn example(name: &str) -> Command {
    let path = Path::new(env!("CARGO_BIN_EXE_espalier")).with_file_name("examples").join(name);
    assert!(path.exists(), "this test needs `cargo build --examples`, which a plain `cargo test` includes");
    program(&path)
}

pub fn program(path: &Path) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", WITH_LIFELINE, "sh"]).arg(path);
    command
        .env_remove("KUBECONFIG")
        .env_remove("ESPALIER")
        .env_remove("RUST_LOG")
        .env_remove("IMAGEVECTOR_OVERWRITE")
        .process_group(0);
    // The tests run a dozen Go programs at once, which then spend less on idle threads and on collecting garbage.
    // The benchmarks are release builds, and leave them as a user would.
    if cfg!(debug_assertions) {
        command.env("GOMAXPROCS", "1").env("GOGC", "400");
    }
    command
}

pub fn scratch_dir() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// A command that has ended.
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub async fn of(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _lifeline = child.stdin.take();
        let output = tokio::task::spawn_blocking(|| child.wait_with_output()).await.unwrap().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// Returns its standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, 0, "{}", self.stderr);
        self.stdout
    }
}

pub struct Process {
    child: Mutex<Child>,
    lines: Arc<Mutex<Vec<String>>>,
    readers: Vec<std::thread::JoinHandle<()>>,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = Arc::new(Mutex::new(Vec::new()));
        let pipes: [Box<dyn Read + Send>; 2] =
            [Box::new(child.stdout.take().unwrap()), Box::new(child.stderr.take().unwrap())];
        let readers = pipes.map(|pipe| {
            let lines = Arc::clone(&lines);
            std::thread::spawn(move || {
                BufReader::new(pipe).lines().map_while(Result::ok).for_each(|line| lines.lock().push(line));
            })
        });
        Self { child: Mutex::new(child), lines, readers: readers.into() }
    }

    pub fn id(&self) -> u32 {
        self.child.lock().id()
    }

    /// Standard output and standard error so far.
    pub fn output(&self) -> String {
        self.lines.lock().join("\n")
    }

    /// The lines of output that follow the first `count`.
    pub fn lines_after(&self, count: usize) -> Vec<String> {
        self.lines.lock()[count..].to_vec()
    }

    /// Waits for a line that has all of `parts`.
    pub async fn line_with(&self, parts: &[&str]) -> String {
        eventually(async || {
            let has_ended = self.has_ended();
            let found = self.lines.lock().iter().find(|line| parts.iter().all(|part| line.contains(part))).cloned();
            assert!(found.is_some() || !has_ended, "it ended without printing {parts:?}");
            found.ok_or_else(|| format!("a line with {parts:?}"))
        })
        .await
    }

    pub fn signal(&self, signal: &str) {
        assert!(
            Command::new("/bin/sh").args(["-c", &format!("kill -{signal} {}", self.id())]).status().unwrap().success()
        );
    }

    pub async fn exit(&self) -> ExitStatus {
        eventually(async || self.child.lock().try_wait().unwrap().filter(|_| self.has_ended()).ok_or("its exit".into()))
            .await
    }

    /// Waits for it to fail, and returns what it said.
    pub async fn failure(&self) -> String {
        assert!(!self.exit().await.success());
        self.output()
    }

    fn has_ended(&self) -> bool {
        self.readers.iter().all(std::thread::JoinHandle::is_finished)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let lines = self.lines.lock();
            eprintln!("--- espalier's last output ---\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        }
        // Waiting closes standard input first, which cuts the lifeline.
        drop(self.child.lock().wait());
    }
}
