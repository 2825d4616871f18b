//! The official MCP SDKs list and call the tools, by the handshake and by the stateless revision, on stdio and
//! over HTTP. `scripts/test` installs them.

use serde_json::{Value, json};

use crate::harness::{BASH, PAIRTTY, ROOT, World};
use crate::listen::Listening;

/// The words that make a client reach the server in a world, and the server if that is started first.
type Way = fn(&World, &str, &str) -> (Vec<String>, Option<Listening>);

fn on_stdio(_: &World, interpreter: &str, client: &str) -> (Vec<String>, Option<Listening>) {
    (vec![interpreter.into(), format!("{ROOT}/tests/sdk/{client}"), PAIRTTY.into()], None)
}

/// As in a container: another user, in namespaces of its own, with no network and nothing of the home folder.
#[cfg(target_os = "linux")]
fn as_another_user(world: &World, interpreter: &str, client: &str) -> (Vec<String>, Option<Listening>) {
    // The interpreters may be in root's home, so it may read any file that isn't covered.
    const CONTAINED: &str = "mount -t tmpfs none .pairtty && ! test -e .pairtty/sock && exec setpriv --reuid \"$0\" \
        --regid \"$0\" --clear-groups --inh-caps +dac_read_search --ambient-caps +dac_read_search \"$@\"";
    let server = Listening::start(world, "unix:mcp.sock", &[]);
    let (user, token) = (crate::strangers::NOBODY.to_string(), format!("TOKEN={}", server.token));
    let unshare = ["env", &token, "unshare", "--mount", "--net", "--pid", "--ipc", "--uts", "--fork"];
    let client = ["sh", "-c", CONTAINED, &user, interpreter, &format!("{ROOT}/tests/sdk/{client}"), &server.address];
    (unshare.iter().chain(&client).map(|word| word.to_string()).collect(), Some(server))
}

fn drive(interpreter: &str, client: &str, way: Way) {
    for (mode, version) in [("legacy", "2025-11-25"), ("2026-07-28", "2026-07-28")] {
        let world = World::new();
        let terminal = world.wrap(BASH);
        terminal.shows("$ ");
        let (words, _server) = way(&world, interpreter, client);
        let output = world.command(&words.iter().map(String::as_str).chain([mode]).collect::<Vec<_>>()).output();
        let output = output.expect("the SDK's interpreter; run scripts/test once to install it");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["version"], version);
        assert_eq!(report["tools"], json!(world.agent(&[]).tools()));
        assert_eq!(report["progress"], true);
        let texts: Vec<&str> = report["texts"].as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect();
        let starts = [
            "{\"sessions\":[{\"name\":\"s\"",
            "$ \n[matched",
            "echo $((6*7)); sleep 99\n42\n",
            "^C\n$ \n[matched",
            "$ echo",
            "hi\n[exit 0",
            "no_session: ",
        ];
        assert_eq!(texts.len(), starts.len());
        assert!(texts.iter().zip(starts).all(|(text, start)| text.starts_with(start)), "{texts:#?}");
        assert_eq!(report["images"], json!(["image/png"]));
        assert_eq!(report["errors"], json!([false, false, false, false, false, false, true]));
    }
}

#[test]
fn the_python_sdk_works() {
    drive(&format!("{ROOT}/target/python/bin/python"), "client.py", on_stdio);
}

#[test]
fn the_typescript_sdk_works() {
    drive("node", "client.mjs", on_stdio);
}

#[test]
#[cfg(target_os = "linux")]
fn both_work_over_http_for_another_user_in_other_namespaces() {
    if crate::strangers::can_be_another() {
        drive(&format!("{ROOT}/target/python/bin/python"), "client.py", as_another_user);
        drive("node", "client.mjs", as_another_user);
    }
}
