"""The team's files: records, locks, inboxes, tasks, roster, transcripts, events, doorbell."""
