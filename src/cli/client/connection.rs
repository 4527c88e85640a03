//! Finds the server and the token, and calls RPCs by name.

use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow};
use futures::{Stream, StreamExt};
use http::{HeaderValue, header::AUTHORIZATION};
use kube::{
    Config,
    client::{Body, ConfigExt},
    config::{KubeConfigOptions, Kubeconfig},
};
use prost_reflect::DynamicMessage;
use reqwest::Url;
use serde_json::{Value, json};
use tonic::{
    Code,
    client::Grpc,
    transport::{Certificate, Channel, ClientTlsConfig},
};
use tower::{Layer, ServiceExt};

use super::exit::Failure;
use crate::{
    api::{
        catalog::{Catalog, Operation},
        codec::{self, Dynamic},
    },
    resources::json,
    sandbox::{self, Running},
};

const DEFAULT_SERVER: &str = "http://127.0.0.1:8080";
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
const PING_INTERVAL: Duration = Duration::from_secs(20);
const MAX_RESPONSE_BYTES: usize = 256 * 1024 * 1024;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Options {
    /// Espalier's URL [default: a running sandbox, or else 127.0.0.1:8080]
    #[arg(short, long, env = "ESPALIER", value_name = "URL", value_parser = parse_url)]
    server: Option<Url>,
    /// Where the token and the namespace come from [default: the sandbox's, KUBECONFIG or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context for the garden
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// A token of the garden cluster, instead of the kubeconfig's
    #[arg(long, env = "ESPALIER_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The CA of the server's certificate, in PEM [default: the system's]
    #[arg(long, env = "ESPALIER_CA", value_name = "FILE")]
    certificate_authority: Option<PathBuf>,
    /// Send the token without TLS to a server that is not on this machine
    #[arg(long)]
    insecure_plaintext: bool,
}

fn parse_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    url.ok_or("it must be a URL such as https://espalier.example.com")
}

pub struct Client {
    grpc: Grpc<Channel>,
    authorization: HeaderValue,
    catalog: Catalog,
    /// The kubeconfig's, if it names one.
    pub namespace: Option<String>,
}

impl Client {
    pub async fn connect(options: Options) -> Result<Self> {
        let is_asked_for =
            |running: &Running| options.server.as_ref().is_none_or(|url| running.url.parse().as_ref() == Ok(url));
        let sandbox = Running::all().into_iter().find(is_asked_for);
        let url =
            options.server.clone().map_or_else(|| sandbox.as_ref().map_or(DEFAULT_SERVER, |it| &it.url).parse(), Ok)?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        if url.scheme() == "http" && !is_local && !options.insecure_plaintext {
            return Err(Failure::usage(format!(
                "the token would reach {url} in the clear; use https, or --insecure-plaintext"
            ))
            .into());
        }
        let (authorization, namespace) = credentials(&options, sandbox.as_ref()).await?;

        let endpoint = Channel::from_shared(url.to_string())?
            .connect_timeout(CONNECT_DEADLINE)
            .http2_keep_alive_interval(PING_INTERVAL);
        let endpoint = match (url.scheme(), &options.certificate_authority) {
            ("http", _) => endpoint,
            (_, None) => endpoint.tls_config(ClientTlsConfig::new().with_native_roots())?,
            (_, Some(path)) => {
                let pem = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
                endpoint.tls_config(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)))?
            }
        };
        let channel = endpoint.connect().await.map_err(|error| {
            let cause = anyhow!(error).root_cause().to_string();
            Failure::new(
                Code::Unavailable,
                format!("cannot reach Espalier at {url}: {cause}; name it with --server, or start `espalier dev`"),
            )
        })?;
        let grpc = Grpc::new(channel).max_decoding_message_size(MAX_RESPONSE_BYTES);
        Ok(Self { grpc, authorization, catalog: Catalog::load()?, namespace })
    }

    /// The request for one Shoot.
    pub fn shoot(&self, namespace: Option<String>, name: &str) -> Result<Value> {
        let missing =
            || Failure::usage(format!("name the namespace of {name} with -n, or set one in the kubeconfig's context"));
        Ok(json!({"namespace": namespace.or(self.namespace.clone()).ok_or_else(missing)?, "name": name}))
    }

    pub fn operation(&self, rpc: &str) -> Result<&Arc<Operation>> {
        let operation = self.catalog.operations.iter().find(|operation| operation.rpc.name().eq_ignore_ascii_case(rpc));
        Ok(operation.ok_or_else(|| {
            Failure::usage(format!("there is no operation {rpc:?}; `espalier call --help` lists them"))
        })?)
    }

    /// Members of `request` that are `null` are left out.
    pub async fn call(&self, rpc: &str, request: &Value) -> Result<Value> {
        Box::pin(self.stream(rpc, request).await?).next().await.context("the server sent no answer")?
    }

    /// Follows the pages of a list, and joins their `rows`.
    pub async fn list(&self, rpc: &str, request: &Value, rows: &str) -> Result<Value> {
        let page = async |token: &str| {
            self.call(rpc, &json::merged(request.clone(), &json!({"pageSize": 1000, "pageToken": token}))).await
        };
        let (mut all, mut last) = (Vec::new(), page("").await?);
        loop {
            all.extend(last.get_mut(rows).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default());
            match json::text(&last, "/nextPageToken") {
                "" => return Ok(json::merged(last, &json!({rows: all, "nextPageToken": null}))),
                token => last = page(token).await?,
            }
        }
    }

    pub async fn stream(&self, rpc: &str, request: &Value) -> Result<impl Stream<Item = Result<Value>> + use<>> {
        let operation = self.operation(rpc)?;
        let message = DynamicMessage::deserialize(operation.rpc.input(), json::without_nulls(request.clone()))
            .map_err(|error| Failure::usage(format!("the request does not fit {rpc}: {error}")))?;
        let mut request = tonic::Request::new(message);
        *request.metadata_mut() = tonic::metadata::MetadataMap::from_headers(
            [(AUTHORIZATION, self.authorization.clone())].into_iter().collect(),
        );
        let mut grpc = self.grpc.clone();
        grpc.ready().await?;
        // On the wire, a single answer is a stream of one.
        let response =
            grpc.server_streaming(request, operation.grpc_path.parse()?, Dynamic(operation.rpc.output())).await;
        Ok(response.map_err(Failure::from)?.into_inner().map(|message| {
            Ok(serde_json::from_slice(&message.and_then(|message| codec::to_json(&message)).map_err(Failure::from)?)?)
        }))
    }
}

/// The `Authorization` header and the default namespace. A sandbox never gets another cluster's token unasked.
async fn credentials(options: &Options, sandbox: Option<&Running>) -> Result<(HeaderValue, Option<String>)> {
    let failed = |cause: String| {
        // The lines after the first quote the file, which holds credentials.
        let cause = cause.lines().next().unwrap_or_default().to_owned();
        Failure::new(Code::Unauthenticated, format!("cannot get a token from the kubeconfig: {cause}; or pass --token"))
    };
    let own = sandbox.filter(|_| options.context.is_none()).map(|sandbox| &sandbox.kubeconfig);
    let kubeconfig = options.kubeconfig.as_ref().or(own).map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let context = kubeconfig.as_ref().ok().and_then(|file| {
        let name = options.context.as_ref().or(file.current_context.as_ref())?;
        file.contexts.iter().find(|context| context.name == *name)?.context.clone()
    });
    let namespace =
        context.and_then(|context| context.namespace).or(sandbox.map(|_| sandbox::PROJECT_NAMESPACE.into()));
    if let Some(token) = &options.token {
        let header = format!("Bearer {}", token.trim()).try_into();
        return Ok((header.map_err(|_| Failure::usage("--token holds a character that no token has"))?, namespace));
    }

    let header = async {
        let choice = KubeConfigOptions { context: options.context.clone(), ..KubeConfigOptions::default() };
        // kube runs exec plugins and reads token files only within this layer, so it is given a request to sign.
        let layer = Config::from_custom_kubeconfig(kubeconfig?, &choice).await?.auth_layer()?;
        let layer = layer.ok_or("its user has no token, and a client certificate cannot be passed on")?;
        let echo = tower::service_fn(|signed: http::Request<Body>| async move {
            Ok::<_, tower::BoxError>(http::Response::new(signed.headers().get(AUTHORIZATION).cloned()))
        });
        Ok::<_, tower::BoxError>(
            layer.layer(echo).oneshot(http::Request::new(Body::empty())).await?.into_body().ok_or("it has none")?,
        )
    };
    Ok((header.await.map_err(|error| failed(error.to_string()))?, namespace))
}
