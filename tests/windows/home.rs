//! The home folder: where it is, who can open it, and the names in it.

use std::fs::File;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::null_mut;

use serde_json::json;
use windows_sys::Win32::Security::Authorization::*;
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, OWNER_SECURITY_INFORMATION, SetFileSecurityW};
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_BACKUP_SEMANTICS;

use crate::harness::{PROMPT, World, wide};

/// An object's owner, and those whom it allows anything, as SDDL names them. The system itself is left out.
pub fn rights_of(object: &File) -> (String, Vec<String>) {
    let (wanted, none) = (OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, null_mut());
    let (mut descriptor, mut text, mut length) = (null_mut(), null_mut(), 0);
    // SAFETY: each call writes only to what it is given, and the text has that length. Both are left to leak.
    let text = unsafe {
        let handle = object.as_raw_handle();
        assert_eq!(
            GetSecurityInfo(handle, SE_KERNEL_OBJECT, wanted, none, none, null_mut(), null_mut(), &mut descriptor),
            0
        );
        ConvertSecurityDescriptorToStringSecurityDescriptorW(
            descriptor,
            SDDL_REVISION_1,
            wanted,
            &mut text,
            &mut length,
        );
        String::from_utf16_lossy(std::slice::from_raw_parts(text, length as usize))
    };
    let (owner, list) = text.strip_prefix("O:").and_then(|rest| rest.split_once("D:")).expect(&text);
    let ids = list.split("(A;").skip(1).filter_map(|entry| entry.split(')').next()?.rsplit(';').next());
    let mut allowed: Vec<String> = ids.filter(|&id| id != "SY").map(String::from).collect();
    allowed.dedup();
    (owner.into(), allowed)
}

fn check_all_private(path: &Path) -> usize {
    let (owner, allowed) =
        rights_of(&File::options().read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path).unwrap());
    assert_eq!(allowed, [owner], "{}", path.display());
    1 + std::fs::read_dir(path)
        .into_iter()
        .flatten()
        .map(|entry| check_all_private(&entry.unwrap().path()))
        .sum::<usize>()
}

#[test]
fn it_is_in_the_profile_whatever_home_says_and_all_in_it_is_the_owners_alone() {
    let world = World::new();
    let _agent = world.cmd();
    let listing = world.command(&["ls", "--json"]).env("HOME", world.path("elsewhere")).output().unwrap();
    assert!(String::from_utf8_lossy(&listing.stdout).contains(r#""s""#) && !world.path("elsewhere").exists());
    assert!(check_all_private(&world.path(".pairtty")) >= 8);
}

#[test]
fn a_folder_that_others_can_write_is_refused() {
    let world = World::new();
    std::fs::create_dir(world.path("open")).unwrap();
    let (everyone, mut descriptor) = (wide("D:(A;OICI;FA;;;WD)"), null_mut());
    // SAFETY: they read the strings, and the descriptor that the first makes, which is left to leak.
    unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            everyone.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor,
            null_mut(),
        );
        assert_ne!(SetFileSecurityW(wide(world.path("open")).as_ptr(), DACL_SECURITY_INFORMATION, descriptor), 0);
    }
    let (code, _, error) = world.cli(&["--home", "open", "ls"]);
    assert!(code == 125 && error.contains("can be written by other users"), "{error}");
}

#[test]
fn names_that_windows_reserves_or_folds_are_sessions_of_their_own() {
    let world = World::new();
    let (mut agent, names) = (world.agent(&[]), ["Web", "com1", "con", "nul.x", "web", "web."]);
    for name in names {
        agent.call("spawn", json!({"name": name, "wait_for": PROMPT})).expect("matched");
    }
    assert_eq!(agent.sessions().iter().map(|session| session["name"].as_str().unwrap()).collect::<Vec<_>>(), names);
    agent.call("read", json!({"session": "WEB"})).error("no_session");
    for name in names {
        let (_, text, error) = world.cli(&["run", "--reader", name, name, "echo is-%PAIRTTY_SESSION%"]);
        assert_eq!(text, format!("is-{name}\n"), "{error}");
        assert!(!agent.call("close", json!({"session": name})).is_error);
        assert!(world.cli(&["log", name]).1.contains(&text));
    }
}
