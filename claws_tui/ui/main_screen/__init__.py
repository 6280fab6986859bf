"""The main screen: header, sidebar, panes, message box and footer."""
