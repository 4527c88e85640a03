//! The commands.

mod client;
mod config;
mod dev;
mod examples;
mod history;
mod images;
mod kubeconfigs;
mod listen;
mod logging;
#[cfg(test)]
mod manual;
mod output;
mod seed_sources;
mod selection;
mod serve;
mod server;

use std::{ffi::OsString, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use self::{logging::LogFormat, output::print};
use crate::{api, error::with_causes, operations::worker::plugin::Plugin, resources::crds};

#[derive(Debug, Parser)]
#[command(version, about, after_help = client::EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The form of log lines. The variable `RUST_LOG` sets their level [default: json for serve, text for dev]
    #[arg(long, global = true, hide_short_help = true, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run a sandbox: a real Kubernetes API server with a simulated fleet, and Espalier in front of it
    #[command(after_help = examples::DEV)]
    Dev(dev::Args),
    /// The sandbox runs this inside the network of a Shoot's real nodes
    #[command(hide = true)]
    DevTunnel,
    /// Serve the API for a garden and its seeds, and run the controllers that are named
    #[command(after_help = examples::SERVE)]
    Serve(serve::Args),
    #[command(flatten)]
    Client(client::Command),
    /// Print the script that completes commands in a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions {
        /// The shell that will run the script
        shell: clap_complete::Shell,
    },
    /// Print CRDs for a cluster that has neither Gardener nor KKP
    #[command(after_help = examples::CRDS)]
    Crds {
        /// Print only what a real garden needs for rollouts: their CRD, and the admission policy that guards them
        #[arg(long)]
        rollouts: bool,
    },
    /// Print the OpenAPI document of the REST API
    #[command(after_help = examples::OPENAPI)]
    Openapi,
}

/// Runs the `espalier` program with the arguments of this process.
#[must_use]
pub fn run() -> ExitCode {
    run_with(Plugin::default())
}

/// Like [`run`], with a provider's own part of controller `worker`.
pub fn run_with(plugin: Plugin) -> ExitCode {
    match execute(Cli::parse_from(with_command_first(std::env::args_os().collect())), plugin) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", with_causes(error.as_ref()));
            client::exit_code(&error).into()
        }
    }
}

/// kubectl takes `-n`, `-A` and `-o` before the command too. This moves such flags to the end, where clap expects them.
fn with_command_first(mut args: Vec<OsString>) -> Vec<OsString> {
    let mut leading = 0;
    while let Some(arg) = args.get(1 + leading).and_then(|arg| arg.to_str()) {
        leading += match arg {
            "-n" | "--namespace" | "-o" | "--output" => 2,
            "-A" | "--all-namespaces" => 1,
            _ if ["-n", "--namespace=", "-o", "--output="].iter().any(|flag| arg.starts_with(flag)) => 1,
            _ => break,
        };
    }
    if let Some(after_program) = args.get_mut(1..).filter(|rest| leading < rest.len()) {
        after_program.rotate_left(leading);
    }
    args
}

fn execute(Cli { command, log_format }: Cli, plugin: Plugin) -> Result<()> {
    // This fails only if a provider is installed already.
    drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
    match command {
        Command::Dev(args) => {
            // The demo has troubles on purpose, which its Events tell.
            logging::init(log_format.unwrap_or(LogFormat::Text), "warn,espalier::controllers::runner=error")?;
            server::until_signalled(|tasks| dev::run(args, plugin, tasks))
        }
        Command::DevTunnel => {
            tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(crate::sandbox::serve_tunnel())
        }
        Command::Serve(args) => {
            logging::init(log_format.unwrap_or(LogFormat::Json), "info")?;
            server::until_signalled(|tasks| serve::run(args, plugin, tasks))
        }
        Command::Client(command) => client::run(command),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "espalier", &mut script);
            print(&String::from_utf8(script)?)
        }
        Command::Crds { rollouts: false } => print(crds::ALL),
        Command::Crds { rollouts: true } => print(&[crds::ROLLOUTS, crds::ROLLOUT_POLICY].join("---\n")),
        Command::Openapi => print(&api::openapi::to_json()?),
    }
}
