//! A folder in an object store or a file system. An object is written whole or not at all.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use bytes::Bytes;
use futures::TryStreamExt;
use object_store::{
    ObjectStore, ObjectStoreExt, ObjectStoreScheme, RetryConfig, aws::AmazonS3Builder, azure::MicrosoftAzureBuilder,
    gcp::GoogleCloudStorageBuilder, local::LocalFileSystem, path::Path,
};
use reqwest::Url;
use tokio::{sync::Mutex, time::timeout};
use tower::BoxError;

use super::{failure, term};
use crate::error::{Error, Result};

const CALL_DEADLINE: Duration = Duration::from_secs(8);
/// The controllers try again anyway, and a caller wants to hear of the cause.
const RETRIES: usize = 2;

pub struct Store {
    objects: Box<dyn ObjectStore>,
    root: Path,
    reads: Gate,
    /// A store that is full may hang on writes alone.
    writes: Gate,
}

/// While a store hangs, one call at a time waits for it, and the others go on with their work.
#[derive(Default)]
struct Gate {
    is_hanging: AtomicBool,
    probe: Mutex<()>,
}

impl Gate {
    /// `None` without an answer in time.
    async fn pass<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        let _probe = self.is_hanging.load(Ordering::Relaxed).then(|| self.probe.try_lock()).transpose().ok()?;
        let answer = timeout(CALL_DEADLINE, call).await.ok();
        self.is_hanging.store(answer.is_none(), Ordering::Relaxed);
        answer
    }
}

impl Store {
    /// Credentials come from each cloud's usual environment variables. Nothing is sent yet.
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
        Ok(Self { objects, root, reads: Gate::default(), writes: Gate::default() })
    }

    /// The objects at any depth below a folder, each with its path from there and its size.
    pub async fn list(&self, folder: &[&str]) -> Result<Vec<(Vec<String>, u64)>> {
        let prefix = self.path(folder);
        let objects: Vec<_> = self.call("list", folder, self.objects.list(Some(&prefix)).try_collect()).await?;
        let below =
            |path: &Path| path.prefix_match(&prefix).into_iter().flatten().map(|it| it.as_ref().to_owned()).collect();
        Ok(objects.iter().map(|object| (below(&object.location), object.size)).collect())
    }

    pub async fn get(&self, path: &[&str]) -> Result<Bytes> {
        self.call("read", path, async { self.objects.get(&self.path(path)).await?.bytes().await }).await
    }

    pub async fn put(&self, path: &[&str], bytes: Vec<u8>) -> Result<()> {
        term::check_current()?;
        self.call("write", path, self.objects.put(&self.path(path), bytes.into())).await.map(drop)
    }

    pub async fn delete(&self, path: &[&str]) -> Result<()> {
        term::check_current()?;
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
            // A URL's query can hold a token.
            let cause: Vec<_> = cause.split_whitespace().filter_map(|word| word.split('?').next()).collect();
            let (path, cause) = (path.join("/"), cause.join(" "));
            Error::Unavailable(format!("cannot {verb} {path} in the backup history: {cause:.600}; check its store"))
        };
        let gate = if verb == "write" { &self.writes } else { &self.reads };
        let answer = gate.pass(call).await.ok_or_else(|| failed(&format!("no answer within {CALL_DEADLINE:?}")))?;
        answer.map_err(|error| failed(&failure::with_causes(&error)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_one_call_waits_for_a_store_that_hangs() {
        use futures::poll;
        let gate = Gate { is_hanging: true.into(), ..Gate::default() };
        let (answer, answered) = tokio::sync::oneshot::channel();
        let mut probe = std::pin::pin!(gate.pass(answered));
        assert!(poll!(&mut probe).is_pending());
        assert_eq!(gate.pass(async {}).await, None);
        answer.send(()).unwrap();
        assert!(probe.await.is_some() && !gate.is_hanging.load(Ordering::Relaxed));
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
