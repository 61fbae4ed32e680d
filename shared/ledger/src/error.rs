use offerline_domain::Number;
use offerline_records::loyalty::{EntryKind, HoldStatus, Label};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Storage(#[from] offerline_ports::Error),
}

/// Why the ledger records nothing of a request.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("there is no member `{0}`")]
    UnknownMember(Label),
    #[error("the member `{customer}` has no sub-account `{sub_account}`")]
    UnknownSubAccount { customer: Label, sub_account: Label },
    #[error("the member `{customer}` has no hold `{reference}`")]
    UnknownHold { customer: Label, reference: Label },
    #[error("the member `{0}` exists, with another name")]
    MemberExists(Label),
    #[error("{wanted} is wanted, and only {available} is available")]
    InsufficientFunds { wanted: Number, available: Number },
    #[error("the reference `{reference}` came before with other values: {kind} {amount} in `{sub_account}`")]
    ReferenceConflict { reference: Label, kind: EntryKind, amount: Number, sub_account: Label },
    #[error("the hold `{reference}` is already {status}")]
    HoldClosed { reference: Label, status: HoldStatus },
}

impl Refusal {
    /// Stable, for programs.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Invalid(_) => "loyalty_request_invalid",
            Self::UnknownMember(_) => "loyalty_member_not_found",
            Self::UnknownSubAccount { .. } => "loyalty_sub_account_not_found",
            Self::UnknownHold { .. } => "loyalty_hold_not_found",
            Self::MemberExists(_) => "loyalty_member_exists",
            Self::InsufficientFunds { .. } => "loyalty_insufficient_funds",
            Self::ReferenceConflict { .. } => "loyalty_reference_conflict",
            Self::HoldClosed { .. } => "loyalty_hold_closed",
        }
    }
}
