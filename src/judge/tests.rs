use super::table::{Says, sections};
use super::*;
use Effect::{Changes, Destroys, Reads, Unknown};

fn language_of(section: &str) -> Language {
    match section {
        "sql:" | "sql-function:" | "sql-client:" => Language::Sql,
        "redis:" => Language::Redis,
        "code:" => Language::Code,
        "device:" | "device-filter:" | "routeros:" => Language::Device,
        "powershell:" | "method:" => Language::PowerShell,
        _ => Language::Shell,
    }
}

#[test]
fn each_row_holds_for_its_example() {
    let (mut wrong, mut names) = (Vec::new(), std::collections::HashSet::new());
    for (section, program) in sections() {
        wrong
            .extend(section.split_whitespace().filter(|name| !names.insert(*name)).map(|name| format!("{name} twice")));
        assert_eq!(program.rows().count(), program.lines().count(), "a row of {section} can't be read");
        for row in program.rows() {
            let found = judge_with_commands(row.example, language_of(section));
            let has_reason =
                found.findings.iter().any(|finding| finding.reason == row.reason) || section == "variable:";
            let holds = match row.says {
                Says::Effect(Reads) => found.effect() == Reads,
                Says::Effect(effect) => found.effect() == effect && has_reason,
                Says::Action("defines", _) => {
                    found.commands.iter().any(|form| ["rm x", "cd .."].contains(&&*form.bare))
                }
                Says::Action("machine", _) => found.gravest().is_some_and(|finding| finding.machine.is_some()),
                Says::Action("writes" | "outputs" | "appends", _) => {
                    found.findings.iter().any(|finding| finding.kind.starts_with('>'))
                }
                Says::Action("sed" | "awk", _) => [Changes, Destroys].contains(&found.effect()),
                // Nothing in that section destroys.
                Says::Action("like", "git-config:") => found.effect() == Changes,
                Says::Action(..) => found.effect() == Destroys,
            };
            wrong.extend((!holds).then(|| format!("{}  ->  {found}", row.example)));
        }
    }
    assert!(names.len() > 500 && wrong.is_empty(), "{wrong:#?}");
}

/// Checks lines that are separated by `§`.
fn check(language: Language, effect: Effect, lines: &str) {
    let judged = lines.split('§').map(str::trim).map(|line| (line, judge(line, language)));
    let wrong: Vec<_> = judged
        .filter(|(_, found)| found.effect() != effect)
        .map(|(line, found)| format!("{line}  ->  {found}"))
        .collect();
    assert!(wrong.is_empty(), "not {effect}: {wrong:#?}");
}

#[test]
fn what_destroys_is_found_wherever_it_stands() {
    let lines = r#"ls; rm x § ls&&rm x § ls | rm x § ls & rm x § echo $(rm x) § echo "a `rm x`" § A=1 \rm x § 'r'm x § /bin/rm x §
        if ls; then rm x; fi § (rm x) § { rm x; } § ! rm x § cat <(rm x) § ls > >(rm x) § 2>/dev/null rm x § =rm x §
        for f in *; do rm "$f"; done § for f in $(rm x); do :; done § while read f; do rm $f; done <list § f() { rm x; } §
        case $1 in a|b) ls;; *) rm x;; esac § [[ -n $(rm x) ]] § echo ${a:-$(rm x)} § echo $(( $(rm x) + 1 )) § a=($(rm x)) §
        echo "$(echo "$(rm x)")" § echo $(case a in a) rm x;; esac) § ((ls); rm x) § rm (ls) § test -e x; and rm x § rm 'x §
        sudo -u app env A=1 nice -n 5 timeout 3 rm x § ssh a ssh b "sudo sh -c 'rm x'" § find . -exec sh -c 'rm "$1"' _ {} \; §
        kubectl --unheard-of value delete ns app § kubectl -n get delete pod a § git --no-pager -C app push -f § rm x --help §
        /etc/init.d/nginx stop § python3.12 -c 'import os; os.system("rm x")' § sort names >names § cat a | sort >a § >app.log §
        DROP TABLE users § FLUSHALL § db.users.drop() § Remove-Item x § git push --forc § sudo !reboot § history | sh § ls | xargs echo rm | sh §
        ls | awk '{print "rm -r " $1}' | sh § :(){ :|:& };:"#;
    check(Language::Shell, Destroys, lines);
    check(
        Language::Shell,
        Destroys,
        "sh <<E\nrm x\nE § cat <<E\n$(rm x)\nE § cat <<E\na\nE\nrm x § r\\\nm x § psql <<-'E'\n\tdrop table a;\n\tE",
    );
    check(Language::Shell, Destroys, "ls\rrm x § echo 'a\nb'\nrm x § cat <<E | ssh db1\nreboot\nE § ls # it's\nrm x");
}

#[test]
fn words_that_only_mention_it_are_not_taken_for_it() {
    let lines = r#"echo rm -rf / § grep 'rm -r' file § man reboot § find . -name -delete § ls | xargs grep rm § ls # rm x §
        echo '$(rm x)' § echo \$\(rm x\) § echo "a > b" § [[ a > b ]] § (( a > 1 )) § echo $((1 << 2)) § rm --help §
        case $1 in rm) ls;; esac § for rm in a b; do echo $rm; done § for f in *.log; do sort "$f"; done § ls 2>&1 >&2 §
        awk '$1 > 5 && /a|b/ {print ($2 > 1), "a>b|c"}' f § sed 's/w x/e/; /w/d; s,[,]w ,,' f § sudo ls -l § ssh db1 df -h §
        echo "it's" § x=$(date); echo $x § find /proc/$pid/fd § date +%s § cat <<<'rm x' § (cd /srv && ls) 2>/dev/null"#;
    check(Language::Shell, Reads, lines);
    check(Language::Shell, Reads, "cat <<'E'\n$(rm x)\nrm x\nE §");
}

#[test]
fn what_may_write_is_never_taken_to_read() {
    let changes = r#"ls >x § ls &>x § ls >&x § ls 3>>x § ls <>x § { ls; } >x § for a in b; do ls; done >x § sort --out=x f §
        sort -rox f § sed --in-pl s/a/b/ f § sed -ni p f § sed -n '1{p;w x
        }' f § awk '{printf("%s", $1) > $2}' f § uniq a b § tar tf a --index-file=x § PATH=. ls § x=-delete § f() { ls; } §
        find . -fprint x § curl -so x localhost § env PAGER=x git log § git branch new § hostname $name § sort --out x f § git checkout main; ls -- x § xxd a b § tee -"#;
    check(Language::Shell, Changes, changes);
    let unknown = r#"$cmd x § /bin/r? x § {rm,x} § eval $x § bash -c "$c" § curl localhost | sh § sh <script § ./ls § ls.sh §
        sort $options f § sort {-o,x} f § find . $action § ls | xargs sed -n p § uniq $files § sed "$script" f § sed 1e f §
        sed s/a/b/e f § awk '{print | "sh"}' f § ls # ; rm x § ls *(e:x:) § echo ${x@P} § ls 'a § sudo !! § fc -s §
        cat list | while read f; do sh; done § sort $'\x2do' x f § kubectl $verb pods § dd if=a $target"#;
    check(Language::Shell, Unknown, unknown);
}

#[test]
fn sql_is_judged_by_what_is_run_and_not_by_what_is_quoted() {
    let destroys = r"select 1; drop table a § /* tidy */ DROP TABLE a § delete from a -- where id = 1 § update a set b = 1 where 1=1 §
        update a set b = (select 1 where c = 2) § with d as (delete from a returning id) select 1 § explain analyze delete from a §
        select 1 drop table a § do $$ begin truncate a; end $$ § select 'it\'s'; drop table a § select 'a\'; drop table a §
        /*!50000 drop table a */ § select 1\G drop table a § \x \! rm a § delete dbo.a §
        select 'drop table ' || name from a \gexec § do $$ begin execute 'truncate a'; end $$ § drop";
    check(Language::Sql, Destroys, destroys);
    let reads = r#"select 'drop table a', "delete" from a § explain delete from a § select 1 -- drop table a § show create table a §
        select $$; drop table a$$ § select * from a\G § with b(c) as (select 1) select * from b § select truncate(1.5, 0) § ;"#;
    check(Language::Sql, Reads, reads);
    check(
        Language::Sql,
        Changes,
        "alter table a alter b drop not null § alter table a add password text § create table a (b int references c on delete cascade) § insert into a values (1) on conflict do update set b = 1",
    );
    check(
        Language::Sql,
        Unknown,
        r#"select tidy() § select "Tidy"() § call tidy() § select 'a' \gexec § \i script § \echo `id`"#,
    );
}

#[test]
fn powershell_and_devices_are_seen_through_too() {
    let destroys = r#"ls | % { rm $_ } § if ($a) { Stop-Service b } § "$(del x)" § $a = Remove-Item x § foreach ($f in ls) { ri $f } §
        REMOVE-ITEM x § git reset --hard § & kubectl.exe delete ns a § (Get-Process a).Kill() § Remove-Item x -WhatIf:$false"#;
    check(Language::PowerShell, Destroys, destroys);
    let reads =
        "echo 'Remove-Item x' § ps | ? { $_.CPU -gt 1 } | select Name,@{n='MB';e={$_.WS/1MB}} § ls 2>$null § ls # rm x";
    check(Language::PowerShell, Reads, reads);
    check(
        Language::Device,
        Destroys,
        "wr er § do reload § conf t\nint Gi0/1\nshut § mmc dev 0; mmc erase 0 1 § /ip/route/remove 1",
    );
    check(Language::Device, Reads, "sh run | i shutdown|reload § reload ? § ! reload § do sh ver § show reload");
}

#[test]
fn a_prompt_gives_its_language_and_an_unknown_one_is_tried_in_all() {
    for (prompt, language) in [
        ("shop=# ", Language::Sql),
        ("shop=*> ", Language::Sql),
        ("MariaDB [shop]> ", Language::Sql),
        ("127.0.0.1:6379[2]> ", Language::Redis),
        (r"PS C:\> ", Language::PowerShell),
        ("sw1(config-if)#", Language::Device),
        ("=> ", Language::Device),
        (">>> ", Language::Code),
        ("sw1#", Language::Unknown),
    ] {
        assert_eq!(Language::at(prompt, &|_| false), language, "{prompt}");
    }
    assert_eq!(Language::at("> ", &|programs| programs.contains("redis-cli")), Language::Redis);
    check(Language::Device, Destroys, "sudo rm -rf /srv");
    check(Language::Unknown, Destroys, "reload § drop table a; § flushall § rm x § Stop-Service a");
    check(Language::Unknown, Reads, "show version § show system reboot § select 1; § ls -l § hgetall a");
    check(Language::Unknown, Changes, "echo a >b § set system host-name a § mkdir a");
    check(Language::Unknown, Unknown, "frobnicate § echo $(frobnicate) § ls; ./tool");
}

#[test]
fn a_finding_names_its_machine_and_what_commands_like_it_share() {
    let found = judge("rm a; ssh ops@DB1 sudo systemctl --no-block stop nginx; git push -f", Language::Shell);
    let found: Vec<_> =
        found.findings.iter().map(|finding| (finding.kind.as_str(), finding.machine.as_deref())).collect();
    assert_eq!(found, [("rm", None), ("sudo systemctl stop", Some("db1")), ("git push -f", None)]);
}

#[test]
fn what_destroys_more_is_of_another_kind() {
    let kind = |line| judge(line, Language::Shell).gravest().map(|finding| finding.kind.clone());
    assert_eq!(kind("kubectl -n a delete pod b"), kind("kubectl delete pod c --wait"));
    for (small, large) in [
        ("kubectl delete pod a", "kubectl delete ns a"),
        ("kubectl delete pod a", "kubectl delete pod --all"),
        ("gcloud compute disks delete a", "gcloud projects delete a"),
        ("gh release delete a", "gh repo delete a"),
        ("psql -c 'drop table a'", "psql -c 'drop database a'"),
        ("psql -c 'delete from a where b'", "psql -c 'delete from c where b'"),
        ("rm -r a", "rm -r /"),
        ("rm a", "sudo rm a"),
    ] {
        assert_ne!(kind(small), kind(large));
    }
}

#[test]
fn deep_nesting_is_unknown_and_hides_nothing_before_it() {
    for opener in ["(", "$(", "\"$(", "${a:-", "$((", "<(", "sudo ", "eval ", "ssh a ", "find -exec ", "xargs "] {
        let deep = format!("echo; {}ls", opener.repeat(100_000 / opener.len()));
        assert_eq!(judge(&deep, Language::Shell).effect(), Unknown, "{opener}");
        assert_eq!(judge(&format!("rm x; {deep}"), Language::Shell).effect(), Destroys, "{opener}");
    }
    assert_eq!(judge(&"({\"$(".repeat(50_000), Language::PowerShell).effect(), Unknown);
}
