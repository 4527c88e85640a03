//! A rollout's spec, checked and parsed.

use std::{fmt, time::Duration};

use crate::{
    error::{Error, Result},
    resources::{
        gardener::Operation,
        is_valid_name,
        rollout::{ClusterKind, RolloutSpec},
    },
    rules::{
        cron::parse_duration,
        fleet::{
            Member,
            filter::{Filter, FilterText},
            wanted_versions::WantedVersions,
        },
        policy::days,
        versions,
    },
};

const DEFAULT_WAVE_SIZES: [usize; 3] = [1, 5, 25];
const MAX_WAVE_SIZES: usize = 100;
const DEFAULT_SOAK: Duration = Duration::from_mins(5);
const DEFAULT_TIMEOUT: Duration = Duration::from_hours(2);
const MAX_DAYS: u32 = 30;
const MAX_NAME_BYTES: usize = 100;

/// What a rollout does to each cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Kubernetes(String),
    Image {
        name: String,
        version: String,
    },
    Operation(Operation),
    /// Moves Shoots away from a seed. Without a destination, the scheduling rule chooses one for each.
    Drain {
        from: String,
        to: Option<String>,
    },
}

/// What a rollout is to do, to which clusters, and how carefully.
#[derive(Clone, Debug)]
pub struct Order {
    pub change: Change,
    /// Selects by namespace, seed and labels.
    pub filter: Filter,
    pub kind: Option<ClusterKind>,
    pub from: Option<WantedVersions>,
    wave_sizes: Vec<usize>,
    pub soak: Duration,
    pub max_failures: usize,
    pub fail_after: Duration,
    pub timeout: Duration,
    pub ignores_windows: bool,
    pub includes_unhealthy: bool,
    /// The selection in words.
    pub selection: String,
}

impl Order {
    /// Reads a spec. Errors name its field, which a request has under the same name.
    pub fn parse(spec: &RolloutSpec) -> Result<Self> {
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        let labels =
            Filter::parse(FilterText { label_selector: &text(&spec.label_selector), ..FilterText::default() })?;
        let order = Self {
            change: change(spec)?,
            filter: Filter { namespace: text(&spec.namespace), seed: text(&spec.seed), ..labels },
            kind: spec.kind,
            from: WantedVersions::parse("from", &text(&spec.from))?,
            wave_sizes: wave_sizes(spec.wave_sizes.as_deref().unwrap_or_default())?,
            soak: duration("soak", spec.soak.as_deref())?.unwrap_or(DEFAULT_SOAK),
            max_failures: spec
                .max_failures
                .unwrap_or_default()
                .try_into()
                .map_err(|_| Error::invalid("maxFailures", "must not be negative"))?,
            fail_after: duration("failAfter", spec.fail_after.as_deref())?.unwrap_or_default(),
            timeout: duration("timeout", spec.timeout.as_deref())?.unwrap_or(DEFAULT_TIMEOUT),
            ignores_windows: spec.ignore_windows == Some(true),
            includes_unhealthy: spec.include_unhealthy == Some(true),
            selection: selection(spec)?,
        };
        if order.timeout.is_zero() {
            return Err(Error::invalid("timeout", "must be above zero"));
        }
        if order.kind == Some(ClusterKind::Cluster) && !order.may_select(ClusterKind::Cluster) {
            return Err(Error::invalid("kind", "KKP Clusters take only a kubernetesVersion, and have no namespace"));
        }
        Ok(order)
    }

    /// Whether clusters of this kind can be selected. The admission policy says the same.
    pub fn may_select(&self, kind: ClusterKind) -> bool {
        let fits_kkp = self.filter.namespace.is_empty() && matches!(self.change, Change::Kubernetes(_));
        self.kind.is_none_or(|only| only == kind) && (kind == ClusterKind::Shoot || fits_kkp)
    }

    /// Whether it is about this cluster, which has passed the filter already.
    pub fn selects(&self, member: &Member) -> bool {
        let mut pools = member.pools().iter();
        let runs_it = if let Change::Image { name, .. } = &self.change {
            pools.any(|pool| pool.machine.image.name == *name && self.starts_from(&pool.machine.image.version))
        } else {
            let kubelets = pools.filter_map(|pool| pool.kubernetes.version.as_deref());
            kubelets.chain([member.version()]).any(|version| self.starts_from(version))
        };
        self.may_select(member.kind()) && runs_it
    }

    /// The seed that it drains, if it is a drain.
    pub fn drained_seed(&self) -> Option<&str> {
        if let Change::Drain { from, .. } = &self.change { Some(from) } else { None }
    }

    /// Whether `from` includes this version.
    pub fn starts_from(&self, version: &str) -> bool {
        self.from.as_ref().is_none_or(|wanted| wanted.include(version))
    }

    /// How many clusters a wave has. The first has the number 1.
    pub fn size_of(&self, wave: usize) -> usize {
        self.wave_sizes.get(wave.saturating_sub(1)).or(self.wave_sizes.last()).copied().unwrap_or(1)
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kubernetes(version) => write!(f, "Kubernetes {version}"),
            Self::Image { name, version } => write!(f, "image {name} {version}"),
            Self::Operation(operation) => operation.fmt(f),
            Self::Drain { from, to: None } => write!(f, "drain {from}"),
            Self::Drain { from, to: Some(to) } => write!(f, "drain {from} to {to}"),
        }
    }
}

fn change(spec: &RolloutSpec) -> Result<Change> {
    if spec.drain == Some(true) || spec.to_seed.is_some() {
        return drain(spec);
    }
    match (&spec.kubernetes_version, &spec.image, &spec.image_version, spec.operation.as_deref()) {
        (Some(version), None, None, None) => {
            let whole = version.strip_prefix('v').unwrap_or(version);
            let is_whole = whole.len() <= MAX_NAME_BYTES && versions::Version::parse(whole).is_ok();
            let problem = || Error::invalid("kubernetesVersion", "must be a whole version, such as 1.34.3");
            is_whole.then(|| Change::Kubernetes(whole.to_owned())).ok_or_else(problem)
        }
        (None, Some(name), Some(version), None) => {
            if name.len() > MAX_NAME_BYTES {
                return Err(Error::invalid("image", format!("must have at most {MAX_NAME_BYTES} bytes")));
            }
            if version.len() > MAX_NAME_BYTES || versions::parse(version).is_none() {
                return Err(Error::invalid("imageVersion", "must be a version, such as 1877.3.0"));
            }
            Ok(Change::Image { name: name.clone(), version: version.clone() })
        }
        (None, None, None, Some(operation)) => match operation.parse() {
            Ok(operation @ (Operation::Maintain | Operation::Reconcile)) => Ok(Change::Operation(operation)),
            _ => Err(Error::invalid("operation", "must be maintain or reconcile")),
        },
        _ => Err(Error::invalid(
            "kubernetesVersion",
            "give exactly one change: kubernetesVersion, image with imageVersion, operation, or drain",
        )),
    }
}

fn drain(spec: &RolloutSpec) -> Result<Change> {
    let has_another_change = spec.kubernetes_version.is_some() || spec.image.is_some() || spec.operation.is_some();
    match &spec.seed {
        _ if spec.drain != Some(true) => Err(Error::invalid("toSeed", "needs drain")),
        _ if has_another_change => Err(Error::invalid("drain", "cannot go together with another change")),
        Some(_) if spec.to_seed == spec.seed => Err(Error::invalid("toSeed", "must be another seed")),
        Some(from) if is_valid_name(from) => Ok(Change::Drain { from: from.clone(), to: spec.to_seed.clone() }),
        _ => Err(Error::invalid("seed", "must name the seed to drain")),
    }
}

fn wave_sizes(given: &[i32]) -> Result<Vec<usize>> {
    let sizes: Option<Vec<usize>> =
        given.iter().map(|size| usize::try_from(*size).ok().filter(|size| *size > 0)).collect();
    match sizes {
        Some(sizes) if sizes.is_empty() => Ok(DEFAULT_WAVE_SIZES.into()),
        Some(sizes) if sizes.len() <= MAX_WAVE_SIZES => Ok(sizes),
        _ => Err(Error::invalid("waveSizes", format!("must be at most {MAX_WAVE_SIZES} numbers above zero"))),
    }
}

fn duration(field: &str, text: Option<&str>) -> Result<Option<Duration>> {
    let Some(text) = text else { return Ok(None) };
    let parsed = parse_duration(text).and_then(|span| Duration::try_from(span).ok());
    let problem =
        || Error::invalid(field, format!("must be a duration such as 90s, 30m or 2h, of at most {MAX_DAYS} days"));
    parsed.filter(|span| *span <= days(MAX_DAYS)).map(Some).ok_or_else(problem)
}

/// It fails for the whole fleet unless that was asked for, so that a forgotten selector changes nothing.
fn selection(spec: &RolloutSpec) -> Result<String> {
    let narrowings = [
        ("in namespace", &spec.namespace),
        ("on seed", &spec.seed),
        ("with labels", &spec.label_selector),
        ("that run", &spec.from),
    ];
    let given = narrowings.into_iter().filter_map(|(words, value)| Some((words, value.as_deref()?.trim())));
    let parts: Vec<String> =
        given.filter(|(_, value)| !value.is_empty()).map(|(words, value)| format!("{words} {value}")).collect();
    let subject = match spec.kind {
        Some(ClusterKind::Shoot) => "Shoots",
        Some(ClusterKind::Cluster) => "KKP Clusters",
        None => "clusters",
    };
    match parts.as_slice() {
        [] if spec.all == Some(true) => Ok(format!("all {subject}")),
        [] => Err(Error::invalid(
            "labelSelector",
            "is empty, as are namespace, seed and from; set all to select the whole fleet",
        )),
        _ => Ok(format!("{subject} {}", parts.join(" "))),
    }
}
