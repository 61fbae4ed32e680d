use std::error::Error as StdError;
use std::{fmt, iter};

use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use offerline_ports::Error;

/// The error for a call that failed in a way that its caller has no answer to. All SDK crates share `SdkError`.
pub(crate) fn failed<E>(action: impl fmt::Display, error: SdkError<E>) -> Error
where
    E: StdError + ProvideErrorMetadata + Send + Sync + 'static,
{
    let summary = match (error.code(), error.message(), status(&error)) {
        (Some(code), Some(message), _) => format!("{code}: {message}"),
        (Some(code), None, _) => code.to_owned(),
        (None, _, Some(status)) => format!("HTTP status {status}"),
        (None, _, None) => chain(&error),
    };
    if error.code() == Some("ValidationException") {
        return Error::Invalid(format!("cannot {action}: {summary}"));
    }
    Error::unavailable(format!("cannot {action}"), Cause { summary, source: Box::new(error) })
}

pub(crate) fn status<E>(error: &SdkError<E>) -> Option<u16> {
    error.raw_response().map(|response| response.status().as_u16())
}

fn chain(error: &(dyn StdError + 'static)) -> String {
    iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// By itself an SDK error prints only "service error" or "dispatch failure".
#[derive(Debug, thiserror::Error)]
#[error("{summary}")]
struct Cause {
    summary: String,
    source: Box<dyn StdError + Send + Sync>,
}
