//! What a call is at, for a client that shows its progress.

use parking_lot::Mutex;
use std::sync::Arc;

use crate::client::{Client, Target};
use crate::model::visible;

/// How much of a line is shown.
const LINE_CHARS: usize = 200;

tokio::task_local! {
    static CURRENT: Progress;
}

#[derive(Clone)]
pub enum Activity {
    In(Target),
    Fleet { done: usize, total: usize },
}

/// One call's progress.
#[derive(Clone, Default)]
pub struct Progress(Arc<Mutex<Option<Activity>>>);

/// Notes what the current call is at, if anyone follows it. A fleet's count stands for its sessions.
pub fn note(activity: Activity) {
    let _ = CURRENT.try_with(|progress| match (&mut *progress.0.lock(), activity) {
        (Some(Activity::Fleet { .. }), Activity::In(_)) => {}
        (noted, activity) => *noted = Some(activity),
    });
}

impl Progress {
    /// Carries out `call`, which this then follows.
    pub fn follow<F: Future>(self, call: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, call)
    }

    /// The session's last line, as a listing has it, or how far a fleet has got. It moves no read position.
    pub async fn message(&self, client: &Client) -> Option<String> {
        let activity = self.0.lock().clone()?;
        match activity {
            Activity::Fleet { done, total } => Some(format!("{done} of {total} sessions are done")),
            Activity::In(target) => {
                let line = client.open(&target).await.ok()?.info().await.ok()?.last_line;
                Some(visible(&line.trim().chars().take(LINE_CHARS).collect::<String>())).filter(|line| !line.is_empty())
            }
        }
    }
}
