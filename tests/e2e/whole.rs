//! Nothing that the person saw is missing from a result without a word, and nothing comes twice.

use serde_json::json;

use crate::harness::{BASH, World};

fn numbers(last: u32) -> String {
    (1..=last).map(|n| n.to_string()).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_runs_after_a_line_that_was_cut_have_their_own_output() {
    for (bytes, end) in [((1 << 20) + 5, "echo"), ((1 << 20) + 5, "true"), (1 << 20, "echo"), ((2 << 20) + 900, "echo")]
    {
        let world = World::new();
        let (_terminal, mut agent) = world.shell(BASH);
        let long =
            agent.run(&format!(r"head -c {} /dev/zero | tr '\0' x; printf yz; {end}", bytes - 2)).expect("exit 0");
        assert!(long.text().ends_with("xyz") || long.text().ends_with("xyz\n"), "{bytes} {end}");
        assert_eq!(agent.output("echo hello", "exit 0"), "hello", "{bytes} {end}");
        // The cut now scrolls off the screen.
        assert_eq!(agent.output("seq 40", "exit 0"), numbers(40), "{bytes} {end}");
    }
}
