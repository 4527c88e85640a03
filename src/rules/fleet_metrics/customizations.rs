//! The exporter's counts over all Shoots: of their operations, and of the features that they use.

use std::collections::BTreeMap;

use super::{
    exposition::{Description, Family, gauge},
    shoots::ShootFacts,
    values,
};
use crate::resources::gardener::{
    Shoot,
    kubernetes::{Program, Setting},
    shoot::Pool,
};

/// The counts whose names start so are all repeated in one family of that name.
const CUSTOM: &str = "garden_shoots_custom";
const LABELS_OF_CUSTOM: &[&str] = &["customization", "extension", "featuregate", "admissionplugin", "mode"];

/// Counts the Shoots that use one feature.
struct Count {
    name: &'static str,
    help: &'static str,
    by: By,
}

enum By {
    Flag(fn(&Shoot) -> bool),
    /// There is one count for each value of this label.
    Label(&'static [&'static str; 1], for<'a> fn(&'a Shoot) -> Vec<&'a str>),
}

const fn flag(name: &'static str, help: &'static str, is_used: fn(&Shoot) -> bool) -> Count {
    Count { name, help, by: By::Flag(is_used) }
}

static COUNTS: &[Count] = &[
    Count {
        name: "garden_shoots_custom_extensions_total",
        help: "Shoots that name an extension.",
        by: By::Label(&["extension"], |shoot| shoot.spec.extensions.iter().map(|it| it.r#type.as_str()).collect()),
    },
    Count {
        name: "garden_shoots_custom_apiserver_featuregates_total",
        help: "Shoots that turn on a feature gate of the API server.",
        by: By::Label(&["featuregate"], |shoot| gates(shoot, Program::ApiServer)),
    },
    Count {
        name: "garden_shoots_custom_kcm_featuregates_total",
        help: "Shoots that turn on a feature gate of the controller manager.",
        by: By::Label(&["featuregate"], |shoot| gates(shoot, Program::ControllerManager)),
    },
    Count {
        name: "garden_shoots_custom_scheduler_featuregates_total",
        help: "Shoots that turn on a feature gate of the scheduler.",
        by: By::Label(&["featuregate"], |shoot| gates(shoot, Program::Scheduler)),
    },
    Count {
        name: "garden_shoots_custom_apiserver_admissionplugins_total",
        help: "Shoots that name an admission plugin.",
        by: By::Label(&["admissionplugin"], admission_plugins),
    },
    Count {
        name: "garden_shoots_custom_proxy_mode_total",
        help: "Shoots by the mode of kube-proxy.",
        by: By::Label(&["mode"], |shoot| vec![shoot.spec.kubernetes.options.proxy_mode.into()]),
    },
    flag("garden_shoots_custom_apiserver_auditpolicy_total", "Shoots with an audit policy.", |shoot| {
        shoot.spec.kubernetes.options.has_audit_policy
    }),
    flag("garden_shoots_custom_apiserver_oidcconfig_total", "Shoots with structured authentication.", |shoot| {
        shoot.spec.kubernetes.options.has_structured_authentication
    }),
    flag("garden_shoots_custom_kcm_nodecidrmasksize_total", "Shoots that set the size of each node's CIDR.", |shoot| {
        shoot.spec.kubernetes.options.has_node_cidr_mask_size
    }),
    flag(
        "garden_shoots_custom_kcm_horizontalpodautoscale_total",
        "Shoots that configure the horizontal Pod autoscaler.",
        |shoot| shoot.spec.kubernetes.options.has_pod_autoscaler_config,
    ),
    flag("garden_shoots_custom_kubelet_podpidlimit_total", "Shoots that limit the processes of a Pod.", |shoot| {
        shoot.spec.kubernetes.options.has_pod_pid_limit
    }),
    flag("garden_shoots_custom_worker_multiplepools_total", "Shoots with several pools.", |shoot| {
        shoot.spec.provider.workers.len() > 1
    }),
    flag("garden_shoots_custom_worker_multizones_total", "Shoots with a pool in several zones.", |shoot| {
        has_pool(shoot, |pool| pool.zones.iter().count() > 1)
    }),
    flag("garden_shoots_custom_worker_taints_total", "Shoots with a pool that has taints.", |shoot| {
        has_pool(shoot, |pool| pool.taints.0 > 0)
    }),
    flag("garden_shoots_custom_worker_labels_total", "Shoots with a pool that has labels.", |shoot| {
        has_pool(shoot, |pool| pool.labels.0 > 0)
    }),
    flag("garden_shoots_custom_worker_annotations_total", "Shoots with a pool that has annotations.", |shoot| {
        has_pool(shoot, |pool| pool.annotations.0 > 0)
    }),
    flag("garden_shoots_custom_network_customdomain_total", "Shoots with a DNS provider of their own.", |shoot| {
        !shoot.spec.dns.providers.is_empty()
    }),
    flag("garden_shoots_custom_addon_nginxingress_total", "Shoots with the add-on nginx-ingress.", |shoot| {
        shoot.spec.addons.nginx_ingress.enabled
    }),
    flag("garden_shoots_custom_addon_kubedashboard_total", "Shoots with the add-on Kubernetes Dashboard.", |shoot| {
        shoot.spec.addons.kubernetes_dashboard.enabled
    }),
    flag("garden_shoots_hibernation_enabled_total", "Shoots that should be hibernated now.", |shoot| {
        shoot.spec.hibernation.enabled
    }),
    flag("garden_shoots_hibernation_schedule_total", "Shoots with a hibernation schedule.", |shoot| {
        !shoot.spec.hibernation.schedules.is_empty()
    }),
    flag("garden_shoots_maintenance_window_total", "Shoots with a maintenance window.", |shoot| {
        !shoot.spec.maintenance.time_window.begin.is_empty()
    }),
    flag(
        "garden_shoots_maintenance_autoupdate_k8sversion_total",
        "Shoots that update Kubernetes automatically.",
        |shoot| shoot.spec.maintenance.updates_kubernetes(),
    ),
    flag(
        "garden_shoots_maintenance_autoupdate_imageversion_total",
        "Shoots that update their machine images automatically.",
        |shoot| !shoot.is_workerless() && shoot.spec.maintenance.updates_images(),
    ),
];

const OPERATIONS: Description = Description {
    name: "garden_shoot_operations_total",
    help: "Shoots by their last operation, without those that are seeds.",
    labels: &["operation", "state", "iaas", "seed", "version", "region"],
    is_counter: false,
};
const ALL_CUSTOM: Description = Description {
    name: CUSTOM,
    help: "Repeats each count whose name starts like this one.",
    labels: LABELS_OF_CUSTOM,
    is_counter: false,
};

/// Each family that [`write`] writes.
#[cfg(test)]
pub fn descriptions() -> impl Iterator<Item = Description> {
    COUNTS.iter().map(Count::description).chain([ALL_CUSTOM, OPERATIONS])
}

/// All counts over these Shoots.
pub fn write(shoots: &[ShootFacts]) -> String {
    let mut tallies: Vec<Tally> = COUNTS.iter().map(Count::empty_tally).collect();
    let mut operations = Tally::new();
    for facts in shoots {
        for (count, tally) in COUNTS.iter().zip(&mut tallies) {
            count.add(&facts.shoot, tally);
        }
        if let Some(labels) = operation_labels(facts) {
            *operations.entry(labels).or_default() += 1;
        }
    }

    let mut text = String::new();
    let mut all_custom = Tally::new();
    for (count, tally) in COUNTS.iter().zip(tallies) {
        all_custom.extend(tally.iter().filter_map(|(labels, number)| Some((count.custom_labels(labels)?, *number))));
        write_tally(count.description(), tally, &mut text);
    }
    write_tally(ALL_CUSTOM, all_custom, &mut text);
    write_tally(OPERATIONS, operations, &mut text);
    text
}

/// Numbers of Shoots by the values of a family's labels.
type Tally<'a> = BTreeMap<Vec<&'a str>, usize>;

impl Count {
    fn description(&self) -> Description {
        let labels: &[&str] = match self.by {
            By::Flag(_) => &[],
            By::Label(label, _) => label,
        };
        Description { name: self.name, help: self.help, labels, is_counter: false }
    }

    /// A count without a label has its sample even if that is 0.
    fn empty_tally<'a>(&self) -> Tally<'a> {
        matches!(self.by, By::Flag(_)).then(|| (Vec::new(), 0)).into_iter().collect()
    }

    fn add<'a>(&self, shoot: &'a Shoot, tally: &mut Tally<'a>) {
        match self.by {
            By::Flag(is_used) => *tally.entry(Vec::new()).or_default() += usize::from(is_used(shoot)),
            By::Label(_, values) => {
                for value in values(shoot) {
                    *tally.entry(vec![value]).or_default() += 1;
                }
            }
        }
    }

    /// The labels under which [`ALL_CUSTOM`] repeats one of its samples, if it does.
    fn custom_labels<'a>(&self, values: &[&'a str]) -> Option<Vec<&'a str>> {
        let customization = self.name.strip_prefix(CUSTOM)?.strip_prefix('_')?;
        let own = self.description().labels.first().zip(values.first());
        let value_of = |label: &&str| own.filter(|(own_label, _)| *own_label == label).map_or("", |(_, value)| *value);
        Some([customization].into_iter().chain(LABELS_OF_CUSTOM.iter().skip(1).map(value_of)).collect())
    }
}

fn write_tally(description: Description, tally: Tally<'_>, text: &mut String) {
    let Description { name, help, labels, .. } = description;
    let family: Family<(Vec<&str>, usize)> =
        gauge(name, help, labels, |(labels, number), samples| samples.add(labels, values::count(*number)));
    text.push_str(&description.header());
    family.write_rows(&Vec::from_iter(tally), text);
}

fn operation_labels(facts: &ShootFacts) -> Option<Vec<&str>> {
    let Shoot { spec, status, .. } = &*facts.shoot;
    let last = status.last_operation.filter(|_| !facts.is_seed)?;
    let version = spec.kubernetes.version.as_deref().unwrap_or_default();
    Some(vec![last.r#type.into(), last.state.into(), &spec.provider.r#type, &spec.seed_name, version, &spec.region])
}

fn gates(shoot: &Shoot, wanted: Program) -> Vec<&str> {
    let names = shoot.spec.kubernetes.settings.iter().filter_map(|setting| match setting {
        Setting::FeatureGate { name, is_on: true, program } if *program == wanted => Some(name.as_str()),
        _ => None,
    });
    names.collect()
}

fn admission_plugins(shoot: &Shoot) -> Vec<&str> {
    let names = shoot.spec.kubernetes.settings.iter().filter_map(|setting| match setting {
        Setting::AdmissionPlugin(name) => Some(name.as_str()),
        _ => None,
    });
    names.collect()
}

fn has_pool(shoot: &Shoot, fits: fn(&Pool) -> bool) -> bool {
    shoot.spec.provider.workers.iter().any(fits)
}
