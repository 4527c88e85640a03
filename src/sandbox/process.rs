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
const LOG_LINES_SHOWN: usize = 10;

#[derive(Debug, Default)]
pub struct Processes(Vec<Process>);

#[derive(Debug)]
struct Process {
    lifeline: Option<ChildStdin>,
    exited: JoinHandle<()>,
}

impl Processes {
    /// If the program exits by itself, its last words are shown and `tasks` shut down.
    pub fn spawn(&mut self, program: &Path, args: &[String], log: PathBuf, tasks: &Tasks) -> Result<()> {
        let output = File::create(&log).with_context(|| format!("cannot write {}", log.display()))?;
        let mut child = Command::new("/bin/sh")
            .args(["-c", WITH_LIFELINE, "sh"])
            .arg(program)
            .args(args)
            // Variables such as ETCD_DATA_DIR or HTTPS_PROXY are meant for other programs.
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            // Its own group is what the watcher kills, and keeps Ctrl-C for us to handle.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        let lifeline = child.stdin.take();

        let (notify, has_exited) = tokio::sync::oneshot::channel::<()>();
        let exited = tokio::spawn(async move {
            drop(child.wait().await);
            drop(notify);
        });
        tasks.spawn(program.display().to_string(), async move {
            drop(has_exited.await);
            let text = std::fs::read_to_string(&log).unwrap_or_default();
            let lines: Vec<&str> = text.lines().collect();
            let last = lines.get(lines.len().saturating_sub(LOG_LINES_SHOWN)..).unwrap_or_default();
            eprintln!("The end of {}:\n{}", log.display(), last.join("\n"));
        });
        self.0.push(Process { lifeline, exited });
        Ok(())
    }

    /// Stops the last started first.
    pub async fn stop(self) {
        for Process { lifeline, exited } in self.0.into_iter().rev() {
            drop(lifeline);
            drop(exited.await);
        }
    }
}
