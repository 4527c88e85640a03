//! Stands between Espalier and the real API server, to see its writes and to delay or fail calls.

use std::{path::PathBuf, sync::Arc, task::Poll, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::StreamExt;
use http::{Method, StatusCode, header};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::{Kube, scratch_dir};

pub struct Proxy {
    shared: Arc<Shared>,
    dir: TempDir,
}

struct Shared {
    upstream: Kube,
    faults: Mutex<Vec<Fault>>,
    writes: Mutex<Vec<String>>,
    /// The open responses by request, each with the switches that cut it and that silence it.
    streams: Mutex<Vec<(String, [CancellationToken; 2])>>,
}

/// Applies to the requests whose "METHOD path?query " contains `pattern`, until it is lifted.
#[derive(Clone)]
pub struct Fault {
    pattern: String,
    /// `None` holds the request.
    answer: Option<(StatusCode, String)>,
    /// How long the answer takes.
    latency: Duration,
    /// If set, the fault applies only to writes, once so many have passed in all.
    after_writes: Option<usize>,
    reached: CancellationToken,
    lifted: CancellationToken,
}

impl Fault {
    fn new(pattern: &str, answer: Option<(StatusCode, String)>) -> Self {
        let (reached, lifted) = (CancellationToken::new(), CancellationToken::new());
        Self { pattern: pattern.to_owned(), answer, latency: Duration::ZERO, after_writes: None, reached, lifted }
    }

    pub async fn reached(&self) {
        super::eventually(async || self.reached.is_cancelled().then_some(()).ok_or_else(|| self.pattern.clone())).await;
    }

    pub fn lift(&self) {
        self.lifted.cancel();
    }
}

impl Proxy {
    pub async fn start(upstream: &Kube) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        // Nothing checks this CA. A kubeconfig without one has each server parse all of the system's.
        let ca = rcgen::generate_simple_self_signed([]).unwrap().cert.pem();
        let server = format!("http://{}", listener.local_addr().unwrap());
        let cluster = json!({"server": server, "certificate-authority-data": BASE64_STANDARD.encode(ca)});
        let kubeconfig = json!({
            "clusters": [{"name": "proxy", "cluster": cluster}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy"}}],
            "current-context": "proxy",
        });
        let shared = Arc::new(Shared {
            upstream: upstream.clone(),
            faults: Mutex::default(),
            writes: Mutex::default(),
            streams: Mutex::default(),
        });
        let router = Router::new().fallback(forward).with_state(Arc::clone(&shared));
        tokio::spawn(async { axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await });
        let proxy = Self { shared, dir: scratch_dir() };
        std::fs::write(proxy.kubeconfig(), kubeconfig.to_string()).unwrap();
        proxy
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.path().join("kubeconfig")
    }

    /// A kubeconfig whose requests go on with this token, and not as the administrator's.
    pub fn kubeconfig_with(&self, token: &str) -> PathBuf {
        let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(self.kubeconfig()).unwrap()).unwrap();
        kubeconfig["users"] = json!([{"name": "own", "user": {"token": token}}]);
        kubeconfig["contexts"][0]["context"]["user"] = json!("own");
        let path = self.dir.path().join(format!("kubeconfig-{}", fastrand::u64(..)));
        std::fs::write(&path, kubeconfig.to_string()).unwrap();
        path
    }

    pub fn hold(&self, pattern: &str) -> Fault {
        self.add(pattern, None)
    }

    /// Lets a cache of this kind sync, and then keeps every change from it.
    pub fn stall_watch(&self, plural: &str) -> Fault {
        self.hold(&format!("/{plural}?&watch=true"))
    }

    pub fn answer(&self, pattern: &str, status: u16, body: &Value) -> Fault {
        self.add(pattern, Some((StatusCode::from_u16(status).unwrap(), body.to_string())))
    }

    /// Answers with success and any text, as a slow server that then breaks off would.
    pub fn answer_late(&self, pattern: &str, latency: Duration, text: &str) -> Fault {
        let fault = Fault { latency, ..Fault::new(pattern, Some((StatusCode::OK, text.to_owned()))) };
        self.shared.faults.lock().push(fault.clone());
        fault
    }

    /// Also cuts the matching watches that are open.
    pub fn fail(&self, pattern: &str, status: u16) -> Fault {
        let fault = self.add(pattern, Some((StatusCode::from_u16(status).unwrap(), "injected fault".into())));
        self.shared
            .streams
            .lock()
            .iter()
            .filter(|(request, _)| request.contains(pattern))
            .for_each(|(_, [cut, _])| cut.cancel());
        fault
    }

    /// The matching responses that are open stay so, but nothing more comes through.
    pub fn mute(&self, pattern: &str) {
        let streams = self.shared.streams.lock();
        streams.iter().filter(|(request, _)| request.contains(pattern)).for_each(|(_, [_, mute])| mute.cancel());
    }

    /// Lets one more write pass, Events aside, and fails the later ones.
    pub fn fail_after_one_write(&self) -> Fault {
        let after_writes = Some(self.writes().len() + 1);
        let mut faults = self.shared.faults.lock();
        faults.push(Fault { after_writes, ..Fault::new("", Some((StatusCode::INTERNAL_SERVER_ERROR, String::new()))) });
        faults.last().unwrap().clone()
    }

    /// "METHOD path" of every write so far, other than reviews and Events.
    pub fn writes(&self) -> Vec<String> {
        self.all_writes().into_iter().filter(|write| !write.contains("/events")).collect()
    }

    /// How many requests so far have had this in their line.
    pub fn requests(&self, pattern: &str) -> usize {
        self.shared.streams.lock().iter().filter(|(request, _)| request.contains(pattern)).count()
    }

    /// Like [`Self::writes`], with Events.
    pub fn all_writes(&self) -> Vec<String> {
        self.shared.writes.lock().clone()
    }

    fn add(&self, pattern: &str, answer: Option<(StatusCode, String)>) -> Fault {
        let fault = Fault::new(pattern, answer);
        self.shared.faults.lock().push(fault.clone());
        fault
    }
}

async fn forward(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let line = format!("{} {} ", request.method(), request.uri());
    let [cut, mute] = [(); 2].map(|()| CancellationToken::new());
    shared.streams.lock().push((line.clone(), [cut.clone(), mute.clone()]));
    let is_write = request.method() != Method::GET && !request.uri().path().ends_with("reviews");
    let is_past = |limit| {
        let counts = |write: &str| !write.contains("/events");
        is_write && counts(&line) && shared.writes.lock().iter().filter(|write| counts(write)).count() >= limit
    };
    let applies =
        |it: &&Fault| !it.lifted.is_cancelled() && line.contains(&it.pattern) && it.after_writes.is_none_or(is_past);
    let fault = shared.faults.lock().iter().find(applies).cloned();
    if let Some(fault) = fault {
        fault.reached.cancel();
        match fault.answer {
            Some(answer) => {
                tokio::time::sleep(fault.latency).await;
                return answer.into_response();
            }
            None => fault.lifted.cancelled().await,
        }
    }
    if is_write {
        shared.writes.lock().push(format!("{} {}", request.method(), request.uri().path()));
    }

    let (mut head, body) = request.into_parts();
    head.headers.remove(header::HOST);
    let Ok(body) = body.collect().await else { return StatusCode::BAD_REQUEST.into_response() };
    let Kube { client, anonymous } = &shared.upstream;
    let client = if head.headers.contains_key(header::AUTHORIZATION) { anonymous } else { client };
    match client.send(http::Request::from_parts(head, body.to_bytes().into())).await {
        Ok(response) => {
            let is_muted = mute.clone();
            let silence =
                futures::stream::poll_fn(
                    move |_| if is_muted.is_cancelled() { Poll::Pending } else { Poll::Ready(None) },
                );
            response.map(|body| {
                Body::from_stream(
                    body.into_data_stream()
                        .take_until(mute.cancelled_owned())
                        .chain(silence)
                        .take_until(cut.cancelled_owned()),
                )
            })
        }
        Err(error) => (StatusCode::BAD_GATEWAY, error.to_string()).into_response(),
    }
}
