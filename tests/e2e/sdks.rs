//! The official MCP SDKs list and call the tools, by the handshake and by the stateless revision.
//! `scripts/test` installs them.

use serde_json::{Value, json};

use crate::harness::{BASH, PAIRTTY, ROOT, World};

fn drive(interpreter: &str, client: &str) {
    for (mode, version) in [("legacy", "2025-11-25"), ("2026-07-28", "2026-07-28")] {
        let world = World::new();
        let terminal = world.wrap(BASH);
        terminal.shows("$ ");
        let output = world.command(&[interpreter, &format!("{ROOT}/tests/sdk/{client}"), PAIRTTY, mode]).output();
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
    drive(&format!("{ROOT}/target/python/bin/python"), "client.py");
}

#[test]
fn the_typescript_sdk_works() {
    drive("node", "client.mjs");
}
