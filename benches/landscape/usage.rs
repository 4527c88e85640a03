//! What a process has used, as Linux counts it.

use std::{fs, time::Duration};

use nix::{time::clock_getcpuclockid, unistd::Pid};

/// A process, by its id.
#[derive(Clone, Copy)]
pub struct Usage(pub u32);

impl Usage {
    /// User and system time. `/proc` has them only in ticks of 10 ms.
    pub fn cpu(self) -> Duration {
        let clock = clock_getcpuclockid(Pid::from_raw(self.0.cast_signed()));
        clock.and_then(nix::time::ClockId::now).unwrap().into()
    }

    /// The process and all below it.
    pub fn with_descendants(self) -> Vec<Self> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.0)).into_iter().flatten().flatten();
        let children: String = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok()).collect();
        let below = children.split_whitespace().flat_map(|id| Self(id.parse().unwrap()).with_descendants());
        below.chain([self]).collect()
    }

    /// The resident memory, less the program's code and other files.
    pub fn heap_mib(self) -> f64 {
        self.mib("RssAnon")
    }

    pub fn resident_mib(self) -> f64 {
        self.mib("VmRSS")
    }

    pub fn peak_mib(self) -> f64 {
        self.mib("VmHWM")
    }

    pub fn forget_peak(self) {
        fs::write(format!("/proc/{}/clear_refs", self.0), "5").unwrap();
    }

    fn mib(self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0)).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    }
}

/// The one below which this many of a hundred lie.
pub fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort();
    times[times.len() * percent / 100]
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
