//! Judges `find`, whose expression can remove, write and run.

use super::{Context, Word, Writing};
use crate::judge::findings::{Effect, Judge};

/// The tests whose next word is their value, besides `-newerXY`.
const WITH_VALUE: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -ilname -type -xtype -user \
                          -group -uid -gid -perm -size -mtime -atime -ctime -mmin -amin -cmin -inum -links -samefile \
                          -maxdepth -mindepth -fstype -printf -regextype -anewer -cnewer";

impl Judge {
    pub(in crate::judge) fn find_command(&mut self, mut words: &[Word], context: &Context<'_>) {
        while let Some((word, rest)) = words.split_first() {
            words = rest;
            match word.text.trim() {
                "-delete" => self.find(Effect::Destroys, "removes files", "find -delete"),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let is_end = |at: &usize| {
                        rest[*at].text == ";" || (rest[*at].text == "+" && *at > 0 && rest[at - 1].text == "{}")
                    };
                    let end = (0..rest.len()).find(is_end).unwrap_or(rest.len());
                    self.call(&rest[..end], context);
                    words = &rest[end..];
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    rest.iter().take(1).for_each(|file| self.write(file, Writing::Replaces));
                }
                test if test.starts_with("-newer") || WITH_VALUE.split_whitespace().any(|known| known == test) => {
                    words = rest.get(1..).unwrap_or_default();
                }
                _ if word.is_opaque => self.find(Effect::Unknown, "has a variable that may hold an option", ""),
                _ => {}
            }
        }
    }
}
