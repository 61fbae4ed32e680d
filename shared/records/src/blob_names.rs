//! Every name starts with the tenant. The second part decides which functions may touch the blob.

use jiff::Timestamp;
use offerline_domain::{PayloadId, RunId, SourceId, TenantId};
use uuid::Uuid;

/// A file as it was received.
pub fn raw(tenant: &TenantId, payload: PayloadId) -> String {
    format!("{tenant}/raw/{payload}")
}

/// Holds a folder for each attempt at reading the run. Approving a held run starts another pass.
pub fn run_pass(tenant: &TenantId, run: RunId, pass: u32) -> String {
    format!("{tenant}/runs/{run}/{pass}/")
}

/// The offers that an attempt changed, in its folder.
pub fn changes(attempt_folder: &str) -> String {
    format!("{attempt_folder}changes.seg")
}

pub fn rejected_rows(attempt_folder: &str) -> String {
    format!("{attempt_folder}rejected.jsonl")
}

pub fn held_prices(attempt_folder: &str) -> String {
    format!("{attempt_folder}held-prices.jsonl")
}

pub fn sellers(attempt_folder: &str) -> String {
    format!("{attempt_folder}sellers.jsonl")
}

/// A merge of a source's layers.
pub fn merged_offers(tenant: &TenantId, source: &SourceId, unique: Uuid) -> String {
    format!("{tenant}/offers/{source}/{unique}.seg")
}

pub fn product_index(tenant: &TenantId, unique: Uuid) -> String {
    format!("{tenant}/products/{unique}.seg")
}

/// A committed run's observations, for other tools to query.
pub fn history(tenant: &TenantId, source: &SourceId, received_at: Timestamp, run: RunId) -> String {
    format!("{tenant}/history/{source}/{}/{run}.parquet", received_at.strftime("%F"))
}

/// In the drop store.
pub fn inbox(tenant: &TenantId) -> String {
    format!("{tenant}/inbox/")
}

pub fn is_of_a_run(blob: &str) -> bool {
    blob.split('/').nth(1) == Some("runs")
}
