"""The review screen: each teammate's branch as one document, to read, comment on and merge."""
