//! Threads for work that blocks.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use tokio::sync::oneshot;

use crate::model::{Error, Result};
use crate::session::Job;

/// Runs `work` on a thread, whose result can be awaited.
pub fn thread<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<oneshot::Receiver<T>> {
    let (done, result) = oneshot::channel();
    let spawned = std::thread::Builder::new().name(name.into()).spawn(move || done.send(work()).is_ok());
    spawned.map(|_| result).map_err(|error| Error::failed("start a thread", error))
}

/// A thread that does its jobs in order, and ends with this.
pub struct Worker(mpsc::Sender<Job>);

impl Worker {
    pub fn start(name: &str) -> Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        thread(name, move || jobs.into_iter().for_each(|job| drop(catch_unwind(AssertUnwindSafe(job)))))?;
        Ok(Self(sender))
    }

    /// The job is done whether or not its result is awaited. If it panics, so does whoever awaits that.
    pub fn run<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &self,
        job: F,
    ) -> impl Future<Output = T> + use<T, F> {
        let (done, result) = oneshot::channel();
        let _ = self.0.send(Box::new(move || drop(done.send(job()))));
        async { result.await.expect("the job has panicked") }
    }
}
