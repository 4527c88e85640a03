//! Accepts connections, and drops those that are too many or too slow.

use std::{
    collections::HashMap,
    io,
    net::IpAddr,
    sync::{Arc, Weak},
    time::Duration,
};

use axum::{Router, serve::Listener};
use http::{HeaderName, HeaderValue};
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::{
        conn::auto::Builder,
        graceful::{GracefulShutdown, Watcher},
    },
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::Notify,
    time::timeout,
};
use tokio_rustls::TlsAcceptor;
use tower::{BoxError, ServiceExt};

use crate::{rules::limits::Limits, tasks::Tasks};

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const MAX_REQUEST_ID_BYTES: usize = 64;
/// How long calls that are under way may take after a signal.
const DRAIN_DEADLINE: Duration = Duration::from_secs(10);
/// A client that reads a little at a time, or whose network has gone, gets this many times the slow-client timeout.
const PATIENCE: u32 = 6;

/// In each request's extensions.
#[derive(Clone, Debug)]
pub struct Origin {
    pub address: IpAddr,
    pub request_id: String,
}

#[derive(Clone)]
struct Transport {
    router: Router,
    tls: Option<TlsAcceptor>,
    http: Arc<Builder<TokioExecutor>>,
    slow_client_timeout: Duration,
}

/// Serves until shutdown, and then lets the calls under way finish.
pub async fn serve(
    mut listener: TcpListener,
    tls: Option<TlsAcceptor>,
    router: Router,
    limits: &Limits,
    tasks: &Tasks,
) {
    let (mut http, slow_client_timeout) = (Builder::new(TokioExecutor::new()), limits.slow_client_timeout.0);
    http.http1().timer(TokioTimer::new()).header_read_timeout(slow_client_timeout);
    (http.http2().timer(TokioTimer::new()))
        .keep_alive_interval(slow_client_timeout.saturating_mul(PATIENCE))
        .keep_alive_timeout(slow_client_timeout.saturating_mul(PATIENCE))
        .max_concurrent_streams(limits.streams.get().saturating_add(limits.requests_in_flight.get()));
    let transport = Transport { router, tls, http: Arc::new(http), slow_client_timeout };
    let (mut slots, connections) = (Slots::new(limits.connections.size()), GracefulShutdown::new());
    while let Some((stream, peer)) = tasks.unless_stopped(Listener::accept(&mut listener)).await {
        let Some(slot) = slots.take(peer.ip()) else { continue };
        let serving = transport.clone().accept(stream, peer.ip(), connections.watcher());
        tokio::spawn(async move {
            if let Err(error) = serving.await {
                tracing::debug!(%peer, %error, "a connection has failed");
            }
            drop(slot);
        });
    }
    drop(listener);
    if timeout(DRAIN_DEADLINE, connections.shutdown()).await.is_err() {
        tracing::warn!("calls that were still open are cut off");
    }
}

/// Counts open connections. One address gets half of them, so that it cannot lock out the probes.
struct Slots {
    limit: usize,
    all: Arc<()>,
    by_address: HashMap<IpAddr, Weak<()>>,
}

impl Slots {
    fn new(limit: usize) -> Self {
        Self { limit, all: Arc::default(), by_address: HashMap::new() }
    }

    /// Dropping the result frees the slot.
    fn take(&mut self, address: IpAddr) -> Option<[Arc<()>; 2]> {
        if self.by_address.len() > self.limit.saturating_mul(2) {
            self.by_address.retain(|_, open| open.strong_count() > 0);
        }
        let open = self.by_address.entry(address).or_default();
        if Arc::strong_count(&self.all) > self.limit || open.strong_count() >= self.limit.div_ceil(2) {
            return None;
        }
        let own = open.upgrade().unwrap_or_default();
        *open = Arc::downgrade(&own);
        Some([own, Arc::clone(&self.all)])
    }
}

impl Transport {
    async fn accept(self, stream: TcpStream, address: IpAddr, shutdown: Watcher) -> Result<(), BoxError> {
        stream.set_nodelay(true)?;
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&stream)
            .set_tcp_user_timeout(Some(self.slow_client_timeout.saturating_mul(PATIENCE)))?;
        match self.tls.clone() {
            Some(tls) => {
                let stream = timeout(self.slow_client_timeout, tls.accept(stream)).await??;
                self.converse(Box::new(stream), address, shutdown).await
            }
            None => self.converse(Box::new(stream), address, shutdown).await,
        }
    }

    async fn converse(self, stream: Box<dyn Stream>, address: IpAddr, shutdown: Watcher) -> Result<(), BoxError> {
        let first_request = Arc::new(Notify::new());
        let (router, asked) = (self.router, Arc::clone(&first_request));
        let answer = service_fn(move |mut request: http::Request<Incoming>| {
            asked.notify_one();
            let request_id = request_id(request.headers().get(REQUEST_ID));
            let header = HeaderValue::try_from(&request_id).ok();
            request.extensions_mut().insert(Origin { address, request_id });
            let response = router.clone().oneshot(request);
            async move {
                let Ok(mut response) = response.await;
                response.headers_mut().extend(header.map(|id| (REQUEST_ID, id)));
                Ok::<_, io::Error>(response)
            }
        });
        // hyper's own timers start only once it knows the protocol.
        tokio::select! {
            served = shutdown.watch(self.http.serve_connection(TokioIo::new(stream), answer)) => served,
            Err(silence) = timeout(self.slow_client_timeout, first_request.notified()) => Err(silence.into()),
        }
    }
}

/// So that the server's code is compiled once, with TLS or without.
trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// The caller's, if it is plain enough for a log.
fn request_id(given: Option<&HeaderValue>) -> String {
    let is_plain = |id: &&str| {
        (1..=MAX_REQUEST_ID_BYTES).contains(&id.len())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    given
        .and_then(|id| id.to_str().ok())
        .filter(is_plain)
        .map_or_else(|| format!("{:016x}", fastrand::u64(..)), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_gets_half_of_the_connections() {
        let mut slots = Slots::new(4);
        let mut open = [1, 1, 1, 2, 3, 4].map(|host| slots.take(IpAddr::from([192, 0, 2, host])));
        assert_eq!(open.each_ref().map(Option::is_some), [true, true, false, true, true, false]);
        open[0] = None;
        assert!(slots.take(IpAddr::from([192, 0, 2, 1])).is_some());
    }
}
