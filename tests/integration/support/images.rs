//! Container images that are made of this machine's programs, and a registry that serves them.

use std::{collections::HashMap, fs, net::SocketAddr, path::Path, process::Command};

use aws_lc_rs::digest::{SHA256, digest};
use axum::{Router, body::Bytes};
use http::{StatusCode, Uri, header::CONTENT_TYPE};
use serde_json::{Value, json};

const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";

/// An image with one layer.
#[derive(Clone)]
pub struct Image {
    layer: Bytes,
    config: Bytes,
}

fn digest_of(content: &[u8]) -> String {
    format!("sha256:{}", hex::encode(digest(&SHA256, content)))
}

fn append(archive: &mut tar::Builder<Vec<u8>>, path: &str, content: &[u8]) {
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    header.set_mode(0o755);
    archive.append_data(&mut header, path.trim_start_matches('/'), content).unwrap();
}

impl Image {
    /// Has each of these programs at its path, with its libraries. It starts the first, with these arguments.
    pub fn of(programs: &[(&str, &Path)], arguments: &[&str]) -> Self {
        let mut layer = tar::Builder::new(Vec::new());
        for (path, source) in programs {
            append(&mut layer, path, &fs::read(source).unwrap());
            let libraries = String::from_utf8(Command::new("ldd").arg(source).output().unwrap().stdout).unwrap();
            for library in libraries.split_whitespace().filter(|word| word.starts_with('/')) {
                append(&mut layer, library, &fs::read(library).unwrap());
            }
        }
        let layer = Bytes::from(layer.into_inner().unwrap());
        let entrypoint = [&[programs[0].0], arguments].concat();
        let config = json!({
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" }, "os": "linux",
            "config": {"Entrypoint": entrypoint, "Env": ["PATH=/bin"]},
            "rootfs": {"type": "layers", "diff_ids": [digest_of(&layer)]},
        });
        Self { layer, config: config.to_string().into() }
    }

    /// Has BusyBox, and sleeps.
    pub fn busybox() -> Self {
        let busybox = which::which("busybox").expect("this test needs busybox");
        Self::of(&[("/bin/busybox", &busybox)], &["sleep", "infinity"])
    }

    /// Writes it as `docker save` would.
    pub fn save(&self, name: &str, path: &Path) {
        let manifest = json!([{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]);
        let mut archive = tar::Builder::new(Vec::new());
        append(&mut archive, "manifest.json", manifest.to_string().as_bytes());
        append(&mut archive, "config.json", &self.config);
        append(&mut archive, "layer.tar", &self.layer);
        fs::write(path, archive.into_inner().unwrap()).unwrap();
    }

    fn manifest(&self) -> Value {
        let blob = |kind: &str, content: &[u8]| json!({"mediaType": format!("application/vnd.oci.image.{kind}"), "digest": digest_of(content), "size": content.len()});
        json!({
            "schemaVersion": 2, "mediaType": MANIFEST_TYPE,
            "config": blob("config.v1+json", &self.config), "layers": [blob("layer.v1.tar", &self.layer)],
        })
    }
}

/// Serves each image under any tag, by the last part of its repository's name. Gives the registry's address.
pub async fn registry(listen: &str, images: Vec<(&str, Image)>) -> SocketAddr {
    let mut files = HashMap::new();
    for (name, image) in images {
        files.insert(name.to_owned(), Bytes::from(image.manifest().to_string()));
        files.extend([image.layer, image.config].map(|blob| (digest_of(&blob), blob)));
    }
    let serve = async move |uri: Uri| {
        let parts: Vec<&str> = uri.path().rsplit('/').take(3).collect();
        let (key, r#type) = match parts[..] {
            [_, "manifests", name] => (name, MANIFEST_TYPE),
            _ => (parts[0], "application/octet-stream"),
        };
        files.get(key).map(|content| ([(CONTENT_TYPE, r#type)], content.clone())).ok_or(StatusCode::NOT_FOUND)
    };
    let listener = tokio::net::TcpListener::bind(listen).await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async { axum::serve(listener, Router::new().fallback(serve)).await });
    address
}
