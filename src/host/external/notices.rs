//! Brings notices and requests to those who see an external terminal. A request comes up once they have paused.

use std::collections::HashMap;
use std::thread::ScopedJoinHandle;
use std::time::Duration;

use jiff::Timestamp;

use super::notice_queue::Pending;
use super::popup::Asking;
use crate::host::shared::Host;
use crate::host::terminals::notice::alert;
use crate::model::visible;

/// While a request is up, how often the viewers are asked for.
const LOOK: Duration = Duration::from_millis(200);

/// A thread's whole job.
pub fn attend(host: &Host) {
    let Some(external) = host.link.external() else { return };
    std::thread::scope(|scope| {
        let (mut told, mut popups) = (HashMap::new(), HashMap::<_, ScopedJoinHandle<'_, ()>>::new());
        loop {
            let timeout = if host.open_request.open().is_some() { LOOK } else { Duration::MAX };
            let Pending { notices, closed, .. } = host.external_notices.take(timeout);
            let open = host.open_request.open();
            if closed {
                return;
            } else if notices.is_empty() && open.is_none() {
                continue;
            }
            popups.retain(|_, popup| !popup.is_finished());
            for viewer in external.viewers() {
                for (text, alert) in &notices {
                    alert.iter().for_each(|alert| external.alert(&viewer, alert));
                    external.tell(&viewer, &visible(text));
                }
                let Some((id, request)) = open.clone().filter(|_| !viewer.read_only) else { continue };
                let fits = viewer.popup_size().is_some();
                let is_free = fits && !viewer.in_mode && viewer.has_paused(Timestamp::now().as_second());
                if told.insert(viewer.tty.clone(), id) != Some(id) {
                    let text = request.alert(host.name.as_str());
                    external.alert(&viewer, &alert(&text));
                    (!is_free).then(|| external.tell(&viewer, &format!("{text}; pause to see it")));
                }
                if is_free && !popups.contains_key(&viewer.tty) {
                    let (tty, thread) = (viewer.tty.clone(), std::thread::Builder::new().name("popup".into()));
                    let ask = move || Asking { host, external, viewer: &viewer, id, request: &request }.ask();
                    popups.extend(thread.spawn_scoped(scope, ask).ok().map(|popup| (tty, popup)));
                }
            }
            told.retain(|_, id| open.as_ref().is_some_and(|open| open.0 == *id));
        }
    });
}
