//! Plays every extension but the Worker's, for the resources that controller `shoot` has made.

use std::{collections::BTreeMap, fs, path::PathBuf};

use futures::future::BoxFuture;
use k8s_openapi::{ByteString, api::core::v1::Secret, apimachinery::pkg::apis::meta::v1::OwnerReference};
use serde_json::json;

use super::{
    cloud::Cloud,
    files::{on_this_machine, write_atomically},
    provider_objects, user_data,
};
use crate::{
    error::{Error, Result},
    landscape::{Client, Filter, writer::Part},
    operations::extension::{Answer, ExtensionActuator, Pass, Registry},
    resources::{
        Key, Kind, Parsed, SIMULATED_LABEL,
        annotations::{SIMULATED_FAILURE_ANNOTATION, SIMULATED_STALL_ANNOTATION},
        full::{
            Resource, Typed,
            extensions::{
                AnyExtension, BackupEntry, CloudConfig, ControlPlane, DNSRecord, Infrastructure, OperatingSystemConfig,
                OperatingSystemConfigPurpose,
            },
        },
        gardener::OperationType,
    },
    rules::{
        extension::{Failure, Progress},
        shoot::{backups::SOURCE, extension::was_requested},
    },
};

/// Carries out what the objects of one extension kind ask for.
pub async fn answer(client: Client<'_>, kind: &Kind, cloud: &Cloud) -> Result<()> {
    let mut registry = Registry::default();
    registry.register_fallback(kind, Box::new(SimulatedExtension { cloud }));
    for object in client.list_of::<Parsed<AnyExtension>>(kind, Filter::None).await? {
        // A failure that nobody asked for is one of the sandbox, so the pass is tried again.
        if let Answer::Failed(_, failure) = registry.serve(client, kind, &object).await?
            && simulated_failure(&object.typed).is_none()
        {
            return Err(Error::unavailable(failure.to_string()).caused_by(failure));
        }
    }
    Ok(())
}

/// An extension of any kind and type that answers at once, with nothing behind it.
struct SimulatedExtension<'a> {
    cloud: &'a Cloud,
}

impl ExtensionActuator for SimulatedExtension<'_> {
    fn act<'a>(&'a self, pass: &'a Pass<'a>) -> BoxFuture<'a, Result<Progress, Failure>> {
        Box::pin(async move {
            if let Some(failure) = simulated_failure(&pass.object.typed) {
                return Err(failure);
            }
            match pass.operation {
                OperationType::Delete => self.delete(pass)?,
                OperationType::Migrate => {}
                _ => {
                    self.publish_record(pass).await?;
                    reconcile(pass).await?;
                }
            }
            Ok(match pass.operation {
                _ if *pass.kind != ControlPlane::KIND => Progress::Done,
                OperationType::Delete | OperationType::Migrate => provider_objects::delete(pass.client).await?,
                _ => provider_objects::deploy(pass.client).await?,
            })
        })
    }

    fn accepts(&self, object: &Parsed<AnyExtension>) -> bool {
        let is_stalled = object.typed.annotation(SIMULATED_STALL_ANNOTATION) == Some("true");
        was_requested(&object.typed) && !is_stalled && !has_failed_as_asked(&object.typed)
    }

    fn success_description(&self) -> &'static str {
        "Simulated: nothing stands behind it."
    }
}

impl SimulatedExtension<'_> {
    async fn publish_record(&self, pass: &Pass<'_>) -> Result<()> {
        let Some((file, address)) = self.record(pass)? else { return Ok(()) };
        write_atomically(file, move |staged| fs::write(staged, address)).await
    }

    /// The file that stands for a DNSRecord, and its content.
    fn record(&self, pass: &Pass<'_>) -> Result<Option<(PathBuf, String)>> {
        if *pass.kind != DNSRecord::KIND {
            return Ok(None);
        }
        let record = DNSRecord::decode(pass.object.json.clone())?;
        Ok(Some((self.cloud.record(&record.spec.name)?, record.spec.values.join("\n"))))
    }

    fn delete(&self, pass: &Pass<'_>) -> Result<()> {
        if let Some((file, _)) = self.record(pass)?.filter(|(file, _)| file.exists()) {
            fs::remove_file(file).map_err(on_this_machine)?;
        }
        if *pass.kind == BackupEntry::KIND {
            let entry = BackupEntry::decode(pass.object.json.clone())?;
            self.cloud.delete_backups(&entry.spec.bucket_name, entry.name().trim_start_matches(SOURCE))?;
        }
        Ok(())
    }
}

/// The failure that the object's annotation asks for. Its text may start with a code, as in `ERR_X: no`.
fn simulated_failure(object: &AnyExtension) -> Option<Failure> {
    let text = object.annotation(SIMULATED_FAILURE_ANNOTATION).filter(|text| !text.is_empty())?;
    let code = text.split(':').next().filter(|code| code.starts_with("ERR_"));
    Some(Failure { description: format!("Simulated: {text:.500}"), code: code.map(|code| code.to_owned().into()) })
}

/// Whether the latest request has got its simulated failure. Trying again would only repeat that.
fn has_failed_as_asked(object: &AnyExtension) -> bool {
    let failed_at = object.status.last_error.as_ref().and_then(|error| error.last_update_time.as_ref());
    // A status counts in whole seconds.
    let requested_at = object.requested_at().map(jiff::Timestamp::as_second);
    simulated_failure(object).is_some() && failed_at.map(|time| time.0.as_second()) >= requested_at
}

async fn reconcile(pass: &Pass<'_>) -> Result<()> {
    let object = &pass.object.typed;
    if object.label(SIMULATED_LABEL).is_none() {
        pass.edit::<AnyExtension>(Part::Main, &|live| live.set_label(SIMULATED_LABEL, "true")).await?;
    }
    if *pass.kind == Infrastructure::KIND && object.status.state.is_none() {
        // Like a real network, it would be made a second time if this state were lost.
        let state = json!({"simulatedNetwork": format!("{:016x}", fastrand::u64(..))});
        let record = |live: &mut AnyExtension| {
            live.status.state.get_or_insert_with(|| state.clone());
        };
        pass.edit(Part::Status, &record).await?;
    }
    if *pass.kind == OperatingSystemConfig::KIND {
        let config = OperatingSystemConfig::decode(pass.object.json.clone())?;
        if config.spec.purpose == OperatingSystemConfigPurpose::Provision {
            publish_user_data(pass, &config).await?;
        }
    }
    Ok(())
}

/// Writes the Secret that new machines boot from, and names it in the status.
async fn publish_user_data(pass: &Pass<'_>, config: &OperatingSystemConfig) -> Result<()> {
    let key = Key::new(pass.client.namespace(), format!("osc-result-{}", config.name()));
    let owner = OwnerReference {
        api_version: pass.kind.api_version.to_string(),
        kind: pass.kind.name.to_string(),
        name: config.name().into(),
        uid: config.metadata.uid.clone().unwrap_or_default(),
        ..OwnerReference::default()
    };
    // On a seed that is not prepared there is nothing to boot from.
    let has_content = !config.spec.units.is_empty();
    let script =
        if has_content { user_data::script(&config.spec.units, &config.spec.files)? } else { "simulated".into() };
    let fill = |secret: &mut Secret| {
        secret.set_label(SIMULATED_LABEL, "true");
        secret.metadata.owner_references = Some(vec![owner.clone()]);
        secret.data = Some(BTreeMap::from([("cloud_config".to_owned(), ByteString(script.clone().into_bytes()))]));
        Ok(())
    };
    pass.client.object_at(&key).create_or_edit(&fill).await?;
    let cloud_config = CloudConfig { secret_ref: key.into() };
    pass.edit::<OperatingSystemConfig>(Part::Status, &|live| live.status.cloud_config = Some(cloud_config.clone()))
        .await
}
