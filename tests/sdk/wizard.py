"""Asks with questionary, and prints the answer."""

import questionary

print("got", questionary.select("Fruit", ["Apple", "Banana", "Cherry"]).ask())
