//! What everything else stands on: the Cluster, the namespace and the credentials in it.

use serde_json::{Value, json};

use super::steps::Job;
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::objects::Objects,
    resources::{
        Key, Kind, Object,
        extensions::ShootCluster,
        gardener::{
            Shoot,
            bindings::{Binding, CredentialsBinding, InternalSecret, SecretBinding},
        },
        json,
        kubernetes::{CONFIG_MAP, Namespace, Secret},
    },
    rules::shoot::{Halt, Stepped, blueprint::check_namespace, requests::CLOUD_CREDENTIALS, wait_for},
};

impl Job<'_> {
    pub async fn write_cluster(self) -> Result<()> {
        let spec = self.blueprint.cluster_spec();
        self.plane
            .ensure(&ShootCluster::KIND, self.plane.namespace, |live| json::with(live, "spec", spec.clone()))
            .await
            .map(drop)
    }

    /// Like [`Self::write_cluster`], if there is one.
    pub async fn refresh_cluster(self) -> Result<()> {
        let spec = json!({"spec": self.blueprint.cluster_spec()});
        let replace = |live: &Value| json::merge_diff(&json!({"spec": live.get("spec")}), &spec);
        self.plane.edit(&ShootCluster::KIND, self.plane.namespace, Part::Main, replace).await.map(drop)
    }

    pub async fn delete_cluster(self) -> Stepped {
        Ok(self.plane.delete(&ShootCluster::KIND, self.plane.namespace).await?)
    }

    pub async fn create_namespace(self) -> Stepped {
        self.blueprint.check_not_lost(self.own_namespace().await?.as_ref())?;
        let wanted = self.blueprint.namespace_object();
        self.plane.create(&Namespace::KIND, self.plane.namespace, &wanted).await?;
        let namespace = self.own_namespace().await?;
        wait_for(namespace.is_none_or(|it| json::is_deleting(&it)).then_some("it is still being deleted"))?;
        Ok(self.plane.apply(&Namespace::KIND, self.plane.namespace, &wanted).await.map(drop)?)
    }

    pub async fn delete_namespace(self) -> Stepped {
        if self.own_namespace().await?.is_none() {
            return Ok(());
        }
        self.plane.delete(&Namespace::KIND, self.plane.namespace).await?;
        wait_for(Some("Kubernetes is emptying it"))
    }

    pub async fn own_namespace(self) -> Result<Option<Value>> {
        let namespace = self.plane.get(&Namespace::KIND, self.plane.namespace).await?;
        check_namespace(&self.blueprint.shoot.view, namespace.as_ref()).map(|()| namespace)
    }

    pub async fn copy_credentials(self) -> Stepped {
        if self.own_namespace().await?.is_none_or(|namespace| json::is_deleting(&namespace)) {
            return Ok(());
        }
        let copied = self.copy_cloud_credentials().await;
        if !self.blueprint.flow.builds() {
            // The cloud may refuse the old ones. If there are no new ones, the extensions try those and report.
            return Ok(());
        }
        copied?;
        for resource in json::items(&self.blueprint.shoot.json, "/spec/resources") {
            let [kind, name] = ["kind", "name"].map(|field| json::text(resource, &format!("/resourceRef/{field}")));
            let kind = kind_among([Secret::KIND, CONFIG_MAP], kind, "spec.resources")?;
            self.copy(&kind, &Key::new(self.garden.namespace, name), self.plane, &format!("ref-{name}")).await?;
        }
        Ok(())
    }

    async fn copy_cloud_credentials(self) -> Stepped {
        if !self.blueprint.has_workers() {
            return Ok(());
        }
        let (kind, key) = match self.credentials_of::<CredentialsBinding>().await? {
            Some(credentials) => credentials,
            None => self.credentials_of::<SecretBinding>().await?.ok_or_else(|| {
                Halt::configuration("a Shoot with worker pools needs spec.credentialsBindingName".into())
            })?,
        };
        // Only Gardener's API server checks that a binding's author may read what it names.
        if key.namespace != self.garden.namespace && !self.garden.cluster.serves(&Shoot::KIND, "/binding").await? {
            return Err(Halt::configuration(format!(
                "its binding names {key}, and this garden cannot tell whether the project may use that; copy it into {}",
                self.garden.namespace
            )));
        }
        Ok(self.copy(&kind, &key, self.plane, CLOUD_CREDENTIALS).await?)
    }

    async fn credentials_of<B: Binding>(self) -> Stepped<Option<(Kind, Key)>> {
        let name = B::name_in(&self.blueprint.shoot.view);
        if name.is_empty() {
            return Ok(None);
        }
        let binding = self.garden.cluster.require::<B>(&Key::new(self.garden.namespace, name)).await?.view;
        let (kind, key) = binding.credentials();
        Ok(Some((kind_among([Secret::KIND, InternalSecret::KIND], kind, "its binding")?, key)))
    }

    /// Copies the data of an object in the garden. An InternalSecret becomes a Secret.
    pub async fn copy(self, kind: &Kind, source: &Key, to: Objects<'_>, name: &str) -> Result<()> {
        let source = self.garden.within(&source.namespace).require(kind, &source.name).await?;
        let with_data = |live: Value| {
            ["data", "binaryData"].into_iter().fold(live, |copy, field| match source.get(field) {
                None if copy.get(field).is_none() => copy,
                data => json::with(copy, field, json!(data)),
            })
        };
        let kind = if *kind == CONFIG_MAP { CONFIG_MAP } else { Secret::KIND };
        to.ensure(&kind, name, with_data).await.map(drop)
    }
}

fn kind_among(known: [Kind; 2], name: &str, place: &str) -> Stepped<Kind> {
    let problem =
        format!("{place} names a {name:.40}; Espalier can use only a {} or a {}", known[0].name, known[1].name);
    known.into_iter().find(|kind| kind.name == name).ok_or(Halt::configuration(problem))
}
