//! What one step has read and done so far in one pass.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
};

use serde_json::Value;

use super::{
    action::{Action, Effect, Intent, Material},
    next::{Next, Progress},
    query::{Answer, Query, Selection, Site, Target},
};
use crate::{
    error::Result,
    resources::{Key, json},
    rules::apply::LiveObjects,
};

/// A [`Target`] in a form that sorts. No cluster has two kinds of one name that a flow works on.
type TargetId = (Site, String, Key);

fn id(target: &Target) -> TargetId {
    (target.site, target.kind.name.to_string(), target.key.clone())
}

/// All that a step knows of the clusters. A failure is kept too, so that the step decides what it means.
///
/// It has no `Debug`, because objects may be secret.
#[derive(Default)]
pub struct Observed {
    objects: BTreeMap<TargetId, Result<Option<Value>>>,
    lists: Vec<List>,
    components: BTreeMap<TargetId, Result<LiveObjects>>,
    is_gardener_api_server: Option<Result<bool>>,
    addresses: BTreeMap<String, Result<BTreeSet<IpAddr>>>,
    done: BTreeMap<(TargetId, Intent), Result<Material>>,
}

struct List {
    target: Target,
    selection: Selection,
    items: Result<Vec<Value>>,
}

impl Observed {
    /// Notes the answer to a query.
    pub fn note_answer(&mut self, query: Query, answer: Result<Answer>) {
        let objects = |answer| if let Answer::Objects(objects) = answer { objects } else { Vec::new() };
        match query {
            Query::Object(target) => {
                self.objects.insert(id(&target), answer.map(|answer| objects(answer).pop()));
            }
            Query::List(target, selection) => {
                let items = answer.map(objects);
                // What is decided from a listed object is then written against that very version of it.
                for item in items.iter().flatten() {
                    let listed = Target { key: json::key(item), ..target.clone() };
                    self.objects.insert(id(&listed), Ok(Some(item.clone())));
                }
                self.lists.push(List { target, selection, items });
            }
            Query::Component(target, _) => {
                let live = answer.map(|answer| match answer {
                    Answer::Component(live) => live,
                    _ => LiveObjects::new(&target.key.namespace),
                });
                self.components.insert(id(&target), live);
            }
            Query::Addresses(host) => {
                let addresses = |answer| if let Answer::Addresses(found) = answer { found } else { BTreeSet::new() };
                self.addresses.insert(host, answer.map(addresses));
            }
            Query::IsGardenerApiServer => {
                self.is_gardener_api_server = Some(answer.map(|it| matches!(it, Answer::IsGardenerApiServer(true))));
            }
        }
    }

    /// Notes what has come of an action, and forgets what that has made obsolete.
    pub fn note_effect(&mut self, action: &Action, effect: Result<Effect>) {
        let target = id(&action.target);
        let outcome = match effect {
            Err(error) => Err(error),
            Ok(Effect::Generated(material)) => Ok(material),
            Ok(Effect::Applied(live)) => {
                self.components.insert(target.clone(), Ok(live));
                Ok(Material::default())
            }
            Ok(Effect::Stored(object)) => {
                self.forget(&action.target);
                self.objects.insert(target.clone(), Ok(object));
                Ok(Material::default())
            }
            Ok(Effect::Changed) => {
                self.forget(&action.target);
                Ok(Material::default())
            }
            Ok(Effect::Outdated) => return self.forget(&action.target),
        };
        self.done.insert((target, action.intent), outcome);
    }

    fn forget(&mut self, target: &Target) {
        self.objects.remove(&id(target));
        self.lists.retain(|list| list.target.site != target.site || list.target.kind != target.kind);
    }

    /// Whether Shoots are served by Gardener's own API server, with its admission, and not as a CRD.
    pub fn is_gardener_api_server(&self) -> Progress<bool> {
        known(self.is_gardener_api_server.as_ref(), || Query::IsGardenerApiServer).copied()
    }

    /// The addresses that a host's name leads to.
    pub fn addresses(&self, host: &str) -> Progress<&BTreeSet<IpAddr>> {
        known(self.addresses.get(host), || Query::Addresses(host.to_owned()))
    }

    /// One object, or the plan to read it.
    pub(super) fn object(&self, target: &Target) -> Progress<Option<&Value>> {
        known(self.objects.get(&id(target)), || Query::Object(target.clone())).map(Option::as_ref)
    }

    /// The objects of a list, or the plan to read them.
    pub(super) fn list(&self, target: Target, selection: Selection) -> Progress<&[Value]> {
        let list = self.lists.iter().find(|list| list.target == target && list.selection == selection);
        known(list.map(|list| &list.items), || Query::List(target, selection)).map(Vec::as_slice)
    }

    /// The objects of a component, or the plan to read them by `query`.
    pub(super) fn component(&self, target: &Target, query: Query) -> Progress<&LiveObjects> {
        known(self.components.get(&id(target)), || query)
    }

    /// Plans an action, unless this pass has carried it out. Then it gives the result.
    pub(super) fn once(&self, action: Action) -> Progress<&Material> {
        match self.done.get(&(id(&action.target), action.intent)) {
            Some(outcome) => outcome.as_ref().map_err(|error| error.clone().into()),
            None => Err(Next::Act(vec![action])),
        }
    }
}

fn known<T>(observation: Option<&Result<T>>, query: impl FnOnce() -> Query) -> Progress<&T> {
    match observation {
        Some(result) => result.as_ref().map_err(|error| error.clone().into()),
        None => Err(Next::Observe(vec![query()])),
    }
}
