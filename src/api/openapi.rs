//! The OpenAPI document, built from the descriptors and their comments, and the page that shows it.

use std::{collections::BTreeMap, sync::LazyLock};

use axum::{Router, routing::get};
use http::header::CONTENT_TYPE;
use prost_reflect::{FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};
use tonic::Status;
use utoipa::openapi::{
    ArrayBuilder, ComponentsBuilder, Content, HttpMethod, InfoBuilder, KnownFormat, License, ObjectBuilder, OpenApi,
    OpenApiBuilder, Paths, Ref, RefOr, Required, ResponseBuilder, Schema, SchemaFormat, SecurityRequirement, Type,
    path::{OperationBuilder, ParameterBuilder, ParameterIn},
    request_body::RequestBodyBuilder,
    schema::AdditionalProperties,
    security::{Http, HttpAuthScheme, SecurityScheme},
    tag::TagBuilder,
};
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::{
    catalog::{ApiOperation, Catalog, Verb},
    errors::RestError,
    proto::permission::Scope,
};
use crate::error::{Error, Result};

const DOCUMENT_PATH: &str = "/openapi.json";

/// The document as it is served and committed.
pub fn to_json() -> Result<String> {
    let json = document(&Catalog::load_with_comments()?).to_pretty_json();
    Ok(json.map_err(|error| Error::internal(format!("cannot render the OpenAPI document: {error}")))? + "\n")
}

/// Routes the document and the page that shows it. The document is made when it is first asked for.
pub(super) fn router() -> Router {
    static JSON: LazyLock<Result<String>> = LazyLock::new(to_json);
    let document = async || match &*JSON {
        Ok(json) => Ok(([(CONTENT_TYPE, "application/json")], json.as_str())),
        Err(error) => Err(RestError::from(Status::from(error.clone()))),
    };
    // Without `validator_url` the page would send the document's address to an outside service.
    let page = SwaggerUi::new("/docs").config(Config::from(DOCUMENT_PATH).validator_url("none"));
    Router::from(page).route(DOCUMENT_PATH, get(document))
}

fn document(catalog: &Catalog) -> OpenApi {
    let mut paths = Paths::new();
    let mut schemas = Schemas::default();
    for operation in &catalog.operations {
        let method = match operation.verb {
            Verb::Get => HttpMethod::Get,
            Verb::Post => HttpMethod::Post,
            Verb::Patch => HttpMethod::Patch,
        };
        paths.add_path_operation(&operation.rest_path, vec![method], describe(operation, &mut schemas));
    }
    let components = ComponentsBuilder::new()
        .schemas_from_iter(schemas.0)
        .schema("Status", status_schema())
        .security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let info = InfoBuilder::new()
        .title("Espalier")
        .version("v1")
        .description(Some(env!("CARGO_PKG_DESCRIPTION")))
        .license(Some(License::new(env!("CARGO_PKG_LICENSE"))));
    let tags = catalog.pool.services().map(|service| {
        TagBuilder::new().name(service.name()).description(comment(&service.parent_file(), service.path())).build()
    });
    OpenApiBuilder::new()
        .info(info)
        .paths(paths)
        .components(Some(components.build()))
        .security(Some([SecurityRequirement::new("token", [""; 0])]))
        .tags(Some(tags))
        .build()
}

fn describe(operation: &ApiOperation, schemas: &mut Schemas) -> OperationBuilder {
    let rpc = &operation.rpc;
    let text = comment(&rpc.parent_file(), rpc.path()).unwrap_or_default();
    let (summary, details) = text.split_once("\n\n").unwrap_or((&text, ""));
    let right = match operation.permission.scope() {
        Scope::Authenticated => "a valid token".to_owned(),
        Scope::Cluster => format!("{} across the cluster", operation.describe_right()),
        _ => operation.describe_right(),
    };
    let response = |description: &str, schema: RefOr<Schema>| {
        ResponseBuilder::new().description(description).content("application/json", Content::new(Some(schema)))
    };
    let success = if let Some(media_type) = &operation.media_type {
        let text = ObjectBuilder::new().schema_type(Type::String);
        ResponseBuilder::new().description("Success").content(media_type, Content::new(Some(text)))
    } else if rpc.is_server_streaming() {
        let output = rpc.output();
        schemas.reference(&output);
        let description = format!(
            "Server-sent events, which do not end by themselves. Read the body as a stream: a client that waits for \
             all of it never returns. Each line `data: ` has one {} as JSON. The last event has the type `error` \
             and a Status.",
            output.name()
        );
        let stream =
            ObjectBuilder::new().schema_type(Type::String).format(Some(SchemaFormat::KnownFormat(KnownFormat::Binary)));
        ResponseBuilder::new().description(description).content("text/event-stream", Content::new(Some(stream)))
    } else {
        response("Success", schemas.reference(&rpc.output()))
    };
    let mut builder = OperationBuilder::new()
        .operation_id(Some(rpc.name()))
        .tag(rpc.parent_service().name())
        .summary(Some(summary))
        .description(Some(format!("{details}\n\nNeeds {right}.").trim_start()))
        .response("200", success)
        .response("default", response("An error", Ref::from_schema_name("Status").into()));

    let mut body = ObjectBuilder::new().additional_properties(Some(AdditionalProperties::FreeForm(false)));
    for field in rpc.input().fields() {
        let (place, required) = match (operation.is_in_path(field.name()), operation.verb) {
            (true, _) => (ParameterIn::Path, Required::True),
            (false, Verb::Get) => (ParameterIn::Query, Required::False),
            (false, _) => {
                body = body.property(field.json_name(), schemas.for_field(&field));
                continue;
            }
        };
        let parameter = ParameterBuilder::new().name(field.json_name()).parameter_in(place).required(required);
        let description = comment(&field.parent_file(), field.path());
        builder =
            builder.parameter(parameter.description(description).schema(Some(schemas.for_value(&field.kind(), None))));
    }
    let body = RequestBodyBuilder::new().content("application/json", Content::new(Some(body)));
    builder.request_body((operation.verb != Verb::Get).then(|| body.build()))
}

/// The messages that operations refer to, by name.
#[derive(Default)]
struct Schemas(BTreeMap<String, RefOr<Schema>>);

impl Schemas {
    fn reference(&mut self, message: &MessageDescriptor) -> RefOr<Schema> {
        let reference = RefOr::Ref(Ref::from_schema_name(message.name()));
        if !self.0.contains_key(message.name()) {
            // Claims the name first, in case the message contains itself.
            self.0.insert(message.name().to_owned(), reference.clone());
            let mut object = ObjectBuilder::new().description(comment(&message.parent_file(), message.path()));
            for field in message.fields() {
                object = object.property(field.json_name(), self.for_field(&field));
            }
            self.0.insert(message.name().to_owned(), object.into());
        }
        reference
    }

    fn for_field(&mut self, field: &FieldDescriptor) -> RefOr<Schema> {
        let description = comment(&field.parent_file(), field.path());
        match field.kind() {
            Kind::Message(entry) if field.is_map() => {
                let values = self.for_value(&entry.map_entry_value_field().kind(), None);
                ObjectBuilder::new().description(description).additional_properties(Some(values)).into()
            }
            kind if field.is_list() => {
                ArrayBuilder::new().description(description).items(self.for_value(&kind, None)).into()
            }
            kind => self.for_value(&kind, description),
        }
    }

    /// Follows proto3's JSON mapping.
    fn for_value(&mut self, kind: &Kind, description: Option<String>) -> RefOr<Schema> {
        let schema = ObjectBuilder::new().description(description.clone());
        let format = |known| Some(SchemaFormat::KnownFormat(known));
        match kind {
            Kind::Bool => schema.schema_type(Type::Boolean),
            Kind::Double | Kind::Float => schema.schema_type(Type::Number),
            Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => {
                schema.schema_type(Type::Integer).format(format(KnownFormat::Int32))
            }
            Kind::Uint32 | Kind::Fixed32 => schema.schema_type(Type::Integer),
            Kind::Enum(values) => {
                let meanings = values.values().filter_map(|value| {
                    Some(format!("- `{}`: {}", value.name(), comment(&value.parent_file(), value.path())?))
                });
                let lines: Vec<String> = description.into_iter().chain(meanings).collect();
                let names = values.values().map(|value| value.name().to_owned());
                schema.schema_type(Type::String).enum_values(Some(names)).description(Some(lines.join("\n")))
            }
            Kind::Message(message) => match message.full_name() {
                "google.protobuf.Struct" => schema.additional_properties(Some(AdditionalProperties::FreeForm(true))),
                "google.protobuf.Timestamp" => schema.schema_type(Type::String).format(format(KnownFormat::DateTime)),
                _ => {
                    let mut reference = self.reference(message);
                    if let RefOr::Ref(reference) = &mut reference {
                        reference.description = description.unwrap_or_default();
                    }
                    return reference;
                }
            },
            // Strings, bytes and 64-bit integers.
            _ => schema.schema_type(Type::String),
        }
        .into()
    }
}

fn status_schema() -> ObjectBuilder {
    let member =
        |r#type: Type, description: &str| ObjectBuilder::new().schema_type(r#type).description(Some(description));
    let detail = member(Type::Object, "A google.rpc.BadRequest or google.rpc.ErrorInfo.");
    member(Type::Object, "A google.rpc.Status.")
        .property("code", member(Type::Integer, "The gRPC code."))
        .property("message", member(Type::String, "What failed, and the way out."))
        .property(
            "details",
            ArrayBuilder::new().items(detail.additional_properties(Some(AdditionalProperties::FreeForm(true)))),
        )
}

/// The comment above an element of a proto file.
fn comment(file: &FileDescriptor, path: &[i32]) -> Option<String> {
    let locations = &file.file_descriptor_proto().source_code_info.as_ref()?.location;
    let text = locations.iter().find(|location| location.path == path)?.leading_comments.as_ref()?;
    Some(text.lines().map(str::trim).collect::<Vec<_>>().join("\n"))
}
