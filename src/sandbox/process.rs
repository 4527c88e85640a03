//! Child processes that cannot outlive us, even if we are killed.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result};
use tokio::{
    process::{ChildStdin, Command},
    task::JoinHandle,
};

use crate::tasks::Tasks;

/// Runs its arguments, beside a watcher that kills them both when standard input closes. We hold
/// the other end of that pipe, and the kernel closes it however we end. etcd syncs each write, so
/// a kill loses nothing.
const WITH_LIFELINE: &str = r#"exec 3<&0 </dev/null; (read -r _ <&3; kill -KILL 0) & exec "$@" 3<&-"#;
/// The variables that the programs get from our own environment.
const INHERITED: [&str; 3] = ["PATH", "GOGC", "GOMAXPROCS"];
const LOG_LINES_SHOWN: usize = 10;

/// A running program. It is killed when this is dropped.
#[derive(Debug)]
pub struct Process {
    id: u32,
    lifeline: Option<ChildStdin>,
    exited: JoinHandle<()>,
}

impl Process {
    /// Starts a program, whose output replaces the file `log`.
    pub fn spawn(program: &Path, args: &[String], log: &Path, on_exit: impl FnOnce() + Send + 'static) -> Result<Self> {
        let output = File::create(log).with_context(|| format!("cannot write {}", log.display()))?;
        let mut child = Command::new("/bin/sh")
            .args(["-c", WITH_LIFELINE, "sh"])
            .arg(program)
            .args(args)
            // Variables such as ETCD_DATA_DIR or HTTPS_PROXY are meant for other programs.
            .env_clear()
            // All are Go programs. Collecting garbage half as often saves a tenth of their CPU time, for a fifth more
            // memory.
            .env("GOGC", "200")
            .envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            // Its own group is what the watcher kills, and keeps Ctrl-C for us to handle.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        let id = child.id().context("it has ended at once")?;
        let lifeline = child.stdin.take();
        let exited = tokio::spawn(async move {
            drop(child.wait().await);
            on_exit();
        });
        Ok(Self { id, lifeline, exited })
    }

    /// The program's process ID.
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Whether the program has ended.
    pub fn has_exited(&self) -> bool {
        self.exited.is_finished()
    }

    /// Keeps the program from running until `work` is done.
    pub async fn while_frozen<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.signal("STOP").await?;
        let done = work.await;
        self.signal("CONT").await.map(|()| done)
    }

    async fn signal(&self, name: &str) -> Result<()> {
        let sent = Command::new("/bin/sh").args(["-c", &format!("kill -{name} {}", self.id)]).output().await?;
        anyhow::ensure!(sent.status.success(), "cannot send {name} to process {}", self.id);
        Ok(())
    }

    /// Kills the program, and returns once it has exited.
    pub async fn stop(self) {
        drop(self.lifeline);
        drop(self.exited.await);
    }
}

/// The last lines of a log.
pub fn tail(log: &Path, count: usize) -> String {
    let text = std::fs::read_to_string(log).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();
    lines.get(lines.len().saturating_sub(count)..).unwrap_or_default().join("\n")
}

/// The processes that the sandbox cannot do without.
#[derive(Debug, Default)]
pub struct Processes(Vec<Process>);

impl Processes {
    /// Starts a program. If it exits by itself, the end of its log is shown and `tasks` shut down.
    pub fn spawn(&mut self, program: &Path, args: &[String], log: PathBuf, tasks: &Tasks) -> Result<()> {
        let (notify, has_exited) = tokio::sync::oneshot::channel::<()>();
        self.0.push(Process::spawn(program, args, &log, || drop(notify))?);
        tasks.spawn(program.display().to_string(), async move {
            drop(has_exited.await);
            eprintln!("The end of {}:\n{}", log.display(), tail(&log, LOG_LINES_SHOWN));
        });
        Ok(())
    }

    /// Stops the last started first.
    pub async fn stop(self) {
        for process in self.0.into_iter().rev() {
            process.stop().await;
        }
    }
}
