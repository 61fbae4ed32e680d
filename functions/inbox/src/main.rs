//! Picks up files from the drop bucket: when S3 announces one, on a schedule, and from its own queue.

use offerline_lambda::inbox::{Trigger, notice_each};
use offerline_lambda::{Error, Function, batch};
use offerline_ports::Queue;

fn main() -> Result<(), Error> {
    offerline_lambda::serve(|Function { pipeline, drop_bucket }, trigger| {
        match trigger {
            Trigger::Messages(event) => {
                return Ok(Some(batch::handle_each(event, |body| pipeline.handle_message(Queue::Inbox, body))));
            }
            Trigger::Uploads(event) => notice_each(event, drop_bucket, |key| pipeline.notice_upload(key).map(drop))?,
            Trigger::Schedule => pipeline.sweep_inboxes().map(drop)?,
            Trigger::NotificationTest => {}
        }
        Ok(None)
    })
}
