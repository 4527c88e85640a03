//! Spreads a pool's figures over its zones, as Gardener does.

use serde_json::Value;

/// One of `count` zones, from 0.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub index: u32,
    pub count: u32,
}

impl Share {
    /// The first zones get the remainder.
    pub fn of(self, total: u32) -> u32 {
        total / self.count + u32::from(self.index < total % self.count)
    }

    /// A percentage is weighted by this zone's part of `total`. `None` if `amount` is neither.
    pub fn of_count_or_percentage(self, amount: &Value, total: u32) -> Option<Value> {
        let Value::String(text) = amount else { return Some(self.of(amount.as_u64()?.try_into().ok()?).into()) };
        let percent: u32 = text.strip_suffix('%')?.parse().ok()?;
        if total.is_multiple_of(self.count) {
            return Some(amount.clone());
        }
        // In this order, so that it rounds as Gardener does.
        let ratio = 100.0 / (f64::from(total) / f64::from(self.count)) * f64::from(self.of(total));
        Some(format!("{}%", (ratio * f64::from(percent) / 100.0).ceil()).into())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_percentage_follows_the_zones_part() {
        let shares = [0, 1, 2].map(|index| Share { index, count: 3 }.of_count_or_percentage(&"75%".into(), 5).unwrap());
        assert_eq!(shares, ["90%", "90%", "45%"]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn shares_are_even_and_sum_to_the_whole(total in 0..10_000_u32, more in 0..10_u32, count in 1..12_u32) {
            let shares = |total| (0..count).map(|index| Share { index, count }.of(total)).collect::<Vec<_>>();
            let (least, most) = (shares(total), shares(total + more));
            prop_assert_eq!(least.iter().sum::<u32>(), total);
            prop_assert!(least.is_sorted_by(|a, b| a >= b) && least[0] - least[least.len() - 1] <= 1);
            prop_assert!(least.iter().zip(most).all(|(minimum, maximum)| *minimum <= maximum));
        }
    }
}
