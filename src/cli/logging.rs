//! Structured logs, on standard error.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result};
use tracing_subscriber::{EnvFilter, Layer, filter::filter_fn, fmt, layer::SubscriberExt, util::SubscriberInitExt};

/// The form of a log line.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

/// Starts logging, at `default_level` unless `RUST_LOG` sets one.
pub fn init(format: LogFormat, default_level: &str) -> Result<()> {
    let levels = std::env::var("RUST_LOG").unwrap_or_else(|_| default_level.to_owned());
    let levels = EnvFilter::try_new(levels).context("cannot parse RUST_LOG")?;
    // kube logs response bodies, which can hold secrets. Its errors reach our log in any case.
    let no_bodies = filter_fn(|metadata| !metadata.target().starts_with("kube"));
    let layer = fmt::layer().with_writer(io::stderr);
    let layer = match format {
        LogFormat::Text => {
            layer.with_ansi(io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()).boxed()
        }
        LogFormat::Json => layer.json().flatten_event(true).with_span_list(false).boxed(),
    };
    Ok(tracing_subscriber::registry().with(layer.with_filter(no_bodies)).with(levels).try_init()?)
}
