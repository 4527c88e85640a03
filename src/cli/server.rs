//! The running process that `serve` and `dev` share: API, controllers and shutdown.

use std::sync::Arc;

use anyhow::{Result, bail};
use axum::Router;
use tokio::signal::unix::{SignalKind, signal};

use super::listen::Bound;
use crate::{
    api,
    controllers::{Controllers, Selection},
    landscape::Connection,
    metrics::Metrics,
    operations::Context,
    tasks::Tasks,
};

/// Runs `command`, whose tasks are told to stop on SIGINT or SIGTERM.
pub fn until_signalled<F: Future<Output = Result<()>>>(command: impl FnOnce(Tasks) -> F) -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(async {
        let tasks = Tasks::default();
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let mut signals = signal(kind)?;
            let tasks = tasks.clone();
            tokio::spawn(async move {
                signals.recv().await;
                tasks.shut_down();
            });
        }
        command(tasks.clone()).await?;
        if let Some(cause) = tasks.failure() {
            bail!("{cause}");
        }
        Ok(())
    });
    // Dropping the runtime would wait for blocking work, such as a name lookup that hangs.
    runtime.shutdown_background();
    result
}

/// The API and the controllers of one process.
#[derive(Clone)]
pub struct Server {
    pub context: Arc<Context>,
    controllers: Arc<Controllers>,
    metrics: Arc<Metrics>,
    tasks: Tasks,
}

impl Server {
    /// Starts the garden's controllers, which wait for their caches.
    pub fn start(context: Context, selection: Selection, tasks: &Tasks) -> Self {
        let context = Arc::new(context);
        let metrics = Arc::new(Metrics::default());
        let controllers = Arc::new(Controllers::start(selection, &context, &metrics, tasks));
        Self { context, controllers, metrics, tasks: tasks.clone() }
    }

    /// Starts a seed's caches and controllers. They run until `tasks` stop.
    pub fn add_seed(&self, name: &str, seed: &Arc<Connection>, tasks: &Tasks) {
        let is_new_cluster = self.context.add_seed(name, seed);
        self.controllers.start_on_seed(name, seed, is_new_cluster, tasks);
    }

    /// Forgets a seed, and stops the `tasks` that it was added with.
    pub fn remove_seed(&self, name: &str, tasks: &Tasks) {
        self.context.landscape.remove_seed(name);
        tasks.shut_down();
    }

    /// Serves until shutdown. The seeds that were added so far count for readiness.
    pub async fn serve(self, Bound { listener, tls, cors_origins }: Bound) -> Result<()> {
        let Self { context, metrics, tasks, .. } = &self;
        let router: Router = api::router(context, metrics, tasks)?;
        let router = if cors_origins.is_empty() { router } else { router.layer(api::cors(cors_origins)) };
        tracing::info!(address = listener.local_addr()?.to_string(), tls = tls.is_some(), "listening");
        let resign = async {
            tasks.shutting_down().await;
            if let Some(election) = &context.election {
                election.resign().await;
            }
        };
        tokio::join!(api::transport::serve(listener, tls, router, &context.settings.limits, tasks), Box::pin(resign));
        tracing::info!("stopped");
        Ok(())
    }
}
