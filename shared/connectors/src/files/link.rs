//! Lets blocking code drive an asynchronous client, within limits on time and memory.

use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use offerline_network::{Network, NetworkError, SILENCE_LIMIT, TRANSFER_LIMIT};
use tokio::io::{AsyncRead, Join, ReadBuf};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::runtime::Runtime;

use crate::Fault;

/// The clients gather a whole answer, such as a folder's listing, in memory.
pub const MAX_ANSWER_BYTES: u64 = 32 << 20;

pub type Socket = Join<Metered, OwnedWriteHalf>;

pub struct Link {
    pub host: String,
    runtime: Runtime,
    deadline: Instant,
    /// How many more bytes the current answer may have.
    allowance: Arc<AtomicU64>,
}

impl Link {
    pub fn open(network: &Network, host: &str, port: u16) -> Result<(Self, Socket), Fault> {
        let stream = network.connect(host, port)?;
        stream.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (reader, writer) = runtime.block_on(async { TcpStream::from_std(stream) })?.into_split();
        let allowance = Arc::<AtomicU64>::default();
        let socket = tokio::io::join(Metered { reader, allowance: allowance.clone() }, writer);
        Ok((Self { host: host.into(), runtime, deadline: Instant::now() + TRANSFER_LIMIT, allowance }, socket))
    }

    pub fn run<T>(&self, work: impl Future<Output = T>) -> Result<T, NetworkError> {
        self.run_within(MAX_ANSWER_BYTES, work)
    }

    pub fn run_within<T>(&self, max_bytes: u64, work: impl Future<Output = T>) -> Result<T, NetworkError> {
        self.allowance.store(max_bytes, Relaxed);
        let mut work = pin!(work);
        loop {
            let before = self.allowance.load(Relaxed);
            let patience = SILENCE_LIMIT.min(self.deadline.saturating_duration_since(Instant::now()));
            let outcome = self.runtime.block_on(async { tokio::time::timeout(patience, &mut work).await });
            match (outcome, self.allowance.load(Relaxed)) {
                (_, 0) => {
                    let limit = bytesize::ByteSize(max_bytes);
                    return Err(NetworkError::Refused(format!("{} sent an answer of more than {limit}", self.host)));
                }
                (Ok(value), _) if !patience.is_zero() => return Ok(value),
                (Err(_), after) if after < before && !patience.is_zero() => {}
                _ => return Err(NetworkError::TimedOut(self.host.clone())),
            }
        }
    }

    pub fn fault(&self, error: &io::Error) -> Fault {
        NetworkError::from_io(&self.host, error).into()
    }
}

#[derive(Debug)]
pub struct Metered {
    reader: OwnedReadHalf,
    allowance: Arc<AtomicU64>,
}

impl AsyncRead for Metered {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (allowance, before) = (self.allowance.load(Relaxed), buffer.filled().len());
        if allowance == 0 {
            return Poll::Ready(Err(io::ErrorKind::FileTooLarge.into()));
        }
        ready!(Pin::new(&mut self.reader).poll_read(context, buffer))?;
        self.allowance.store(allowance.saturating_sub((buffer.filled().len() - before) as u64), Relaxed);
        Poll::Ready(Ok(()))
    }
}
