use super::*;
use crate::model::Certainty::{Likely, Plain, Possible};
use crate::model::MenuKind::{Dialog, Entry, Field, List};
use crate::model::Size;
use crate::term::MaskRules;

/// `output` has `^` for CSI.
fn menu_of(output: &str) -> Option<Menu> {
    let mut emulator = Emulator::new(Size::new(60, 12)).masking(MaskRules::new(Vec::new()).masker());
    emulator.feed(output.replace('^', "\x1b[").replace('\n', "\r\n").as_bytes());
    emulator.menu()
}

#[test]
fn each_family_gives_its_question_and_its_item() {
    for (output, kind, certainty, question, item) in [
        ("^?25l◇  Name\n│  x\n│\n◆  Pick\n│  ○ a\n│  ● b (hint)\n└\n", List, Plain, "Pick", Some("b (hint)")),
        ("^?25l◆  Go on?\n│  ● Yes / ○ No\n└\n", List, Plain, "Go on?", Some("Yes")),
        ("^?25l◆  Some\n│  ◼ ^2ma^m\n│  ◻ b\n└\n", List, Plain, "Some", Some("◻ b")),
        ("^?25l◆  Some\n│  ◻ a\n│  ◻ b\n└\n", List, Plain, "Some", None),
        ("^?25l▲  Name\n│  a ● b\n└  Too short\n", Entry, Plain, "Name Too short", None),
        ("^?25l? ^1mPick^m\n ◯ a\n❯◉ b\n\n↑↓ navigate", List, Plain, "Pick", Some("◉ b")),
        ("^?25l? ^1mPick^m (Use it)\n » only^A", List, Plain, "Pick", Some("only")),
        ("[^33m?^m] Pick: a\n > a\n   b\n", List, Plain, "Pick", Some("a")),
        ("? ^1mName^m (default) typed", Entry, Plain, "Name", None),
        ("Colour:\n  red\n> blue\n", List, Likely, "Colour:", Some("blue")),
        ("> red\n  blue\n", List, Possible, "", Some("red")),
        ("> old\n  two\n> ^1mone^m  │ preview\n  2/2 ───\n> ", List, Plain, "", Some("one")),
        ("> q\n  2/9 ───\n▌ one\n▌ ^1mtwo^m^1;4H", List, Plain, "", Some("two")),
        ("> one\n> q  ^33m< 1/9^m^4G", List, Plain, "", Some("one")),
        ("  0/9 ───\n> q", List, Likely, "", None),
        (
            "┌─ T ───┐\n│ Pick  │\n│ a     │\n│ ^7mb^m  ^7mB^m  │\n│ <Ok>  │\n└───────┘^5;4H",
            Dialog,
            Plain,
            "T Pick",
            Some("b B"),
        ),
        (
            "┌───────┐\n│ Why   │\n│       │\n│ Your  │\n│ PIN   │\n│ ^7m**___^m │\n│ <Ok>  │\n└───────┘^6;5H",
            Field,
            Plain,
            "Your PIN",
            None,
        ),
        (
            "^?25lUse arrows\n> db --password=q7R8s9T0\n  none\n",
            List,
            Plain,
            "Use arrows",
            Some("db --password=[masked: password]"),
        ),
    ] {
        let menu = menu_of(output).expect(output);
        assert_eq!(
            (menu.kind, menu.certainty, &menu.question[..], menu.item.as_deref()),
            (kind, certainty, question, item)
        );
    }
}

#[test]
fn output_and_prompts_that_only_resemble_a_menu_are_none() {
    for output in [
        "> app@1.0.0 build\n> tsc\n",
        "  ➜  Local: x\n  ➜  Network: y\n",
        "^?25l  11 | a\n> 12 | b\n  13 | c\n",
        "  indented\n❯ ls",
        "$ cat <<E\n> one\n> ",
        "^?25l? ^1mPick^m\n❯ a\n  b\nme@web1:~$ ",
        "[^33m?^m] Pick: a\n > a\n   b\n\n",
        "◆  Copied\n│\n└  Done\n\n",
        "^?25l◇  Name\n│  x\n│\n◒  Installing",
        "> x\n  1/2\n> ",
        "? untracked",
        "┌───────┐\n│ Sure  │\n│ ^7m<Ok>^m  │\n└───────┘\n$ ",
        "┌───────┐\n│ Name  │\n│ ^7mme___^m │\n│ <Ok>  │\n└───────┘^3;5H",
    ] {
        assert_eq!(menu_of(output), None, "{output}");
    }
}
