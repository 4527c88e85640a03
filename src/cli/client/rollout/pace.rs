//! The flags that say how fast a rollout goes, and when it halts.

use crate::api::proto::CreateRolloutRequest;

// As a doc comment, this could replace a command's description.
#[derive(Debug, clap::Args)]
pub struct Pace {
    /// How many clusters each wave has. The first is the canary, and the last size repeats [default: 1,5,25]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    wave_sizes: Vec<i32>,
    /// For how long a wave's clusters must need no attention before the next wave begins [default: 5m]
    #[arg(long, value_name = "SPAN")]
    soak: Option<String>,
    /// How many clusters may fail before the rollout halts. A failed canary halts it in any case
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    max_failures: i32,
    /// For how long a cluster may be failing or stuck before it counts as failed [default: 0s]
    #[arg(long, value_name = "SPAN")]
    fail_after: Option<String>,
    /// How long one cluster may take to carry out the change and need no attention [default: 2h]
    #[arg(long, value_name = "SPAN")]
    timeout: Option<String>,
    /// Change clusters outside their maintenance windows too
    #[arg(long)]
    ignore_windows: bool,
}

impl Pace {
    /// A request that has these settings and no others.
    pub fn into_request(self) -> CreateRolloutRequest {
        CreateRolloutRequest {
            wave_sizes: self.wave_sizes,
            soak: self.soak.unwrap_or_default(),
            max_failures: self.max_failures,
            fail_after: self.fail_after.unwrap_or_default(),
            timeout: self.timeout.unwrap_or_default(),
            ignore_windows: self.ignore_windows,
            ..CreateRolloutRequest::default()
        }
    }
}
