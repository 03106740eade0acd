//! Errors as HTTP responses: the usual JSON, under the status that fits.

use axum::{
    Json,
    http::{Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};

use crate::base::{Code, Error, text::quote};

pub struct Failure(pub StatusCode, pub Error);

impl Failure {
    pub fn stopping() -> Self {
        let error = Error::new(Code::Io, "the server is stopping", "Ask again once it is back.");
        Self(StatusCode::SERVICE_UNAVAILABLE, Error { retryable: true, ..error })
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use Code::*;
        let status = match error.code {
            code if code.is_refusal() => StatusCode::CONFLICT,
            Usage | InvalidArgument | InvalidPattern | LimitExceeded | OutsideRepository => StatusCode::BAD_REQUEST,
            Unauthorized => StatusCode::UNAUTHORIZED,
            UnknownAgent | NotFound => StatusCode::NOT_FOUND,
            StoreBusy | StoreUnreachable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Failure(status, error) = self;
        let body = Json(error.to_json());
        if status == StatusCode::UNAUTHORIZED {
            return (status, [(header::WWW_AUTHENTICATE, "Bearer")], body).into_response();
        }
        (status, body).into_response()
    }
}

pub async fn no_route(uri: Uri) -> Failure {
    Error::new(Code::NotFound, format!("there is no route {}", quote(uri.path())), "/openapi.json lists them.").into()
}

pub async fn wrong_method(method: Method, uri: Uri) -> Failure {
    let message = format!("{} does not take {method}", quote(uri.path()));
    Failure(StatusCode::METHOD_NOT_ALLOWED, Error::new(Code::Usage, message, "Use the method in the Allow header."))
}
