//! Judges a line of Python, JavaScript or the like by the functions that it calls. Only MongoDB's can be known to read.

use super::findings::{Effect, Judge};
use super::prompt::Language;

/// Functions that are given a command or a statement as a string.
const RUNNERS: [(&str, Language); 9] = [
    ("system", Language::Shell),
    ("popen", Language::Shell),
    ("Popen", Language::Shell),
    ("run", Language::Shell),
    ("call", Language::Shell),
    ("check_call", Language::Shell),
    ("exec", Language::Shell),
    ("execSync", Language::Shell),
    ("execute", Language::Sql),
];

const MONGODB: [&str; 5] = ["db.", "rs.", "sh.", "show ", "use "];

impl Judge {
    pub(super) fn code(&mut self, text: &str) {
        // What stands between quotes has the odd places.
        let parts: Vec<&str> = text.split(['\'', '"']).collect();
        let is_name = |c: char| c.is_alphanumeric() || "_.".contains(c);
        let mut is_known = MONGODB.iter().any(|start| text.trim_start().starts_with(start))
            && !text.contains("$out")
            && !text.contains("$merge");
        let mut languages = Vec::new();
        for code in parts.iter().step_by(2) {
            for piece in code.split_inclusive(|c| !is_name(c)) {
                let path = piece.trim_end_matches(|c| !is_name(c));
                let name = path.rsplit('.').next().unwrap_or_default();
                // Perl calls without parentheses, and a shell has taken them off a word of MongoDB's.
                if piece.ends_with('(') || path == "unlink" || (text.starts_with("db.") && name.starts_with("drop")) {
                    is_known &= name.is_empty() || self.look_up("code:", &[name, path], false);
                    languages
                        .extend(RUNNERS.iter().filter(|(runner, _)| *runner == name).map(|(_, language)| *language));
                }
            }
        }
        languages.sort_by_key(|&language| language as u8);
        languages.dedup();
        let strings = parts.iter().skip(1).step_by(2).copied().collect::<Vec<_>>();
        for language in languages {
            for text in strings.iter().copied().chain([strings.join(" ").as_str()]) {
                self.if_it_destroys(|judge| judge.text(text, language));
            }
        }
        if !is_known && !text.trim().is_empty() {
            self.find(Effect::Unknown, "runs code, which pairtty can't judge", "");
        }
    }
}
