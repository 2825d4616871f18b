"""A mock of a network device's console: `router.py NAME [FAMILY]`. It adds each line that is entered to the file `received`."""

import atexit
import os
import sys
import termios
import tty

# Each family's banner, its prompts when logged in, enabled, configuring and within that, its error and its pager.
FAMILIES = {
    "ios": ("", "{}>|{}#|{}(config)#|{}(config-if)#", "% Invalid input detected", " --More-- "),
    "nxos": ("Cisco NX-OS Software", "{}# |{}# |{}(config)# |{}(config-if)# ", "% Invalid command", "--More--"),
    "asa": (
        "Type help or '?' for a list of available commands.",
        "{}> |{}# |{}(config)# |{}(config-if)# ",
        "ERROR: % Invalid input",
        "<--- More --->",
    ),
    "junos": ("", "me@{}> |me@{}> |me@{}# |me@{}# ", "syntax error.", "---(more 45%)---"),
    "huawei": ("", "<{}>|<{}>|[{}]|[{}-Gi1]", "Error: Unrecognized command", "  ---- More ----"),
    "fortigate": ("", "{} # |{} # |{} (policy) # |{} (1) # ", "Command fail. Return code -61", "--More-- "),
    "operator": ("", "{} $ |{} $ |{} (policy) $ |{} (1) $ ", "Command fail. Return code -61", "--More-- "),
    "routeros": (
        "",
        "[me@{}] > |[me@{}] > |[me@{}] /ip> |[me@{}] /ip/route> ",
        "bad command name mistake (line 1 column 1)",
        "-- [Q quit|D dump|down]",
    ),
    "panos": ("", "me@{}(active)> |me@{}(active)> |me@{}(active)# |me@{}(active)# ", "Invalid syntax.", "lines 1-22"),
    "unknown": ("", "{} | {} ready |{}: editing |{}: editing more ", "REFUSED 17", "[next page]"),
}
MODES = {"enable": 1, "configure": 2, "interface": 3, "end": 1}
WORDS = [*MODES, "show", "shutdown", "reload", "exit", "hostname", "banner", "description", "no", "commit", "long"]

# As IOS does, it shows only the end of a line that is wider than this.
WIDTH = 60

atexit.register(termios.tcsetattr, 0, termios.TCSADRAIN, termios.tcgetattr(0))
tty.setraw(0)
name, family = sys.argv[1], [*sys.argv[2:], "ios"][0]
banner, prompts, error, more = FAMILIES[family]


def say(text):
    os.write(1, text.replace("\n", "\r\n").encode())


def read_key():
    return os.read(0, 1).decode() or sys.exit()


def page(lines):
    for number, line in enumerate(lines, 1):
        say(line + "\n")
        if number % 22 == 0:
            say(more)
            read_key()
            say("\b" * len(more) + " " * len(more) + "\b" * len(more))


def read_line(prompt):
    line = ""
    while (key := read_key()) != "\r":
        before = line
        if key == "\x03":
            say("\n")
            return ""
        if key in "\x7f\b":
            line = line[:-1]
        elif key == "\x15" and family != "huawei":
            line = ""
        elif key == "?" and prompt:
            say("?\n")
            page([f"  choice{number}" for number in range(30 if "show" in line else 1)])
            say(prompt + line)
        elif key == " " and family == "junos" and line and " " not in line:
            if words := [word for word in WORDS if word.startswith(line)]:
                line = words[0] + " "
            else:
                say(f"\n{error}\n{prompt}{line}")
        # It stands for a character that is lost on its way.
        elif key != "~":
            line += read_key() if key == "\x16" else key
        if len(before) > WIDTH or len(line) > WIDTH:
            say(f"\r{prompt}{'$' + line[-WIDTH:] if len(line) > WIDTH else line}\x1b[K")
        else:
            say(line[len(before) :] + "\b \b" * (len(before) - len(line)))
    say("\n")
    return line


def receive(prompt):
    line = read_line(prompt)
    with open("received", "a") as received:
        print(line, file=received)
    return line


mode, log = 0, ""
say(banner and banner + "\n")
while True:
    prompt = prompts.split("|")[mode].format(name)
    say(prompt + log)
    log = ""
    word, _, rest = receive(prompt).partition(" ")
    if word in MODES:
        mode = MODES[word]
    elif word == "show":
        page([f"line {number}" for number in range(1, 61)])
    elif word == "long":
        say(f"{error}\n" + "more\n" * 100 + f"half a row {more}")
        read_key()
        say("\b" * len(more) + "and its end\x1b[K\n")
    elif word == "hostname":
        name = rest
    elif word == "banner":
        say("Enter TEXT message.  End with the character '^'.\n")
        while "^" not in receive(""):
            pass
    elif word == "shutdown":
        log = "\n*Mar  1 00:01:02.003: %LINK-5-CHANGED: Interface Gi1, changed state to down\n"
    elif word == "reload":
        say("Proceed with reload? [confirm]")
        read_line("")
    elif word == "exit":
        sys.exit()
    elif word and word not in WORDS:
        say(error + "\n")
