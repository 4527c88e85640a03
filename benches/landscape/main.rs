//! Generates a landscape, and measures Espalier's garden controllers and API on it, beside Gardener's if that is given.
//!
//! `cargo bench --bench landscape -- --help` lists the options. `docs/performance.md` has the method. It needs Linux.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]
#![allow(clippy::cast_precision_loss, reason = "counts and sizes are far below 2^52")]

mod api_load;
mod audit;
mod changes;
mod churn;
mod compared;
mod objects;
mod relay;
mod rig;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/integration/support/mod.rs"]
mod support;
mod table;
mod usage;

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::Parser;

use self::{objects::Size, rig::Rig};

#[derive(Parser)]
struct Options {
    #[command(flatten)]
    size: Size,
    /// Serve Gardener's kinds from this program, and not from CRDs
    #[arg(long, value_name = "PATH")]
    gardener_apiserver: Option<PathBuf>,
    /// Measure this program too
    #[arg(long, value_name = "PATH", requires = "gardener_apiserver")]
    gardener_controller_manager: Option<PathBuf>,
    /// How often to measure the restart, the rest, `maintain`, the outage and the list
    #[arg(long, default_value = "1")]
    runs: NonZeroUsize,
    /// What to measure after that
    #[arg(long, value_delimiter = ',', default_value = "idle-watches,reads,relist,changes,watches,hibernation")]
    also: Vec<Part>,
    /// For `churn`
    #[arg(long, default_value_t = 20)]
    minutes: u64,
    /// Keep the landscape there, and use it again if it is there
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Nothing,
    IdleWatches,
    Reads,
    Relist,
    Changes,
    Watches,
    Hibernation,
    Churn,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (options, scratch) = (Options::parse(), support::scratch_dir());
    let dir = std::path::absolute(options.dir.as_deref().unwrap_or(scratch.path())).unwrap();
    let rig = Rig::start(dir, options.gardener_apiserver.as_deref()).await;
    objects::create(&rig, options.size).await;
    tokio::select! {
        () = Box::pin(measure(&rig, options.size, &options)) => {}
        () = objects::renew_leases(&rig.kube, options.size) => {}
    }
}

async fn measure(rig: &Rig, size: Size, options: &Options) {
    let (mut gardener, mut espalier) = (Vec::new(), Vec::new());
    let server = loop {
        if let Some(program) = &options.gardener_controller_manager {
            gardener.push(Box::pin(compared::gardener(rig, size, program)).await);
        }
        let (figures, server) = Box::pin(compared::espalier(rig, size, options.gardener_apiserver.is_some())).await;
        espalier.push(figures);
        if espalier.len() == options.runs.get() {
            break server;
        }
        compared::stop(&server.process).await;
    };
    println!("{} Shoots, {} seeds, {} projects\n", size.shoots, size.seeds, size.projects());
    table::print(&gardener, &espalier);

    println!("\n| Espalier alone | Measured |\n|---|---|");
    for part in &options.also {
        match part {
            Part::Nothing => {}
            Part::IdleWatches => api_load::idle_watches(rig, &server).await,
            Part::Reads => api_load::reads(&server, size).await,
            Part::Relist => changes::relist(rig, &server).await,
            Part::Changes => changes::costs(rig, &server, size).await,
            Part::Watches => api_load::watches(rig, &server, size).await,
            Part::Hibernation => changes::hibernation(rig, &server, size).await,
            Part::Churn => churn::run(rig, &server, size, Duration::from_mins(options.minutes)).await,
        }
    }
}
