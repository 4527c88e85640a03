//! Simulates the loss of the seed `local-2`, as an annotation on its Seed asks.

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::Notify;

use crate::{
    cli::server::Server,
    controllers::{Selection, registry},
    error::Error,
    landscape::{Connection, Landscape, RequestLimits, writer::WritePolicy},
    operations::Context,
    resources::{Key, annotations::SIMULATED_OUTAGE_ANNOTATION, gardener::Seed},
    sandbox::{SECOND_SEED, SecondSeed},
    tasks::Tasks,
};

/// What is wrong with the seed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
enum Outage {
    #[default]
    None,
    /// All its processes are killed.
    Down,
    /// It runs, and so does its Espalier, but neither they nor the garden can reach each other.
    CutOff,
    /// It runs without an Espalier.
    Unattended,
}

/// The seed, and the Espalier that serves it.
struct Simulation {
    seed: SecondSeed,
    server: Server,
    has_controllers: bool,
    outage: Outage,
    /// The controllers that work on the seed, and their watches.
    attendance: Tasks,
    tasks: Tasks,
}

/// Adds the seed to `server`, and from then on keeps it as its annotation says.
pub async fn follow(seed: SecondSeed, server: &Server, has_controllers: bool, tasks: &Tasks) -> Result<()> {
    let mut simulation = Simulation {
        seed,
        server: server.clone(),
        has_controllers,
        outage: Outage::None,
        attendance: tasks.part(),
        tasks: tasks.clone(),
    };
    simulation.change_to(Outage::None).await?;
    tasks.spawn(format!("the outages of seed {SECOND_SEED}"), async move {
        if let Err(error) = Box::pin(simulation.run()).await {
            tracing::error!(error = format!("{error:#}"), "an outage cannot be simulated");
        }
    });
    Ok(())
}

impl Simulation {
    async fn run(mut self) -> Result<()> {
        let seeds = self.server.context.landscape.garden.cache::<Seed>();
        let changed = Arc::new(Notify::new());
        let notify = Arc::clone(&changed);
        seeds.on_update(move |_| notify.notify_one());
        loop {
            let seed = seeds.last_known().and_then(|all| all.get(&Key::cluster_scoped(SECOND_SEED))).ok().flatten();
            let asked = seed.as_ref().and_then(|seed| seed.metadata.annotation(SIMULATED_OUTAGE_ANNOTATION));
            match asked.map_or(Ok(Outage::None), str::parse) {
                Ok(outage) if outage == self.outage => {}
                Ok(outage) => self.change_to(outage).await?,
                Err(_) => tracing::warn!("{SIMULATED_OUTAGE_ANNOTATION} must be down, cut-off or unattended"),
            }
            changed.notified().await;
        }
    }

    async fn change_to(&mut self, outage: Outage) -> Result<()> {
        self.server.remove_seed(SECOND_SEED, &self.attendance);
        self.attendance = self.tasks.part();
        if outage == Outage::Down {
            self.seed.kill().await;
        } else if !self.seed.is_up() {
            self.seed.start(&self.tasks).await?;
        }
        let attendant = match outage {
            Outage::None => Some(self.server.clone()),
            Outage::CutOff if self.has_controllers => Some(self.server_without_a_garden()),
            _ => None,
        };
        if let Some(server) = attendant {
            server.add_seed(SECOND_SEED, &self.seed.connect(&self.attendance).await?, &self.attendance);
        }
        if std::mem::replace(&mut self.outage, outage) != outage {
            eprintln!("The simulated outage of seed {SECOND_SEED} is now: {outage}");
        }
        Ok(())
    }

    /// A second Espalier with the controller `shoot`, whose every request to the garden fails.
    fn server_without_a_garden(&self) -> Server {
        let cause = Error::unavailable("Simulated: the seed is cut off from the garden");
        let garden = Connection::without_kubeconfig(
            "the garden".into(),
            cause,
            RequestLimits::default(),
            self.attendance.clone(),
        );
        let context =
            Context::new(Landscape::new(garden, WritePolicy::default()), self.server.context.settings.clone(), None);
        let acting = registry::ENTRIES.iter().filter(|entry| entry.name() == "shoot").collect();
        Server::start(context, Selection { acting, ..Selection::default() }, &self.attendance)
    }
}
