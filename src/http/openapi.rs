//! The parts of the OpenAPI description that every route shares.

use bytes::Bytes;
use utoipa::{
    OpenApi,
    openapi::{
        self, Content, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::{ApiError, routes::Outcome, stream::Frame};
use crate::{agents::brainstorm::SessionStatus, inbox::Status, protocol::Event};

#[derive(OpenApi)]
#[openapi(security(("key" = [])), components(schemas(ApiError, Event, Frame, Outcome, SessionStatus, Status)))]
pub struct Base;

pub fn render(mut description: openapi::OpenApi) -> Bytes {
    let components = description.components.get_or_insert_default();
    components.add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let error = ResponseBuilder::new()
        .description("The request was refused, or could not be served")
        .content("application/json", Content::new(Some(Ref::from_schema_name("Error"))))
        .build();
    for path in description.paths.paths.values_mut() {
        for operation in
            [&mut path.get, &mut path.post, &mut path.patch, &mut path.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".to_owned(), error.clone().into());
        }
    }
    format!("{}\n", description.to_pretty_json().unwrap_or_default()).into()
}
