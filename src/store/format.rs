//! The version that a stored JSON file states.

/// Refuses a file that states a later format than the `known` one, which would be misread.
pub(super) fn check_format(json: &[u8], known: u32) -> std::io::Result<()> {
    #[derive(serde::Deserialize)]
    struct Stated {
        format: u32,
    }
    let Stated { format } = serde_json::from_slice(json)?;
    let newer =
        || std::io::Error::other(format!("it has format {format}, which takes a newer pairtty; upgrade this one"));
    (format <= known).then_some(()).ok_or_else(newer)
}
