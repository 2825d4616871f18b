"""A Textual program with a red light, a long list and a button, which ends it."""

from textual.app import App
from textual.widgets import Button, OptionList, Static


class Dashboard(App):
    CSS = "OptionList { height: 1fr; }"

    def compose(self):
        yield Static("web [green]up[/]  db [red]down[/]")
        yield OptionList(*(f"host{number}" for number in range(100)))
        yield Button("Deploy")

    def on_button_pressed(self):
        self.exit(self.query_one(OptionList).highlighted)


print("got", Dashboard().run())
