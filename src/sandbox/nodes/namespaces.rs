//! Makes Linux namespaces and runs programs in them, with util-linux's `unshare` and `nsenter`.

use std::{
    env,
    io::{Seek, Write},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tokio::{
    process::Command,
    time::{sleep, timeout},
};

use crate::sandbox::{
    install::WAIT_DEADLINE,
    process::{Process, tail},
};

/// Where a machine sees the folder with the programs.
pub const IN_MACHINE: &str = "/opt/sandbox";
/// Where a system has its own programs.
pub const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// The first process. It inherits the orphans of a machine's containers, and has the kernel clear them away.
///
/// Nothing may enter before it has spoken. That would become the first process itself, and its end would be the machine's.
const HOLDER: [&str; 3] = ["sh", "-c", "echo ready; exec env --ignore-signal=CHLD sleep infinity"];

/// What a set of namespaces is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Users,
    Network,
    Machine,
}

impl Purpose {
    fn unshare_flags(self) -> &'static [&'static str] {
        match self {
            Self::Users => &["--user"],
            Self::Network => &["--net"],
            Self::Machine => &["--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child"],
        }
    }
}

/// Namespaces that last while this does.
#[derive(Debug)]
pub struct Namespaces {
    holder: Process,
    purpose: Purpose,
    /// The working directory of all that runs in them. Their root could not reach it by its path.
    programs: PathBuf,
}

impl Namespaces {
    /// Makes the user namespace that all others belong to.
    pub async fn of_users(programs: &Path, log: &Path) -> Result<Self> {
        let users = Self::create(Vec::new(), Purpose::Users, programs, log)
            .await
            .context("this user may not make user namespaces; an administrator can allow that")?;
        let id = users.id().to_string();
        output_of(Command::new("sh").args(["-c", include_str!("map-ids.sh"), "sh", &id])).await?;
        Ok(users)
    }

    /// Makes further namespaces, which belong to this user namespace.
    pub async fn make(&self, purpose: Purpose, log: &Path) -> Result<Self> {
        Self::create(self.entrance(), purpose, &self.programs, log).await
    }

    async fn create(mut command: Vec<String>, purpose: Purpose, programs: &Path, log: &Path) -> Result<Self> {
        command.extend(["unshare"].iter().chain(purpose.unshare_flags()).chain(&HOLDER).map(|word| (*word).to_owned()));
        let holder = spawn_in(programs, &command, log)?;
        while tail(log, 1) != "ready" {
            ensure!(!holder.has_exited(), "{}", tail(log, 1));
            sleep(POLL_INTERVAL).await;
        }
        Ok(Self { holder, purpose, programs: programs.to_owned() })
    }

    /// The ID of a process that is in them.
    pub fn id(&self) -> u32 {
        self.holder.id()
    }

    /// The start of a command line that runs its rest inside, as root.
    fn entrance(&self) -> Vec<String> {
        let id = self.id();
        let mut words = vec!["nsenter".into(), format!("--target={id}"), "--user".into()];
        words.extend((self.purpose != Purpose::Users).then(|| "--net".into()));
        let mut programs = ".";
        if self.purpose == Purpose::Machine {
            words.extend(["--mount", "--uts", "--ipc"].map(String::from));
            words.push(format!("--pid=/proc/{id}/ns/pid_for_children"));
            programs = IN_MACHINE;
        }
        words.push("env".into());
        words.extend(environment(programs).map(|(name, value)| format!("{name}={value}")));
        words
    }

    /// Starts a program inside, whose output replaces the file `log`.
    pub fn spawn(&self, command: &[String], log: &Path) -> Result<Process> {
        spawn_in(&self.programs, &[self.entrance(), command.to_vec()].concat(), log)
    }

    /// Starts one of the sandbox's programs outside, as this user.
    pub fn spawn_outside(&self, command: &[String], log: &Path) -> Result<Process> {
        let variables = environment(".").map(|(name, value)| format!("{name}={value}"));
        spawn_in(&self.programs, &[&variables, command].concat(), log)
    }

    /// Runs a shell script inside with these arguments, and gives its output.
    pub async fn run(&self, script: &str, arguments: &[&str]) -> Result<String> {
        self.run_reading(script, arguments, Stdio::null()).await
    }

    /// Runs a script that may be long or secret, and so is no part of a command line.
    pub async fn run_text(&self, script: &[u8]) -> Result<String> {
        let mut file = tempfile::tempfile()?;
        file.write_all(script)?;
        file.rewind()?;
        self.run_reading("exec sh -e", &[], file.into()).await
    }

    /// Like [`Self::run`], with something on the script's standard input.
    pub async fn run_reading(&self, script: &str, arguments: &[&str], input: Stdio) -> Result<String> {
        let mut command = Command::new("env");
        command.env_clear().env("PATH", SYSTEM_PATH).current_dir(&self.programs).stdin(input);
        command.args(self.entrance()).args(["sh", "-ec", script, "sh"]).args(arguments);
        timeout(WAIT_DEADLINE, output_of(&mut command)).await.context("a command does not end")?
    }

    /// Ends them, and with a machine's all that runs there.
    pub async fn end(self) {
        self.holder.stop().await;
    }
}

/// The variables by which a process finds the programs in this folder, and their libraries.
pub fn environment(programs: &str) -> [(&'static str, String); 2] {
    let below =
        |folders: &[&str]| folders.iter().map(|it| format!("{programs}/system/{it}")).collect::<Vec<_>>().join(":");
    let libraries = format!("lib/{}-linux-gnu", env::consts::ARCH);
    [
        ("PATH", format!("{programs}:{}:{SYSTEM_PATH}", below(&["usr/sbin", "usr/bin", "sbin", "bin"]))),
        ("LD_LIBRARY_PATH", below(&[&format!("usr/{libraries}"), &libraries])),
    ]
}

/// Starts a command in a working directory. Its first words may set variables.
pub fn spawn_in(directory: &Path, command: &[String], log: &Path) -> Result<Process> {
    let arguments = [&[format!("--chdir={}", directory.display())], command].concat();
    Process::spawn(Path::new("env"), &arguments, log, || ())
}

/// Runs a command to its end. If it fails, the error is the end of what it has said.
pub async fn output_of(command: &mut Command) -> Result<String> {
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn();
    let output = child.context("cannot start a command")?.wait_with_output().await?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let last_lines: Vec<&str> = complaint.trim().lines().rev().take(3).collect();
    ensure!(output.status.success(), "{}", last_lines.into_iter().rev().collect::<Vec<_>>().join(" "));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
