"""A mock of a network switch's console: changing prompts, --More--, questions, errors and log lines."""

import atexit
import os
import sys
import termios
import tty

atexit.register(termios.tcsetattr, 0, termios.TCSADRAIN, termios.tcgetattr(0))
tty.setraw(0)


def say(text):
    os.write(1, text.replace("\n", "\r\n").encode())


def read_line():
    line = ""
    while (key := os.read(0, 1).decode()) not in ("\r", ""):
        if key == "\x7f":
            say("\b \b" if line else "")
            line = line[:-1]
        else:
            say(key)
            line += key
    say("\n")
    return line


MODES = {"enable": "#", "configure": "(config)#", "interface": "(config-if)#", "end": "#"}
name, mode, log = sys.argv[1], ">", ""
while True:
    say(name + mode + log)
    log = ""
    line = read_line()
    with open("received", "a") as received:
        print(line, file=received)
    word = line.split(" ")[0]
    if word in MODES:
        mode = MODES[word]
    elif word == "show":
        for number in range(1, 61):
            say(f"line {number}\n")
            if number % 22 == 0:
                say(" --More-- ")
                os.read(0, 1)
                say("\b" * 10 + " " * 10 + "\b" * 10)
    elif word == "shutdown":
        log = "\n*Mar  1 00:01:02.003: %LINK-5-CHANGED: Interface Gi1, changed state to down\n"
    elif word == "reload":
        say("Proceed with reload? [confirm]")
        read_line()
    elif word == "exit":
        sys.exit()
    elif word:
        say("% Invalid input detected\n")
