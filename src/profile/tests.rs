use super::*;

fn profiles() -> Vec<(String, Profile)> {
    TABLES.iter().flat_map(|table| toml::from_str::<BTreeMap<String, Profile>>(table).unwrap()).collect()
}

#[test]
fn every_pattern_has_an_example_and_every_example_matches() {
    assert!(profiles().len() > 20);
    for (name, profile) in profiles() {
        for (key, test) in profile.tests() {
            let lines = profile.examples.get(key).cloned().unwrap_or_default();
            assert_eq!(test.unmatched(&lines), [""; 0], "{name}.{key}");
            assert_eq!(lines.iter().find(|line| !test.accepts(line)), None, "{name}.{key}");
        }
    }
}

#[test]
fn every_prompt_is_found_in_the_one_set_and_every_profile_is_fit_for_config_toml() {
    for (name, profile) in profiles().into_iter().filter(|(name, _)| name != OTHER) {
        assert_eq!(profile.check(), Ok(()), "{name}");
        for (key, fit) in [("prompt", Fit::Sure), ("likely-prompt", Fit::Likely), ("possible-prompt", Fit::Possible)] {
            for line in profile.examples.get(key).into_iter().flatten() {
                assert!(fitting(line).iter().any(|found| (&found.0.name, found.1) == (&name, fit)), "{name}: {line}");
            }
        }
    }
}

#[test]
fn no_shells_usual_prompt_and_no_progress_is_taken_for_a_profiles() {
    let lines = [
        "me@web1:~$ ",
        "root@web1:/srv# ",
        "[root@db ~]# ",
        "bash-5.2# ",
        "/ # ",
        "box ~ # ",
        "box:~ # ",
        "box# ",
        "src (main) $ ",
        "me@h ~/src> ",
        "# ",
        "> ",
        "[OK]",
        "[confirm]",
        "(venv) # ",
    ];
    assert_eq!(lines.iter().find(|line| best_fit(line) > Some(Fit::Possible)), None);
}

#[test]
fn output_that_only_looks_like_an_error_is_none() {
    let of = |prompt| fitting(prompt).into_iter().map(|(profile, _)| profile).collect::<Profiles>();
    for (prompt, line) in [
        ("shop=# ", "NOTICE:  skipping"),
        ("shop=# ", "Time:  3 ms"),
        ("shop=# ", " ERROR:  a row's text"),
        ("mysql> ", "| ERROR |"),
        ("(gdb) ", "29\t../poll.c: No such file or directory."),
        (">>> ", "Error: printed"),
    ] {
        assert!(!of(prompt).is_error(line), "{line}");
    }
}

#[test]
fn a_name_stays_in_every_mode_and_is_not_another_machines() {
    let same = [
        ("<edge1>", "[edge1]"),
        ("<core-1>", "[*core-1-GigabitEthernet0/0/1]"),
        ("[edge1-bgp]", "[edge1-aaa]"),
        ("HRP_M<fw1>", "HRP_S[fw1]"),
        ("me@mx1> ", "me@mx1# "),
        ("fw1 $ ", "fw1 (policy) $ "),
        ("a-rather-long-hostname-1#", "a-rather-long-hostna(config)#"),
        ("(wlc1) #", "(wlc1) ^[md] (config) #"),
    ];
    assert_eq!(same.iter().find(|(one, other)| !name::is_same(one, other) || !name::is_same(other, one)), None);
    let others = [("<core-1>", "<core-2>"), ("sw1#", "sw10#"), ("sw1#", "sw1-b#"), ("<edge1>", "[OK]"), ("> ", "# ")];
    assert_eq!(others.iter().find(|(one, other)| name::is_same(one, other)), None);

    let is_mode = |line| name::is_other_mode("box> ", line);
    assert_eq!(["box [edit a/b]% ", "<box>", "box(config)$ "].map(is_mode), [true; 3]);
    assert_eq!(["box:~ % ", "box is starting:", "box...", "box /srv $ "].map(is_mode), [false; 4]);
}
