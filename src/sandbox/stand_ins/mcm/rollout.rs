//! The arithmetic of a rolling update.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::resources::full::machines::MachineDeploymentSpec;

/// The bounds of a rollout, in machines.
#[derive(Clone, Copy, Debug)]
pub struct Rollout {
    pub wanted: i32,
    /// How many more than `wanted` there may be.
    surge: i32,
    /// How many fewer than `wanted` may be available.
    unavailable: i32,
}

impl Rollout {
    /// The bounds that a MachineDeployment sets. Its surge is rounded up, and what may be unavailable down.
    pub fn new(spec: &MachineDeploymentSpec) -> Self {
        let wanted = spec.replicas.max(0);
        let machines = |amount: Option<IntOrString>, rounding: i32| match amount? {
            IntOrString::Int(count) => (count >= 0).then_some(count),
            IntOrString::String(text) => {
                let percent: u16 = text.strip_suffix('%')?.parse().ok()?;
                Some(wanted.saturating_mul(percent.into()).saturating_add(rounding) / 100)
            }
        };
        let bounds = spec.strategy.rolling_update.clone().unwrap_or_default();
        let surge = machines(bounds.max_surge, 99).unwrap_or(1);
        let unavailable = machines(bounds.max_unavailable, 0).unwrap_or(0);
        // With neither, nothing could ever move.
        Self { wanted, surge, unavailable: unavailable.max(i32::from(surge == 0)) }
    }

    /// How many machines must be available at all times.
    pub fn minimum_available(self) -> i32 {
        self.wanted - self.unavailable
    }

    /// The next count of the current set, and how many old machines may go.
    ///
    /// The current set has the count `current`, of which `available` are, and the others together have `old`.
    pub fn step(self, current: i32, available: i32, old: i32) -> (i32, i32) {
        let room = self.wanted.saturating_add(self.surge).saturating_sub(old);
        let spare = old.saturating_add(available.min(current)).saturating_sub(self.minimum_available());
        (current.max(room).min(self.wanted), spare.max(0))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_rollout_ends_and_keeps_its_bounds(wanted in 0..20, surge in 0..4, unavailable in 0..4_i32) {
            let rollout = Rollout { wanted, surge, unavailable: unavailable.max(i32::from(surge == 0)) };
            let mut current = 0;
            let mut old = wanted;
            for _ in 0..=2 * wanted {
                let (next, spare) = rollout.step(current, current, old);
                prop_assert!(next + old <= wanted + surge);
                old -= spare.min(old);
                prop_assert!(current + old >= wanted - rollout.unavailable);
                current = next;
            }
            prop_assert_eq!((current, old), (wanted, 0));
        }
    }
}
