//! How the results of a Shoot's checks are combined, softened and written into its status.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    checks::{self, ExtensionReport},
    names::{
        API_SERVER_AVAILABLE, CA_VALIDITIES, CONDITIONS, CONTROL_PLANE_HEALTHY, CareReason, EVERY_NODE_READY,
        OBSERVABILITY_HEALTHY, REQUIRED_CONSTRAINTS, SYSTEM_COMPONENTS_HEALTHY,
    },
};
use crate::{
    error::{Error, Result},
    resources::{
        full::{
            self, Time,
            status::{Condition, LastOperation},
        },
        gardener::{
            OperationState, OperationType, Shoot,
            conditions::{READY_FOR_MIGRATION, ShootConditionType, Status},
        },
    },
    rules::{
        conditions::{self, Finding},
        policy::{CarePolicy, Threshold},
    },
};

/// The result of each check of a running Shoot. An error is a check that could not be made.
#[derive(Debug)]
pub struct Examination {
    pub api_server: Result<ClusterChecks, ApiServerFailure>,
    pub control_plane: Result<Finding>,
    pub expiring_authorities: Result<Option<Finding>>,
    pub extensions: Result<Vec<ExtensionReport>>,
}

/// The checks that need the Shoot's API server.
#[derive(Debug)]
pub struct ClusterChecks {
    pub nodes: Result<Finding>,
    /// A Shoot without nodes of ours has none.
    pub system_components: Option<Result<Finding>>,
    pub webhooks: Result<Vec<Finding>>,
}

/// Why a Shoot's API server was not reached.
#[derive(Debug)]
pub enum ApiServerFailure {
    /// Its address or our credentials could not be had from the seed.
    NoConnection(Error),
    /// It was asked, and this came of it.
    NoAnswer(String),
}

impl ApiServerFailure {
    fn finding(&self) -> Finding {
        let down = |reason, message| Finding::new(API_SERVER_AVAILABLE, Status::False, reason, message);
        match self {
            Self::NoConnection(Error::NotFound(detail)) => down(CareReason::APIServerDown, detail.to_string()),
            Self::NoConnection(other) => unknown(API_SERVER_AVAILABLE, other),
            // One reason for every way to fail, since each new reason would start the threshold again.
            Self::NoAnswer(cause) => down(CareReason::HealthzRequestFailed, format!("{cause:.500}")),
        }
    }
}

/// What one check of a Shoot has found. A type of ours that it lacks is removed.
#[derive(Clone, Debug, Default)]
pub struct Report {
    conditions: Vec<Finding>,
    constraints: Vec<Finding>,
}

impl Report {
    /// The report for a hibernated Shoot, in which all is true and says that it was not checked.
    ///
    /// Gardener's admission and dashboard rely on that.
    pub fn hibernated(shoot: &Shoot) -> Self {
        let unchecked = |reason| move |r#type| Finding::new(r#type, Status::True, reason, "The Shoot is hibernated.");
        let types = [API_SERVER_AVAILABLE, CONTROL_PLANE_HEALTHY].into_iter();
        let types = types.chain((!shoot.is_workerless()).then_some(EVERY_NODE_READY));
        Self {
            conditions: types.map(unchecked(CareReason::ConditionNotChecked)).collect(),
            constraints: REQUIRED_CONSTRAINTS.map(unchecked(CareReason::ConstraintNotChecked)).into(),
        }
    }

    /// The report for a running Shoot. Each condition is the worse of our own check and the extensions' reports.
    pub fn combining(shoot: &Shoot, examination: Examination, now: Timestamp) -> Self {
        let Examination { api_server, control_plane, expiring_authorities, extensions } = examination;
        let with_extensions = |r#type: &str, own: Option<Result<Finding>>| {
            let own = own.map(|own| own.unwrap_or_else(|error| unknown(r#type, &error)));
            let theirs = match &extensions {
                Ok(reports) => checks::extensions(r#type, reports, now),
                Err(error) => own.is_some().then(|| unknown(r#type, error)),
            };
            theirs.into_iter().chain(own).max_by_key(|finding| finding.status)
        };

        let mut report = Self::default();
        let (nodes, system_components) = match api_server {
            Ok(ClusterChecks { nodes, system_components, webhooks }) => {
                let reason = CareReason::HealthzRequestSucceeded;
                report.conditions.push(Finding::new(API_SERVER_AVAILABLE, Status::True, reason, "/healthz answers."));
                report.constraints = webhooks.unwrap_or_else(|it| REQUIRED_CONSTRAINTS.map(|c| unknown(c, &it)).into());
                (nodes, system_components)
            }
            Err(failure) => {
                let reason = CareReason::ConstraintNotChecked;
                let unchecked = |it| Finding::new(it, Status::Unknown, reason, "The API server does not answer.");
                report.conditions.push(failure.finding());
                report.constraints = REQUIRED_CONSTRAINTS.map(unchecked).into();
                let unchecked = || Err(Error::unavailable("the API server does not answer"));
                let had_them =
                    shoot.status.conditions.iter().any(|it| it.r#type == ShootConditionType::SystemComponentsHealthy);
                (unchecked(), had_them.then(unchecked))
            }
        };
        report.conditions.extend(with_extensions(CONTROL_PLANE_HEALTHY, Some(control_plane)));
        if !shoot.is_workerless() {
            report.conditions.extend(with_extensions(EVERY_NODE_READY, Some(nodes)));
        }
        report.conditions.extend(with_extensions(OBSERVABILITY_HEALTHY, None));
        report.conditions.extend(with_extensions(SYSTEM_COMPONENTS_HEALTHY, system_components));
        report.constraints.extend(expiring_authorities.unwrap_or_else(|error| Some(unknown(CA_VALIDITIES, &error))));
        report
    }

    /// Puts the findings into the status of `shoot`, whose view is `view`.
    pub fn write(&self, shoot: &mut full::gardener::Shoot, view: &Shoot, policy: &CarePolicy, now: Timestamp) {
        let last_operation = shoot.status.last_operation.clone().unwrap_or_default();
        let write = |list: &mut Vec<Condition>, findings: &[Finding], ours: &[&str]| {
            list.retain(|old| findings.iter().any(|new| new.r#type == old.r#type) || !ours.contains(&&*old.r#type));
            let soften = |finding: &Finding| {
                let old = list.iter().find(|old| old.r#type == finding.r#type).cloned().unwrap_or_default();
                let threshold = Threshold::find(&policy.condition_thresholds, &finding.r#type);
                let status = match finding.status {
                    Status::False if is_pardoned(view) => Status::Progressing,
                    Status::False => status_of_failure(&old, &finding.reason, threshold, &last_operation, now),
                    other => other,
                };
                Finding { status, ..finding.clone() }
            };
            let softened: Vec<Finding> = findings.iter().map(soften).collect();
            conditions::record(list, &softened, now);
        };
        let mut constraints = [&REQUIRED_CONSTRAINTS[..], &[CA_VALIDITIES]].concat();
        constraints.extend((!view.is_leaving_its_seed()).then_some(READY_FOR_MIGRATION));
        write(&mut shoot.status.conditions, &self.conditions, &CONDITIONS);
        write(&mut shoot.status.constraints, &self.constraints, &constraints);
    }
}

/// Whether a change of a Shoot makes an earlier check obsolete, and calls for a new one at once.
pub fn calls_for_check(old: &Shoot, new: &Shoot) -> bool {
    let stage = |shoot: &Shoot| shoot.status.last_operation.map(|last| (last.r#type, last.state));
    old.metadata.uid != new.metadata.uid
        || old.status.seed_name != new.status.seed_name
        || old.spec.hibernation.enabled != new.spec.hibernation.enabled
        || stage(old) != stage(new)
}

fn unknown(r#type: &str, error: &Error) -> Finding {
    let message = format!("It was not checked: {:.500}", error.to_string());
    Finding::new(r#type, Status::Unknown, CareReason::ConditionCheckError, message)
}

/// A failure is expected while a cluster is being built, taken apart or changed without an error.
fn is_pardoned(shoot: &Shoot) -> bool {
    shoot.status.last_operation.is_none_or(|last| {
        last.is_unfinished(OperationType::Create)
            || last.is_unfinished(OperationType::Delete)
            || (last.state == OperationState::Processing && shoot.status.last_errors.is_empty())
    })
}

/// A check that fails is only `Progressing` until it has failed for longer than its threshold.
fn status_of_failure(
    old: &Condition,
    reason: &str,
    threshold: Option<Duration>,
    last_operation: &LastOperation,
    now: Timestamp,
) -> Status {
    let Some(threshold) = threshold else { return Status::False };
    let is_recent =
        |time: Option<&Time>| time.is_some_and(|time| time.0.checked_add(threshold).ok().is_none_or(|end| now <= end));
    let has_just_succeeded =
        last_operation.state == OperationState::Succeeded && is_recent(last_operation.last_update_time.as_ref());
    let is_spared = match old.status {
        Some(Status::True) => true,
        Some(Status::Progressing) => has_just_succeeded || is_recent(old.last_transition_time.as_ref()),
        Some(Status::False) => has_just_succeeded || old.reason.as_deref().unwrap_or_default() != reason,
        Some(Status::Unknown) | None => false,
    };
    if is_spared { Status::Progressing } else { Status::False }
}

#[cfg(test)]
mod tests {
    use serde::de::DeserializeOwned;
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        resources::json::without_nulls,
        rules::policy::Span,
        testing::{text, vectors, view},
    };

    fn read<T: DeserializeOwned + Default>(value: &Value) -> T {
        serde_json::from_value::<Option<T>>(without_nulls(value.clone())).unwrap().unwrap_or_default()
    }

    #[test]
    fn vectors_pass() {
        let cases = vectors("care-thresholds");
        assert_eq!(cases.len(), 90);
        for case in cases {
            let input = &case["input"];
            let old: Condition = read(&input["condition"]);
            let now = text(input, "/now").parse().unwrap();
            let reason = text(input, "/reason");
            let threshold = input["thresholds"].get(&old.r#type);
            let threshold = threshold.map(|it| serde_json::from_value::<Span>(it.clone()).unwrap().0);
            let status = status_of_failure(&old, reason, threshold, &read(&input["lastOperation"]), now);
            let finding = Finding::new(&old.r#type, status, reason, text(input, "/message"));
            let mut written = vec![old];
            conditions::record(&mut written, &[Finding { codes: read(&input["codes"]), ..finding }], now);
            assert_eq!(written, [read(&case["expected"]["condition"])], "{}", case["name"]);
        }
    }

    #[test]
    fn a_failure_is_pardoned_during_an_operation_and_only_our_own_types_are_removed() {
        let failure = Finding::new(API_SERVER_AVAILABLE, Status::False, "Down", "");
        let report = Report { conditions: vec![failure], ..Report::default() };
        for (r#type, state, errors, expected) in [
            ("Create", "Error", 1, Status::Progressing),
            ("Reconcile", "Processing", 0, Status::Progressing),
            ("Reconcile", "Processing", 1, Status::False),
            ("Reconcile", "Succeeded", 0, Status::False),
        ] {
            let stored = json!({"status": {
                "lastOperation": {"type": r#type, "state": state}, "lastErrors": vec![json!({}); errors],
                "conditions": [{"type": "SystemComponentsHealthy", "status": "True"}, {"type": "Theirs"}],
            }});
            let mut shoot = read(&stored);
            report.write(&mut shoot, &view(stored), &CarePolicy::default(), Timestamp::UNIX_EPOCH);
            let list: Vec<_> = shoot.status.conditions.iter().map(|it| (it.r#type.as_str(), it.status)).collect();
            assert_eq!(list, [("Theirs", None), (API_SERVER_AVAILABLE, Some(expected))], "{type} {state}");
        }
    }

    #[test]
    fn what_could_not_be_checked_is_unknown_and_never_true() {
        let down = || Error::unavailable("down");
        let examination = Examination {
            api_server: Err(ApiServerFailure::NoConnection(down())),
            control_plane: Ok(Finding::new(CONTROL_PLANE_HEALTHY, Status::True, "Well", "")),
            expiring_authorities: Err(down()),
            extensions: Err(down()),
        };
        let shoot = view(json!({"spec": {"provider": {"workers": [{}]}}}));
        let report = Report::combining(&shoot, examination, Timestamp::UNIX_EPOCH);
        let statuses: Vec<_> = report.conditions.iter().chain(&report.constraints).map(|it| it.status).collect();
        assert_eq!(statuses, [Status::Unknown; 6]);
    }
}
