//! Spreads a pool's figures over its zones, as Gardener does.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

/// One zone's share of a pool.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// The zone's place in the pool's list, from 0.
    pub index: u32,
    /// How many zones the pool has.
    pub count: u32,
}

impl Share {
    /// This zone's part of `total`. The first zones get the remainder.
    pub fn part_of(self, total: u32) -> u32 {
        total / self.count + u32::from(self.index < total % self.count)
    }

    /// This zone's part of a rollout's bound, or `None` if that is neither a count nor a percentage.
    ///
    /// A percentage is weighted by this zone's part of `total`.
    pub fn part_of_bound(self, bound: &IntOrString, total: u32) -> Option<IntOrString> {
        let text = match bound {
            IntOrString::Int(count) => {
                let part = self.part_of(u32::try_from(*count).ok()?);
                return i32::try_from(part).ok().map(IntOrString::Int);
            }
            IntOrString::String(text) => text,
        };
        let percent: u32 = text.strip_suffix('%')?.parse().ok()?;
        if total.is_multiple_of(self.count) {
            return Some(bound.clone());
        }
        // In this order, so that it rounds as Gardener does.
        let ratio = 100.0 / (f64::from(total) / f64::from(self.count)) * f64::from(self.part_of(total));
        Some(IntOrString::String(format!("{}%", (ratio * f64::from(percent) / 100.0).ceil())))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_percentage_follows_the_zones_part() {
        let percent = |text: &str| IntOrString::String(text.into());
        let shares = [0, 1, 2].map(|index| Share { index, count: 3 }.part_of_bound(&percent("75%"), 5).unwrap());
        assert_eq!(shares, ["90%", "90%", "45%"].map(percent));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn shares_are_even_and_sum_to_the_whole(total in 0..10_000_u32, more in 0..10_u32, count in 1..12_u32) {
            let shares = |total| (0..count).map(|index| Share { index, count }.part_of(total)).collect::<Vec<_>>();
            let least = shares(total);
            let most = shares(total + more);
            prop_assert_eq!(least.iter().sum::<u32>(), total);
            prop_assert!(least.is_sorted_by(|a, b| a >= b) && least[0] - least[least.len() - 1] <= 1);
            prop_assert!(least.iter().zip(most).all(|(minimum, maximum)| *minimum <= maximum));
        }
    }
}
