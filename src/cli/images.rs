//! The flag that overrides the built-in image vector.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::rules::images::Vector;

/// The flags that choose the images which Espalier deploys.
#[derive(Debug, clap::Args)]
pub struct Images {
    /// A YAML file whose `images` override those that Espalier deploys, in the format of Gardener's image vector
    #[arg(long = "image-vector-overwrite", env = "IMAGEVECTOR_OVERWRITE", value_name = "FILE")]
    overrides: Option<std::ffi::OsString>,
}

impl Images {
    /// The built-in image vector, with the file's overrides if there is a file.
    pub fn load(&self) -> Result<Vector> {
        // As in Gardener, an empty variable counts as unset.
        let Some(path) = self.overrides.as_ref().filter(|path| !path.is_empty()).map(PathBuf::from) else {
            return Ok(Vector::built_in());
        };
        let overrides = std::fs::read_to_string(&path).map_err(Into::into).and_then(|text| parse(&text));
        let overrides = overrides.with_context(|| format!("cannot use the image vector {}", path.display()))?;
        Ok(Vector::built_in().overridden_by(overrides))
    }
}

/// Several documents apply in their order.
fn parse(text: &str) -> Result<Vector> {
    let documents: Vec<Vector> =
        serde_saphyr::from_multiple_with_options(text, serde_saphyr::options! { emit_comments: false })?;
    documents.into_iter().try_fold(Vector::default(), |all, document| Ok(all.overridden_by(document.validated()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "images:\n- name: a\n  repository: m/a\n  tag: '1.30'\n  targetVersion: '1.30'\n";

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        for text in [
            CLEAN.replace('\n', "\r\n"),
            CLEAN.replace('\'', ""),
            format!("\u{feff}# ours\n---\n{CLEAN}  labels: [{{name: x}}]\n---\n"),
            format!("{}---\n{CLEAN}", CLEAN.replace("m/a", "old/a")),
        ] {
            assert_eq!(parse(&text).unwrap(), parse(CLEAN).unwrap(), "{text:?}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, cause) in [
            (CLEAN.replace("images", "image"), "images"),
            (CLEAN.replace("repository", "repo"), "images[0].repository"),
        ] {
            let error = format!("{:#}", parse(&text).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
