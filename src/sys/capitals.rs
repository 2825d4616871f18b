//! Keeps `Web` and `web` apart on a disk that takes them for the same file.

pub fn mark(name: &str) -> String {
    name.chars().flat_map(|c| c.is_ascii_uppercase().then_some('+').into_iter().chain([c])).collect()
}

pub fn unmark(file: &str) -> String {
    file.replace('+', "")
}
