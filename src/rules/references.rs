//! Which of a binding's references into other namespaces are followed.
//!
//! Gardener's API server admits a binding only if its author may read what it names. Where bindings are a CRD, nobody
//! checks that, so a member could name any Secret or Quota in the garden.

use crate::{
    error::{Refusal, Result},
    resources::{Key, gardener::bindings::Binding},
};

/// How far the bindings of one garden are trusted.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    /// Whether Gardener's API server has admitted them.
    pub is_admitted: bool,
    /// The namespaces that the operator has opened to every binding.
    pub shared_namespaces: Vec<String>,
}

impl Trust {
    /// Whether a binding in namespace `home` may use `target`.
    pub fn allows(&self, home: &str, target: &Key) -> bool {
        self.is_admitted || target.namespace == home || self.shared_namespaces.contains(&target.namespace)
    }

    /// Whether this binding may use `target`.
    pub fn follows<B: Binding>(&self, binding: &B, target: &Key) -> bool {
        self.allows(&binding.meta().namespace, target)
    }

    /// Those Quotas of a binding that it may use.
    pub fn quotas<B: Binding>(&self, binding: &B) -> Vec<Key> {
        binding.quotas().into_iter().filter(|quota| self.follows(binding, quota)).collect()
    }

    /// Refuses unless the binding may use all of `targets`. The refusal is the same whether they exist or not.
    pub fn check<B: Binding>(&self, binding: &B, targets: &[Key]) -> Result<()> {
        let Some(target) = targets.iter().find(|target| !self.follows(binding, target)) else { return Ok(()) };
        let meta = binding.meta();
        let problem = objection(&meta.namespace, target);
        Err(Refusal::ReferenceNotFollowed.because(format!("{} {} {problem}", B::KIND.name, meta.key())))
    }
}

/// Why a binding in namespace `home` may not use `target`, and the ways out. It completes "the binding ...".
pub fn objection(home: &str, target: &Key) -> String {
    format!(
        "names {:.63}/{:.253}, and this garden cannot tell whether the project may use that; copy it into {home}, or \
         have its namespace added to Espalier's controllers.sharedNamespaces",
        target.namespace, target.name
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_namespace_needs_gardeners_admission_or_the_operators_word() {
        for (is_admitted, namespace, is_allowed) in
            [(false, "home", true), (false, "shared", true), (false, "garden", false), (true, "garden", true)]
        {
            let trust = Trust { is_admitted, shared_namespaces: vec!["shared".into()] };
            assert_eq!(trust.allows("home", &Key::new(namespace, "a")), is_allowed, "{namespace}");
        }
    }
}
