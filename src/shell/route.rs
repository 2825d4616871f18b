//! How a second terminal gets to where a first one is: what a prompt says of that, which commands are hops, and the command
//! that makes those again.

use std::sync::LazyLock;

use regex::Regex;

use super::login::word;
use super::{Kind, split, text};
use crate::model::{Hop, MASK_OPENING, Route, SSH_VALUE_OPTIONS, is_connection};

/// Programs that make a shell another user's, and the options of the first two that take a value.
pub const USER_SWITCHES: [&str; 5] = ["sudo", "doas", "su", "runuser", "run0"];
const SUDO_VALUE_OPTIONS: [&str; 8] = ["-u", "--user", "-g", "--group", "-C", "-D", "-h", "-p"];

/// The options of `docker exec`, `docker compose exec` and `podman exec` that take a value.
const EXEC_VALUE_OPTIONS: &str =
    "-e --env --env-file -u --user -w --workdir --detach-keys --index --preserve-fd --preserve-fds";

/// A second ssh shares a connection that is there and offers none, and leaves the first its ports (ssh_config(5)).
const SSH_OPTIONS: [&str; 4] = ["-t", "-oControlMaster=no", "-oClearAllForwardings=yes", "-oPermitLocalCommand=no"];

/// How the line starts in which the far side says where it is.
pub const ARRIVED: &str = "[pairtty: in ";

/// What a prompt such as `ops@web1:/etc$ ` says.
#[derive(Debug, PartialEq, Eq)]
pub struct Prompt<'a> {
    pub user: &'a str,
    pub host: &'a str,
    /// Absolute, or from `~`.
    pub folder: Option<&'a str>,
}

impl<'a> Prompt<'a> {
    pub fn of(prompt: &'a str) -> Option<Self> {
        static PARTS: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"([\w.-]+)@([\w.-]+)(?:[: ]([~/].*?)\]? ?[$#%>] ?$)?").ok());
        let parts = PARTS.as_ref()?.captures(prompt)?;
        let part = |number| parts.get(number).map(|part| part.as_str());
        Some(Self { user: part(1)?, host: part(2)?, folder: part(3) })
    }
}

/// Whether two prompts name the same user and machine, or else are the same.
pub fn is_same_login(one: &str, other: &str) -> bool {
    match (Prompt::of(one), Prompt::of(other)) {
        (Some(one), Some(other)) => (one.user, one.host) == (other.user, other.host),
        _ => text::without_counters(one) == text::without_counters(other),
    }
}

fn base_name(program: &str) -> &str {
    program.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe")
}

/// Why a connection can't be made again.
type Obstacle = String;

/// The hop that `words` make. None if they make none.
pub fn hop(words: &[String]) -> Option<Result<Hop, Obstacle>> {
    // A script's process starts with its interpreter.
    let words = &words[usize::from(Kind::named(words.first()?).is_some())..];
    let uses_sudo = USER_SWITCHES[..2].contains(&base_name(words.first()?));
    let mut at = usize::from(uses_sudo);
    while let Some(option) = words.get(at).filter(|word| uses_sudo && word.starts_with('-')) {
        at += 1 + usize::from(SUDO_VALUE_OPTIONS.contains(&option.as_str()));
    }
    let (lead, words) = words.split_at_checked(at)?;
    let name = base_name(words.first()?);
    let unknown = || Err(format!("pairtty can't open a second terminal by this {name} command"));
    let (words, rest) = match name {
        "ssh" => ssh(words)?,
        "sshpass" => return hop(&words[words.iter().position(|word| base_name(word) == "ssh")?..]),
        "docker" | "podman" | "kubectl" | "oc" | "lxc" | "incus" => match container(name, words) {
            Some(parts) => parts,
            None => return Some(unknown()),
        },
        _ => return is_connection(name).then(unknown),
    };
    Some(Ok(Hop { lead: lead.into(), words, is_ssh: name == "ssh", uses_sudo, rest, folder: None }))
}

/// The same for a line that was typed at a shell.
pub fn typed_hop(line: &str) -> Option<Result<Hop, Obstacle>> {
    let parts = split(line, Kind::Sh);
    let (command, found) = parts.commands.iter().find_map(|command| {
        let call = command.call();
        Some((command, hop(call.strip_prefix(&["exec".into()]).unwrap_or(call))?))
    })?;
    if parts.commands.len() > 1 || line.contains(['$', '`', '*', '<', '>', '…']) || line.contains(MASK_OPENING) {
        return Some(Err("the line that led there has more than a plain command, or can't be seen whole".into()));
    }
    let assignments = command.words.iter().take_while(|word| word.contains('=')).cloned().collect::<Vec<_>>();
    let lead = (!assignments.is_empty()).then(|| "env".into()).into_iter().chain(assignments);
    Some(found.map(|hop| Hop { lead: lead.chain(hop.lead).collect(), ..hop }))
}

/// The program by which `line` becomes another user, if it does.
pub fn user_switch(line: &str) -> Option<&'static str> {
    let parts = split(line, Kind::Sh);
    let mut names = parts.commands.iter().filter_map(|command| command.call().iter().find(|word| *word != "exec"));
    names.find_map(|name| USER_SWITCHES.into_iter().find(|known| *known == base_name(name)))
}

/// ssh's words up to its destination, and its command. None if it logs in nowhere.
fn ssh(words: &[String]) -> Option<(Vec<String>, Vec<String>)> {
    let (mut kept, mut destination, mut rest) = (vec![words[0].clone()], None, words[1..].iter().peekable());
    // ssh takes options after its destination too.
    while let Some(next) = rest.next_if(|word| word.starts_with('-') || destination.is_none()) {
        let Some(options) = next.strip_prefix('-') else {
            destination = Some(next);
            continue;
        };
        if options == "-" {
            destination = destination.or_else(|| rest.next());
            break;
        }
        for (at, option) in options.char_indices() {
            if "GNOQVWs".contains(option) {
                return None;
            } else if SSH_VALUE_OPTIONS.contains(option) {
                let value = Some(&options[at + 1..]).filter(|value| !value.is_empty());
                kept.extend([format!("-{option}"), value.or_else(|| Some(rest.next()?))?.into()]);
                break;
            } else if !"MTfnt".contains(option) {
                kept.push(format!("-{option}"));
            }
        }
    }
    kept.push(destination?.clone());
    Some((kept, rest.cloned().collect()))
}

/// The same for a command that enters a container which is running.
fn container(name: &str, words: &[String]) -> Option<(Vec<String>, Vec<String>)> {
    let verb = words.iter().position(|word| ["exec", "run"].contains(&word.as_str()))?;
    (words[verb] == "exec").then_some(())?;
    let mut end = verb + 1;
    if ["docker", "podman"].contains(&name) {
        while let Some(option) = words.get(end).filter(|word| word.starts_with('-')) {
            let last = option.chars().last().filter(|_| !option.starts_with("--") && !option.contains('='));
            let is_cluster = last.is_some_and(|last| option[1..].trim_start_matches(['i', 't']) == last.to_string());
            let option = last.filter(|_| is_cluster).map_or(option.clone(), |last| format!("-{last}"));
            end += 1 + usize::from(EXEC_VALUE_OPTIONS.split(' ').any(|known| known == option));
        }
    } else {
        end = words.iter().position(|word| word == "--").filter(|&at| at > verb)?;
    }
    let (own, rest) = words.split_at_checked(end + 1)?;
    let has_tty = |word: &String| word == "--tty" || word.trim_start_matches(['-', 'i']).starts_with('t');
    let mut own = own.to_vec();
    if !["lxc", "incus"].contains(&name) && !own[verb..end].iter().filter(|word| word.starts_with('-')).any(has_tty) {
        own.insert(verb + 1, "-it".into());
    }
    Some((own, rest.into()))
}

/// What the second terminal is to do once it is there.
#[derive(Default)]
pub struct Errand<'a> {
    pub cwd: Option<&'a str>,
    /// Empty, or commands that end with a semicolon.
    pub exports: &'a str,
    /// None for a shell at its prompt.
    pub line: Option<&'a str>,
}

/// `cd`, which expands nothing but a leading `~` or `~USER`.
fn cd(folder: &str) -> String {
    let (first, rest) = folder.split_once('/').unwrap_or((folder, ""));
    match first.strip_prefix('~').filter(|user| user.is_empty() || word(user) == *user) {
        Some(_) => format!("cd {first}/{}", word(&format!("./{rest}"))),
        None => format!("cd -- {}", word(folder)),
    }
}

/// The script for the last machine. It is empty if a plain login will do, as at a device that has no shell.
fn arrival(route: &Route, last: &Hop, Errand { cwd, exports, line }: &Errand<'_>) -> String {
    let is_relative = |cwd: &str| !cwd.starts_with(['/', '~']);
    let folders = route.folder.as_deref().filter(|_| cwd.is_none_or(is_relative)).into_iter().chain(*cwd);
    let cds = folders.map(cd).collect::<Vec<_>>().join(" && ");
    if last.is_ssh && cds.is_empty() && route.host.is_none() && exports.is_empty() && line.is_none() {
        return String::new();
    }
    let mut script = String::from("n=$(uname -n); ");
    if let Some(host) = &route.host {
        let host = word(host.split('.').next().unwrap_or_default());
        script += &format!(
            r#"[ "${{n%%.*}}" = {host} ] || [ "${{HOSTNAME%%.*}}" = {host} ] || {{ echo "[pairtty: this way leads to $n, but that session is on "{host}"; use spawn with a command]"; exit 1; }}; "#
        );
    }
    if !cds.is_empty() {
        // A command must not run elsewhere. A shell is of use even so, and says where it is.
        script += &format!("{cds}{}; ", if cwd.is_some() || line.is_some() { " || exit" } else { "" });
    }
    script += &format!(r#"printf '%s\n' "{ARRIVED}$(id -un)@$n:$PWD]"; {exports}"#);
    let own = last.rest.first().filter(|shell| Kind::named(shell).is_some());
    let (shell, login) = match last.is_ssh {
        true => (r#""${SHELL:-sh}""#.into(), " -l"),
        false => (own.map_or("sh".into(), |shell| word(shell)), ""),
    };
    let Some(line) = line else { return format!("{script}exec {shell}{login}") };
    // Other shells have flags and a syntax of their own.
    let known = Kind::NAMES.map(|(name, _)| name).join("|");
    let line = word(&format!("{exports}{line}"));
    format!(r#"{script}s={shell}; case ${{s##*/}} in {known}) ;; *) s=sh;; esac; exec "$s"{login} -c {line}"#)
}

/// The words that make `hop`, and run `script` beyond it unless that is empty.
fn through(hop: &Hop, script: &str) -> Vec<String> {
    let mut words = hop.words.clone();
    if !hop.is_ssh {
        words.extend(["sh", "-c", script].map(String::from));
    } else {
        let own_command = (!script.is_empty()).then_some("-oRemoteCommand=none");
        words.splice(1..1, SSH_OPTIONS.into_iter().chain(own_command).map(String::from));
        words.extend(own_command.map(|_| format!("exec sh -c {}", word(script))));
    }
    [hop.lead.clone(), words].concat()
}

fn line_of<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    words.into_iter().map(|each| word(each)).collect::<Vec<_>>().join(" ")
}

/// The words that take all of `route`. They are none if it has no hop.
pub fn command(route: &Route, errand: &Errand<'_>) -> Vec<String> {
    let Some((first, last)) = route.hops.first().zip(route.hops.last()) else { return Vec::new() };
    let script = route.hops[1..].iter().rfold(arrival(route, last, errand), |script, hop| {
        let cd = hop.folder.as_deref().map_or(String::new(), |folder| format!("{} || exit; ", cd(folder)));
        format!("{cd}exec {}", line_of(&through(hop, &script)))
    });
    through(first, &script)
}

/// The hops, as they are shown.
pub fn shown(route: &Route) -> String {
    route.hops.iter().map(|hop| line_of(hop.lead.iter().chain(&hop.words))).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hop_keeps_its_options_and_leaves_out_its_command() {
        for (line, kept, rest) in [
            ("ssh -tMp2222 ops@web1 -A sudo -i", "ssh -p 2222 -A ops@web1", "sudo -i"),
            ("exec sshpass -p secret ssh -- web1 -x", "ssh web1", "-x"),
            ("sudo -u ops docker exec -itu app db bash -l", "sudo -u ops docker exec -itu app db", "bash -l"),
            ("docker compose exec -e A=b web tail -f log", "docker compose exec -it -e 'A=b' web", "tail -f log"),
            (
                "KUBECONFIG=k kubectl -n prod exec -ti api -- sh",
                "env 'KUBECONFIG=k' kubectl -n prod exec -ti api --",
                "sh",
            ),
            ("incus exec box -- bash", "incus exec box --", "bash"),
        ] {
            let hop = typed_hop(line).unwrap().unwrap();
            assert_eq!(
                (hop.rest.join(" "), shown(&Route { hops: vec![hop], ..Route::default() })),
                (rest.into(), kept.into())
            );
        }
        for line in
            ["docker run -it debian exec", "mosh-client 1", "ssh $HOST", "cd x && ssh web1", "kubectl exec api sh"]
        {
            assert!(typed_hop(line).unwrap().is_err(), "{line}");
        }
        for line in ["", "sudo -i", "sudo", "bash", "ssh -N -L 1:a:2 web1", "ssh -p", "man ssh"] {
            assert_eq!(typed_hop(line), None, "{line}");
        }
    }

    #[test]
    fn a_prompt_gives_its_folder_only_if_that_is_a_whole_path() {
        for (prompt, folder) in [
            ("(venv) ops@web1:/srv/my app$ ", Some("/srv/my app")),
            ("ops@web1 ~/src % ", Some("~/src")),
            ("[ops@web1 ~]$ ", Some("~")),
            ("[ops@web1 nginx]# ", None),
        ] {
            assert_eq!(Prompt::of(prompt), Some(Prompt { user: "ops", host: "web1", folder }));
        }
    }
}
