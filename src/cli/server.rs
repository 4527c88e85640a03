//! The running process that `serve` and `dev` share: API, controllers and shutdown.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context as _, Result, bail};
use axum::{Router, serve::ListenerExt};
use http::HeaderValue;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use super::config::Config;
use crate::{
    api,
    controllers::{self, table::Entry},
    landscape::Landscape,
    metrics::Metrics,
    operations::{Context, Settings},
    tasks::Tasks,
};

/// How long calls that are under way may take after a signal.
const DRAIN_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
pub struct Listen {
    /// The address for REST and gRPC
    #[arg(long = "listen", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    address: String,
    /// An origin whose pages may call the REST API, such as https://dashboard.example.com; repeat for each
    #[arg(long = "cors-origin", value_name = "ORIGIN", value_parser = parse_origin)]
    cors_origins: Vec<HeaderValue>,
}

fn parse_origin(text: &str) -> Result<HeaderValue, &'static str> {
    let origin = reqwest::Url::parse(text).ok().filter(|url| url.path() == "/" && url.origin().is_tuple());
    let origin = origin.and_then(|url| url.origin().ascii_serialization().try_into().ok());
    origin.ok_or("it must be a scheme and a host, such as https://dashboard.example.com")
}

/// The controllers to run.
#[derive(Debug, Default)]
pub struct Selection {
    pub acting: Vec<&'static Entry>,
    pub shadows: Vec<&'static Entry>,
}

/// A port, with how it is to be served.
pub struct Bound {
    pub listener: TcpListener,
    cors_origins: Vec<HeaderValue>,
}

impl Listen {
    pub async fn bind(&self) -> Result<Bound> {
        let listener = TcpListener::bind(&self.address).await;
        let listener = listener
            .with_context(|| format!("cannot listen on {}; choose another HOST:PORT with --listen", self.address))?;
        Ok(Bound { listener, cors_origins: self.cors_origins.clone() })
    }
}

/// Runs `command`, whose tasks are told to stop on SIGINT or SIGTERM.
pub fn until_signalled<F: Future<Output = Result<()>>>(command: impl FnOnce(Tasks) -> F) -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(async {
        let tasks = Tasks::default();
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let (mut signals, tasks) = (signal(kind)?, tasks.clone());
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

pub struct Server {
    pub context: Arc<Context>,
    router: Router,
    tasks: Tasks,
}

impl Server {
    /// Starts the caches, and the controllers, which wait for theirs.
    pub fn start(
        landscape: Landscape,
        settings: Settings,
        controllers: &Selection,
        config: &Config,
        tasks: &Tasks,
    ) -> Result<Self> {
        let (context, metrics) = (Arc::new(Context::new(landscape, settings)), Arc::new(Metrics::default()));
        controllers::start(&controllers.acting, &config.concurrency, &context, &metrics, tasks);
        controllers::start(
            &controllers.shadows,
            &config.concurrency,
            &Arc::new(context.for_shadows()),
            &metrics,
            tasks,
        );
        let router = api::router(&context, &metrics, tasks)?;
        Ok(Self { context, router, tasks: tasks.clone() })
    }

    /// Serves until shutdown, and then lets the calls under way finish.
    pub async fn serve(self, Bound { listener, cors_origins }: Bound) -> Result<()> {
        let address: SocketAddr = listener.local_addr()?;
        if !address.ip().is_loopback() {
            tracing::warn!("callers' tokens cross the network in the clear; put a TLS proxy in front");
        }
        tracing::info!(address = address.to_string(), "listening");
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let router = if cors_origins.is_empty() { self.router } else { self.router.layer(api::cors(cors_origins)) };
        let serving = axum::serve(listener, router).with_graceful_shutdown(self.tasks.shutting_down());
        let drain_deadline = async {
            self.tasks.shutting_down().await;
            tokio::time::sleep(DRAIN_DEADLINE).await;
        };
        tokio::select! {
            served = serving => served?,
            () = drain_deadline => tracing::warn!("calls that were still open are cut off"),
        }
        tracing::info!("stopped");
        Ok(())
    }
}
