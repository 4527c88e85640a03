//! A folder in an object store or a file system. An object is written whole or not at all.

use std::{error::Error as StdError, io, iter, time::Duration};

use bytes::Bytes;
use futures::TryStreamExt;
use object_store::{
    ObjectMeta, ObjectStore, ObjectStoreExt, ObjectStoreScheme, RetryConfig, aws::AmazonS3Builder,
    azure::MicrosoftAzureBuilder, gcp::GoogleCloudStorageBuilder, local::LocalFileSystem, path::Path,
};
use reqwest::Url;
use tokio::time::timeout;
use tower::BoxError;

use super::leadership;
use crate::error::{Error, Result, with_causes};

const CALL_DEADLINE: Duration = Duration::from_secs(8);
/// The controllers try again anyway, and a caller wants to hear of the cause.
const RETRIES: usize = 2;

/// The folder that `--backup-url` names.
pub struct Store {
    objects: Box<dyn ObjectStore>,
    root: Path,
}

/// An object that a list has found.
pub struct Listed {
    /// From the folder that was listed.
    pub path: Vec<String>,
    pub size: u64,
    /// It changes whenever the object is written.
    pub revision: String,
}

impl Store {
    /// Prepares the store at `url`, and sends nothing yet. Credentials come from each cloud's usual variables.
    pub fn open(url: &str) -> Result<Self, BoxError> {
        const EXPECTED: &str =
            "it must be file:///FOLDER, s3://BUCKET/FOLDER, gs://BUCKET/FOLDER or az://CONTAINER/FOLDER";
        let is_plain = |url: &Url| url.password().is_none() && url.query().is_none() && url.fragment().is_none();
        let parsed = Url::parse(url).ok().filter(is_plain).ok_or(EXPECTED)?;
        let (scheme, root) = ObjectStoreScheme::parse(&parsed).map_err(|_| EXPECTED)?;
        let retry = RetryConfig { max_retries: RETRIES, ..RetryConfig::default() };
        let objects: Box<dyn ObjectStore> = match scheme {
            ObjectStoreScheme::Local => Box::new(LocalFileSystem::new().with_fsync(true)),
            ObjectStoreScheme::AmazonS3 => {
                // Versions are deleted one by one, and not every server that speaks S3 has the call for a batch.
                let builder = AmazonS3Builder::from_env().with_disable_bulk_delete(true);
                Box::new(builder.with_url(url).with_retry(retry).build()?)
            }
            ObjectStoreScheme::GoogleCloudStorage => {
                Box::new(GoogleCloudStorageBuilder::from_env().with_url(url).with_retry(retry).build()?)
            }
            ObjectStoreScheme::MicrosoftAzure => {
                Box::new(MicrosoftAzureBuilder::from_env().with_url(url).with_retry(retry).build()?)
            }
            _ => return Err(EXPECTED.into()),
        };
        Ok(Self { objects, root })
    }

    /// The objects at any depth below a folder.
    pub async fn list(&self, folder: &[&str]) -> Result<Vec<Listed>> {
        let prefix = self.path(folder);
        let objects: Vec<_> =
            self.call("list versions", folder, self.objects.list(Some(&prefix)).try_collect()).await?;
        let below =
            |path: &Path| path.prefix_match(&prefix).into_iter().flatten().map(|it| it.as_ref().to_owned()).collect();
        let listed = |object: ObjectMeta| Listed {
            path: below(&object.location),
            size: object.size,
            revision: object.e_tag.unwrap_or_else(|| object.last_modified.to_string()),
        };
        Ok(objects.into_iter().map(listed).collect())
    }

    /// Reads one object.
    pub async fn get(&self, path: &[&str]) -> Result<Bytes> {
        self.call("read a version", path, async { self.objects.get(&self.path(path)).await?.bytes().await }).await
    }

    /// Writes one object, if this replica still leads.
    pub async fn put(&self, path: &[&str], bytes: Vec<u8>) -> Result<()> {
        leadership::check_current()?;
        self.call("write a version", path, self.objects.put(&self.path(path), bytes.into())).await.map(drop)
    }

    /// Deletes one object, if this replica still leads.
    pub async fn delete(&self, path: &[&str]) -> Result<()> {
        leadership::check_current()?;
        self.call("delete a version", path, self.objects.delete(&self.path(path))).await
    }

    fn path(&self, parts: &[&str]) -> Path {
        self.root.parts().chain(parts.iter().map(|part| (*part).into())).collect()
    }

    async fn call<T>(
        &self,
        verb: &str,
        path: &[&str],
        call: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T> {
        let path = path.join("/");
        let cause = match timeout(CALL_DEADLINE, call).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => {
                // A URL's query can hold a token. That is also why the store's own error is not kept as the source.
                let text = with_causes(&error);
                let words: Vec<_> = text.split_whitespace().filter_map(|word| word.split('?').next()).collect();
                tracing::warn!(verb, path, error = format!("{:.600}", words.join(" ")), "the history's store failed");
                in_plain_words(&error).to_owned()
            }
            Err(_) => format!("no answer within {CALL_DEADLINE:?}"),
        };
        Err(Error::unavailable(format!("cannot {verb} in the backup history: {cause}; check its store, and try again")))
    }
}

/// Why a call has failed, for a caller who knows nothing of the store's library or of the server's paths.
fn in_plain_words(error: &object_store::Error) -> &'static str {
    use io::ErrorKind as Kind;
    let mut causes = iter::successors(Some(error as &dyn StdError), |&cause| cause.source());
    let kind = match error {
        object_store::Error::PermissionDenied { .. } | object_store::Error::Unauthenticated { .. } => {
            Some(Kind::PermissionDenied)
        }
        object_store::Error::NotFound { .. } => Some(Kind::NotFound),
        _ => causes.find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind),
    };
    match kind {
        Some(Kind::StorageFull | Kind::QuotaExceeded | Kind::FileTooLarge) => "there is no room left",
        Some(Kind::ReadOnlyFilesystem) => "it is read-only",
        Some(Kind::PermissionDenied) => "access is denied",
        Some(Kind::NotFound) => "the file, folder or bucket does not exist",
        Some(Kind::NotADirectory | Kind::AlreadyExists) => "a file is in the place of its folder",
        Some(Kind::ConnectionRefused | Kind::ConnectionReset | Kind::HostUnreachable | Kind::TimedOut) => {
            "it cannot be reached"
        }
        _ => "the request has failed, for a cause that is in the server's log",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_told_in_plain_words() {
        for (kind, expected) in [
            (io::ErrorKind::StorageFull, "there is no room"),
            (io::ErrorKind::ReadOnlyFilesystem, "it is read-only"),
            (io::ErrorKind::PermissionDenied, "access is denied"),
            (io::ErrorKind::Other, "the server's log"),
        ] {
            let error = object_store::Error::Generic { store: "a", source: io::Error::from(kind).into() };
            assert!(in_plain_words(&error).contains(expected), "{kind}");
        }
    }

    #[test]
    fn a_url_that_would_lose_versions_or_show_a_secret_is_refused() {
        for url in [
            "",
            "/var/backups",
            "file://var/backups",
            "memory:///",
            "http://a/b",
            "s3://a:secret@b",
            "az://a?sig=secret",
        ] {
            let error = Store::open(url).err().unwrap().to_string();
            assert!(error.starts_with("it must be") && !error.contains("secret"), "{url}");
        }
    }
}
