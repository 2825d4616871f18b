//! The panes of a tmux server as sessions.

use super::{Client, Listed, Session, offload};
use crate::model::{Code, Error, Info, Mode, Name, Result};
use crate::term::MaskRules;
use crate::tmux::{Pane, Server};
use crate::wire::start::Open;

/// How many panes an error names.
const NAMED: usize = 30;

impl Client {
    /// Whether this process runs in `pane`.
    pub fn runs_in(&self, pane: &Pane) -> bool {
        self.ancestors.contains(&pane.pid)
    }

    /// The offered server's panes. A host that is there already is asked, which takes no process.
    pub async fn panes(&self) -> Result<Vec<Pane>> {
        let Some(server) = self.tmux.clone() else { return Ok(Vec::new()) };
        let is_ours = |(name, home): &(Name, crate::store::Home)| {
            name.pane().is_some() && home.socket(name) == self.home.socket(name)
        };
        for (name, _) in self.home.offered().into_iter().filter(is_ours).take(2) {
            if let Ok(Some(mut session)) = self.connect(&name).await
                && let Ok(panes) = session.panes().await
            {
                return Ok(panes);
            }
        }
        offload(move || server.panes()).await
    }

    /// The mode that `pane` has, or will have once it has a host.
    pub fn mode_of(&self, pane: &Pane) -> Mode {
        let first = self.first_mode();
        let is_hosted = self.home.socket(&Name::of_pane(pane.id)).exists();
        pane.mode.map_or(first, |mode| if is_hosted { mode } else { mode.max(first) })
    }

    async fn visible_panes(&self) -> Result<Vec<Pane>> {
        let mut panes = self.panes().await?;
        panes.retain(|pane| !pane.dead && !self.runs_in(pane));
        panes.sort_by_key(|pane| pane.id);
        panes.dedup_by_key(|pane| pane.id);
        Ok(panes)
    }

    /// Adds the panes to a listing of the sessions that have names.
    pub(super) async fn list_panes(&self, listed: &mut Vec<Listed>) -> Result<()> {
        let (panes, mut masks) = (self.visible_panes().await?, None);
        for pane in panes {
            let name = Name::of_pane(pane.id);
            let is_it =
                |entry: &Listed| matches!(entry, Listed::Live(info) if info.pid == pane.pid && info.kind == "tmux");
            if !listed.iter().any(is_it) && self.shows(&name) {
                let hosted = self.describe(name.clone()).await;
                let masks = match &masks {
                    Some(masks) => masks,
                    None => masks.insert(self.mask_rules()?),
                };
                listed.push(hosted.unwrap_or_else(|| Listed::Live(self.unhosted(name, &pane, masks).into())));
            }
            if let Some(Listed::Live(info)) = listed.iter_mut().find(|entry| is_it(entry)) {
                info.place = Some(pane.place);
            }
        }
        Ok(())
    }

    fn unhosted(&self, name: Name, pane: &Pane, masks: &MaskRules) -> Info {
        let mode = self.mode_of(pane);
        let shown = |text: &str| Some(masks.command(text)).filter(|_| mode != Mode::Private);
        Info {
            command: shown(&pane.command).into_iter().collect(),
            attached: pane.attached,
            title: shown(&pane.title).filter(|_| !pane.hidden).unwrap_or_default(),
            ..Info::unhosted(name, "tmux", pane.pid, mode)
        }
    }

    /// Starts the host of the pane `id`, which has none. The inner error is for when there is no such pane.
    pub(super) async fn host_pane(&self, server: &Server, id: u32) -> Result<Result<Session>> {
        let panes = match self.panes().await {
            Err(error) if error.code == Code::NoSession => return Ok(Err(error)),
            panes => panes?,
        };
        match panes.iter().find(|pane| pane.id == id && !pane.dead) {
            Some(pane) if self.runs_in(pane) => return Err(super::own_session(&Name::of_pane(id))),
            Some(_) => {}
            None => {
                let names = self.visible_panes().await?.into_iter().map(|pane| Name::of_pane(pane.id));
                let names: Vec<String> = names.filter(|name| self.shows(name)).take(NAMED).map(String::from).collect();
                let others = if names.is_empty() {
                    "it has no other for you".into()
                } else {
                    format!("there are: {}", names.join(", "))
                };
                return Ok(Err(Error::new(Code::NoSession, format!("tmux has no pane %{id}; {others}"))));
            }
        }
        self.host(Open::Pane { server: server.clone(), id }).await.map(Ok)
    }
}
