//! A folder in an object store or a file system. An object is written whole or not at all.

use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;
use object_store::{
    ObjectStore, ObjectStoreExt, ObjectStoreScheme, RetryConfig, aws::AmazonS3Builder, azure::MicrosoftAzureBuilder,
    gcp::GoogleCloudStorageBuilder, local::LocalFileSystem, path::Path,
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
                Box::new(AmazonS3Builder::from_env().with_url(url).with_retry(retry).build()?)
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

    /// The objects at any depth below a folder, each with its path from there and its size.
    pub async fn list(&self, folder: &[&str]) -> Result<Vec<(Vec<String>, u64)>> {
        let prefix = self.path(folder);
        let objects: Vec<_> = self.call("list", folder, self.objects.list(Some(&prefix)).try_collect()).await?;
        let below =
            |path: &Path| path.prefix_match(&prefix).into_iter().flatten().map(|it| it.as_ref().to_owned()).collect();
        Ok(objects.iter().map(|object| (below(&object.location), object.size)).collect())
    }

    /// Reads one object.
    pub async fn get(&self, path: &[&str]) -> Result<Bytes> {
        self.call("read", path, async { self.objects.get(&self.path(path)).await?.bytes().await }).await
    }

    /// Writes one object, if this replica still leads.
    pub async fn put(&self, path: &[&str], bytes: Vec<u8>) -> Result<()> {
        leadership::check_current()?;
        self.call("write", path, self.objects.put(&self.path(path), bytes.into())).await.map(drop)
    }

    /// Deletes one object, if this replica still leads.
    pub async fn delete(&self, path: &[&str]) -> Result<()> {
        leadership::check_current()?;
        self.call("delete", path, self.objects.delete(&self.path(path))).await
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
        let failed = |cause: &str| {
            // A URL's query can hold a token. That is also why the store's own error is not kept as the source.
            let cause: Vec<_> = cause.split_whitespace().filter_map(|word| word.split('?').next()).collect();
            let cause = cause.join(" ");
            let path = path.join("/");
            Error::unavailable(format!("cannot {verb} {path} in the backup history: {cause:.600}; check its store"))
        };
        let answer =
            timeout(CALL_DEADLINE, call).await.map_err(|_| failed(&format!("no answer within {CALL_DEADLINE:?}")))?;
        answer.map_err(|error| failed(&with_causes(&error)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
