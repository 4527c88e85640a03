//! The differences from Gardener's manager that are meant. `docs/compatibility.md` gives the reason for each.

use std::sync::LazyLock;

use regex::Regex;

/// One kind of difference.
struct Known {
    /// Matches a whole [place](super::snapshot::Difference::place), such as `Shoot garden-dev/a /metadata/generation`.
    place: &'static str,
    /// Words of the row in the compatibility page that explains it.
    explained_by: &'static str,
}

const KNOWN: &[Known] = &[
    Known { place: r".* /metadata/annotations/espalier\.dev~1.*", explained_by: "Espalier's own annotations" },
    Known { place: r".* /status/(conditions|constraints)/[^/]+/message", explained_by: "The message of a condition" },
    // Only a shadow's report has these. It would renew the time together with the message.
    Known {
        place: r".* /status/(conditions|constraints)/\d+/lastUpdateTime",
        explained_by: "The message of a condition",
    },
    // A snapshot names the finalizer. A shadow's report has only the list.
    Known {
        place: r"(Secret|ConfigMap|WorkloadIdentity) garden/\S+ /metadata/finalizers(/gardener\.cloud~1reference-protection)?",
        explained_by: "An object in `garden` that a Seed, a ControllerDeployment or a Shoot names",
    },
    // Only for a Shoot of this name, since any other must get the same reconciles in both gardens.
    Known {
        place: r"Shoot \S+/refused /metadata/(generation|annotations/shoot\.gardener\.cloud~1tasks)",
        explained_by: "The new versions would be refused",
    },
    Known {
        place: r"Shoot \S+ /status/lastMaintenance/(description|failureReason)",
        explained_by: "The texts in `status.lastMaintenance`",
    },
    Known {
        place: r"Shoot garden/\S+-\d+ /metadata/annotations/(gardener\.cloud~1created-by|deletion\.gardener\.cloud~1confirmed-by)",
        explained_by: "Who has created a ManagedSeedSet's Shoot",
    },
    // Only the whole role. Its scenario checks that both gardens have it for as long as a member does.
    Known {
        place: r"ClusterRole gardener\.cloud:extension:project:\S+",
        explained_by: "The last member with an extension role",
    },
    Known {
        place: r"ControllerInstallation \S+ /metadata/generation",
        explained_by: "A ControllerInstallation's `seedRef.resourceVersion`",
    },
];

/// Whether a difference at this place is meant.
pub fn is_known(place: &str) -> bool {
    static PLACES: LazyLock<Regex> = LazyLock::new(|| {
        let places: Vec<&str> = KNOWN.iter().map(|known| known.place).collect();
        Regex::new(&format!("^(?:{})$", places.join("|"))).unwrap()
    });
    PLACES.is_match(place)
}

#[test]
fn the_compatibility_page_explains_each() {
    let page = include_str!("../../../../docs/compatibility.md").replace('\n', " ");
    let unexplained: Vec<_> = KNOWN.iter().map(|it| it.explained_by).filter(|words| !page.contains(words)).collect();
    assert!(unexplained.is_empty(), "{unexplained:#?}");
}
