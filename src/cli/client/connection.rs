//! Finds the server and the token, and connects.

use std::{
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use http::{HeaderValue, header::AUTHORIZATION};
use kube::{
    Config,
    client::{Body, ConfigExt},
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use reqwest::Url;
use tonic::{
    Code,
    transport::{Certificate, Channel, ClientTlsConfig},
};
use tower::{BoxError, Layer, ServiceExt};

use super::{exit::CommandError, grpc::Client};
use crate::sandbox::{self, Running};

const DEFAULT_SERVER: &str = "http://127.0.0.1:8080";
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
const PING_INTERVAL: Duration = Duration::from_secs(20);

/// Each flag names its heading, since `next_help_heading` would also take the flags that a command declares later.
const HEADING: &str = "Connection";

/// The flags that say which server to call, and as whom.
#[derive(Debug, clap::Args)]
pub struct ConnectionArgs {
    /// Espalier's URL [default: a running sandbox, or else 127.0.0.1:8080]
    #[arg(short, long, env = "ESPALIER", value_name = "URL", value_parser = parse_url, help_heading = HEADING)]
    server: Option<Url>,
    /// The kubeconfig that has the token and the namespace [default: the sandbox's, KUBECONFIG or ~/.kube/config]
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context for the garden
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    context: Option<String>,
    /// A token of the garden cluster, instead of the kubeconfig's
    #[arg(long, env = "ESPALIER_TOKEN", hide_env_values = true, help_heading = HEADING)]
    token: Option<String>,
    /// The CA of the server's certificate, in PEM [default: the system's]
    #[arg(long, env = "ESPALIER_CA", value_name = "FILE", help_heading = HEADING)]
    certificate_authority: Option<PathBuf>,
    /// Send the token without TLS to a server that is not on this machine
    #[arg(long, help_heading = HEADING)]
    insecure_plaintext: bool,
}

fn parse_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    url.ok_or("it must be a URL such as https://espalier.example.com")
}

impl ConnectionArgs {
    /// Connects to the server that the flags name, or else to a running sandbox.
    pub async fn connect(self) -> Result<Client> {
        let sandbox = Running::all().into_iter().find(|sandbox| self.may_mean(sandbox));
        let url = match (&self.server, &sandbox) {
            (Some(url), _) => url.clone(),
            (None, Some(sandbox)) => sandbox.url.parse()?,
            (None, None) => DEFAULT_SERVER.parse()?,
        };
        if url.scheme() == "http" && !is_on_this_machine(&url) && !self.insecure_plaintext {
            let message = format!("the token would reach {url} in the clear; use https, or --insecure-plaintext");
            return Err(CommandError::usage(message).into());
        }
        let kubeconfig = self.read_kubeconfig(sandbox.as_ref());
        let namespace = kubeconfig.as_ref().ok().and_then(|kubeconfig| self.namespace_in(kubeconfig));
        let namespace = namespace.or_else(|| sandbox.map(|_| sandbox::PROJECT_NAMESPACE.into()));
        let authorization = Box::pin(self.authorization(kubeconfig)).await?;
        let channel = Box::pin(open_channel(&url, self.certificate_authority.as_deref())).await?;
        Ok(Client::new(channel, authorization, namespace))
    }

    fn may_mean(&self, sandbox: &Running) -> bool {
        self.server.as_ref().is_none_or(|url| sandbox.url.parse().as_ref() == Ok(url))
    }

    /// A sandbox's own kubeconfig comes before the user's, so that it never gets another cluster's token unasked.
    fn read_kubeconfig(&self, sandbox: Option<&Running>) -> Result<Kubeconfig, KubeconfigError> {
        let sandboxes = sandbox.filter(|_| self.context.is_none()).map(|sandbox| &sandbox.kubeconfig);
        self.kubeconfig.as_ref().or(sandboxes).map_or_else(Kubeconfig::read, Kubeconfig::read_from)
    }

    fn namespace_in(&self, kubeconfig: &Kubeconfig) -> Option<String> {
        let name = self.context.as_ref().or(kubeconfig.current_context.as_ref())?;
        kubeconfig.contexts.iter().find(|context| context.name == *name)?.context.as_ref()?.namespace.clone()
    }

    /// The `Authorization` header. With `--token`, the kubeconfig need not be readable.
    async fn authorization(
        &self,
        kubeconfig: Result<Kubeconfig, KubeconfigError>,
    ) -> Result<HeaderValue, CommandError> {
        if let Some(token) = &self.token {
            let header = HeaderValue::try_from(format!("Bearer {}", token.trim()));
            return header.map_err(|_| CommandError::usage("--token holds a character that no token has"));
        }
        let header = async { kubeconfig_authorization(kubeconfig?, self.context.clone()).await };
        header.await.map_err(|error| {
            // The lines after the first quote the file, which holds credentials.
            let text = error.to_string();
            let cause = text.lines().next().unwrap_or_default();
            let message = format!("cannot get a token from the kubeconfig: {cause}; or pass --token");
            CommandError::new(Code::Unauthenticated, message)
        })
    }
}

fn is_on_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// kube runs exec plugins and reads token files only within its auth layer, so that is given a request to sign.
async fn kubeconfig_authorization(kubeconfig: Kubeconfig, context: Option<String>) -> Result<HeaderValue, BoxError> {
    let choice = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    let layer = Config::from_custom_kubeconfig(kubeconfig, &choice).await?.auth_layer()?;
    let layer = layer.ok_or("its user has no token, and a client certificate cannot be passed on")?;
    let echo = tower::service_fn(|signed: http::Request<Body>| async move {
        Ok::<_, BoxError>(http::Response::new(signed.headers().get(AUTHORIZATION).cloned()))
    });
    let echoed = layer.layer(echo).oneshot(http::Request::new(Body::empty())).await?;
    Ok(echoed.into_body().ok_or("it has none")?)
}

async fn open_channel(url: &Url, certificate_authority: Option<&Path>) -> Result<Channel> {
    let endpoint = Channel::from_shared(url.to_string())?
        .connect_timeout(CONNECT_DEADLINE)
        .http2_keep_alive_interval(PING_INTERVAL);
    let endpoint = match (url.scheme(), certificate_authority) {
        ("http", _) => endpoint,
        (_, None) => endpoint.tls_config(ClientTlsConfig::new().with_native_roots())?,
        (_, Some(path)) => {
            let pem = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            endpoint.tls_config(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem)))?
        }
    };
    endpoint.connect().await.map_err(|error| {
        let cause = anyhow!(error).root_cause().to_string();
        let advice = if cause.contains("certificate") {
            "check the name in its URL, and name its CA with --certificate-authority"
        } else {
            "name it with --server, or start `espalier dev`"
        };
        let message = format!("cannot reach Espalier at {url}: {cause}; {advice}");

        CommandError::new(Code::Unavailable, message).into()
    })
}
