//! The call that looks an image up in an image vector.

use prost_types::Struct;
use serde_json::Value;
use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        convert,
        proto::{self, image_service_server::ImageService},
    },
    error::{Error, Result},
    rules::images::{Query, Vector},
};

#[tonic::async_trait]
impl ImageService for Api {
    async fn resolve_image(&self, request: Request<proto::ResolveImageRequest>) -> Reply<proto::ResolveImageResponse> {
        let request = request.into_inner();
        let query = Query {
            name: non_empty(&request.name).ok_or_else(|| Error::invalid("name", "is required"))?,
            runtime_version: non_empty(&request.runtime_version),
            target_version: non_empty(&request.target_version),
            architecture: non_empty(&request.architecture),
        };
        let mut vector = read("vector", request.vector)?.unwrap_or_else(|| self.context.settings.images.clone());
        if let Some(overrides) = read("override", request.r#override)? {
            vector = vector.overridden_by(overrides);
        }
        let image = vector.resolve(query)?;
        Ok(Response::new(proto::ResolveImageResponse { image }))
    }
}

fn non_empty(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// Reads and validates the vector in one field of the request.
fn read(field: &str, vector: Option<Struct>) -> Result<Option<Vector>> {
    let Some(vector) = vector else { return Ok(None) };
    let vector: Vector =
        serde_path_to_error::deserialize(Value::from(convert::to_json(field, vector)?)).map_err(|error| {
            Error::invalid(format!("{field}.{}", error.path()).trim_end_matches('.'), error.inner().to_string())
        })?;
    vector.validated().map(Some).map_err(|error| error.within(field))
}
