//! Accepts connections, and drops those that are too many or too slow.

use std::{collections::HashMap, net::IpAddr, sync::Arc, time::Duration};

use axum::{Router, serve::Listener};
use http::{HeaderName, HeaderValue, Request};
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
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    time::timeout,
};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;
use tower::{BoxError, ServiceExt};
use tower_http::request_id::{MakeRequestId, PropagateRequestId, RequestId, SetRequestId};

use crate::{rules::limits::Limits, tasks::Tasks};

/// The header that names a request in its response and in the logs.
pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const MAX_REQUEST_ID_BYTES: usize = 64;
/// How long calls that are under way may take after a signal.
const DRAIN_DEADLINE: Duration = Duration::from_secs(10);
/// A client that reads a little at a time, or whose network has gone, gets this many times the slow-client timeout.
const PATIENCE: u32 = 6;
/// What one HTTP/1 connection or HTTP/2 stream may buffer in each direction. The headers must fit in it.
const BUFFER_BYTES: u16 = 48 * 1024;
/// What one HTTP/2 connection may send ahead. At a round trip of 100 ms, that is 2.5 MB a second.
const UPLOAD_WINDOW_BYTES: u32 = 256 * 1024;

/// What a handler may know of the connection that its request came over. It is in the request's extensions.
#[derive(Clone, Debug)]
pub struct ConnectionInfo {
    pub address: IpAddr,
    /// Runs work that must outlive the connection. The server waits for it before it stops.
    pub background: TaskTracker,
}

/// What all connections share.
#[derive(Clone)]
struct Transport {
    service: SetRequestId<PropagateRequestId<Router>, RandomRequestId>,
    tls: Option<TlsAcceptor>,
    http: Arc<Builder<TokioExecutor>>,
    slow_client_timeout: Duration,
    background: TaskTracker,
}

/// Serves until shutdown, and then lets the calls under way finish.
pub async fn serve(
    mut listener: TcpListener,
    tls: Option<TlsAcceptor>,
    router: Router,
    limits: &Limits,
    tasks: &Tasks,
) {
    let background = TaskTracker::new();
    let transport = Transport {
        service: SetRequestId::new(PropagateRequestId::new(router, REQUEST_ID), REQUEST_ID, RandomRequestId),
        tls,
        http: Arc::new(http_settings(limits)),
        slow_client_timeout: limits.slow_client_timeout.0,
        background: background.clone(),
    };
    let mut limit = ConnectionLimit::new(limits.connections.size());
    let connections = GracefulShutdown::new();
    while let Some((stream, peer)) = tasks.unless_stopped(Listener::accept(&mut listener)).await {
        let Some(permits) = limit.try_acquire(peer.ip()) else { continue };
        let serving = transport.clone().accept(stream, peer.ip(), connections.watcher());
        background.spawn(async move {
            if let Err(error) = serving.await {
                tracing::debug!(%peer, %error, "a connection has failed");
            }
            drop(permits);
        });
    }
    drop(listener);
    background.close();
    let drained = async {
        connections.shutdown().await;
        background.wait().await;
    };
    if timeout(DRAIN_DEADLINE, drained).await.is_err() {
        tracing::warn!("calls that were still open are cut off");
    }
}

fn http_settings(limits: &Limits) -> Builder<TokioExecutor> {
    let slow_client_timeout = limits.slow_client_timeout.0;
    let mut http = Builder::new(TokioExecutor::new());
    http.http1().timer(TokioTimer::new()).header_read_timeout(slow_client_timeout).max_buf_size(BUFFER_BYTES.into());
    http.http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(slow_client_timeout.saturating_mul(PATIENCE))
        .keep_alive_timeout(slow_client_timeout.saturating_mul(PATIENCE))
        .max_send_buf_size(BUFFER_BYTES.into())
        .initial_connection_window_size(UPLOAD_WINDOW_BYTES)
        .max_concurrent_streams(limits.streams.get().saturating_add(limits.requests_in_flight.get()));
    http
}

/// Limits the open connections. One address gets half of them, so that it cannot lock out the probes.
struct ConnectionLimit {
    limit: usize,
    all: Arc<Semaphore>,
    by_address: HashMap<IpAddr, Arc<Semaphore>>,
}

impl ConnectionLimit {
    fn new(limit: usize) -> Self {
        Self { limit, all: Arc::new(Semaphore::new(limit)), by_address: HashMap::new() }
    }

    /// Dropping the permits makes room for another connection.
    fn try_acquire(&mut self, address: IpAddr) -> Option<[OwnedSemaphorePermit; 2]> {
        let share = self.limit.div_ceil(2);
        if self.by_address.len() > self.limit.saturating_mul(2) {
            // Forgets the addresses that have no connection.
            self.by_address.retain(|_, own| own.available_permits() < share);
        }
        let own = self.by_address.entry(address).or_insert_with(|| Arc::new(Semaphore::new(share)));
        Some([Arc::clone(own).try_acquire_owned().ok()?, Arc::clone(&self.all).try_acquire_owned().ok()?])
    }
}

impl Transport {
    async fn accept(self, stream: TcpStream, address: IpAddr, shutdown: Watcher) -> Result<(), BoxError> {
        stream.set_nodelay(true)?;
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&stream)
            .set_tcp_user_timeout(Some(self.slow_client_timeout.saturating_mul(PATIENCE)))?;
        let stream: Box<dyn Stream> = match &self.tls {
            Some(tls) => Box::new(timeout(self.slow_client_timeout, tls.accept(stream)).await??),
            None => Box::new(stream),
        };
        self.answer_requests(stream, address, shutdown).await
    }

    async fn answer_requests(
        self,
        stream: Box<dyn Stream>,
        address: IpAddr,
        shutdown: Watcher,
    ) -> Result<(), BoxError> {
        let Self { service, http, slow_client_timeout, background, .. } = self;
        let connection = ConnectionInfo { address, background };
        let first_request = Arc::new(Notify::new());
        let has_asked = Arc::clone(&first_request);
        let answer = service_fn(move |mut request: Request<Incoming>| {
            has_asked.notify_one();
            if !request.headers().get(REQUEST_ID).is_some_and(is_fit_for_logs) {
                request.headers_mut().remove(REQUEST_ID);
            }
            request.extensions_mut().insert(connection.clone());
            service.clone().oneshot(request)
        });
        // hyper's own timers start only once it knows the protocol.
        tokio::select! {
            served = shutdown.watch(http.serve_connection(TokioIo::new(stream), answer)) => served,
            Err(silence) = timeout(slow_client_timeout, first_request.notified()) => Err(silence.into()),
        }
    }
}

/// A connection with TLS or without, so that the server's code is compiled once for both.
trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// Names a request whose caller has not.
#[derive(Clone, Copy)]
struct RandomRequestId;

impl MakeRequestId for RandomRequestId {
    fn make_request_id<B>(&mut self, _: &Request<B>) -> Option<RequestId> {
        HeaderValue::try_from(format!("{:016x}", fastrand::u64(..))).ok().map(RequestId::new)
    }
}

fn is_fit_for_logs(request_id: &HeaderValue) -> bool {
    (1..=MAX_REQUEST_ID_BYTES).contains(&request_id.len())
        && request_id.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_gets_half_of_the_connections() {
        let mut limit = ConnectionLimit::new(4);
        let mut open = [1, 1, 1, 2, 3, 4].map(|host| limit.try_acquire(IpAddr::from([192, 0, 2, host])));
        assert_eq!(open.each_ref().map(Option::is_some), [true, true, false, true, true, false]);
        open[0] = None;
        assert!(limit.try_acquire(IpAddr::from([192, 0, 2, 1])).is_some());
    }
}
