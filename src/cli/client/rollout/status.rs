//! `espalier rollout status`.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Result, bail};
use tokio::time::{Instant, sleep};
use tonic::Code;

use super::report;
use crate::{
    api::proto::{GetRolloutRequest, Rollout},
    cli::client::{
        connection::ConnectionArgs,
        exit::{CommandError, is_unavailable},
        grpc::Client,
        output::{Output, warn},
        span::parse_span,
        text::{printable, when},
    },
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A rollout outlasts a restart of the server, so a wait bears with an outage of this length.
const LONGEST_OUTAGE: Duration = Duration::from_mins(5);

const SUCCEEDED: &str = "Succeeded";
/// The states from which a rollout does not go on by itself.
const STOPPED: [&str; 4] = [SUCCEEDED, "Halted", "Cancelled", "Paused"];

/// The arguments of `espalier rollout status`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The rollout, as NAME or rollout/NAME
    name: String,
    /// Show the progress until the rollout has succeeded. Exits with 1 if it is halted, paused or cancelled
    #[arg(long)]
    wait: bool,
    /// How long `--wait` waits at most [default: no limit]
    #[arg(long, value_name = "SPAN", requires = "wait", value_parser = parse_span)]
    timeout: Option<Duration>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// Shows a rollout as it is now, or with `--wait` as it is when it stops.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let request = GetRolloutRequest { name: args.name.trim_start_matches("rollout/").to_owned() };
    let rollout = if args.wait { wait(&client, &request, args.timeout).await? } else { client.call(&request).await? };
    let headline = report::headline(&rollout, &rollout.state, false);
    report::print(&rollout, args.output, &report::in_full(headline, &rollout))?;
    if args.wait && rollout.state != SUCCEEDED {
        bail!("the rollout is {}", printable(&with_message(&rollout.state.to_lowercase(), &rollout)));
    }
    Ok(())
}

async fn wait(client: &Client, request: &GetRolloutRequest, timeout: Option<Duration>) -> Result<Rollout> {
    let Some(timeout) = timeout else { return follow(client, request).await };
    let result = tokio::time::timeout(timeout, follow(client, request)).await;
    let late = format!("the rollout is not done after {timeout:?}, and goes on");
    result.map_err(|_| CommandError::new(Code::DeadlineExceeded, late))?
}

/// Shows the rollout's progress and its warnings on standard error, and returns it once it has stopped.
async fn follow(client: &Client, request: &GetRolloutRequest) -> Result<Rollout> {
    let mut rollout = client.call(request).await?;
    let mut shown = String::new();
    let mut known_warnings = BTreeSet::new();
    while !STOPPED.contains(&rollout.state.as_str()) {
        let line = progress_line(&rollout);
        if line != shown {
            eprintln!("{line}");
            shown = line;
        }
        for warning in &rollout.warnings {
            if known_warnings.insert(warning.clone()) {
                warn(warning);
            }
        }
        rollout = poll(client, request).await?;
    }
    Ok(rollout)
}

/// Gets the rollout again after a pause, and keeps asking through an outage.
async fn poll(client: &Client, request: &GetRolloutRequest) -> Result<Rollout> {
    let started = Instant::now();
    let mut has_warned = false;
    loop {
        sleep(POLL_INTERVAL).await;
        let error = match client.call(request).await {
            Err(error) if is_unavailable(&error) && started.elapsed() < LONGEST_OUTAGE => error,
            answer => return answer,
        };
        if !has_warned {
            warn(&format!("cannot get the rollout, and will ask again: {error}"));
            has_warned = true;
        }
    }
}

fn progress_line(rollout: &Rollout) -> String {
    let progress = format!("{}, wave {} ({})", rollout.state, report::wave(rollout), report::counts(rollout));
    printable(&with_message(&progress, rollout))
}

fn with_message(text: &str, rollout: &Rollout) -> String {
    format!("{text}{}{}", when(!rollout.message.is_empty(), ": "), rollout.message)
}
