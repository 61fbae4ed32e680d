//! What the Lambda functions share: start-up, logs, and the shapes of their events.

pub mod batch;
pub mod inbox;

use std::sync::Arc;

use lambda_runtime::{LambdaEvent, service_fn};
use offerline_aws::Stack;
use offerline_domain::TenantId;
use offerline_pipeline::Pipeline;
use offerline_ports::Queue;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::Span;

pub use lambda_runtime::Error;

/// Built once, and kept for every invocation that this instance serves.
pub struct Function {
    pub pipeline: Pipeline,
    pub drop_bucket: String,
}

/// Serves a function whose only trigger is that queue.
pub fn serve_queue(queue: Queue) -> Result<(), Error> {
    serve(move |function, event| Ok(batch::handle_each(event, |body| function.pipeline.handle_message(queue, body))))
}

/// Serves a function that takes commands, for the tenant that the deployment has bound them to.
pub fn serve_commands(take: fn(&Pipeline, &TenantId, &str) -> offerline_ports::Result<()>) -> Result<(), Error> {
    let tenant: TenantId = std::env::var("OFFERLINE_TENANT")?.parse()?;
    let tenant: &TenantId = Box::leak(tenant.into());
    serve(move |function, event| Ok(batch::handle_each(event, |body| take(&function.pipeline, tenant, body))))
}

/// Answers invocations until Lambda ends the process. `handler` may block.
pub fn serve<Event, Response>(
    handler: impl Fn(&Function, Event) -> Result<Response, Error> + Copy + Send + 'static,
) -> Result<(), Error>
where
    Event: DeserializeOwned + Send + 'static,
    Response: Serialize + Send + 'static,
{
    // Lambda reads `timestamp` and `level` from the top of each line.
    tracing_subscriber::fmt().json().flatten_event(true).with_current_span(false).init();
    let Stack { backend, drop_bucket } = Stack::from_environment()?;
    let function = Arc::new(Function { pipeline: Pipeline::new(backend), drop_bucket });

    let service = service_fn(|event: LambdaEvent<Event>| {
        let function = function.clone();
        async move {
            let invocation = Span::current();
            let work = tokio::task::spawn_blocking(move || invocation.in_scope(|| handler(&function, event.payload)));
            // The runtime logs an error's `Debug` form, which for the SDK's holds a whole HTTP response.
            work.await?.map_err(|error| Error::from(error.to_string()))
        }
    });
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(lambda_runtime::run(service))
}
