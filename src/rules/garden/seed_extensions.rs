//! The condition that sums up a Seed's extensions.

use std::sync::Arc;

use crate::{
    resources::gardener::{
        Seed,
        conditions::{self, Status},
        installations::ControllerInstallation,
    },
    rules::conditions::{Finding, name_some},
};

/// The type of the condition.
pub const EXTENSIONS_READY: &str = "ExtensionsReady";

#[derive(Clone, Copy, Debug, strum::AsRefStr)]
enum Reason {
    AllExtensionsReady,
    NotAllExtensionsValid,
    NotAllExtensionsInstalled,
    NotAllExtensionsHealthy,
    SomeExtensionsProgressing,
}

/// The conditions that a gardenlet reports on an installation, in the order in which they come right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr, strum::VariantArray)]
enum Stage {
    Valid,
    Installed,
    Healthy,
    Progressing,
}

const STAGES: &[Stage] = <Stage as strum::VariantArray>::VARIANTS;

/// What the Seed's installations amount to. `None` is for a Seed that has never had one.
pub fn check(seed: &Seed, installations: &[Arc<ControllerInstallation>]) -> Option<Finding> {
    if installations.is_empty() && conditions::find(&seed.status.conditions, EXTENSIONS_READY).is_none() {
        return None;
    }
    for stage in STAGES {
        let problems: Vec<String> = installations.iter().filter_map(|it| stage.problem(it)).collect();
        if !problems.is_empty() {
            let message = format!("These installations are not ready: {}", name_some(&problems));
            return Some(Finding::new(EXTENSIONS_READY, Status::False, stage.reason_of_failure(), message));
        }
    }
    let message = "Every extension is installed and healthy.";
    Some(Finding::new(EXTENSIONS_READY, Status::True, Reason::AllExtensionsReady, message))
}

impl Stage {
    /// What keeps an installation from passing this stage.
    fn problem(self, installation: &ControllerInstallation) -> Option<String> {
        let reported = &installation.status.conditions;
        let good = if self == Self::Progressing { Status::False } else { Status::True };
        let is_incomplete = || STAGES.iter().any(|stage| conditions::find(reported, stage.as_ref()).is_none());
        let problem = match conditions::find(reported, self.as_ref()) {
            Some(condition) if condition.status != good => &condition.message,
            _ if self == Self::Installed && reported.is_empty() => "the gardenlet has not reported on it",
            _ if self == Self::Healthy && is_incomplete() => "the gardenlet's report is incomplete",
            _ => return None,
        };
        Some(format!("{} ({problem:.300})", installation.metadata.name))
    }

    fn reason_of_failure(self) -> Reason {
        match self {
            Self::Valid => Reason::NotAllExtensionsValid,
            Self::Installed => Reason::NotAllExtensionsInstalled,
            Self::Healthy => Reason::NotAllExtensionsHealthy,
            Self::Progressing => Reason::SomeExtensionsProgressing,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::view;

    #[test]
    fn the_earliest_stage_that_fails_gives_the_reason() {
        for (statuses, expected) in [
            (&["True", "True", "True", "False"][..], "AllExtensionsReady"),
            (&["True", "True", "True", "True"], "SomeExtensionsProgressing"),
            (&["True", "True", "Unknown", "True"], "NotAllExtensionsHealthy"),
            (&["True", "True", "True"], "NotAllExtensionsHealthy"),
            (&["True", "False", "False", "True"], "NotAllExtensionsInstalled"),
            (&[], "NotAllExtensionsInstalled"),
            (&["False", "False"], "NotAllExtensionsValid"),
        ] {
            let conditions: Value = STAGES
                .iter()
                .zip(statuses)
                .map(|(stage, status)| json!({"type": stage.as_ref(), "status": status}))
                .collect();
            let installation = Arc::new(view(json!({"status": {"conditions": conditions}})));
            assert_eq!(check(&Seed::default(), &[installation]).unwrap().reason, expected, "{statuses:?}");
        }
    }
}
