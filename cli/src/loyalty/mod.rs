//! Members and their points.

mod render;

use anyhow::Result;
use clap::{Args, Subcommand};
use jiff::Timestamp;
use offerline_operations::loyalty::{Amount, Capture, NewHold, Posting, Purchase, Release};
use offerline_records::intake::Channel;
use offerline_records::loyalty::Label;

use crate::args::Limit;
use crate::commands::{Session, print};

#[derive(Subcommand)]
pub enum Command {
    /// List members by id
    Members {
        /// Start past this id
        #[arg(long, value_name = "CUSTOMER_ID")]
        after: Option<Label>,
        #[command(flatten)]
        limit: Limit,
    },
    /// Create a member, with the sub-account `main`
    AddMember {
        customer_id: Label,
        #[arg(long)]
        name: Option<Label>,
    },
    /// Give a member another sub-account
    AddSubAccount { customer_id: Label, sub_account: Label },
    /// Show what is in each of a member's sub-accounts
    Balance { customer_id: Label },
    /// Show a sub-account's entries, the newest first
    Statement {
        #[command(flatten)]
        account: WhichAccount,
        /// Start below this entry's number
        #[arg(long, value_name = "N")]
        before: Option<u64>,
        #[command(flatten)]
        limit: Limit,
    },
    /// List a sub-account's open holds, the first to expire first
    Holds {
        #[command(flatten)]
        account: WhichAccount,
        #[command(flatten)]
        limit: Limit,
    },
    #[command(flatten)]
    Post(PostCommand),
}

#[derive(Subcommand)]
pub enum PostCommand {
    /// Spend points, earn them, or both at once
    Purchase {
        #[command(flatten)]
        account: WhichAccount,
        /// Such as a receipt's number. Repeating it changes nothing
        #[arg(long)]
        reference: Label,
        /// Points to spend
        #[arg(long, value_name = "AMOUNT", required_unless_present = "accrue")]
        redeem: Option<Amount>,
        /// Points to earn
        #[arg(long, value_name = "AMOUNT")]
        accrue: Option<Amount>,
    },
    /// Reserve points
    Hold {
        #[command(flatten)]
        account: WhichAccount,
        /// Names the hold. Repeating it changes nothing
        #[arg(long)]
        reference: Label,
        #[arg(long)]
        amount: Amount,
        /// Such as 2027-03-01T12:00:00Z. By default, in 7 days
        #[arg(long, value_name = "TIME")]
        expires_at: Option<Timestamp>,
    },
    /// Spend what a hold reserves
    Capture {
        #[command(flatten)]
        hold: WhichHold,
        /// Only this much, and free the rest
        #[arg(long)]
        amount: Option<Amount>,
    },
    /// Free what a hold reserves
    Release(WhichHold),
}

#[derive(Args)]
pub struct WhichAccount {
    customer_id: Label,
    /// By default, `main`
    #[arg(long, value_name = "NAME")]
    sub_account: Option<Label>,
}

#[derive(Args)]
pub struct WhichHold {
    customer_id: Label,
    /// The hold's
    #[arg(long)]
    reference: Label,
}

impl Command {
    pub fn run(self, Session { operations, json, .. }: &Session) -> Result<()> {
        match self {
            Self::Members { after, limit } => {
                print(*json, &operations.members(after.as_ref(), limit.limit)?[..], render::members)
            }
            Self::AddMember { customer_id, name } => {
                print(*json, &operations.create_member(&customer_id, name.as_ref())?, render::created)
            }
            Self::AddSubAccount { customer_id, sub_account } => {
                print(*json, &operations.create_sub_account(&customer_id, &sub_account)?, render::created)
            }
            Self::Balance { customer_id } => print(*json, &operations.member(&customer_id)?, render::balances),
            Self::Statement { account: WhichAccount { customer_id, sub_account }, before, limit } => {
                let entries = operations.statement(&customer_id, sub_account.as_ref(), before, limit.limit)?;
                print(*json, &entries[..], render::entries)
            }
            Self::Holds { account: WhichAccount { customer_id, sub_account }, limit } => print(
                *json,
                &operations.open_holds(&customer_id, sub_account.as_ref(), limit.limit)?[..],
                render::holds,
            ),
            Self::Post(command) => {
                print(*json, &operations.post_to_ledger(Channel::Cli, &command.into())?, render::receipt)
            }
        }
    }
}

impl From<PostCommand> for Posting {
    fn from(command: PostCommand) -> Self {
        let occurred_at = None;
        match command {
            PostCommand::Purchase { account: WhichAccount { customer_id, sub_account }, reference, redeem, accrue } => {
                Self::Purchase(Purchase { customer_id, sub_account, reference, redeem, accrue, occurred_at })
            }
            PostCommand::Hold { account: WhichAccount { customer_id, sub_account }, reference, amount, expires_at } => {
                Self::Hold(NewHold { customer_id, sub_account, reference, amount, expires_at, occurred_at })
            }
            PostCommand::Capture { hold: WhichHold { customer_id, reference }, amount } => {
                Self::Capture(Capture { customer_id, reference, amount, occurred_at })
            }
            PostCommand::Release(WhichHold { customer_id, reference }) => {
                Self::Release(Release { customer_id, reference, occurred_at })
            }
        }
    }
}
