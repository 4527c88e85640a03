//! Finds the actuator for an extension object, and runs the handshake with it.

use futures::future::BoxFuture;

use super::pass::{Answer, ExtensionActuator, Pass};
use crate::{
    error::Result,
    landscape::Client,
    resources::{
        Kind, Parsed,
        full::extensions::{AnyExtension, ExtensionSpec},
        gardener::OperationType,
    },
    rules::extension::handshake::{self, Idle},
};

/// The actuators of one process, by the kind and the `spec.type` that each serves.
#[derive(Default)]
pub struct Registry<'a> {
    registrations: Vec<Registration<'a>>,
    ignores_operation_annotation: bool,
}

struct Registration<'a> {
    kind: Kind,
    /// `None` stands for every type that has no actuator of its own.
    r#type: Option<String>,
    actuator: Box<dyn ExtensionActuator + 'a>,
}

impl<'a> Registry<'a> {
    /// Lets `actuator` serve the objects of one kind and type.
    pub fn register(&mut self, kind: &Kind, r#type: &str, actuator: Box<dyn ExtensionActuator + 'a>) {
        self.registrations.push(Registration { kind: kind.clone(), r#type: Some(r#type.to_owned()), actuator });
    }

    /// Lets `actuator` serve the objects of one kind whose type has no actuator of its own.
    pub fn register_fallback(&mut self, kind: &Kind, actuator: Box<dyn ExtensionActuator + 'a>) {
        self.registrations.push(Registration { kind: kind.clone(), r#type: None, actuator });
    }

    /// Has [`Self::serve`] reconcile an object even if nobody has asked for that.
    pub fn ignore_operation_annotation(&mut self) {
        self.ignores_operation_annotation = true;
    }

    /// Makes one pass over an object that was just read through `client`, if an operation is due.
    pub fn serve<'s>(
        &'s self,
        client: Client<'s>,
        kind: &'s Kind,
        object: &'s Parsed<AnyExtension>,
    ) -> BoxFuture<'s, Result<Answer>> {
        Box::pin(async move {
            match self.assign(kind, object) {
                Ok((actuator, operation)) => Pass::new(client, kind, object, operation).run(actuator).await,
                Err(reason) => Ok(Answer::Idle(reason)),
            }
        })
    }

    /// The operation that is due, and the actuator that works on it.
    fn assign(
        &self,
        kind: &Kind,
        object: &Parsed<AnyExtension>,
    ) -> Result<(&dyn ExtensionActuator, OperationType), Idle> {
        let actuator = self.find(kind, &object.typed.spec).ok_or(Idle::NotOurs)?;
        if !self.ignores_operation_annotation && !handshake::is_due(&object.typed) {
            return Err(Idle::NotAsked);
        }
        let operation = handshake::next_operation(kind, &object.typed)?;
        if actuator.accepts(object) { Ok((actuator, operation)) } else { Err(Idle::Declined) }
    }

    fn find(&self, kind: &Kind, spec: &ExtensionSpec) -> Option<&dyn ExtensionActuator> {
        if !handshake::is_shoot_class(spec.class.as_deref().unwrap_or_default()) {
            return None;
        }
        let registered_for = |r#type: Option<&str>| {
            self.registrations.iter().find(|it| it.kind == *kind && it.r#type.as_deref() == r#type)
        };
        let registration = registered_for(Some(&spec.r#type)).or_else(|| registered_for(None))?;
        Some(&*registration.actuator)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        resources::{
            FromJson,
            full::{
                Resource,
                extensions::{DNSRecord, Infrastructure, Network},
            },
        },
        rules::extension::{Failure, Progress},
    };

    struct Named(&'static str);

    impl ExtensionActuator for Named {
        fn act<'a>(&'a self, _: &'a Pass<'a>) -> BoxFuture<'a, Result<Progress, Failure>> {
            Box::pin(async { Ok(Progress::Done) })
        }

        fn success_description(&self) -> &'static str {
            self.0
        }
    }

    #[test]
    fn each_kind_and_type_goes_to_its_own_actuator() {
        let mut registry = Registry::default();
        registry.register_fallback(&DNSRecord::KIND, Box::new(Named("any DNS")));
        registry.register(&DNSRecord::KIND, "a", Box::new(Named("DNS a")));
        registry.register(&Network::KIND, "a", Box::new(Named("network a")));
        registry.register(&Network::KIND, "b", Box::new(Named("network b")));
        for (kind, r#type, class, expected) in [
            (Network::KIND, "a", None, Ok("network a")),
            (Network::KIND, "b", Some("shoot"), Ok("network b")),
            (DNSRecord::KIND, "a", None, Ok("DNS a")),
            (DNSRecord::KIND, "b", None, Ok("any DNS")),
            (Network::KIND, "c", None, Err(Idle::NotOurs)),
            (Network::KIND, "a", Some("garden"), Err(Idle::NotOurs)),
            (Infrastructure::KIND, "a", None, Err(Idle::NotOurs)),
        ] {
            let object = Parsed::from_json(&kind, json!({"spec": {"type": r#type, "class": class}})).unwrap();
            let assigned = registry.assign(&kind, &object).map(|(actuator, _)| actuator.success_description());
            assert_eq!(assigned, expected, "{} {type}", kind.name);
        }
    }
}
