"""Handlers of the main screen's actions. `table.py` maps each action's id to its handler.

A handler imports its screen, dialog or operation when it runs. Some of them load git or a syntax highlighter, and
the first key would otherwise wait for them all.
"""
