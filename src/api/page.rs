//! The web page's files, which are in `web/`.

use axum::{
    Router,
    response::{IntoResponse, Response},
    routing::get,
};
use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use rust_embed::RustEmbed;

/// The page holds a token, so it runs no script but its own and talks to nobody else.
const POLICY: &str =
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

#[derive(RustEmbed)]
#[folder = "src/api/web"]
struct Files;

/// Routes the page itself. Its other files are found by [`file()`] when no route matches.
pub fn router() -> Router {
    Router::new().route("/", get(async || file("index.html")))
}

/// One of the page's files, with the headers that confine it.
pub fn file(path: &str) -> Result<Response, http::StatusCode> {
    let file = Files::get(path).ok_or(http::StatusCode::NOT_FOUND)?;
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-cache"),
    ];
    Ok((headers, [(CONTENT_TYPE, file.metadata.mimetype().to_owned())], file.data).into_response())
}
