//! Shells as people set them up. Each set-up is hooked at start, by typing and beyond a slow link, is loaded into a shell
//! that is hooked already, and is compared with itself without pairtty.

mod cases;
mod codes;
mod traces;

use crate::harness::{ROOT, World, installed};

/// A shell, and what a person has added to it.
#[derive(Clone, Copy)]
struct Setup {
    shell: &'static str,
    code: &'static str,
}

/// What keeps a prompt the same from one minute to the next.
const SETTINGS: &[(&str, &str)] = &[
    (
        ".config/starship.toml",
        "format = '$directory$status$line_break$character'\nscan_timeout = 5000\ncommand_timeout = 5000\n\
         [status]\ndisabled = false",
    ),
    (
        ".liquidpromptrc",
        "LP_ENABLE_LOAD=0 LP_ENABLE_BATT=0 LP_ENABLE_TEMP=0 LP_ENABLE_RUNTIME=0 LP_ENABLE_DETACHED_SESSIONS=0 \
         LP_ENABLE_RAM=0 LP_ENABLE_DISK=0 LP_ENABLE_SHLVL=0",
    ),
    (".config/atuin/config.toml", "auto_sync = false\nupdate_check = false"),
    (".gitconfig", "[init]\ndefaultBranch = main"),
];

impl Setup {
    /// Writes the set-up to the file `setup`, and a start-up file that loads it if it `is_loaded`. None if it needs a
    /// program that is missing.
    fn install(self, world: &World, is_loaded: bool) -> Option<()> {
        world.write("bin/none", "");
        for (folder, program) in [("conda", "starship"), ("atuin", "atuin")] {
            if self.code.contains(program) {
                std::os::unix::fs::symlink(installed(folder, program)?, world.path("bin").join(program)).unwrap();
            }
        }
        SETTINGS.iter().for_each(|(name, text)| drop(world.write(name, text)));
        world.write("setup", self.code.replace("STAND_INS", &format!("{ROOT}/tests/e2e/setups/stand-ins")));
        world.write("sub/none", "");
        world.spare_fish_the_manuals();
        let load = if is_loaded { "source ~/setup" } else { "" };
        let (name, plain) = match self.shell {
            "bash" => (".bashrc", "export PATH=~/bin:$PATH; unset PS1; PS1='$ '"),
            "zsh" => {
                (".zshrc", "path=(~/bin $path); unset PS1; PS1='z%% ' HISTFILE=~/.zsh_history SAVEHIST=99; bindkey -e")
            }
            _ => (
                ".config/fish/config.fish",
                "set PATH ~/bin $PATH; set fish_greeting; set fish_autosuggestion_enabled 0",
            ),
        };
        world.write(name, format!("{plain}\n{load}\n"));
        Some(())
    }
}

macro_rules! setups {
    ($($name:ident: $shell:literal, $code:expr;)+) => {$(
        mod $name {
            setups!(@tests super::Setup { shell: $shell, code: $code };
                codes::hooked_at_start
                codes::hooked_by_typing
                codes::hooked_over_a_slow_link
                codes::loaded_later
                traces::is_the_same_as_without_pairtty
            );
        }
    )+};
    (@tests $setup:expr; $($module:ident::$test:ident)+) => {$(
        #[test]
        fn $test() {
            super::$module::$test($setup);
        }
    )+};
}

setups! {
    bash_with_git_in_ps1: "bash", r"git init -q sub; . /usr/lib/git-core/git-sh-prompt; PS1='\W$(__git_ps1)$ '";
    bash_with_git_in_prompt_command: "bash",
        r#"git init -q sub; . /usr/lib/git-core/git-sh-prompt; PROMPT_COMMAND='__git_ps1 "\W" "$ "'"#;
    bash_with_liquidprompt: "bash", ". /usr/share/liquidprompt/liquidprompt";
    bash_with_direnv: "bash", r#"eval "$(direnv hook bash)""#;
    bash_with_starship: "bash", r#"eval "$(starship init bash)""#;
    bash_with_atuin: "bash", r#"eval "$(atuin init bash)""#;
    bash_with_preexec: "bash", r#". STAND_INS/preexec.bash
        before() { echo "preexec $1" >>~/calls; }; after() { echo "precmd $?" >>~/calls; }
        preexec_functions+=(before) precmd_functions+=(after)"#;
    bash_in_an_editor: "bash", ". STAND_INS/editor.bash";
    bash_with_kitty: "bash", "KITTY_SHELL_INTEGRATION=enabled; . /usr/lib/kitty/shell-integration/bash/kitty.bash";
    bash_with_an_exported_prompt_command: "bash", "export PROMPT_COMMAND='history -a'";
    bash_with_pipestatus: "bash", r#"PROMPT_COMMAND='echo "${PIPESTATUS[*]}" >>~/calls'"#;
    bash_with_a_title_trap: "bash",
        r#"title() { [[ -t 1 ]] && printf '\e]2;%s\a' "$BASH_COMMAND" && echo "$BASH_COMMAND" >>~/calls; :; }
        trap title DEBUG"#;
    bash_with_a_vi_mode_indicator: "bash", "set -o vi; bind 'set show-mode-in-prompt on'";
    zsh_with_suggestions_and_highlighting: "zsh", ". /usr/share/zsh-autosuggestions/zsh-autosuggestions.zsh
        . /usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh";
    zsh_with_url_quote_magic: "zsh", "autoload -Uz url-quote-magic bracketed-paste-magic
        zle -N self-insert url-quote-magic; zle -N bracketed-paste bracketed-paste-magic";
    zsh_with_git: "zsh",
        "git init -q sub; . /usr/lib/git-core/git-sh-prompt; setopt prompt_subst; PS1='%1~$(__git_ps1)%% '";
    zsh_with_liquidprompt: "zsh", ". /usr/share/liquidprompt/liquidprompt";
    zsh_with_direnv: "zsh", r#"eval "$(direnv hook zsh)""#;
    zsh_with_starship: "zsh", r#"eval "$(starship init zsh)""#;
    zsh_with_atuin: "zsh", r#"eval "$(atuin init zsh)""#;
    zsh_with_a_theme: "zsh", r#". STAND_INS/theme.zsh; preexec() { print -r "preexec $1" >>~/calls }"#;
    zsh_with_kitty: "zsh", "KITTY_SHELL_INTEGRATION=enabled
        autoload -Uz /usr/lib/kitty/shell-integration/zsh/kitty-integration; kitty-integration";
    fish_with_direnv: "fish", "direnv hook fish | source";
    fish_with_starship: "fish", "starship init fish | source";
    fish_with_atuin: "fish", "atuin init fish | source";
    fish_with_abbreviations: "fish", "abbr -a false true; abbr -a --position anywhere two three";
}
