//! The attention that any member of the fleet needs.

use jiff::Timestamp;

use super::attention::Judge;
use crate::{
    operations::{
        Context,
        kubermatic::{self, clusters},
    },
    rules::{
        attention::{self, Attention, Level, Reach, shoot::Surroundings},
        fleet::Member,
    },
};

/// Judges Shoots and KKP Clusters as of one moment.
pub struct FleetJudge<'a> {
    context: &'a Context,
    shoots: Judge,
    kkp_version: Option<String>,
}

/// Why a cluster needs attention.
pub struct Trouble {
    pub attention: Attention,
    /// Whether all that is known is that its seed has fallen silent.
    pub is_its_seeds: bool,
}

impl<'a> FleetJudge<'a> {
    /// A judge for the seeds that are connected now.
    pub fn new(context: &'a Context) -> Self {
        Self { context, shoots: Judge::new(&context.landscape), kkp_version: kubermatic::version(context).ok() }
    }

    /// The moment that it judges.
    pub fn now(&self) -> Timestamp {
        self.shoots.now
    }

    /// The version of the running KKP, if that is known.
    pub fn kkp_version(&self) -> Option<&str> {
        self.kkp_version.as_deref()
    }

    /// The attention that the cluster's row in a list shows.
    pub fn attention(&self, member: &Member) -> Attention {
        match member {
            Member::Shoot(shoot) => self.shoots.attention(shoot),
            Member::Cluster { seed, cluster } => {
                clusters::attention(self.context, seed, cluster, self.kkp_version(), self.now())
            }
        }
    }

    /// Like [`Self::attention`], but a Shoot on a seed that is not connected is judged by its gardenlet's reports.
    pub fn attention_by_reports(&self, member: &Member) -> Attention {
        self.by_reports(member, false)
    }

    /// Like [`Self::attention_by_reports`], for a cluster whose update may outlast its gardenlet's wait.
    pub fn attention_during_update(&self, member: &Member) -> Attention {
        self.by_reports(member, true)
    }

    fn by_reports(&self, member: &Member, expects_retries: bool) -> Attention {
        let Member::Shoot(shoot) = member else { return self.attention(member) };
        let around = self.shoots.surroundings(shoot);
        let is_reported = around.reach == Reach::NotConnected && !shoot.status.conditions.is_empty();
        let reach = if is_reported { Reach::Answering } else { around.reach };
        attention::shoot::judge(shoot, &Surroundings { reach, expects_retries, ..around }, self.now())
    }

    /// Like [`Self::attention`], but a silent seed stands for whatever follows from its silence.
    pub fn trouble(&self, member: &Member) -> Trouble {
        let (attention, silence) = match member {
            Member::Shoot(shoot) => {
                let around = self.shoots.surroundings(shoot);
                (attention::shoot::judge(shoot, &around, self.now()), attention::shoot::silence(shoot, &around))
            }
            Member::Cluster { seed, .. } => (self.attention(member), clusters::reach(self.context, seed).silence(seed)),
        };
        match silence {
            Some(silence) if attention.level != Level::Failing => Trouble { attention: silence, is_its_seeds: true },
            _ => Trouble { attention, is_its_seeds: false },
        }
    }
}
